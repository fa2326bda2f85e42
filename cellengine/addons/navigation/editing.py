"""The kernels that change tiles."""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.navigation.terrain import (
    BARRED,
    CALLED,
    CHANGED,
    COSTS,
    JOURNALED,
    ONE_WAY,
    OPAQUE,
    OUTSIDE,
    REVISION,
    SOLID,
    UNTIDY,
    Terrain,
    mixed,
    tile_of,
)
from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.layer_kernels import RECENT
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.declared import f64_1d, i32_1d, i64_1d, i64_2d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.compiler.native.raw_memory import peek
from cellengine.core.limits import TILE_COSTS

NEITHER, DARK = OUTSIDE, 8
"""With SOLID and ONE_WAY, the bits of a tile's *kind*: a property is of the wrong type, and it is opaque."""
CLEAR, DENSE = 1, 2
"""A tile that is seen through, and one that is not, whether or not it is solid. With 0 that decides."""
WALLS, SIGHT, COST, EXPLORED = 1, 2, 4, 8
"""The bits of the counter CALLED: which texts of the `tile_grid` must be written again."""
TILES, ACROSS, KINDS, PRICES, CHANGES, FOLLOWED = range(6)


class Editing(NamedTuple):
    """What changing a tile takes.

    `base`, `base_sight` and `base_costs` are what the rows or the layers say. `set_solid` has changed the
    JOURNALED tiles since Python last looked, of which `journal` has the first. The grid is UNTIDY if
    `tile_grid.edits` is not just the tiles that differ from `base`. Other edits are 0 where there is none.
    """

    terrain: Terrain
    solid: u8_2d
    """1 where `padded` is SOLID."""
    base: u8_1d
    base_sight: u8_1d
    base_costs: f64_1d
    sight_edits: u8_1d
    cost_edits: f64_1d
    explored: u8_1d
    journal: i64_1d
    layers: i64_2d
    """For each layer: the address of its TILES, how many lie ACROSS, the addresses of each number's KINDS and
    PRICES, that of its CHANGES, and how many of those the grid has FOLLOWED.
    """


def _cost_hash(tile: int, cost: float) -> int:
    return mixed(int(np.float64(cost).view(np.int64)), tile) if cost else 0


def _mark(editing: Editing, tile: int) -> None:
    """Work out what follows from a tile's wall, its base and its edits."""
    terrain = editing.terrain
    solid = terrain.padded.ravel()[tile] == SOLID
    sight = editing.sight_edits[tile] or editing.base_sight[tile]
    cost = editing.cost_edits[tile] or editing.base_costs[tile]
    cost = 0.0 if cost == 1 else cost
    if cost != terrain.costs[tile]:
        change = _cost_hash(tile, cost) ^ _cost_hash(tile, terrain.costs[tile])
        terrain.costs[tile] = cost
        terrain.counters[COSTS] ^= change
        terrain.counters[REVISION] ^= change
    terrain.counters[CHANGED] += 1
    editing.solid.ravel()[tile] = solid
    terrain.marks[tile] = OPAQUE * (sight == DENSE if sight else solid) | BARRED * (solid or cost == math.inf)


def _assign(editing: Editing, tile: int, wall: int) -> None:
    walls = editing.terrain.padded.ravel()
    editing.terrain.counters[REVISION] ^= mixed(walls[tile], tile) ^ mixed(wall, tile)
    walls[tile] = wall
    _mark(editing, tile)


@kernel
def assign(editing: Editing, tiles: i64_1d, walls: u8_1d) -> None:
    """Change tiles as the cells say, which is no edit."""
    for i in range(len(tiles)):
        _assign(editing, tiles[i], walls[i])


@Question
def set_wall(editing: Editing, x: float, y: float, wall: float) -> bool:
    """`wall` is 0, SOLID or ONE_WAY. False, and no change, for a position outside the grid."""
    tile, counters = tile_of(editing.terrain, x, y), editing.terrain.counters
    if not tile:
        return False
    counters[CALLED] |= WALLS
    if editing.terrain.padded.ravel()[tile] != wall:
        _assign(editing, tile, int(wall))
        if counters[JOURNALED] < len(editing.journal):
            editing.journal[counters[JOURNALED]] = tile
        counters[JOURNALED] += 1
    return True


@Question
def set_opaque(editing: Editing, x: float, y: float, opaque: float) -> bool:
    tile, sight = tile_of(editing.terrain, x, y), DENSE if opaque else CLEAR
    edit = 0 if sight == editing.base_sight[tile] else sight
    if tile and edit != editing.sight_edits[tile]:
        editing.sight_edits[tile] = edit
        editing.terrain.counters[CALLED] |= SIGHT
        _mark(editing, tile)
    return tile != 0


@Question
def set_cost(editing: Editing, x: float, y: float, cost: float) -> bool:
    """False also for a cost that is out of range."""
    tile, cost = tile_of(editing.terrain, x, y), cost or math.inf
    if not (tile and (TILE_COSTS[0] <= cost <= TILE_COSTS[1] or cost == math.inf)):
        return False
    edit = 0.0 if cost == (editing.base_costs[tile] or 1.0) else cost
    if edit != editing.cost_edits[tile]:
        editing.cost_edits[tile] = edit
        editing.terrain.counters[CALLED] |= COST
        _mark(editing, tile)
    return True


@kernel
def explore(editing: Editing, tiles: i32_1d) -> int:
    """Returns how many of the tiles had not been explored."""
    count = 0
    for tile in tiles:
        if not editing.explored[tile]:
            editing.explored[tile] = 1
            count += 1
    if count:
        editing.terrain.counters[CALLED] |= EXPLORED
        editing.terrain.counters[CHANGED] += 1
    return count


@Question
def explored_at(editing: Editing, x: float, y: float) -> bool:
    return bool(editing.explored[tile_of(editing.terrain, x, y)])


@subroutine
def follow_layers(editing: Editing) -> bool:
    """Take in the tiles that a compiled loop has set. False if that needs Python, as an edited tile does."""
    padded, counters, layers = editing.terrain.padded, editing.terrain.counters, editing.layers
    for layer in layers:
        count = peek(layer[CHANGES], 0)
        while layer[FOLLOWED] != count:
            at, kind, cost = peek(layer[CHANGES], 1 + layer[FOLLOWED] % RECENT), 0, 0.0
            tile = (at // layer[ACROSS] + 1) * padded.shape[1] + at % layer[ACROSS] + 1
            for each in layers:
                number = peek(each[TILES] + 4 * at, 0, np.uint32) & NUMBER
                kind |= peek(each[KINDS] + number, 0, np.uint8)
                cost = peek(each[PRICES], number, np.float64) or cost
            if kind & NEITHER or cost != cost or count - layer[FOLLOWED] > RECENT:
                return False
            wall, before = SOLID if kind & SOLID else kind & ONE_WAY, padded.ravel()[tile]
            moves = wall != editing.base[tile]
            if moves and (counters[UNTIDY] or before != editing.base[tile]):
                return False
            editing.base[tile], editing.base_costs[tile] = wall, cost
            editing.base_sight[tile] = (DENSE if kind & DARK else CLEAR) * (kind >> 3 != kind & SOLID)
            _assign(editing, tile, wall if moves else before)
            layer[FOLLOWED] += 1
    return True
