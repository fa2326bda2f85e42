"""Limits on how many instances of a prefab may be alive."""

POOL_MEMBER = "pool_member"
"""The cell that puts an entity in a pool."""
COUNTS = "pool_counts"
"""The resource that holds each pool's totals."""
