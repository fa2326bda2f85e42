children:
  - {name: bank, cells: {transform: {x: 30}, purse: {}}}
