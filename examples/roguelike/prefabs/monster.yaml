cells:
  transform:
  place:
  fighter:
  monster:
  sprite: {anchor_y: 0.875, visible: false}
  animation:
