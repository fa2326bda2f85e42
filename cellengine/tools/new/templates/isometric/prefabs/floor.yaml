name: floor
cells:
  transform: {}
  sprite: {texture: floor, layer: -1}
