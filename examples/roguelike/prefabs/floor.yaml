# Descend fills in the tiles. tables/tiles.yaml says what each character is.
cells:
  tile_grid:
    solid: " #%BG_Pbcuf"
    opaque: " #%BG_P"
    costs: {">": 9}  # So that a walk across the room goes round the stairs.
  ambient_light: {color: "#5c5c84"}
