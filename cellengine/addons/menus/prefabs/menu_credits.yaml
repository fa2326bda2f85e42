cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: "{menu.title}", style: title}}
  - name: lines
    cells: {list: {items: menu.credits, style: credits}}
    children:
      - cells: {label: {text: "{item}", align: center}}
  - {name: back, cells: {button: {text: {tr: menu.back}, do: close, focus: true}}}
