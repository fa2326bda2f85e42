"""Straight lines through the grid: rays, which walls stop, and lines of sight."""

import math

from cellengine.addons.navigation.lattice import from_lattice, from_offset, short_way, to_lattice, to_offset
from cellengine.addons.navigation.terrain import (
    AXIS,
    BLOCKS,
    ONE_WAY,
    OPAQUE,
    SIDE,
    Terrain,
    column_and_row,
    is_plain,
    middle,
    tile_or_border,
)
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import u8_1d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.limits import GRID_TILES

Line = tuple[float, float, float, float]
Shares = tuple[float, float, float]
Stops = tuple[int, int]
"""The bits of a tile that stop a line, and those that stop one which enters it from above."""
_TIE = 1e-9
"""A line that passes a corner within this part of a tile touches it."""


def _within(at: float, move: float, count: int, margin: float, sides: tuple[int, int]) -> Shares:
    """`_clip` along one axis, in columns or rows. `sides` says which of its two ends are closed."""
    stop = 0.0 if (sides[0] and at < -margin) or (sides[1] and at >= count + margin) else math.inf
    if not move:
        return 0.0 if -2 <= at <= count + 2 else math.inf, math.inf, stop
    if stop and (sides[1] if move > 0 else sides[0]):
        stop = ((count + margin if move > 0 else -margin) - at) / move
    low, high = (-2 - at) / move, (count + 2 - at) / move
    return min(low, high), max(low, high), stop


def _clip(terrain: Terrain, tiles: Array, walls: int, line: Line) -> Shares:
    """Where along a line it comes near the grid, leaves it, and first lies beyond a closed edge."""
    (height, width), at, margin = terrain.padded.shape, terrain.layout, 2.0 if terrain.layout[AXIS] else 0.0
    x, y, dx, dy = line[0] - at[4], line[1] - at[5], line[2] - line[0], line[3] - line[1]
    area, first, last, stop = at[0] * at[3] - at[1] * at[2], 0.0, 1.0, math.inf
    for axis in range(2):
        if terrain.wraps[axis]:
            continue
        u, v = (-at[2], at[0]) if axis else (at[3], -at[1])
        near, far = (1, (height - 1) * width + 1) if axis else (width, 2 * width - 1)
        sides, count = (tiles[near] & walls, tiles[far] & walls), (height if axis else width) - 2
        low, high, end = _within((u * x + v * y) / area, (u * dx + v * dy) / area, count, margin, sides)
        first, last, stop = max(first, low), min(last, high), min(stop, end)
    return first, last, stop if stop < 1 else math.inf


def _stops(terrain: Terrain, tiles: Array, stops: Stops, i: int, j: int, u: int, v: int) -> bool:
    """Whether the tile that lies (u, v) from (i, j) stops a line that comes from there."""
    bits = tiles[tile_or_border(terrain, *from_lattice(terrain, i + u, j + v))]
    return bool(bits & stops[0] or (bits & stops[1] and to_offset(terrain, u, v)[1] > 0))


@subroutine
def _walk(terrain: Terrain, tiles: u8_1d, stops: Stops, line: Line) -> float:
    """`_cast` for any grid. On the lattice a tile lies between two or three pairs of parallel sides."""
    x, y, dx, dy = line[0], line[1], line[2] - line[0], line[3] - line[1]
    if not abs(x) + abs(y) + abs(dx) + abs(dy) < 1e150:
        return 0.0
    first, last, stop = _clip(terrain, tiles, stops[0], line)
    if first > last or first > stop:
        return stop
    column, row = column_and_row(terrain, x + first * dx, y + first * dy)
    (i, j), (centre_x, centre_y) = to_lattice(terrain, column, row), middle(terrain, column, row)
    if _stops(terrain, tiles, stops, i, j, 0, 0):
        return first
    (p, q), (dp, dq) = from_offset(terrain, x - centre_x, y - centre_y), from_offset(terrain, dx, dy)
    side, u, v = terrain.layout[SIDE], 0, 0
    rates = dp + side * dq, side * dp + dq, (dp - dq) / 2 if side else 0.0
    tie = _TIE / max(abs(dp), abs(dq), _TIE)
    for _ in range(GRID_TILES):
        a, b = u - p, v - q
        offsets, share, face, other = (a + side * b, side * a + b, (a - b) / 2), math.inf, 0, -1
        for each in range(3):
            rate = rates[each]
            if abs(rate) * tie > _TIE * _TIE:
                at = (offsets[each] + math.copysign(0.5, rate)) / rate
                other = face if abs(at - share) <= tie else -1 if at < share else other
                if at < share + tie:
                    share, face = min(at, share), each
        if share > last or (share == 1 and rates[face] < 0 and other < 0):
            return stop
        for each in (other, face):
            sign = 1 if rates[each if each > 0 else 0] > 0 else -1
            across, down = sign * (each != 1), sign * (each if each < 2 else -1)
            if each >= 0 and _stops(terrain, tiles, stops, i + u, j + v, across, down):
                return min(max(share, 0.0), stop)
        u, v = u + across, v + down
    return share


