cells:
  transform:
  place:
  fighter:
  monster:
  sprite: {anchor_y: 0.875, visible: false}
  animation:
children:
  - cells:
      transform: {z: 1.7}
      bar:
        bind: owner.fighter.hp
        max: owner.fighter.max_hp
        shown: owner.sprite.visible and owner.fighter.hp < owner.fighter.max_hp
        style: wounds
