prefab: standard/level
children:
  - prefab: station.tmx
  - name: camera
    prefab: standard/camera
    cells:
      camera: {follow: ../station/actors/player, smoothing: 0.12, bounds: [0, 0, 2048, 2048]}
