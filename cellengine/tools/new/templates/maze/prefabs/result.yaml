cells:
  dialog: {shown: state == 'over'}
children:
  - name: outcome
    cells:
      label: {text: "{'Caught!' if query('gem') else 'You won!'}", style: title}
  - cells:
      button: {text: Play again, set: {game_state.next: playing}, focus: true}
  - cells:
      button: {text: Title screen, do: title_screen}
