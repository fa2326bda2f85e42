cells:
  dialog: {shown: colony.stage == 'won'}
children:
  - cells: {label: {text: The colony thrives, style: title}}
  - cells: {label: {text: "{len(query('worker')):,} settlers have a home on the isle.", align: center}}
  - cells: {button: {text: Keep building, set: {colony.stage: carrying_on}, focus: true}}
  - cells: {button: {text: Credits, open: menu_credits}}
  - cells: {button: {text: Title screen, do: title_screen}}
