cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: "{tr('menu.saved') if menu.saved else tr('menu.save')}", style: heading, align: center}}
  - name: saves
    cells: {list: {items: "menu.saves[:menu.slots]"}}
    children:
      - cells: {row: {}}
        children:
          - {prefab: menu_slot, cells: {button: {do: save_game(item.name), shown: not item.used}}}
          - {prefab: menu_slot, cells: {button: {open: menu_overwrite, shown: item.used}}}
  - {name: back, cells: {button: {text: {tr: menu.back}, do: close}}}
