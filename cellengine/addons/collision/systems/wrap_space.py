"""Brings back what has left a space that wraps."""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, i64_1d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.store.hierarchy_kernels import PARENT, TransformTree, compose_one
from cellengine.core.store.wrapping import wrap_of, wrapped

_Holders = tuple[u8_1d, int]
"""A slot has a cell if `word[slot] & bit`."""
_PINNED = "hud", "tile_map", "tile_grid"


class WrapSpace(BaseSystem):
    """Moves what has crossed an edge of the space to the other side. A game with `wrap` has it by itself."""

    side = "shared"

    def update_all(self) -> None:
        world, store = self.world, self.world.store
        table, space = store.table("transform"), wrap_of(store)
        if not (table.allocated and space[2] + space[3]):
            return
        holders, tree = table.holders(), store.hierarchy.tree()
        cells = tuple(map(self._holders, ("velocity", "collider", *_PINNED)))
        slots, x, y, turned = _strays(tree, holders.first, holders.stop, cells, space)
        if len(slots):
            table.columns["x"].put(slots, x)
            table.columns["y"].put(slots, y)
        if len(turned):  # Their jumps are no whole periods, so drawing could not tell them from moves.
            world.teleport(store.allocator.ids[turned])

    def _holders(self, cell: str) -> tuple[Array, int]:
        table = self.world.store.table(cell)
        self.world.store.allocate_word(table.word)
        return table.word.data, table.bit


@kernel(inline=True)
def _has(holders: _Holders, slot: int) -> bool:
    return bool(holders[0][slot] & holders[1])


@kernel(inline=True)
def _is_free(tree: TransformTree, cells: Any, slot: int) -> bool:
    """Whether an entity has a place of its own, and is no part of something that wraps as a whole."""
    velocity, collider, hud, tile_map, tile_grid = cells
    if _has(hud, slot) or _has(tile_map, slot) or _has(tile_grid, slot):
        return False
    above = tree.links[slot, PARENT] if len(tree.links) else 0
    while above:
        if _has(velocity, above) or _has(collider, above) or _has(hud, above):
            return False
        if _has((tree.word, tree.bit), above) and not _has(velocity, slot):
            return False
        above = tree.links[above, PARENT]
    return True


@kernel(inline=True)
def _store_inside(out: f32_1d, at: int, value: float, start: float, period: float) -> None:
    """Rounding to the column's type must not put it on the far edge, which is outside."""
    out[at] = wrapped(value, start, period)
    if period > 0 and start + period <= out[at] < math.inf:
        out[at] = start


@kernel
def _strays(
    tree: TransformTree,
    first: int,
    stop: int,
    cells: tuple[_Holders, _Holders, _Holders, _Holders, _Holders],
    space: tuple[float, float, float, float],
) -> tuple[i64_1d, Array, Array, i64_1d]:
    """The slots that are outside, their new x and y, and those of them whose parents are turned or scaled."""
    (left, top, width, height), xs, ys = space, tree.columns[0], tree.columns[1]
    slots, turned, count, turns = np.empty(stop - first, np.int64), np.empty(stop - first, np.int64), 0, 0
    new_x, new_y = np.empty_like(xs[first:stop]), np.empty_like(ys[first:stop])
    for slot in range(first, stop):
        parent, x, y = tree.links[slot, PARENT] if len(tree.links) else 0, 1.0 * xs[slot], 1.0 * ys[slot]
        outside = (width > 0) & ((x < left) | (x >= left + width))
        outside |= (height > 0) & ((y < top) | (y >= top + height))
        if not ((outside or parent) and _has((tree.word, tree.bit), slot) and _is_free(tree, cells, slot)):
            continue
        origin_x, origin_y, _, a, b, c, d = (
            compose_one(tree, parent) if parent else (0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0)
        )
        if a == 1 and b == 0 and c == 0 and d == 1:
            _store_inside(new_x, count, x, left - origin_x, width)
            _store_inside(new_y, count, y, top - origin_y, height)
        else:
            at_x, at_y, area = origin_x + (a * x + b * y), origin_y + (c * x + d * y), a * d - b * c
            dx, dy = wrapped(at_x, left, width) - at_x, wrapped(at_y, top, height) - at_y
            if not (0 < abs(dx) + abs(dy) < math.inf and abs(area) > 0):
                continue
            new_x[count], new_y[count] = x + (d * dx - b * dy) / area, y + (a * dy - c * dx) / area
            turned[turns], turns = slot, turns + 1
        slots[count] = slot
        count += abs(new_x[count] - x) > 0 or abs(new_y[count] - y) > 0
    return slots[:count], new_x[:count], new_y[:count], turned[:turns]
