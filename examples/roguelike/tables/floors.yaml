cellars:
  name: floor.cellars
  tint: "#fff0e0"
  music: sounds/depths
  rooms: 5
  monsters: [rat, rat, rat, rat, bat, bat, slime]
  treasures: [leather, potion, gold, gold, gold]
  below: cistern
cistern:
  name: floor.cistern
  tint: "#c0f0d8"
  music: sounds/depths
  rooms: 6
  monsters: [rat, rat, bat, bat, slime, slime, slime, skeleton]
  treasures: [sword, ring, potion, scroll, gold, gold]
  below: crypt
crypt:
  name: floor.crypt
  tint: "#d8e0ff"
  music: sounds/depths
  rooms: 7
  monsters: [bat, bat, slime, skeleton, skeleton, skeleton, skeleton, cultist, cultist]
  treasures: [axe, mail, elixir, potion, scroll, gold, gold]
  below: forge
forge:
  name: floor.forge
  tint: "#ffb8a8"
  music: sounds/forge
  rooms: 6
  monsters: [skeleton, skeleton, skeleton, cultist, cultist, cultist]
  treasures: [brand, plate, elixir, potion, gold]
  boss: king
