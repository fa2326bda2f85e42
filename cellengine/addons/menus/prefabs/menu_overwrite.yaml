cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.overwrite_question}, style: heading, align: center}}
  - cells: {label: {text: "{item.summary or item.text}", style: muted, align: center}}
  - cells: {row: {}}
    children:
      - {name: confirm, cells: {button: {text: {tr: menu.overwrite}, style: danger, do: close; save_game(item.name), grow: 1}}}
      - {name: back, cells: {button: {text: {tr: menu.back}, do: close, focus: true, grow: 1}}}
