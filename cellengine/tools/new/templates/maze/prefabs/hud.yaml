cells:
  column: {anchor: top, margin: 16, gap: 0, align: center}
children:
  - name: points
    cells:
      label: {text: "Points: {score.points}", size: 24}
