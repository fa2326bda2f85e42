"""The steps from tile to tile, on any layout, and which of them a body of some size can take.

Every layout is a *lattice*: a tile's centre is `i` of one unit step and `j` of another from the origin. On
rectangles and parallelograms those are its column and row. On staggered diamonds they cross the tile's sides.
Hexagons are such diamonds, with two of the diagonals as sides too.

The first four of the eight steps are straight, and each is followed or preceded by its opposite, so
`step ^ 1` leads back. A search's *node* is a tile that a body's centre is in. If the body takes an even
number of columns or rows, its centre is on that tile's right or bottom edge.
"""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.navigation.terrain import (
    AXIS,
    BARRED,
    BORDER,
    LENGTHS,
    ODD,
    SIDE,
    STEPS,
    Terrain,
    centre,
    column_and_row,
    is_plain,
    middle,
    tile_in,
    tile_of,
    wrap,
)
from cellengine.addons.tilemap.layout import STAGGER_X
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.draw.arguments import FAR

ACROSS = 1, -1, 0, 0, 1, -1, 1, -1
DOWN = 0, 0, 1, -1, 1, -1, -1, 1
KIND = 0, 0, 1, 1, 2, 2, 2, 2
"""Which of the three LENGTHS each step has."""
STRAIGHT, HEXAGONAL, ANY_STEP = 0x0F, 0xCF, 0xFF
"""A bit for each step that is allowed."""
Size = tuple[float, float, float]
"""A body's radius, width and height. It is that box, grown by the radius."""
_SNUG = 1e-6
"""A body fits a gap that is narrower by this part of it, since sizes are stored in 32 bits."""


class Walker(NamedTuple):
    """What a route is for."""

    allowed: int
    large: bool
    """Whether it matters that it is not a point."""
    across: int
    down: int
    """On rectangles, the columns and rows that it takes. On others, how far off a tile that it touches is."""
    half: Size


@kernel(inline=True)
def allowed_steps(terrain: Terrain, diagonal: float) -> int:
    return HEXAGONAL if terrain.layout[SIDE] else ANY_STEP if diagonal else STRAIGHT


@kernel(inline=True)
def walker_of(terrain: Terrain, diagonal: float, size: Size) -> Walker:
    """Raises ValueError for a size that is negative or not finite."""
    (radius, width, height), at, across, down, large = size, terrain.layout, 1, 1, False
    if radius or width or height:
        if not (0 <= radius < 1e100 and 0 <= width < 1e100 and 0 <= height < 1e100):
            raise ValueError
        (rows, columns), wide, high = terrain.padded.shape, 2 * radius + width, 2 * radius + height
        if terrain.square:
            across = max(1, math.ceil(min(wide / terrain.place[2] * (1 - _SNUG), columns)))
            down = max(1, math.ceil(min(high / terrain.place[3] * (1 - _SNUG), rows)))
        else:
            ax, ay, bx, by = at[STEPS], at[STEPS + 1], at[STEPS + 2], at[STEPS + 3]
            area = 2 * abs(ax * by - ay * bx)
            across = math.ceil(min((wide * abs(by) + high * abs(bx)) / area, rows + columns)) + 1
            down = math.ceil(min((wide * abs(ay) + high * abs(ax)) / area, rows + columns)) + 1
        large = across * down > 1
    return Walker(allowed_steps(terrain, diagonal), large, across, down, (radius, width / 2, height / 2))


def step_lengths(terrain: Terrain) -> tuple[float, float, float]:
    return terrain.layout[LENGTHS], terrain.layout[LENGTHS + 1], terrain.layout[LENGTHS + 2]


def tile_steps(terrain: Terrain) -> tuple[float, float, float]:
    """The lengths of the steps in tiles."""
    return 1.0, 1.0, 1.0 if terrain.layout[SIDE] else math.sqrt(2)


