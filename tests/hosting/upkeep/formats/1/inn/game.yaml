name: inn
tick_rate: 20
start: place
net:
  replicate: {transform: [x, y], purse: [gold]}
  avatar: hero
  remember: true
