cells: {transform: {}, purse: {}}
children:
  - {name: sword, cells: {item: {}}}
