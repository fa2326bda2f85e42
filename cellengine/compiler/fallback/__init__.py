"""Speeds up the systems that run as Python."""
