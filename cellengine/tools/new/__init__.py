"""Writes a small game into a new folder."""
