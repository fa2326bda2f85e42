"""Turns a store's changes into packets, and packets into a replica's changes."""
