"""What a networked game declares: `net`, `instances`, their cells, and its systems' sides."""
