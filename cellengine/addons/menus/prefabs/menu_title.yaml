children:
  - cells: {image: {texture: "{menu.backdrop}", shown: menu.backdrop, anchor: fill}}
  - cells: {dialog: {pause: true, hides: screens, closable: false, style: title_screen}}
    children:
      - cells: {image: {texture: "{menu.logo}", shown: menu.logo, style: logo}}
      - cells: {label: {text: "{menu.title}", style: title, shown: not menu.logo}}
      - cells: {label: {text: "{menu.subtitle}", style: muted, align: center, shown: menu.subtitle}}
      - cells: {column: {style: title_buttons}}
        children:
          - {name: continue, cells: {button: {text: {tr: menu.continue}, do: continue_game, shown: menu.can_load, focus: true}}}
          - {name: new_game, cells: {button: {text: {tr: menu.new_game}, do: new_game, focus: true}}}
          - {name: load, cells: {button: {text: {tr: menu.load}, do: list_saves, open: menu_load, shown: menu.can_load}}}
          - {name: options, cells: {button: {text: {tr: menu.options}, open: menu_options}}}
          - {name: credits, cells: {button: {text: {tr: menu.credits}, open: menu_credits, shown: menu.credits}}}
          - {name: quit, cells: {button: {text: {tr: menu.quit}, do: quit}}}
