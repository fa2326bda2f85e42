prefab: standard/level
children:
  - prefab: station.tmx
  - name: music
    cells:
      sound: {clip: sounds/battle, bus: music, loop: true, fade: 0.5}
  - name: camera
    prefab: standard/camera
    cells:
      camera: {follow: ../station/actors/player, smoothing: 0.12, bounds: [0, 0, 2048, 2048]}
