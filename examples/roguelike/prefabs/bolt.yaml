cells:
  transform: {z: 0.7}
  velocity:
  sprite: {texture: icons#ember, layer: 1}
  light: {color: "#ff8c40", radius: 3}
  tween: {field: transform.z, to: 0.5, seconds: 0.13, then: despawn}
