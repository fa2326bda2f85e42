"""A client's world: interpolation and prediction."""
