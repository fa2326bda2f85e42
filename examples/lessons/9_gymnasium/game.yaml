name: chase
systems: [Chase]
input:
  axes:
    push: {minus: left, plus: right}
