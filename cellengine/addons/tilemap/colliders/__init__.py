"""Turns the shapes that are drawn in Tiled, on tiles and as objects, into colliders."""
