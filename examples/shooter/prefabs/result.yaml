# It waits a moment, so that a player who is still firing does not press its button.
cells:
  dialog: {shown: state != 'playing' and game_state.ticks > 50}
children:
  - cells: {label: {text: LEVEL COMPLETE, style: title, color: good, shown: state == 'level_complete'}}
  - cells: {label: {text: THE STATION IS FREE, style: title, color: gold, shown: state == 'won'}}
  - cells: {label: {text: GAME OVER, style: title, color: danger, shown: state == 'game_over'}}
  - cells: {label: {text: "Level {mission.level} of 3      {mission.score:,} points", align: center}}
  - name: go_on
    cells:
      button: {text: "{'Next level' if state == 'level_complete' else 'Play again'}", set: {game_state.next: playing}, focus: true}
  - cells: {button: {text: Credits, open: menu_credits, shown: state != 'level_complete'}}
  - cells: {button: {text: Title screen, do: title_screen, shown: state != 'level_complete'}}
