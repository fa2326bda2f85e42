cells:
  dialog: {pause: true, hides: dialogs}
children:
  - cells: {label: {text: {tr: menu.load}, style: heading, align: center}}
  - name: saves
    cells: {list: {items: menu.saves}}
    children:
      - cells: {row: {}}
        children:
          - {prefab: menu_slot, cells: {button: {do: load_game(item.name), enabled: item.used}}}
          - {name: delete, cells: {button: {text: {tr: menu.delete}, open: menu_delete, enabled: item.used}}}
  - {name: back, cells: {button: {text: {tr: menu.back}, do: close}}}
