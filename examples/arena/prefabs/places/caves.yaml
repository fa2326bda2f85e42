prefab: standard/level
children:
  - prefab: caves.tmx
