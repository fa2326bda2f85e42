cells:
  column: {anchor: fill, padding: 12, justify: space_between, align: start}
children:
  - cells: {panel: {gap: 0, width: 160}}
    children:
      - {name: score, cells: {label: {text: "{mission.score:06}", size: 26}}}
      - cells: {label: {text: "LEVEL {mission.level}     HIVES {len(query('hive'))}", style: small muted}}
  - cells: {panel: {gap: 5, width: 260, shown: player}}
    children:
      - cells: {row: {}}
        children:
          - cells: {label: {text: HULL, style: gauge}}
          - {name: hull, cells: {bar: {bind: player.health.hp, grow: 1, color: "{'good' if player.health.hp > 30 else 'danger'}"}}}
      - cells: {row: {}}
        children:
          - cells: {label: {text: ENERGY, style: gauge}}
          - cells: {bar: {bind: player.player.energy, max: 100, grow: 1, color: gold}}
      - name: weapons
        cells: {list: {items: "['blaster', 'scatter', 'lance']", direction: row}}
        children:
          - cells:
              button: {text: "{item}", style: chip, grow: 1, selected: player.gun.mode == item, set: {player.gun.mode: "{item}"}}
  - cells: {button: {text: Menu, style: chip, open: menu_pause, anchor: bottom_right, margin: 12}}
