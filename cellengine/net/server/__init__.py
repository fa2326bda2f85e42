"""The authoritative side of a networked game."""
