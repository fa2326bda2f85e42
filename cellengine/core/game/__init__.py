"""Loads a game's folder into immutable definitions."""
