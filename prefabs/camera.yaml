# A camera that keeps pixel art sharp.
cells:
  transform:
  camera: {snap: true}
