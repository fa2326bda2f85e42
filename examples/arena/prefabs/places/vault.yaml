prefab: standard/level
children:
  - prefab: vault.tmx
