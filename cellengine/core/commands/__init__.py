"""Spawning, despawning, adding and removing."""
