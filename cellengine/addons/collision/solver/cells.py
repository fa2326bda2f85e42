"""The columns that the solver reads and writes, by slot, and which entity a collider moves with."""

from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.shapes import code_of
from cellengine.addons.collision.solver.records import FIXED, NONE, Pair
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, i8_1d, u8_1d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.store.hierarchy_kernels import PARENT, TransformTree, compose_one
from cellengine.core.store.store import Store

Frame = tuple[float, float, float, float]
Vectors = tuple[u8_1d, int, f32_1d, f32_1d]
"""A cell's word and bit, and its x and y."""
PLAIN = 1.0, 0.0, 0.0, 1.0
_BODY = "mass", "restitution", "friction"


class BodyCells(NamedTuple):
    """Each tuple is a cell's word and bit, and then columns. `kinds` gives the kind for each response."""

    velocity: Vectors
    rigid_body: tuple[u8_1d, int, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d]
    collider: tuple[u8_1d, int, u8_1d, bool_1d]
    grid_mover: tuple[u8_1d, int, u8_1d, i8_1d, i8_1d]
    steered: tuple[u8_1d, int]
    remote: tuple[u8_1d, int]
    tree: TransformTree
    kinds: i8_1d
    defaults: tuple[float, float, float]
    replica: bool


def columns(store: Store, cell: str, *fields: str, written: bool = False) -> Any:
    table = store.tables[cell]
    store.allocate_word(table.word)
    found = table.columns
    return (
        table.word.data,
        table.bit,
        *[found[name].data if written else found[name].readable for name in fields],
    )


def kinds_of_responses(store: Store) -> Array:
    """A game may have put the responses in another order, or added its own, which are triggers."""
    kinds = np.full(len(store.cells["collider"].fields["response"].values), NONE, np.int8)
    for kind, name in enumerate(("fixed", "block", "push", "bounce")):
        kinds[code_of(store, "response", name)] = kind
    return kinds


def body_cells(store: Store, kinds: Array, steered: str | None = None, replica: bool = False) -> BodyCells:
    velocity, fields = columns(store, "velocity", "x", "y"), store.cells["rigid_body"].fields
    return BodyCells(
        velocity,
        columns(store, "rigid_body", *_BODY, "gravity_x", "gravity_y"),
        columns(store, "collider", "response", "one_way"),
        columns(store, "grid_mover", "response", "normal_x", "normal_y"),
        columns(store, steered) if steered else (velocity[0], 0),
        columns(store, "net_remote") if "net_remote" in store.tables else (velocity[0], 0),
        store.hierarchy.tree(),
        kinds,
        (
            float(fields["mass"].default),
            float(fields["restitution"].default),
            float(fields["friction"].default),
        ),
        replica,
    )


@kernel(inline=True)
def has(cell: Any, slot: int) -> bool:
    return bool(cell[0][slot] & cell[1])


@kernel(inline=True)
def parent_of(tree: TransformTree, slot: int) -> int:
    return 1 * tree.links[slot, PARENT] if len(tree.links) else 0


def carrier_from(cells: BodyCells, slot: int) -> int:
    """The nearest entity from a slot up that has a velocity, or else the farthest that is a body, or 0."""
    found = 0
    while slot:
        kind = cells.kinds[cells.collider[2][slot]] if has(cells.collider, slot) else NONE
        if kind == FIXED:
            break
        if has(cells.velocity, slot):
            return slot
        found = slot if kind != NONE or has(cells.rigid_body, slot) else found
        slot = parent_of(cells.tree, slot)
    return found


@subroutine
def frame_of(tree: TransformTree, parent: int) -> Frame:
    return compose_one(tree, parent)[3:] if parent else PLAIN


@kernel(inline=True)
def finite(value: float) -> float:
    return value if abs(value) < 1e60 else 0.0


@kernel(inline=True)
def in_world(frame: Frame, x: float, y: float) -> Pair:
    return finite(frame[0] * x + frame[1] * y), finite(frame[2] * x + frame[3] * y)


@kernel(inline=True)
def in_parent(frame: Frame, x: float, y: float) -> Pair:
    a, b, c, d = frame
    area = a * d - b * c
    return finite((d * x - b * y) / area), finite((a * y - c * x) / area)
