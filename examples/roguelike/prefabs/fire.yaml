# Burns in a brazier.
cells:
  transform: {z: 0.6}
  place:
  sprite: {anchor_y: 1, visible: false}
  animation: {clip: flame#burn}
  unlit:
  light: {color: "#ff8c40", radius: 5, intensity: 0.9, flicker: 0.3}
