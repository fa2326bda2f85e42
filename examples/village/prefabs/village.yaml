children:
  - prefab: isle
  - name: eye
    prefab: standard/camera
    cells:
      camera: {follow: isle/folk/Wick, smoothing: 0.6, zoom: 3, layers: [-9, 0]}
  - name: border  # A camera that shows only its background keeps pace with the minimap in any window.
    cells:
      transform:
      camera: {viewport: [0.7675, 0.7125, 0.22, 0.2667], background: "#f6e2b8", layers: [9, 9], order: 1}
  - name: minimap
    cells:
      transform: {x: 16.75, y: 16.75}
      camera:
        viewport: [0.77, 0.7167, 0.215, 0.2583]
        background: "#223a66"
        zoom: 0.42
        layers: [-3, 1]  # Without the sea's ripples, and with the lamplighter's marker.
        order: 2
  - name: panel
    prefab: standard/panel
    cells:
      transform: {x: 15, y: 15}
      shape: {width: 270, height: 84, color: "#2a2140"}
    children:
      - cells:
          transform:
          shape: {width: 270, height: 84, anchor_x: 0, anchor_y: 0, color: "#f6e2b8", thickness: 3}
      - cells:
          transform: {x: 40, y: 36, z: 1, scale_x: 3, scale_y: 3}
          sprite: {texture: folk/lamplighter#front, anchor_y: 0.55}
      - cells:
          transform: {x: 78, y: 12}
          text: {value: Lantern Isle, size: 28, color: "#ffd57a"}
      - name: tally
        cells:
          transform: {x: 78, y: 46}
          text: {value: Dusk is falling, size: 20, color: "#f6ecdc"}
          tally:
