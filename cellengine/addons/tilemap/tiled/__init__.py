"""Reads the files of the Tiled map editor: maps, tilesets and templates, as XML or JSON."""
