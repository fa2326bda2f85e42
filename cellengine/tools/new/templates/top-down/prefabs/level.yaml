cells:
  tile_grid:
    tile_size: 40
    # Besides walls, there is a hero (H), ghosts (G) and gems (*).
    rows: |
      ###############
      #H....#......*#
      #.##..#..###..#
      #.#*.......#..#
      #.#..##.#..#*.#
      #....#*.#.....#
      ###..#..#..####
      #*......#.....#
      #..###.....#.G#
      #..*.#..#*.#..#
      #....#..#....*#
      ###############
children:
  - name: camera
    cells:
      transform: {x: 300, y: 224}
      camera: {}
  - name: status
    cells:
      hud: {anchor_x: 0.5}
      transform: {y: 24}
      text: {size: 24, align: center, color: "#e8ecf8"}
