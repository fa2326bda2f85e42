cells:
  touchable: {kind: checkpoint}
  transform:
  collider: {shape: box, width: 8, height: 120, layer: 2}
  sprite:
  animation: {clip: checkpoint#down}
