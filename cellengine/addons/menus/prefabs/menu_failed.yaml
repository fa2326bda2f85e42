cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: "{menu.failed}", style: heading, align: center}}
  - {name: error, cells: {label: {text: "{menu.error}", style: muted, align: center}}}
  - {name: back, cells: {button: {text: {tr: menu.back}, do: close}}}
