"""How much a file may ask of the engine. Each limit is far above real use, and bounds time and memory."""

FILE_BYTES = 16 * 2**20
"""The size of a cell file, a prefab or game.yaml, also with its YAML aliases written out."""

FILE_VALUES = 2_000_000
"""Keys, values, lists and mappings in one file, with its YAML aliases written out."""

NESTING = 256
"""Lists and mappings inside each other. Readers recurse this deep, so it stays well below Python's limit."""

FILE_PROBLEMS = 1000
"""Problems listed for one file."""

NAME_LENGTH = 255
"""Characters in the name of a field or a prefab's node."""

ARRAY_DIMENSIONS = 4

CELL_ELEMENTS = 2**16
"""Elements in all the fields of a cell. Every entity that has the cell pays for them."""

RESOURCE_ELEMENTS = 2**20
"""Elements in all the fields of a resource, of which a world has only one."""

VIEW_PIXELS = 16_384
"""The width or height of a game's view."""

PREFAB_NODES = 1_000_000
"""Nodes in one flattened prefab."""

GAME_NODES = 2_000_000
"""Nodes in all of a game's flattened prefabs."""

GAME_VALUES = 20_000_000
"""Cells, fields, array elements and steps of paths that all those nodes set."""

SAVE_BYTES = 2**30
"""The size of a save, also once it is decompressed."""

ATLAS_FRAMES = 65_536
"""Frames in one atlas, with all its pages."""

ATLAS_PAGES = 256

ATLAS_STEPS = 1_000_000
"""Frames in all of an atlas's clips."""

FRAME_MILLISECONDS = 3_600_000
"""How long one frame of a clip may last."""

CLIP_REPEATS = 65_535

FONT_BYTES = 128 * 2**20

FONT_SIZE = 512
"""Pixels to the em. Every size in use keeps its own glyphs."""

TEXT_LENGTH = 65_536
"""Characters in one text that is drawn."""

IMAGE_SIDE = 16_384
"""The width or height of a PNG, or of an atlas's frame."""

IMAGE_PIXELS = 8192 * 8192

MAP_TILES = 2**25
"""Grid cells in all the tile layers of a map. An infinite map counts the rectangle around its tiles."""

MAP_TILE_IDS = 2**21
"""The highest number that a map's tilesets give a tile."""

MAP_LAYERS = 1000

MAP_PROPERTY_BYTES = 64 * 2**20
"""The properties, points and texts of a map's layers and objects, with all that they inherit."""

MAP_TILESETS = 1000
"""Tilesets in one map, those of its templates included."""

PREVIEW_PIXELS = 2**27
"""The area of a map's preview."""

GRID_TILES = 2**22
"""Tiles in the grid of solid tiles."""

TILE_COSTS = 0.001, 1e6
"""The least and the greatest cost of a tile of that grid."""

FLOW_FIELDS = 64
"""Flow fields that a world keeps cached."""

FLOW_BYTES = 64 * 2**20
"""The memory that those flow fields take together."""

MOVIE_PIXELS = 2**30
"""Pixels in all the frames of a movie. A GIF is put together in memory, at a byte for each."""

INPUT_PLAYERS = 1024

INPUT_CONTROLS = 256
"""A game's actions and axes."""

INPUT_QUEUE = 1_000_000
"""Commands that have yet to take effect."""

REPLAY_BYTES = 2**30

REPLAY_HASH_EVERY = 10_000
"""Ticks between two hashes of a replay. It bounds the time that one line can ask for."""
