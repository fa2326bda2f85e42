# What stays from level to level.
name: stage
cells:
  persistent:
  sound: {clip: sounds/tune, bus: music, loop: true, fade: 0.5}
children:
  - name: camera
    prefab: standard/camera
    cells:
      camera: {zoom: 3, smoothing: 0.25}
