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
