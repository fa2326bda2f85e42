cells:
  sprite: {width: 3, height: 3, layer: 3}
