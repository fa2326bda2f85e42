"""The colliders of a world as they are now, in the form that kernels take."""

import math
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from cellengine.addons.collision import hulls, placed_hulls
from cellengine.addons.collision.convex import Convex, bounds, convex_at, rounded_box, separation
from cellengine.addons.collision.hulls import BOX_SHAPE
from cellengine.addons.collision.placed_hulls import NO_HULLS, PlacedHulls
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_1d, i32_2d, i64_1d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import Index, take
from cellengine.core.store.hierarchy_kernels import PARENT, TransformTree, compose_one
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import shortest, wrap_of
from cellengine.draw.scratch import Scratch

LOW = 2**32 - 1
"""A pair of rows is one number, `first << 32 | second`, so that sorting numbers sorts pairs."""
COLLIDERS = Filter(frozenset({"collider", "transform"}))
_NO_ROWS, _EMPTY = np.zeros(0, np.int64), np.zeros(0)
_SHAPE_FIELDS = "shape", "layer", "mask", "radius", "width", "height", "z_height"


class Shapes(NamedTuple):
    """A row for each collider, in slot order, in the world's axes. Rows that are not `present` are garbage.

    `dx` and `dy` are the move that a swept collider has just made, and are empty if none is swept.
    A polygon or a capsule has its record in `corners`, at `hull_at`. That is 0 for others, and empty if
    there is none. It also counts as a `box` that encloses it. `period` is the size of a space that wraps.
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
    corners: f64_1d
    hull_at: i64_1d
    period: tuple[float, float]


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


@kernel(inline=True)
def is_hull(shapes: Shapes, i: int) -> bool:
    """Whether the row is a polygon or a capsule."""
    return len(shapes.hull_at) > 0 and shapes.hull_at[i] != 0


@kernel(inline=True)
def convex_of(shapes: Shapes, i: int) -> Convex:
    if is_hull(shapes, i):
        return convex_at(shapes.corners, shapes.hull_at[i])
    half_x, half_y, radius = size(shapes, i)
    return rounded_box(shapes.corners, half_x, half_y, radius)


@kernel(inline=True)
def bounds_of(shapes: Shapes, i: int) -> tuple[float, float, float, float]:
    """A collider's left, top, right and bottom, from its place."""
    return bounds(convex_of(shapes, i))


@kernel(inline=True)
def offset(shapes: Shapes, a: int, b: int) -> tuple[float, float]:
    """The place of `a` less that of `b`. Where space wraps, of the copy of `b` that is nearest."""
    x, y = shapes.x[a] - shapes.x[b], shapes.y[a] - shapes.y[b]
    if shapes.period[0] + shapes.period[1] > 0:
        if is_hull(shapes, a) or is_hull(shapes, b):
            return nearest_copy(convex_of(shapes, a), convex_of(shapes, b), x, y, shapes.period)
        return shortest(x, shapes.period[0]), shortest(y, shapes.period[1])
    return x, y


def nearest_copy(
    a: Convex, b: Convex, x: float, y: float, period: tuple[float, float]
) -> tuple[float, float]:
    """An offset between two shapes, changed by whole periods. If any copies touch, these two do."""
    ours, theirs = bounds(a), bounds(b)
    x, before_x, after_x = _copies(x, ours[0] - theirs[2], ours[2] - theirs[0], period[0])
    y, before_y, after_y = _copies(y, ours[1] - theirs[3], ours[3] - theirs[1], period[1])
    best, found = math.inf, (x, y)
    for down in range(-before_y, after_y + 1 if before_x + after_x + before_y + after_y else 0):
        for across in range(-before_x, after_x + 1):
            at_x, at_y = x + across * period[0], y + down * period[1]
            gap = separation(a, b, at_x, at_y)[0]
            if gap < best:
                best, found = gap, (at_x, at_y)
    return found


@kernel(inline=True)
def _copies(apart: float, low: float, high: float, period: float) -> tuple[float, int, int]:
    """The offset that brings two bounds nearest, and by how many periods less and more they overlap."""
    if not (period > 0 and abs(apart) < math.inf):
        return apart, 0, 0
    apart -= period * float(np.rint((apart + 0.5 * (low + high)) / period))
    return (
        apart,
        int(min(max((apart + high) / period, 0.0), 8)),
        int(min(max(-(apart + low) / period, 0.0), 8)),
    )


