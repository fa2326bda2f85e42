# Settlers fell trees, quarry rocks, and build whatever you place. The island is in prefabs/island.yaml.
name: colony
tick_rate: 30
start: colony
plugins: [menus, audio]
dropped: [colony.dragging, colony.last_spot]  # Older saves have these fields.
systems:
  - Settle
  - Shortcuts
  - Pan
  - Aim
  - Choose
  - Place
  - Route
  - Work
  - GridMovement
  - Raise
  - Exhaust
  - Occupy
  - Dress
  - Animate
  - Movement
  - AgeParticles
  - EmitParticles
  - {system: Tally, every: 6}
draw: [Ground, Render, Progress, Preview]
view: {projection: isometric, tile: [32, 16], size: [1200, 720], scale: fill, background: "#2c4f80"}
window: {title: Newfound Isle, icon: cards/cottage}
ui: {screens: [hud, ending]}
audio: {buses: {music: {volume: 0.7, pauses: false}}}
menus:
  logo: logo
  music: sounds/title
  summary: "{len(query('worker')):,} settlers"
  credits: [An example of cellengine, "Its pictures, sounds and music are made by scripts", Thank you for playing]
input:
  pointer: true
  actions:
    build: [enter, mouse_left, pad_a]
    cancel: [mouse_right, pad_b]
    cottage: ["1", pad_x]
    store: ["2", pad_y]
    windmill: ["3", pad_left_bumper]
    wall: ["4", pad_right_bumper]
    invite: n
    hurry: [space, mouse_middle, pad_right_trigger]
    quick_save: f5
    quick_load: f9
  axes:
    pan: {left: a, right: d, up: w, down: s, stick: right}
    aim: {left: left, right: right, up: up, down: down, stick: left}
    zoom: {minus: wheel_down, plus: wheel_up}
