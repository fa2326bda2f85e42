"""Lights, an ambient level and the shadows of the tile grid: the standard plugin `lights`."""
