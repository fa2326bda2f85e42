cells:
  transform:
  velocity:
  time_to_live: {ticks: 900}
  shape: {kind: circle, radius: 40, color: "#c8d0e0", layer: 1}
