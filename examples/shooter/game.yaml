# Destroy the station's five hives. Open assets/station.tmx in Tiled to change the level.
name: shooter
version: 2
dropped: [enemy.target, enemy.way_x, enemy.way_y]  # Saves of version 1 have these.
tick_rate: 60
start: level
states: [playing, level_complete, game_over, won]
plugins: [menus, audio, effects]
view: {size: [960, 600], scale: fit, background: "#080a14"}
window: {title: Hivebreaker, icon: player, cursor: crosshair}
ui: {screens: [hud, result]}
audio: {buses: {music: {volume: 0.7, pauses: false}}}
settings: {screen_shake: true}
menus:
  logo: logo
  music: sounds/title
  subtitle: Five hives have taken the station. Destroy them.
  summary: "Level {mission.level}, {mission.score:,} points"
  credits: [An example of cellengine, "Its pictures, sounds and music are made by scripts", Thank you for playing]

input:
  pointer: true
  actions:
    fire: [mouse_left, space, pad_right_trigger]
    thrust: mouse_right
    switch: [q, wheel_down, pad_right_bumper]
    quick_save: f5
    quick_load: f9
  axes:
    move: {left: a, right: d, up: w, down: s, stick: left}
    aim: {left: left, right: right, up: up, down: down, stick: right}

systems:
  # Input
  - Campaign
  - {system: Control, states: &playing [playing]}
  # Move players
  - {system: MovePlayers, states: *playing}
  # Enemy AI
  - {system: Think, states: *playing}
  - {system: Breed, states: *playing}
  # Spawn bullets
  - {system: Fire, states: *playing}
  # Move bullets, and the enemies with them
  - {system: GridMovement, states: *playing}
  # Collide
  - {system: Collide, states: *playing}
  - {system: Touch, states: *playing}
  # Apply events
  - {system: ApplyHits, states: *playing}
  - {system: ApplyPickups, states: *playing}
  - {system: ApplySpawns, states: *playing}
  # Clean up
  - {system: Shatter, states: *playing}
  - {system: Expire, states: *playing}
  - {system: Judge, states: *playing}
  - {system: TimeInState, states: *playing}
  # Effects
  - Liven
  - AgeSparks
  - Movement
  - AgeParticles
  - EmitParticles
  - CameraFollow

draw: [Render, DrawSparks, Radar]
