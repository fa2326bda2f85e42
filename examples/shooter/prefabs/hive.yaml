cells:
  transform:
  hive:
  health: {hp: 360, most: 360}
  sprite: {texture: hive, layer: 1}
  collider: {radius: 36, layer: 2, mask: 7, response: fixed}
children:
  - cells:
      bar: {bind: owner.health.hp, max: owner.health.most, color: danger, width: 68, height: 9, y: -58}
