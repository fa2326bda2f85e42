name: ghost
cells:
  ghost: {speed: 80}
  transform: {}
  velocity: {}
  grid_mover: {}
  collider: {radius: 12}
  sprite: {texture: ghost}
