"""A player's side of a networked game."""
