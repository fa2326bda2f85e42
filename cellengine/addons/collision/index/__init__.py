"""The index behind `world.spatial`. It is derived from the world, and no answer depends on its history."""
