# Floats up from a wound.
cells:
  transform: {z: 1.3}
  velocity: {z: 3}
  text: {font: ember, size: 12, align: center, valign: bottom, layer: 3}
  unlit:
  tween: {field: text.color.a, to: 0, delay: 0.3, seconds: 0.15, then: despawn}
