name: realm
tick_rate: 20
start: place
net:
  replicate: {transform: [x, y], purse: [gold]}
  avatar: hero
instances:
  town: {}
  caves: {}
  dungeon: {on_demand: true}
