cells:
  hero:
  home:
  transform:
  velocity:
  rigid_body:
  collider: {shape: capsule, radius: 5, height: 18}
  character_mover: {step_height: 4}
  sprite: {layer: 2}
  animation: {clip: fox#idle}
children:
  - name: ahead  # What the camera follows. It changes sides when the fox turns.
    cells:
      transform: {x: 44, y: -4}
