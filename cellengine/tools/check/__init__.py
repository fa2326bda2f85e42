"""Finds what is wrong with a game, without running a tick."""
