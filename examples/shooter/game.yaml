# Destroy the station's five hives. Open assets/station.tmx in Tiled to change the level.
name: shooter
tick_rate: 60
start: level
states: [menu, playing, paused, level_complete, game_over]
view: {size: [960, 600], background: "#080a14"}

input:
  pointer: true
  actions:
    fire: [mouse_left, space, pad_right_trigger]
    switch: [q, mouse_right, pad_right_bumper]
    confirm: [enter, pad_a]
    pause: [escape, p, pad_start]
    quick_save: f5
    quick_load: f9
  axes:
    move: {left: a, right: d, up: w, down: s, stick: left}
    aim: {left: left, right: right, up: up, down: down, stick: right}

systems:
  # Input
  - Menus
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
  # Effects, which go on behind every screen but the pause
  - {system: Liven, states: &lively [menu, playing, level_complete, game_over]}
  - {system: AgeSparks, states: *lively}
  - {system: Movement, states: *lively}
  - {system: AgeParticles, states: *lively}
  - {system: EmitParticles, states: *lively}
  - {system: CameraFollow, states: *lively}

draw:
  - Render
  - DrawSparks
  - {system: HiveBars, states: [playing, paused]}
  - {system: Hud, states: [playing, paused]}
  - {system: Banner, states: [menu, paused, level_complete, game_over]}