def code_of(store: Store, field: str, name: str) -> int:
    """How a value of one of the collider's enums is stored. A game may have put them in another order."""
    return store.cells["collider"].fields[field].values.index(name)


class Colliders:
    """The colliders for one call. It is not kept, so it is never stale. Arrays may be the store's own."""

    def __init__(
        self, store: Store, scratch: Scratch, slots: Array | None = None, placed: PlacedHulls = NO_HULLS
    ) -> None:
        """With `slots`, only those colliders. `placed` is that of an earlier call, which spares work."""
        self.store, self.scratch, self.placed = store, scratch, placed
        members = match_for(store, COLLIDERS).members()
        self.index: Index
        if slots is not None:
            self.index, present = slots, np.ones(len(slots), np.bool_)
        elif 3 * members.count >= members.stop - members.first:
            # Skipping the gaps costs less than closing them up in every column.
            self.index = slice(members.first, members.stop)
            present = members.window
        else:
            self.index, present = members.slots, np.ones(members.count, np.bool_)
        self.ids = take(store.allocator.ids, self.index)
        x, y = self._columns("transform", ("x", "y"))
        wide = x.dtype != np.float32 or y.dtype != np.float32 or len(x) > 2**24
        self.precision = np.float64 if wide else np.float32
        """The narrowest type that will do for discs, since much of the hash's cost is memory."""
        kinds, layer, mask, *sizes = self._columns("collider", _SHAPE_FIELDS)
        # Only those with a height have their z read.
        self._tall = bool(np.count_nonzero(sizes[3] > 0))
        z = self._widened(self.column("transform", "z")) if self._tall else scratch.array(len(x), np.float64)
        self.children = _NO_ROWS
        if not (hierarchy := store.hierarchy).flat:
            nodes = hierarchy.nodes
            self.children, slots, self._parents = _children(
                self.ids, present, nodes.word.data, nodes.bit, hierarchy.links
            )
            if len(self.children):
                place, x, y = hierarchy.transforms(slots), self._widened(x), self._widened(y)
                x[self.children], y[self.children], z[self.children] = place.x, place.y, place.z
        bits = layer.astype(np.uint32, copy=False), mask.astype(np.uint32, copy=False)
        rest = _EMPTY, _EMPTY, _EMPTY, _EMPTY, _NO_ROWS, wrap_of(store)[2:]
        self.stored = Shapes._make((present, x, y, z, kinds != 0, *sizes, *bits, *rest))
        """Like `shapes`, but x and y may be narrower, which spares a copy if only discs are needed."""
        self.local: list[Array] | None = None
        """What stands in for the transform's columns, if anything does."""
        if len(kinds) and kinds[kinds.argmax()] > BOX_SHAPE:
            self.place_hulls()

    def place_hulls(self, local: list[Array] | None = None) -> None:
        """Work out the corners of polygons and capsules. `local` stands in for the transform's columns."""
        store, kinds, self.local = self.store, self.column("collider", "shape"), local
        rows = ((kinds > BOX_SHAPE) & self.stored.present).nonzero()[0]
        if not len(rows):
            return
        slots, points = self.ids[rows] & LOW, hulls.point_lists(store)
        sizes = self.column("collider", "width").copy(), self.column("collider", "height").copy()
        matrix = store.hierarchy.transforms(slots, local).matrix
        self.placed, hull_at, slot = placed_hulls.place(
            rows, slots, kinds, points, matrix, self.placed, self.stored.radius, *sizes
        )
        if slot:
            raise hulls.polygon_error(store, points, slot)
        self.stored = self.stored._replace(
            width=sizes[0], height=sizes[1], corners=self.placed.corners, hull_at=hull_at
        )

    @property
    def shapes(self) -> Shapes:
        """With x and y in 64 bits."""
        if not self.stored.x.dtype == self.stored.y.dtype == np.float64:
            present, x, y, *rest = self.stored
            self.stored = Shapes._make((present, self._widened(x), self._widened(y), *rest))
        return self.stored

    def column(self, cell: str, field: str) -> Array:
        """A field for every row. It is garbage where an entity lacks the cell."""
        values = self.store.table(cell).columns[field].readable
        if not len(values):
            return np.zeros(len(self.ids), values.dtype)
        return values[self.index] if type(self.index) is slice else values.take(self.index, mode="clip")

    def _columns(self, cell: str, fields: tuple[str, ...]) -> list[Array]:
        table, index = self.store.tables[cell], self.index
        if table.allocated and type(index) is slice:
            return [table.columns[name].readable[index] for name in fields]
        return [self.column(cell, name) for name in fields]

    def _widened(self, values: Array) -> Array:
        out = self.scratch.array(len(values), np.float64)
        out[:] = values
        return out

    def frames(self, rows: Array) -> tuple[Array, Array]:
        """Which of some ascending rows have a parent, and its matrix for each that does."""
        if not len(self.children):
            return rows[:0], np.zeros((0, 2, 2))
        which, matrix = _frames(rows, self.children, self._parents, self.store.hierarchy.tree())
        return which, matrix

    def sweep(self, dt: float) -> None:
        """Give swept colliders the move that their velocity makes in `dt`."""
        swept, table, shapes = self.column("collider", "swept"), self.store.table("velocity"), self.shapes
        if not table.allocated or not np.count_nonzero(swept):
            return
        speeds = tuple(table.columns[axis].readable for axis in "xyz")
        dx, dy, dz = self.scratch.array(3, np.float64, (len(swept),))
        moves, swept = (dx, dy, dz if self._tall else shapes.dz), swept & shapes.present
        if not _fill_moves(self.ids, swept, table.word.data, table.bit, speeds, dt, moves):
            return
        if len(rows := self.children[swept[self.children]]):
            dx[rows], dy[rows] = turned(self.frames(rows)[1], dx[rows], dy[rows])
        self.stored = shapes._replace(dx=dx, dy=dy, dz=moves[2])


