"""Fonts, and the laying out of text as sprites."""
