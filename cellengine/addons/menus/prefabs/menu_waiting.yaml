cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: "{menu.question}", style: heading, align: center}}
  - cells: {label: {text: {tr: menu.escape_cancels}, style: muted, align: center}}