@kernel
def _children(ids: i64_1d, present: bool_1d, word: u8_1d, bit: int, links: i32_2d) -> Array:
    """Three rows: of each collider that has a parent, its row, its slot and its parent's slot."""
    rows, count = np.empty(len(ids) + 1, np.int64), 0
    for row in range(len(ids)):
        if present[row] and word[ids[row] & LOW] & bit and links[ids[row] & LOW, PARENT]:
            rows[count] = row
            count += 1
    found = np.empty((3, count), np.int64)
    for k, row in enumerate(rows[:count]):
        found[0, k], found[1, k], found[2, k] = row, ids[row] & LOW, links[ids[row] & LOW, PARENT]
    return found


@kernel
def _frames(rows: i64_1d, children: i64_1d, parents: i64_1d, tree: TransformTree) -> tuple[Array, Array]:
    most, count, k, known, frame = min(len(rows), len(children)), 0, 0, 0, (1.0, 0.0, 0.0, 1.0)
    which, matrix = np.empty(most, np.int64), np.empty((most, 2, 2))
    for i, row in enumerate(rows):
        while k < len(children) and children[k] < row:
            k += 1
        if k < len(children) and children[k] == row:
            if parents[k] != known:
                known, frame = parents[k], compose_one(tree, parents[k])[3:]
            matrix[count, 0, 0], matrix[count, 0, 1], matrix[count, 1, 0], matrix[count, 1, 1] = frame
            which[count] = i
            count += 1
    return which[:count], matrix[:count]


@kernel(inline=True)
def _move(speed: float, dt: float, swept: bool) -> float:
    move = (speed if swept else 0.0) * dt
    return move if abs(move) < math.inf else 0.0


@kernel
def _fill_moves(
    ids: i64_1d,
    swept: bool_1d,
    word: u8_1d,
    bit: int,
    speeds: tuple[f32_1d, f32_1d, f32_1d],
    dt: float,
    moves: tuple[f64_1d, f64_1d, f64_1d],
) -> bool:
    """Clear `swept` where there is no velocity, and fill `moves`. Returns whether any is still swept."""
    (dx, dy, dz), any_swept = moves, False
    for row in range(len(ids)):
        slot = ids[row] & LOW if swept[row] else 0
        moving = swept[row] = word[slot] & bit != 0
        dx[row], dy[row] = _move(speeds[0][slot], dt, moving), _move(speeds[1][slot], dt, moving)
        if len(dz):
            dz[row] = _move(speeds[2][slot], dt, moving)
        any_swept |= moving
    return any_swept


def turned(matrix: Array, x: Any, y: Any) -> tuple[Array, Array]:
    """Written out, because a matrix product may round differently from one processor to the next."""
    return matrix[:, 0, 0] * x + matrix[:, 0, 1] * y, matrix[:, 1, 0] * x + matrix[:, 1, 1] * y
