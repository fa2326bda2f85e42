cells:
  transform:
  place:
  pickup:
  sprite: {anchor_y: 0.9, visible: false}
  light: {color: "#ffe0a0", radius: 1.2, intensity: 0.6, shadows: false}
