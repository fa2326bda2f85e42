"""Game states, such as a menu and a level, which decide the systems that run."""

STATE = "game_state"
"""The resource that a game with states has."""
