cells:
  dialog: {shown: "state in ['won', 'dead']", width: 260, gap: 4}
children:
  - cells: {image: {texture: "icons#{'ember' if state == 'won' else 'skull'}", height: 36}}
  - {name: outcome, cells: {label: {text: "{tr('ending.' + state)}", style: title}}}
  - cells: {label: {text: "{tr('ending.' + state + '_story', name=quest.name)}", align: center, reveal: 60}}
  - cells: {row: {justify: space_evenly, margin: [3, 0]}}
    children:
      - cells: {label: {text: {tr: ending.kills, n: "{quest.kills}"}}}
      - cells: {label: {text: {tr: ending.gold, n: "{pack.gold}"}}}
      - cells: {label: {text: {tr: ending.turns, n: "{quest.turns}"}}}
  - {name: credits, cells: {button: {text: {tr: menu.credits}, open: menu_credits, shown: state == 'won', focus: true}}}
  - {name: again, cells: {button: {text: {tr: menu.new_game}, do: new_game, focus: true}}}
  - {name: to_title, cells: {button: {text: {tr: menu.to_title}, do: title_screen}}}
