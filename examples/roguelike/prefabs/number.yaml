# Floats up from a wound.
cells:
  transform: {z: 1.6}
  velocity: {z: 1.2}
  text: {font: ember, size: 12, align: center, valign: bottom, layer: 3}
  unlit:
  tween: {field: text.color.a, to: 0, delay: 0.4, seconds: 0.3, then: despawn}
