cells:
  node: {name: level}
children:
  - name: gate
    cells:
      transform: {x: 100}
