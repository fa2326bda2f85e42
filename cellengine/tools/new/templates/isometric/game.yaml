name: template
plugins: [menus, audio]  # the title screen, the pause menu, options and saves; and sound
menus: {subtitle: Pick up every gem, summary: "{score.points} points"}
ui: {screens: [hud, result]}
states: [playing, over]
systems:  # each tick, in this order
  - {system: Rounds, states: [playing]}
  - {system: Steer, states: [playing]}
  - {system: Chase, states: [playing]}
  - {system: GridMovement, states: [playing]}
  - {system: Touch, states: [playing]}
view: {projection: isometric, tile: [64, 32], size: [960, 600], scale: fit, background: "#14161f"}
input:
  axes:
    move: {left: [a, left], right: [d, right], up: [w, up], down: [s, down], stick: left}