@kernel(inline=True)
def _cast(
    terrain: Terrain, tiles: Array, stops: Stops, x: float, y: float, to_x: float, to_y: float
) -> float:
    """The share of a line that lies before the first tile that stops it, or infinity."""
    height, width, place = terrain.padded.shape[0] - 2, terrain.padded.shape[1] - 2, terrain.place
    line, (walls, floors) = (x, y, to_x, to_y), stops
    x, y = (x - place[0]) / place[2], (y - place[1]) / place[3]
    to_x, to_y = (to_x - place[0]) / place[2], (to_y - place[1]) / place[3]
    dx, dy = abs(to_x - x), abs(to_y - y)
    inside = 0 <= x < width and 0 <= y < height
    if not (is_plain(terrain) and (terrain.closed or (inside and 0 <= to_x < width and 0 <= to_y < height))):
        return _walk(terrain, tiles, stops, line)
    if not (inside and dx + dy < 1e300):
        return 0.0
    column, row = int(x), int(y)
    tile = (row + 1) * (width + 2) + column + 1
    if tiles[tile] & walls:
        return 0.0
    last_column = math.floor(min(max(to_x, -1.0), width))
    last_row = math.floor(min(max(to_y, -1.0), height))
    if (
        abs(last_column - column) < 3 and abs(last_row - row) < 3
    ):  # Nine loads cost less than a walk's branches.
        blocked = 0
        for each in (row, (row + last_row) >> 1, last_row):
            at = (each + 1) * (width + 2) + 1
            blocked |= (
                tiles[at + column] | tiles[at + ((column + last_column) >> 1)] | tiles[at + last_column]
            )
        if not blocked & floors:
            return math.inf
    across, down = 1 if to_x > x else -1, 1 if to_y > y else -1
    floors = floors if down > 0 else walls
    columns, rows, next_row = abs(last_column - column), abs(last_row - row), down * (width + 2)
    edge_x, edge_y = 1.0 * (column + (across > 0)), 1.0 * (row + (down > 0))
    while columns | rows:
        gap_x, gap_y = abs(edge_x - x), abs(edge_y - y)
        # Products are exact where quotients are not, so a line through a corner is seen as one.
        lead = gap_x * dy - gap_y * dx if columns and rows else 1.0 * (rows - columns)
        if lead <= 0:
            if tiles[tile + across] & walls or (
                lead == 0 and (tiles[tile + next_row] | tiles[tile + next_row + across]) & floors
            ):
                return gap_x / dx
            tile, edge_x, columns = tile + across, edge_x + across, columns - 1
        if lead >= 0:
            tile, edge_y, rows = tile + next_row, edge_y + down, rows - 1
            if tiles[tile] & floors:
                return gap_y / dy
    return math.inf


@Question
def ray(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> float:
    return _cast(terrain, terrain.padded.ravel(), (BLOCKS, BLOCKS | ONE_WAY), x, y, to_x, to_y)


@Question
def line_of_sight(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> bool:
    if terrain.wraps[0] | terrain.wraps[1]:
        dx, dy = short_way(terrain, to_x - x, to_y - y)
        to_x, to_y = x + dx, y + dy
    return _cast(terrain, terrain.marks, (OPAQUE, OPAQUE), x, y, to_x, to_y) > 1
