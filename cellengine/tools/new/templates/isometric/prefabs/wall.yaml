name: wall
cells:
  transform: {}
  sprite: {texture: wall, anchor_y: 0.66667}
