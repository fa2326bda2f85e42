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