def to_lattice(terrain: Terrain, column: int, row: int) -> tuple[int, int]:
    if not terrain.layout[AXIS]:
        return column, row
    place, line = (row, column) if terrain.layout[AXIS] == STAGGER_X else (column, row)
    line += 1 - int(terrain.layout[ODD])
    i = place + ((line + 1) >> 1)
    return i, line - i


def from_lattice(terrain: Terrain, i: int, j: int) -> tuple[int, int]:
    if not terrain.layout[AXIS]:
        return i, j
    place, line = (i - j) >> 1, i + j - 1 + int(terrain.layout[ODD])
    return (line, place) if terrain.layout[AXIS] == STAGGER_X else (place, line)


def lattice_of(terrain: Terrain, tile: int) -> tuple[int, int]:
    row = tile // terrain.padded.shape[1]
    return to_lattice(terrain, tile - row * terrain.padded.shape[1] - 1, row - 1)


@subroutine
def tile_at(terrain: Terrain, i: int, j: int) -> int:
    """The tile at a point of the lattice, or 0."""
    return tile_in(terrain, *from_lattice(terrain, i, j))


@kernel(inline=True)
def beside(terrain: Terrain, tile: int, i: int, j: int, step: int) -> int:
    """Where a step leads from a tile, which is at (i, j). It may be a tile of the border."""
    if is_plain(terrain):
        return int(tile + DOWN[step] * terrain.padded.shape[1] + ACROSS[step])
    return tile_at(terrain, i + ACROSS[step], j + DOWN[step])


def to_offset(terrain: Terrain, i: float, j: float) -> tuple[float, float]:
    """A move on the lattice, in world units."""
    at = terrain.layout
    return i * at[STEPS] + j * at[STEPS + 2], i * at[STEPS + 1] + j * at[STEPS + 3]


def from_offset(terrain: Terrain, x: float, y: float) -> tuple[float, float]:
    at = terrain.layout
    area = at[STEPS] * at[STEPS + 3] - at[STEPS + 1] * at[STEPS + 2]
    return (x * at[STEPS + 3] - y * at[STEPS + 2]) / area, (y * at[STEPS] - x * at[STEPS + 1]) / area


def short_way(terrain: Terrain, x: float, y: float) -> tuple[float, float]:
    """An offset in world units, the short way round where space wraps."""
    (height, width), at = terrain.padded.shape, terrain.layout
    if terrain.wraps[0]:
        x -= (width - 2) * at[0] * np.rint(x / ((width - 2) * at[0]))
    if terrain.wraps[1]:
        y -= (height - 2) * at[3] * np.rint(y / ((height - 2) * at[3]))
    return x, y


def span(terrain: Terrain, i: int, j: int) -> tuple[int, int]:
    """A move on the lattice, in halves of a column and of a row."""
    if not terrain.layout[AXIS]:
        return 2 * i, 2 * j
    return (2 * (i + j), i - j) if terrain.layout[AXIS] == STAGGER_X else (i - j, 2 * (i + j))


@subroutine
def _nearest_copy(terrain: Terrain, i: int, j: int) -> tuple[int, int]:
    height, width, (x, y) = terrain.padded.shape[0] - 2, terrain.padded.shape[1] - 2, span(terrain, i, j)
    x = (x + width) % (2 * width) - width if terrain.wraps[0] else x
    y = (y + height) % (2 * height) - height if terrain.wraps[1] else y
    if not terrain.layout[AXIS]:
        return x >> 1, y >> 1
    place, line = (y, x >> 1) if terrain.layout[AXIS] == STAGGER_X else (x, y >> 1)
    return (line + place) >> 1, (line - place) >> 1


@kernel(inline=True)
def open_length(terrain: Terrain, allowed: int, lengths: Size, i: int, j: int) -> float:
    """The length of the shortest route for a move on the lattice, if nothing is in the way."""
    if terrain.wraps[0] | terrain.wraps[1]:
        i, j = _nearest_copy(terrain, i, j)
    if allowed == HEXAGONAL:
        return max(abs(i), abs(j), abs(i + j)) * lengths[2]
    saved = lengths[0] + lengths[1] - lengths[2] if allowed > STRAIGHT else 0.0
    return abs(i) * lengths[0] + abs(j) * lengths[1] - min(abs(i), abs(j)) * saved


