cells:
  column: {anchor: fill, padding: 12, justify: end, align: center}
children:
  - cells: {panel: {anchor: top_left, margin: 12, gap: 4}}
    children:
      - name: stock
        cells:
          label: {text: "{len(query('worker')):,} settlers    {colony.stock[0]:,} wood    {colony.stock[1]:,} stone"}
      - name: goals
        cells: {list: {items: "query('plan')"}}
        children:
          - cells:
              bar: {bind: item.plan.standing, max: item.plan.wanted, shown: item.plan.wanted,
                    text: "{item.plan.title}s: {item.plan.standing} of {item.plan.wanted}"}
  - cells: {column: {anchor: top_right, margin: 12, align: end}}
    children:
      - cells: {button: {text: Menu, open: menu_pause}}
      - cells:
          label:
            style: note small
            align: right
            text: "Aim with the mouse or the arrows\nClick or {menu.key.build} builds\nHold {menu.key.hurry} to fast-forward\n{menu.key.invite} invites 500 settlers"
  - name: banner
    cells:
      label:
        style: note
        text: "{'Fast-forward >>' if input.hurry else colony.notice if tick < colony.notice_until else
               colony.chosen.plan.hint or 'Choose a building, and your settlers will fetch what it needs.'}"
  - name: cards
    cells: {list: {items: "query('plan')", direction: row, gap: 8}}
    children:
      - cells: {button: {style: card, selected: colony.chosen == item, set: {colony.chosen: "{item}"}}}
        children:
          - cells: {image: {texture: "cards/{item.plan.building}"}}
          - cells: {label: {text: "{menu.key[item.plan.building]}  {item.plan.title}", color: accent}}
          - cells: {label: {text: "{item.plan.cost[0]} wood, {item.plan.cost[1]} stone", style: small}}
  - cells:
      button: {text: Put it away, key: escape, shown: colony.chosen, set: {colony.chosen: 0}, anchor: bottom_right, margin: 12}
