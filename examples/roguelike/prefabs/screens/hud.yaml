cells:
  column: {anchor: fill, shown: state == 'playing'}
children:
  - cells: {panel: {anchor: top_left, margin: 4, gap: 1}}
    children:
      - cells: {row: {justify: space_between, gap: 8}}
        children:
          - {name: who, cells: {label: {text: "{quest.name}", color: accent}}}
          - cells: {label: {text: {tr: hud.level, level: "{quest.level}"}, style: muted}}
      - name: health
        cells:
          bar: {bind: hero.fighter.hp, max: hero.fighter.max_hp, text: "{hero.fighter.hp} / {hero.fighter.max_hp}", color: danger}
      - cells: {bar: {bind: quest.xp, max: quest.level * 10, style: thin}}
      - cells: {row: {justify: space_between, margin: [2, 0, 0, 0]}}
        children:
          - cells: {label: {text: "[icon=icons#sword] {hero.fighter.attack}"}}
          - cells: {label: {text: "[icon=icons#shield] {hero.fighter.defense}"}}
          - cells: {label: {text: "[icon=icons#gold] {pack.gold}"}}
  - cells: {label: {text: "{quest.floor.name}", anchor: top_right, margin: [4, 7], color: accent}}
  - name: log
    cells: {list: {items: "quest.log[-4:]", anchor: bottom_left, margin: 4, gap: 0}}
    children:
      - cells: {label: {text: "{item}"}}
  - cells: {row: {anchor: bottom_right, margin: 4, gap: 2}}
    children:
      - name: drink
        cells: {button: {texture: icons#potion, style: tool, tooltip: {tr: controls.drink}, do: tap('drink'), enabled: "'potion' in pack.bag or 'elixir' in pack.bag"}}
      - name: rest
        cells: {button: {texture: icons#hourglass, style: tool, tooltip: {tr: controls.rest}, do: tap('rest')}}
      - name: open_bag
        cells: {button: {texture: icons#bag, style: tool, tooltip: {tr: hud.bag}, open: inventory}}
      - name: open_journal
        cells: {button: {texture: icons#book, style: tool, tooltip: {tr: hud.journal}, open: journal}}
      - name: open_menu
        cells: {button: {texture: icons#menu, style: tool, tooltip: {tr: menu.paused}, open: menu_pause}}