@kernel(inline=True)
def uncut(free: int) -> int:
    """The steps that cut no corner, given those that lead onto open tiles."""
    right, left, down, up = free & 1, free >> 1 & 1, free >> 2 & 1, free >> 3 & 1
    return STRAIGHT | (right & down) << 4 | (left & up) << 5 | (right & up) << 6 | (left & down) << 7


@kernel(inline=True)
def exits(terrain: Terrain, walker: Walker, tile: int, i: int, j: int) -> tuple[int, int]:
    """A bit for each step that may be taken from a node, and one for each after which a route may go on."""
    if walker.large:
        steps = _large_exits(terrain, walker, i, j)
        return steps, steps
    inside = free = 0
    for step in range(8):
        mark = terrain.marks[beside(terrain, tile, i, j, step)]
        inside, free = inside | (mark & BORDER == 0) << step, free | (mark & BARRED == 0) << step
    return inside & (HEXAGONAL if walker.allowed == HEXAGONAL else walker.allowed & uncut(free)), free


@subroutine
def _is_open(terrain: Terrain, left: int, top: int, right: int, bottom: int) -> bool:
    """Whether no tile of a rectangle is barred. Both ends are in it."""
    for row in range(top, bottom + 1):
        for column in range(left, right + 1):
            if terrain.marks[tile_in(terrain, column, row)] & BARRED:
                return False
    return True


@subroutine
def _can_move(terrain: Terrain, walker: Walker, i: int, j: int, to_i: int, to_j: int) -> bool:
    """Whether a body goes straight from one tile's centre to another's, and overlaps no barred polygon.

    It looks for an axis that separates them: the normal of a side of the tile, of the box or of the move.
    """
    (radius, half_x, half_y), half = walker.half, 0.5 / (1 + terrain.layout[SIDE])
    ax, ay = to_offset(terrain, half, half)
    bx, by = to_offset(terrain, -half, 1 - half)
    cx, cy = to_offset(terrain, half - 1, half)
    dx, dy = to_offset(terrain, 0.5 * (to_i - i), 0.5 * (to_j - j))
    sides = (bx - ax, by - ay), (cx - bx, cy - by), (ax + cx, ay + cy), (dx, dy), (1.0, 0.0), (0.0, 1.0)
    for v in range(min(j, to_j) - walker.down, max(j, to_j) + walker.down + 1):
        for u in range(min(i, to_i) - walker.across, max(i, to_i) + walker.across + 1):
            if not terrain.marks[tile_at(terrain, u, v)] & BARRED:
                continue
            x, y = to_offset(terrain, u - 0.5 * (i + to_i), v - 0.5 * (j + to_j))
            for p, q in sides:
                body = half_x * abs(q) + half_y * abs(p) + radius * math.sqrt(p * p + q * q)
                tile = max(abs(ax * q - ay * p), abs(bx * q - by * p), abs(cx * q - cy * p))
                if (p or q) and abs(x * q - y * p) >= (body + tile + abs(dx * q - dy * p)) * (1 - _SNUG):
                    break
            else:
                return False
    return True


@kernel(inline=True)
def is_round(terrain: Terrain, walker: Walker) -> bool:
    """Whether it is a large circle among rectangles, which passes nearer to their corners than a box."""
    return bool(terrain.square and walker.large and not walker.half[1] + walker.half[2])


