# How each character of the grid is drawn. prefabs/floor.yaml says which are solid, and which block sight.
".": {floor: ground#flags}
":": {floor: ground#worn}
"'": {floor: ground#slab}
",": {floor: ground#moss}
"x": {floor: ground#bones}
">": {floor: ground#stairs}
"#": {block: blocks#wall}
"%": {block: blocks#bricks}
"B": {block: blocks#banner}
"G": {block: blocks#bars}
"_": {block: blocks#ledge}
"P": {floor: ground#flags, block: blocks#pillar}
"b": {floor: ground#flags, block: blocks#barrel}
"c": {floor: ground#flags, block: blocks#crate}
"u": {floor: ground#flags, block: blocks#urns}
"f": {floor: ground#flags, block: blocks#brazier}
