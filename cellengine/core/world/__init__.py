"""The front that a game talks to."""
