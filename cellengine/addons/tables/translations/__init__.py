"""Turns messages into text in the player's language."""
