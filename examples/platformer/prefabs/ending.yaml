# It waits a moment, so that a last jump does not press its button.
cells:
  dialog: {shown: state == 'won' and game_state.ticks > 60}
children:
  - cells: {label: {text: You made it!, style: title}}
  - cells: {label: {text: "{progress.coins} coins in {clock((tick - game_state.ticks) / 60)}", align: center}}
  - cells: {button: {text: Credits, open: menu_credits, focus: true}}
  - cells: {button: {text: Play again, do: new_game}}
  - cells: {button: {text: Title screen, do: title_screen}}
