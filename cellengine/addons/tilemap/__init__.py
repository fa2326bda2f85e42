"""Tiled maps in a world: as prefabs, as tiles that systems read and change, and as pictures."""

MAPS = (".tmx", ".tmj")
"""The suffixes of map files."""
NUMBER = 2**28 - 1
"""The mask for a tile's number. The bit between it and the flips rotates hexagons."""
CHUNK = 16
"""The side of the blocks in which cells hold tiles, and by which Tiled grows an infinite map."""
