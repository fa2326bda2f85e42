cells:
  tile_grid:
    tile_size: 1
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
      transform: {x: 7.5, y: 6}
      camera: {}
  - name: status
    cells:
      hud: {anchor_x: 0.5}
      transform: {y: 24}
      text: {size: 24, align: center, color: "#e8ecf8"}
