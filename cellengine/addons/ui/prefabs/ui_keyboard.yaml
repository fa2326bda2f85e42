# Opens when a gamepad's A is pressed on a text field.
cells:
  dialog: {padding: 12, gap: 6, anchor: bottom, margin: 12}
children:
  - cells: {label: {text: "{typing.text}_", style: heading, margin: [0, 4, 4, 4]}}
  - name: keys
    cells: {grid: {items: typing.keys, columns: 10}}
    children:
      - cells: {button: {text: "{item}", style: key, do: type(item), focus: true}}
  - cells: {row: {gap: 4}}
    children:
      - {name: shift, cells: {button: {text: "Aa#", grow: 1, do: shift, key: pad_left_bumper}}}
      - {name: space, cells: {button: {text: Space, grow: 3, do: "type(' ')", key: pad_y}}}
      - {name: erase, cells: {button: {text: Erase, grow: 1, do: erase, key: pad_x}}}
      - {name: done, cells: {button: {text: Done, grow: 1, style: primary, do: close; submit, key: pad_start}}}
