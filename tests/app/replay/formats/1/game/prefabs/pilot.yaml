name: pilot
cells:
  pilot:
