name: hero
cells:
  hero: {speed: 180}
  transform: {}
  velocity: {}
  grid_mover: {}
  collider: {radius: 12}
  sprite: {texture: hero}
