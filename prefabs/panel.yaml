# A box on the HUD, placed by its top left corner.
cells:
  hud:
  transform:
  shape: {anchor_x: 0, anchor_y: 0}
