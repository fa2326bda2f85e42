# Emberdeep, a turn-based dungeon crawl. The systems are listed in the order of a turn.
name: roguelike
plugins: [menus, audio, lights, effects]
tick_rate: 30
start: adventure
states: [naming, playing, dead, won]

systems:
  - Descend
  - {system: TakeOrders, states: [playing]}
  - {system: UseItems, states: [playing]}
  - {system: HeroTurn, states: [playing]}
  - {system: PickUp, states: [playing]}
  - {system: MonsterTurn, states: [playing]}
  - Fight
  - Train
  - Reveal
  - Glide
  - CameraFollow
  - Animate
  - Tween
  - Movement
  - AgeParticles
  - EmitParticles
draw: [DrawDungeon, Render]

view: {projection: isometric, tile: [32, 16], size: [480, 270], scale: fit, background: "#0b0912"}
window: {title: Emberdeep, size: [1440, 810], icon: window_icon, cursor: pointer}

input:
  pointer: true
  axes:
    move:
      up: [up, w, pad_dpad_up]
      right: [right, d, pad_dpad_right]
      down: [down, s, pad_dpad_down]
      left: [left, a, pad_dpad_left]
      stick: left
  actions:
    go: mouse_left
    rest: [space, pad_a]
    drink: [q, pad_x]

ui:
  screens: [hud, naming, ending]
  keys: {i: inventory, pad_y: inventory, j: journal, pad_right_bumper: journal}

menus:
  logo: logo
  backdrop: backdrop
  music: sounds/depths
  subtitle: {tr: subtitle}
  credits: [{tr: credits.made}, {tr: credits.art}, {tr: credits.thanks}]
  random_seed: true
  summary: {tr: summary, name: "{quest.name}", level: "{quest.level}", floor: "{quest.floor.name}"}

settings: {screen_shake: true}
audio:
  buses: {music: {volume: 0.7, pauses: false}}
