# Takes the place of the game's sheep, and starts from it.
prefab: game/sheep
cells:
  wet: {drying: 0.05}
