cells:
  dialog: {shown: state == 'naming', width: 220, gap: 6}
children:
  - cells: {image: {texture: icons#ember, height: 24}}
  - cells: {label: {text: {tr: naming.story}, align: center, reveal: 90}}
  - cells: {label: {text: {tr: naming.question}, style: heading, align: center}}
  - name: name
    cells: {text_field: {bind: quest.name, placeholder: Wren, limit: 12, focus: true, set: {game_state.next: playing}}}
  - name: begin
    cells: {button: {text: {tr: naming.begin}, set: {game_state.next: playing}}}
