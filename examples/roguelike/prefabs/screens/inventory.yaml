cells:
  dialog: {anchor: right, margin: 8, style: beside, shown: state == 'playing'}
children:
  - cells: {label: {text: {tr: bag.title}, style: heading, align: center}}
  - cells: {row: {gap: 8, align: start}}
    children:
      - name: worn
        cells: {list: {items: pack.worn}}
        children:
          - prefab: item_slot
            cells: {slot: {accepts: "dragged.kind == ['weapon', 'armor', 'charm'][index]"}}
            children:  # An empty one shows what belongs in it.
              - cells: {image: {texture: "icons#{['sword', 'mail', 'ring'][index]}", shown: not item, color: "#ffffff30", height: 24}}
      - name: bag
        cells: {grid: {items: pack.bag, columns: 4}}
        children:
          - {prefab: item_slot, cells: {slot: {emit: use, focus: true}}}
  - cells: {label: {text: {tr: bag.hint}, style: muted, width: 150}}
  - cells: {row: {}}
    children:
      - name: bin
        cells: {slot: {texture: icons#bin, tooltip: {tr: bag.discard}, bind: pack.bin}}
      - {name: close, cells: {button: {text: {tr: bag.close}, do: close, grow: 1}}}
