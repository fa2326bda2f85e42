name: gem
cells:
  gem: {}
  transform: {}
  collider: {radius: 12}
  sprite: {texture: gem}
