# Give it a map as a child. The tiles of the map's layer "walls" are then solid.
cells:
  tile_grid: {layers: walls}
