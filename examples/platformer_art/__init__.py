"""Draws the platformer's pictures."""
