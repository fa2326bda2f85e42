"""The shapes of the movers that are more than one circle or box: polygons, capsules, and solid children."""

import numpy as np

from cellengine.addons.collision.hulls import BOX_SHAPE
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, is_hull, is_real, size
from cellengine.addons.collision.solver.cells import (
    BodyCells,
    body_cells,
    carrier_from,
    has,
    kinds_of_responses,
    parent_of,
)
from cellengine.addons.collision.solver.records import FIXED
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.hierarchy_kernels import CHILD, NEXT, compose_one
from cellengine.core.store.store import Store
from cellengine.draw.scratch import Scratch


def mover_parts(store: Store, slots: Array) -> tuple[Array, Array]:
    """Rows of a mover's slot, the part's offset, half-sides, radius and hull, by slot. And the corners."""
    cells, shapes = (
        body_cells(store, kinds_of_responses(store)),
        store.table("collider").columns["shape"].readable,
    )
    owners, parts = _find_parts(slots, cells, shapes, store.table("collider").holders().count)
    if not len(parts):
        return np.zeros((0, 7)), np.zeros(0)
    order = parts.argsort()
    with np.errstate(all="ignore"):
        colliders = Colliders(store, Scratch(), parts[order])
    return _measure(colliders.shapes, order.argsort(), owners, cells), colliders.shapes.corners


@kernel
def _find_parts(slots: i64_1d, cells: BodyCells, shapes: u8_1d, most: int) -> tuple[Array, Array]:
    """The mover of each part, and its own slot."""
    tree, count = cells.tree, 0
    found = np.empty((2, most + 1), np.int64)
    for mover in slots:
        first, own = count, has(cells.collider, mover)
        found[0, count], found[1, count], count = mover, mover, count + own
        slot = 1 * tree.links[mover, CHILD] if len(tree.links) else 0
        while slot:
            solid = has(cells.collider, slot) and cells.kinds[cells.collider[2][slot]] > FIXED
            if solid and tree.word[slot] & tree.bit and carrier_from(cells, slot) == mover:
                found[0, count], found[1, count], count = mover, slot, count + 1
            below = 0 if has(cells.velocity, slot) else 1 * tree.links[slot, CHILD]
            while not below and slot != mover:
                below, slot = 1 * tree.links[slot, NEXT], parent_of(tree, slot)
            slot = below
        if own and count == first + 1 and shapes[mover] <= BOX_SHAPE:
            count = first
    return found[0][:count], found[1][:count]


@kernel
def _measure(shapes: Shapes, rows: i64_1d, owners: i64_1d, cells: BodyCells) -> Array:
    parts, count = np.empty((len(rows), 7)), 0
    for i, row in enumerate(rows):
        x, y = compose_one(cells.tree, owners[i] & LOW)[:2]
        part = parts[count]
        part[0], part[1], part[2] = owners[i], shapes.x[row] - x, shapes.y[row] - y
        part[3], part[4], part[5] = size(shapes, row)
        part[6], count = shapes.hull_at[row] if is_hull(shapes, row) else 0, count + is_real(shapes, row)
    return parts[:count]
