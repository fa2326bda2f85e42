cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.leave_question}, style: heading, align: center}}
  - cells: {label: {text: {tr: menu.unsaved}, style: muted, align: center, shown: menu.can_save}}
  - name: to_title
    cells: {button: {text: {tr: menu.to_title}, do: title_screen, shown: menu.local_game and menu.title_screen}}
  - {name: quit, cells: {button: {text: {tr: menu.quit}, do: quit}}}
  - {name: back, cells: {button: {text: {tr: menu.back}, do: close, focus: true}}}
