"""A grid of solid tiles, with movement, line of sight and pathfinding."""
