"""What widgets mean: their cells, their bindings, and the commands that they allow. It needs no font."""
