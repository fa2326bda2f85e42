cells:
  transform: {}
  velocity: {x: 3}
  health: {}
children:
  - name: pet
    cells:
      every: {friend: .., bag: []}
