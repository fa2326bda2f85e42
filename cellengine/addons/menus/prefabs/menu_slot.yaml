# One row of the lists of saves.
cells:
  button: {grow: 1, justify: start, style: save_slot}
children:
  - cells: {image: {texture: "{item.picture}", shown: item.picture, style: save_picture}}
  - cells: {column: {gap: 0, grow: 1}}
    children:
      - cells: {label: {text: "{item.summary or item.text}"}}
      - cells: {label: {text: "{item.time}    {clock(item.seconds)}", style: small muted, shown: item.used}}
      - cells: {label: {text: {tr: menu.empty}, style: small muted, shown: not item.used}}
