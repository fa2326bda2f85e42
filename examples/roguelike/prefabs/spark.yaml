cells:
  transform: {z: 0.6}
  velocity: {z: 1}
  sprite: {width: 2, height: 2, layer: 1}
  unlit:
