"""The colliders of a world as they are now, in the form that kernels take."""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import Index
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.draw.scratch import Scratch

LOW = 2**32 - 1
"""A pair of rows is one number, `first << 32 | second`, so that sorting numbers sorts pairs."""
_COLLIDERS = Filter(frozenset({"collider", "transform"}))


class Shapes(NamedTuple):
    """A row for each collider, in slot order, in the world's axes. Rows that are not `present` are garbage.

    `dx` and `dy` are the move that a swept collider has just made, and are empty if none is swept.
    """

    present: bool_1d
    x: f64_1d
    y: f64_1d
    z: f64_1d
    box: bool_1d
    radius: f32_1d
    width: f32_1d
    height: f32_1d
    z_height: f32_1d
    layer: u32_1d
    mask: u32_1d
    dx: f64_1d
    dy: f64_1d
    dz: f64_1d


StoredShapes: TypeAlias = Shapes | Annotated[Shapes, ("x", f32_1d), ("y", f32_1d)]
"""What `Colliders.stored` may be."""


@kernel(inline=True)
def size(shapes: Shapes, i: int) -> tuple[float, float, float]:
    """Half the width and height of a box, and the radius of a circle."""
    box, width, height, radius = shapes.box[i], shapes.width[i], shapes.height[i], shapes.radius[i]
    return (0.5 * width if box else 0.0), (0.5 * height if box else 0.0), (0.0 if box else 1.0 * radius)


@kernel(inline=True)
def joint_size(shapes: Shapes, a: int, b: int) -> tuple[float, float, float]:
    first, second = size(shapes, a), size(shapes, b)
    return first[0] + second[0], first[1] + second[1], first[2] + second[2]


@kernel(inline=True)
def is_real(shapes: Shapes, i: int) -> bool:
    """Whether the row is a collider with a finite place and size."""
    half_x, half_y, radius = size(shapes, i)
    finite = radius + half_x + half_y + abs(shapes.x[i]) + abs(shapes.y[i]) < math.inf
    real: bool = shapes.present[i] & finite & (half_x >= 0) & (half_y >= 0) & (radius >= 0)
    return real


class Colliders:
    """The colliders for one call. It is not kept, so it is never stale. Arrays may be the store's own."""

    def __init__(self, store: Store, scratch: Scratch, slots: Array | None = None) -> None:
        """With `slots`, only those colliders."""
        self.store, self.scratch = store, scratch
        members = match_for(store, _COLLIDERS).members()
        self.index: Index
        if slots is not None:
            self.index, present = slots, np.ones(len(slots), np.bool_)
        elif 3 * members.count >= members.stop - members.first:
            # Skipping the gaps costs less than closing them up in every column.
            self.index = slice(members.first, members.stop)
            present = members.window
        else:
            self.index, present = members.slots, np.ones(members.count, np.bool_)
        self.ids = store.allocator.ids[self.index]
        wide = (
            any(self.column("transform", axis).dtype != np.float32 for axis in "xy") or len(self.ids) > 2**24
        )
        self.precision = np.float64 if wide else np.float32
        """The narrowest type that will do for discs, since much of the hash's cost is memory."""
        x, y = self.column("transform", "x"), self.column("transform", "y")
        # Only those with a height have their z read.
        self._tall = bool((self.column("collider", "z_height") > 0).any())
        z = self.copy("transform", "z") if self._tall else scratch.array(len(x), np.float64)
        self.children = np.zeros(0, np.int64)
        nodes = self.children if store.hierarchy.flat else (self.has("node") & present).nonzero()[0]
        if (parents := store.hierarchy.parent_slots(self.ids[nodes] & 0xFFFFFFFF)) is not None:
            self.children, self._parents = nodes[parents != 0], parents[parents != 0].astype(np.int64)
            place = store.hierarchy.transforms(self.ids[self.children] & 0xFFFFFFFF)
            x, y = self.copy("transform", "x"), self.copy("transform", "y")
            x[self.children], y[self.children], z[self.children] = place.x, place.y, place.z
        sizes = (self.column("collider", name) for name in ("radius", "width", "height", "z_height"))
        bits = (self.column("collider", name).astype(np.uint32, copy=False) for name in ("layer", "mask"))
        box, still = self.choice("shape", "box"), np.zeros(0)
        self.stored = Shapes._make((present, x, y, z, box, *sizes, *bits, still, still, still))
        """Like `shapes`, but x and y may be narrower, which spares a copy if only discs are needed."""

    @property
    def shapes(self) -> Shapes:
        """With x and y in 64 bits."""
        if not self.stored.x.dtype == self.stored.y.dtype == np.float64:
            self.stored = self.stored._replace(x=self.copy("transform", "x"), y=self.copy("transform", "y"))
        return self.stored

    def column(self, cell: str, field: str) -> Array:
        """A field for every row. It is garbage where an entity lacks the cell."""
        values = self.store.table(cell).columns[field].readable
        return values[self.index] if len(values) else np.zeros(len(self.ids), values.dtype)

    def choice(self, field: str, name: str) -> Array:
        """Where an enum of the collider has this value. A game may have put the values in another order."""
        code = self.store.cells["collider"].fields[field].values.index(name)
        chosen: Array = self.column("collider", field) == code
        return chosen

    def copy(self, cell: str, field: str) -> Array:
        out = self.scratch.array(len(self.ids), np.float64)
        out[:] = self.column(cell, field)
        return out

    def has(self, cell: str) -> Array:
        return self.store.table(cell).has(self.index)

    def frames(self, rows: Array) -> tuple[Array, Array]:
        """Which of some ascending rows have a parent, and its matrix for each that does."""
        if not len(self.children):
            return rows[:0], np.zeros((0, 2, 2))
        at = self.children.searchsorted(rows).clip(max=len(self.children) - 1)
        which = (self.children[at] == rows).nonzero()[0]
        return which, self.store.hierarchy.transforms(self._parents[at[which]]).matrix

    def sweep(self, dt: float) -> None:
        """Give swept colliders the move that their velocity makes in `dt`."""
        swept = self.column("collider", "swept") & self.shapes.present & self.has("velocity")
        if not swept.any():
            return
        moves = [self.copy("velocity", axis) for axis in ("xyz" if self._tall else "xy")]
        dx, dy, dz = (*moves, self.shapes.dz)[:3]
        still = (~swept).nonzero()[0]
        for move in moves:
            move[still] = 0
            move *= dt
            if not np.isfinite(move).all():
                move[~np.isfinite(move)] = 0
        if len(rows := self.children[swept[self.children]]):
            dx[rows], dy[rows] = turned(self.frames(rows)[1], dx[rows], dy[rows])
        self.stored = self.shapes._replace(dx=dx, dy=dy, dz=dz)


def turned(matrix: Array, x: Any, y: Any) -> tuple[Array, Array]:
    """Written out, because a matrix product may round differently from one processor to the next."""
    return matrix[:, 0, 0] * x + matrix[:, 0, 1] * y, matrix[:, 1, 0] * x + matrix[:, 1, 1] * y
