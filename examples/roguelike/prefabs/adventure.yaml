# What lasts from floor to floor.
cells: {persistent: }
children:
  - name: hero
    cells:
      transform:
      place:
      fighter:
      orders:
      sprite: {anchor_y: 0.875}
      animation: {clip: cast#hero}
      light: {color: "#ffcc88", radius: 8, intensity: 1.05, flicker: 0.12}
  - name: camera
    cells:
      transform:
      camera: {follow: hero, smoothing: 0.12, snap: true}
  - name: music
    cells:
      sound: {clip: sounds/depths, bus: music, loop: true, fade: 2}
