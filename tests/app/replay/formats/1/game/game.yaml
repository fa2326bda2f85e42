name: pilot
seed: 7
start: pilot
systems: [Fly, Shortcuts]
view: {size: [160, 120]}
input:
  pointer: true
  actions:
    fire: [space, mouse_left]
    quick_save: f5
    quick_load: f6
    leave: escape
  axes:
    move: {left: a, right: d, up: w, down: s, stick: left}
    zoom: {minus: wheel_down, plus: wheel_up}
