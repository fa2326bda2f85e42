name: wall
cells:
  transform: {}
  sprite: {texture: wall}
