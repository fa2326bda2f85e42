cells:
  persistent:
children:
  - name: camera
    prefab: standard/camera
    cells:
      camera: {zoom: 3, smoothing: 0.25}
  - cells:
      hud:
      transform: {x: 36, y: 36, scale_x: 3, scale_y: 3}
      sprite: {texture: coin#0}
  - name: status
    cells:
      hud:
      transform: {x: 64, y: 36}
      text: {size: 30, valign: middle}
