name: template
states: [playing, over]
systems:  # each tick, in this order
  - Rounds
  - {system: Steer, states: [playing]}
  - {system: Chase, states: [playing]}
  - {system: GridMovement, states: [playing]}
  - {system: Touch, states: [playing]}
view: {projection: top_down, y_sort: true, size: [800, 600], background: "#14161f"}
input:
  actions:
    again: [space, enter, pad_a]
  axes:
    move: {left: [a, left], right: [d, right], up: [w, up], down: [s, down], stick: left}
