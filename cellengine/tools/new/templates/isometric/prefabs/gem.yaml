name: gem
cells:
  gem: {}
  transform: {}
  collider: {radius: 0.3}
  sprite: {texture: gem, anchor_y: 0.85}
