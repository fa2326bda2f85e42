cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.paused}, style: title}}
  - {name: resume, cells: {button: {text: {tr: menu.resume}, do: close, focus: true}}}
  - {name: save, cells: {button: {text: {tr: menu.save}, do: list_saves, open: menu_save, shown: menu.can_save}}}
  - {name: load, cells: {button: {text: {tr: menu.load}, do: list_saves, open: menu_load, shown: menu.can_save}}}
  - {name: options, cells: {button: {text: {tr: menu.options}, open: menu_options}}}
  - {name: leave, cells: {button: {text: {tr: menu.leave}, open: menu_leave}}}