@subroutine
def _round_exits(terrain: Terrain, walker: Walker, i: int, j: int, steps: int) -> int:
    """Those of the steps on which a circle overlaps no barred tile, or -1 if it does at the node itself."""
    (_, _, wide, high), (shift_x, shift_y), margin = terrain.place, _shift(terrain, walker), int(steps != 0)
    least = walker.half[0] * walker.half[0] * (1 - 2 * _SNUG)
    for v in range(-((walker.down - 1) // 2) - margin, walker.down // 2 + margin + 1):
        # A circle that takes a step fits where it is, so the tiles well within it need no look.
        rise = max(abs(v * high - shift_y) - high / 2, 0.0)
        inner = int(math.sqrt(max(least - rise * rise, 0.0)) / wide) * margin
        u, last = -((walker.across - 1) // 2) - margin - 1, walker.across // 2 + margin
        while u < last:
            u = inner if -inner < u + 1 < inner else u + 1
            if not terrain.marks[tile_in(terrain, i + u, j + v)] & BARRED:
                continue
            x, y = u * wide - shift_x, v * high - shift_y
            if _squared_gap(x, y, wide, high) < least:
                return -1
            for step in range(8):
                dx, dy = ACROSS[step] * wide, DOWN[step] * high
                gap = _squared_gap(x - dx, y - dy, wide, high)
                for side in -0.5, 0.5:  # A diagonal step may come nearest to a corner on the way.
                    p, q = x + side * dx, y - side * dy
                    if step > 3 and 0 < p * dx + q * dy < dx * dx + dy * dy:
                        gap = min(gap, (p * dy - q * dx) * (p * dy - q * dx) / (dx * dx + dy * dy))
                steps &= ~((gap < least) << step)
    return steps


@kernel(inline=True)
def _squared_gap(x: float, y: float, width: float, height: float) -> float:
    """From the origin to a rectangle whose centre is (x, y)."""
    x, y = max(abs(x) - width / 2, 0.0), max(abs(y) - height / 2, 0.0)
    return x * x + y * y


@subroutine
def _large_exits(terrain: Terrain, walker: Walker, i: int, j: int) -> int:
    """The steps from a node where the body fits to others."""
    if is_round(terrain, walker):
        return max(_round_exits(terrain, walker, i, j, walker.allowed), 0)
    left, top = i - (walker.across - 1) // 2, j - (walker.down - 1) // 2
    right, bottom, free = left + walker.across - 1, top + walker.down - 1, 0
    for step in range(8):
        u, v = ACROSS[step], DOWN[step]
        if not (walker.allowed if walker.allowed == HEXAGONAL else walker.allowed & uncut(free)) >> step & 1:
            continue
        if terrain.square:
            first, last = (right + 1, right + 1) if u > 0 else (left - 1, left - 1) if u else (left, right)
            upper, lower = (bottom + 1, bottom + 1) if v > 0 else (top - 1, top - 1) if v else (top, bottom)
            free |= _is_open(terrain, first, upper, last, lower) << step
        else:
            free |= _can_move(terrain, walker, i, j, i + u, j + v) << step
    return free


@subroutine
def fits(terrain: Terrain, walker: Walker, i: int, j: int) -> bool:
    if not terrain.square:
        return _can_move(terrain, walker, i, j, i, j)
    if is_round(terrain, walker):
        return _round_exits(terrain, walker, i, j, 0) == 0
    left, top = i - (walker.across - 1) // 2, j - (walker.down - 1) // 2
    return _is_open(terrain, left, top, left + walker.across - 1, top + walker.down - 1)


@kernel(inline=True)
def _shift(terrain: Terrain, walker: Walker) -> tuple[float, float]:
    """From a node's tile's centre to the body's."""
    across, down = terrain.square & ~walker.across, terrain.square & ~walker.down
    return across * terrain.place[2] / 2, down * terrain.place[3] / 2


def position_of(terrain: Terrain, walker: Walker, node: int) -> tuple[float, float]:
    (x, y), (dx, dy) = centre(terrain, node), _shift(terrain, walker)
    return x + dx, y + dy


@kernel(inline=True)
def node_of(terrain: Terrain, walker: Walker, x: float, y: float) -> int:
    """The node nearest to a position, or 0."""
    dx, dy = _shift(terrain, walker)
    return tile_of(terrain, x - dx, y - dy)


@subroutine
def ends(terrain: Terrain, walker: Walker, x: float, y: float) -> Array:
    """The nodes at which a large body has got to a position, with the nearest first.

    That is the position's own node if the body fits there. Otherwise it is each where it fits and covers the
    position's tile, or touches that if it is barred.
    """
    own, tile, count = node_of(terrain, walker, x, y), tile_of(terrain, x, y), 0
    if own and fits(terrain, walker, *lattice_of(terrain, own)):
        return np.full(1, own)
    across, down = walker.across // 2 + 1, walker.down // 2 + 1
    wide, high, slack = walker.across * terrain.place[2] / 2, walker.down * terrain.place[3] / 2, 0.51
    if not terrain.square:
        across, down = walker.across, walker.down
        wide, high = walker.half[0] + walker.half[1], walker.half[0] + walker.half[2]
    elif not terrain.marks[tile] & BARRED:
        slack = 0.0
    wide, high = wide + slack * terrain.place[2], high + slack * terrain.place[3]
    nodes, (i, j), nearest = (
        np.empty((2 * across + 1) * (2 * down + 1), np.int64),
        lattice_of(terrain, tile),
        np.inf,
    )
    (shift_x, shift_y), (centre_x, centre_y) = _shift(terrain, walker), centre(terrain, tile)
    x, y = short_way(terrain, x - centre_x, y - centre_y)
    for v in range(-down, down + 1 if tile else -down):
        for u in range(-across, across + 1):
            dx, dy = to_offset(terrain, u, v)
            dx, dy = dx + shift_x, dy + shift_y
            if abs(dx) <= wide and abs(dy) <= high and fits(terrain, walker, i + u, j + v):
                nodes[count], gap = tile_at(terrain, i + u, j + v), (dx - x) * (dx - x) + (dy - y) * (dy - y)
                if gap < nearest:
                    nodes[0], nodes[count], nearest = nodes[count], nodes[0], gap
                count += 1
    return nodes[:count]


@kernel(inline=True)
def start_of(terrain: Terrain, walker: Walker, x: float, y: float) -> int:
    """The node from which a body at a position sets out, or 0."""
    if not walker.large:
        return tile_of(terrain, x, y)
    own = node_of(terrain, walker, x, y)
    if own and fits(terrain, walker, *lattice_of(terrain, own)):
        return own
    nodes = ends(terrain, walker, x, y)
    return int(nodes[0]) if len(nodes) else 0


@Question
def tile_distance(terrain: Terrain, x: float, y: float, to_x: float, to_y: float, diagonal: float) -> float:
    (column, row), (to_column, to_row) = column_and_row(terrain, x, y), column_and_row(terrain, to_x, to_y)
    if max(column, row, to_column, to_row) == FAR:
        return math.inf
    (i, j), (to_i, to_j) = to_lattice(terrain, column, row), to_lattice(terrain, to_column, to_row)
    return open_length(terrain, allowed_steps(terrain, diagonal), (1.0, 1.0, 1.0), to_i - i, to_j - j)


@kernel
def neighbours(terrain: Terrain, xs: f64_1d, ys: f64_1d, diagonal: float) -> tuple[Array, Array]:
    """The centres of the tiles round each position, one position after another."""
    to_x, to_y, count = np.empty(8 * len(xs)), np.empty(8 * len(xs)), 0
    for each in range(len(xs)):
        i, j = to_lattice(terrain, *column_and_row(terrain, xs[each], ys[each]))
        for step in range(8):
            if allowed_steps(terrain, diagonal) >> step & 1:
                column, row = wrap(terrain, *from_lattice(terrain, i + ACROSS[step], j + DOWN[step]))
                to_x[count], to_y[count] = middle(terrain, column, row)
                count += 1
    return to_x[:count], to_y[:count]
