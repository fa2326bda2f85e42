"""Writes what a person changed in the inspector into the files of the game."""
