"""The player's side of the interface: layout, painting, focus and typing. None of it is in the world."""
