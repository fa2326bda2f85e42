cells:
  dialog: {width: 300}
children:
  - cells: {label: {text: {tr: journal.title}, style: heading, align: center}}
  - name: entries
    cells: {list: {items: quest.log, follow: true, height: 168, gap: 0}}
    children:
      - cells: {label: {text: "{item}"}}
  - {name: close, cells: {button: {text: {tr: bag.close}, do: close, focus: true}}}
