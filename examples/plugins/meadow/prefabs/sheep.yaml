cells:
  transform:
  shape: {kind: circle, radius: 18}
  wet:
