"""Limits on how many instances of a prefab may be alive."""
