"""Runs a world: the loop, replays, autosaves and inspection."""
