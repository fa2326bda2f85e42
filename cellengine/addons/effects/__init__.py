"""Fades, camera shake and full-screen shaders: the standard plugin `effects`."""
