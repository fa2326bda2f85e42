cells:
  home:
  transform:
  velocity:
  rigid_body:
  collider: {shape: box, width: 20, height: 20, response: push}
  sprite: {texture: crate}
