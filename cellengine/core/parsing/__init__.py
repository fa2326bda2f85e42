"""Reads and writes the files people author, keeping track of lines."""
