children:
  - prefab: island
  - prefab: plans
  - {name: music, cells: {sound: {clip: sounds/isle, bus: music, loop: true, fade: 1}}}
  - name: eye
    prefab: standard/camera
    cells:
      transform: {x: 28, y: 28}
      camera: {zoom: 2}
  - {prefab: store, name: first_store, cells: {transform: {x: 27, y: 27}}}
  - {prefab: cottage, name: first_cottage, cells: {transform: {x: 22, y: 28}}}
  - {prefab: windmill, name: first_mill, cells: {transform: {x: 26, y: 21}}}
  - prefab: cottage
    name: first_site
    cells: {transform: {x: 32, y: 26}, site: {cost: [30, 12], clip: cottage}, animation: {clip: site_2#0}}
