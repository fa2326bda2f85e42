cells:
  patrol:
  touchable: {kind: enemy}
  transform:
  velocity:
  rigid_body:
  collider: {shape: box, width: 12, height: 10, layer: 2}
  character_mover:
  sprite: {layer: 1}
  animation: {clip: beetle#walk}
