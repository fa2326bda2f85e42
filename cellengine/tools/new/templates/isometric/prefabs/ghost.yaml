name: ghost
cells:
  ghost: {speed: 2}
  transform: {}
  velocity: {}
  grid_mover: {}
  collider: {radius: 0.3}
  sprite: {texture: ghost, anchor_y: 0.85}
