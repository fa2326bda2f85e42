prefab: standard/level
children:
  - prefab: ruins.tmx
