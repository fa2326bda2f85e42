"""Keeps solids apart from each other and out of solid tiles. `step.py` has the stages of a tick."""
