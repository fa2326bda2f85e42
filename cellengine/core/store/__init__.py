"""Entities and their cells, as numpy columns."""
