# In Tiled, its property "route" names a polyline.
cells:
  transform:
  waypoint_path: {speed: 40, mode: ping_pong}
  collider: {shape: box, width: 48, height: 10, response: fixed, one_way: true}
  sprite: {texture: lift}
