cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.options}, style: heading, align: center}}
  - name: settings
    cells: {list: {items: menu.settings}}
    children:
      - cells: {column: {}}
        children:
          - cells: {toggle: {text: "{item.text}", bind: item.value, shown: item.kind == 'toggle'}}
          - cells: {slider: {text: "{item.text}", bind: item.value, min: item.min, max: item.max, shown: item.kind == 'slider'}}
          - cells: {choice: {text: "{item.text}", bind: item.value, options: item.options, shown: item.kind == 'choice'}}
  - cells: {row: {}}
    children:
      - {name: controls, cells: {button: {text: {tr: menu.controls}, open: menu_controls, shown: menu.controls, grow: 1}}}
      - {name: back, cells: {button: {text: {tr: menu.back}, do: close, grow: 1}}}
