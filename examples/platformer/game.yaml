# Run to the flag. The levels are assets/level_1.tmx and so on: open them in Tiled, or add the next number.
name: platformer
start: stage
states: [playing, won]
plugins: [menus, audio, effects]
view: {size: [1152, 648], scale: fit, background: "#14161f"}
window: {title: Fox Trail, icon: icons/fox}
ui: {screens: [hud, ending]}
audio: {buses: {music: {volume: 0.7, pauses: false}}}
settings: {screen_shake: true}
menus:
  logo: logo
  music: sounds/title
  summary: "Level {progress.level}, {progress.coins} coins"
  credits: [An example of cellengine, "Its pictures, sounds and music are made by scripts", Thank you for playing]

input:
  actions:
    jump: [space, w, up, z, pad_a]
    down: [s, down, pad_dpad_down, pad_left_stick_down]
    restart: [r, pad_back]
  axes:
    run:
      minus: [a, left, pad_dpad_left, pad_left_stick_left]
      plus: [d, right, pad_dpad_right, pad_left_stick_right]

systems:  # each tick, in this order
  - {system: Levels, states: [playing]}
  - {system: Control, states: [playing]}
  - Patrol
  - FollowPaths
  - Forces
  - Movement
  - Collide
  - {system: Touch, states: [playing]}
  - Rescue
  - Pose
  - Animate
  - AgeParticles
  - EmitParticles
  - CameraFollow
