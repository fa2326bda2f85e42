"""Solid tiles, and the moving, seeing and finding of ways among them."""
