"""Applies edits to a game's files while it runs."""
