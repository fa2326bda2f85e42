cells:
  touchable: {kind: spikes}
  transform:
  collider: {shape: box, width: 10, height: 4, layer: 2}
  sprite: {texture: spikes}
