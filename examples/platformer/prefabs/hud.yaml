cells:
  panel: {anchor: top_left, margin: 16, direction: row, align: center}
children:
  - cells: {label: {text: "Level {progress.level}", margin: [0, 16, 0, 0]}}
  - cells: {image: {texture: coin#0, height: 32}}
  - {name: coins, cells: {label: {text: "{progress.coins}"}}}
