prefab: standard/camera
cells:
  transform: {x: 608, y: 430}
  camera: {smoothing: 0.08}
