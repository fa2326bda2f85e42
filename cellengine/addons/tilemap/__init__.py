"""Tiled maps in a world: as prefabs, as tiles that systems read and change, and as pictures."""

MAPS = (".tmx", ".tmj")
"""The suffixes of map files."""
