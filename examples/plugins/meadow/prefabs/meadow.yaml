children:
  - {name: sheep, prefab: sheep, count: 5, cells: {transform: {x: -160}}, offset: {transform: {x: 80}}}
