"""Which colliders overlap, and what becomes of those that do."""
