cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.controls}, style: heading, align: center}}
  - name: bindings
    cells: {list: {items: menu.controls}}
    children:
      - cells: {row: {}}
        children:
          - cells: {label: {text: "{item.text}", grow: 1}}
          - {name: key, cells: {button: {text: "{item.key}", style: binding, do: rebind(item.name)}}}
          - {name: pad, cells: {button: {text: "{item.pad}", style: binding, do: "rebind(item.name, true)"}}}
  - cells: {row: {}}
    children:
      - {name: reset, cells: {button: {text: {tr: menu.reset}, do: reset_controls, grow: 1}}}
      - {name: back, cells: {button: {text: {tr: menu.back}, do: close, grow: 1}}}
