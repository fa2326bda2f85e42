name: hero
cells:
  hero: {speed: 4.5}
  transform: {}
  velocity: {}
  grid_mover: {}
  collider: {radius: 0.3}
  sprite: {texture: hero, anchor_y: 0.85}
