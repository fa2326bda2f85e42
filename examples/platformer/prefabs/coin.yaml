cells:
  touchable: {kind: coin}
  transform:
  collider: {radius: 6, layer: 2}
  sprite:
  animation: {clip: coin#spin}
