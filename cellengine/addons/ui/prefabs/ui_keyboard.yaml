# Opens when a gamepad's A is pressed on a text field.
cells:
  dialog: {style: keyboard, anchor: bottom}
children:
  - cells: {label: {text: "{typing.text}_", style: heading}}
  - name: keys
    cells: {grid: {items: typing.keys, columns: 10}}
    children:
      - cells: {button: {text: "{item}", style: key, do: type(item), focus: true}}
  - cells: {row: {}}
    children:
      - {name: shift, cells: {button: {text: "Aa#", grow: 1, do: shift, key: pad_left_bumper}}}
      - {name: space, cells: {button: {text: "{typing.space}", grow: 3, do: "type(' ')", key: pad_y}}}
      - {name: erase, cells: {button: {text: "{typing.erase}", grow: 1, do: erase, key: pad_x}}}
      - {name: done, cells: {button: {text: "{typing.done}", grow: 1, style: primary, do: close; submit, key: pad_start}}}
