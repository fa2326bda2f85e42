"""Ties an index to a world's arrays, and asks it questions from Python."""

import ctypes
import math
import weakref
from collections.abc import Mapping
from typing import Any

import numpy as np

from cellengine.addons.collision import hulls
from cellengine.addons.collision.index import mirror, search
from cellengine.addons.collision.index.hull_records import HullColumns, copy_hull
from cellengine.addons.collision.index.linking import call_kernel, entry_point
from cellengine.addons.collision.index.mirror import Ancestry, ColliderColumns
from cellengine.addons.collision.index.state import OWNED, STATE, State, part, state_at
from cellengine.addons.collision.narrow import RAY
from cellengine.addons.collision.shapes import Colliders
from cellengine.compiler.native import frame
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_2d, i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.types import FLOAT, INT, type_of
from cellengine.core.schema.cell import Cell
from cellengine.core.store.buffers import BLOCK, address
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import WRAP, WRAP_FIELDS, wraps
from cellengine.core.store.write_log import ALL, WriteLog
from cellengine.core.store.write_reader import WriteReader

PLACE_FIELDS, FRAME_FIELDS = ("x", "y"), ("rotation", "scale_x", "scale_y")
COLLIDER_FIELDS = "shape", "radius", "width", "height", "layer"
_HULL_FIELDS = "shape", "radius", "height"
_CELLS = "transform", "collider", "node"
_ANSWER_TYPES = INT, INT, FLOAT, FLOAT, FLOAT, FLOAT, INT, INT, FLOAT, FLOAT
_FREE = ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


def _free(state: Array) -> None:
    for name in OWNED:
        _FREE(state[f"{name}_block"].item())


def _words(value: Any) -> list[int]:
    """The parts of a kernel's argument."""
    if isinstance(value, np.ndarray):
        return [address(value), 0, *value.shape]
    return [word for item in value or () for word in _words(item)]


def _entry(cells: Mapping[str, Cell]) -> int:
    if not wraps(cells):
        return entry_point(search.answer, *_ANSWER_TYPES)
    from cellengine.addons.collision.index import wrapped_search

    return entry_point(wrapped_search.answer, *_ANSWER_TYPES)


class SpatialIndex:
    """A world's colliders, indexed. Once Python has run, call `refresh` before `entry` with `address`."""

    def __init__(self, store: Store, past: Colliders | None = None) -> None:
        """With `past`, it is of those colliders where they were, and is good until the world changes."""
        self.store, self._past, self._state = store, past, np.zeros(1, STATE)
        self.address, self.entry = address(self._state), _entry(store.cells)
        weakref.finalize(self, _free, self._state).atexit = False
        self._readers: list[WriteReader] = []
        self._layout, self._links = -1, None
        self._arguments: tuple[Any, ...] = ()
        self._hull_arguments: tuple[Any, ...] = ()
        self._frame = self._hull_frame = np.zeros(0, np.int64)
        self._listened: set[tuple[str, ...]] = set()
        self._quiet = WriteLog()
        state = self._state[0]
        for cell in _CELLS:
            self._follow(cell, self._quiet)
        state["transform_bit"], state["collider_bit"] = (store.table(cell).bit for cell in _CELLS[:2])
        state["plain_entry"] = entry_point(search.answer, *_ANSWER_TYPES)
        self._listen("transform", PLACE_FIELDS)
        self._listen("collider", COLLIDER_FIELDS)

    def _listen(self, cell: str, fields: tuple[str, ...]) -> None:
        if self._past is None and fields not in self._listened:
            self._listened.add(fields)
            self._readers.append(reader := WriteReader(self.store.table(cell), fields))
            self._follow(cell, reader.log)
            reader.refresh()

    def recover(self) -> bool:
        """After a query has failed: whether it met the first polygon or capsule, and can be asked again.

        Until then, a turn or a change of scale costs the index nothing. Raises CellEngineError for a polygon
        that is unsound.
        """
        state = self._state[0]
        if not (slot := int(state["unsound"])):
            return False
        if state["has_hulls"]:
            raise hulls.polygon_error(self.store, hulls.point_lists(self.store), slot) from None
        state["has_hulls"] = 1
        self._listen("transform", FRAME_FIELDS)
        if hulls.point_lists(self.store).stride:
            self._listen("collider", ("points",))
        self._layout = -1
        self.refresh()
        return True

    def _follow(self, cell: str, log: WriteLog) -> None:
        self._point(f"{cell}_log", log.array)
        self._state[f"{cell}_seen"] = log.words[0] - ALL

    def _point(self, name: str, array: Array) -> None:
        self._state[name], self._state[f"{name}_length"] = address(array), len(array)

    def refresh(self) -> None:
        """Notice whatever Python may have done that the write logs do not say. The work waits for a query."""
        store = self.store
        for reader in self._readers:
            reader.refresh()
        links = None if store.hierarchy.flat else store.hierarchy.links
        if self._layout != store.layout or links is not self._links:
            self._bind(links)

    def _bind(self, links: Any) -> None:
        store, transform, collider = self.store, self.store.table("transform"), self.store.table("collider")
        if links is not None:
            self._listen("transform", FRAME_FIELDS)
            self._listen("node", ("parent",))
        store.allocate_word(transform.word)
        store.allocate_word(collider.word)
        columns = ColliderColumns(
            transform.word.data,
            collider.word.data,
            *(transform.columns[name].readable for name in PLACE_FIELDS),
            *(collider.columns[name].readable for name in COLLIDER_FIELDS),
        )
        above = None
        if self._past is not None:
            columns = _moved(columns, self._past, transform.bit)
        elif links is not None:
            size, kept = len(links) + 1, self._arguments[1] if self._arguments else None
            room = kept[5:] if kept and len(kept.marks) == size else _room_to_compose(size)
            fields = (transform.columns[name].readable for name in ("z", *FRAME_FIELDS))
            above = Ancestry._make((links, *fields, *room))
        if not self._arguments or (above is None) != (self._arguments[1] is None):
            self._state["sync_code"] = entry_point(mirror.catch_up, INT, type_of(columns), type_of(above))
        self._arguments = columns, above
        self._frame = np.array([0] * frame.ARGUMENTS + [self.address, *_words(self._arguments)], np.int64)
        self._state["sync_frame"] = address(self._frame)
        self._state["most_lag"] = 0
        self._point("ids", store.allocator.ids)
        self._point("colliders", collider.word.data)
        for name in WRAP_FIELDS if wraps(store.cells) else ():
            self._point(f"given_{name}", store.resources[WRAP].columns[name].readable)
        if self._state["has_hulls"].item():
            self._bind_hulls()
        self._layout, self._links = store.layout, links

    def _bind_hulls(self) -> None:
        store, transform, collider = self.store, self.store.table("transform"), self.store.table("collider")
        local = self._past and self._past.local
        x, y, *rest = local or [transform.columns[name].readable for name in TRANSFORM_FIELDS]
        sizes = (collider.columns[name].readable for name in _HULL_FIELDS)
        numbers, stride = hulls.point_lists(store)
        columns = HullColumns._make(
            (transform.word.data, x, y, *sizes, numbers, np.array([stride], np.int64))
        )
        size, kept = store.capacity + 1, self._hull_arguments[1] if self._hull_arguments else None
        room = kept[5:] if kept and len(kept.marks) == size else _room_to_compose(size)
        self._hull_arguments = columns, Ancestry._make((store.hierarchy.links, *rest, *room))
        words = [0] * frame.ARGUMENTS + [self.address, *_words(self._hull_arguments)]
        self._hull_frame = np.array(words, np.int64)
        self._state["hull_code"] = entry_point(copy_hull, INT, *map(type_of, self._hull_arguments))
        self._state["hull_frame"] = address(self._hull_frame)


def load_kernels(cells: Mapping[str, Cell]) -> None:
    """Compile or load what an index of these cells calls by address, with and without parents."""

    def empty(cell: str, *names: str) -> list[Array]:
        return [np.zeros(0, cells[cell].fields[name].dtype) for name in names]

    words = [np.zeros(0, np.uint8)] * 2
    columns = ColliderColumns(
        *words, *empty("transform", *PLACE_FIELDS), *empty("collider", *COLLIDER_FIELDS)
    )
    above = Ancestry(
        np.zeros((0, 4), np.int32), *empty("transform", "z", *FRAME_FIELDS), *_room_to_compose(0)
    )
    entry_point(search.answer, *_ANSWER_TYPES)
    _entry(cells)
    points = np.zeros(0, np.float32), np.zeros(0, np.int64)
    made_from = HullColumns._make(
        (words[0], columns.x, columns.y, *empty("collider", *_HULL_FIELDS), *points)
    )
    entry_point(copy_hull, INT, type_of(made_from), type_of(above))
    for each in (None, above):
        entry_point(mirror.catch_up, INT, type_of(columns), type_of(each))


def _room_to_compose(size: int) -> tuple[Array, ...]:
    by_slot = (
        np.zeros(size, np.int32),
        np.empty((size, 7)),
        np.empty(size, np.int64),
        np.empty(size, np.int64),
    )
    return *by_slot, np.empty(BLOCK + 1, np.int64), np.empty((3, BLOCK)), np.empty((BLOCK, 2, 2))


def _moved(columns: ColliderColumns, past: Colliders, bit: int) -> ColliderColumns:
    present, (x, y) = np.zeros_like(columns.transforms), np.zeros((2, len(columns.transforms)))
    present[past.index], x[past.index], y[past.index] = (
        past.stored.present * bit,
        past.stored.x,
        past.stored.y,
    )
    return columns._replace(transforms=present, x=x, y=y)


@kernel
def find_all(
    entry: int, at: int, kind: int, a: float, b: float, c: float, d: float, mask: int, ignore: int
) -> Array:
    """The ids that overlap a CIRCLE or a RECTANGLE. `entry` and `at` are an index's entry and address."""
    count, state = call_kernel(entry, at, kind, a, b, c, d, mask, ignore, math.nan, math.nan), state_at(at)
    found, ids, ordered = np.empty(count, np.int64), part(state, "ids"), part(state, "ordered")
    for number in range(count):
        found[number] = ids[ordered[number]]
    return found


@kernel
def find_first(
    entry: int, at: int, kind: int, a: float, b: float, c: float, d: float, mask: int, ignore: int
) -> tuple[int, float, float, float, float, float]:
    """The id for NEAREST or a RAY, and then for a RAY the rest of a `RayHit`."""
    return _hit(state_at(at), call_kernel(entry, at, kind, a, b, c, d, mask, ignore, math.nan, math.nan))


@kernel(inline=True)
def _hit(state: State, slot: int) -> tuple[int, float, float, float, float, float]:
    entity = part(state, "ids")[slot] if slot else 0
    return entity, state.hit_x, state.hit_y, state.hit_distance, state.normal_x, state.normal_y


@kernel(inline=True)
def _ask_row(entry: int, at: int, kind: int, asked: Array, query: int, mask: int, ignore: int) -> int:
    a, b, c, d = asked[query, 0], asked[query, 1], asked[query, 2], asked[query, 3]
    following = asked[min(query + 1, len(asked) - 1)]
    return int(call_kernel(entry, at, kind, a, b, c, d, mask, ignore, following[0], following[1]))


@kernel
def find_all_of_many(entry: int, at: int, kind: int, asked: f64_2d, mask: int, ignore: i64_1d) -> Array:
    """Rows of a query's number and an id."""
    rows, used, state = np.empty((len(asked) + 16, 2), np.int64), 0, state_at(at)
    for query in range(len(asked)):
        count = _ask_row(entry, at, kind, asked, query, mask, ignore[query])
        if used + count > len(rows):
            longer = np.empty((2 * (used + count), 2), np.int64)
            longer[:used] = rows[:used]
            rows = longer
        ids, ordered = part(state, "ids"), part(state, "ordered")
        for number in range(count):
            rows[used + number, 0], rows[used + number, 1] = query, ids[ordered[number]]
        used += count
    return rows[:used]


@kernel
def find_first_of_many(
    entry: int, at: int, kind: int, asked: f64_2d, mask: int, ignore: i64_1d
) -> tuple[Array, Array]:
    """The ids, and for rays a row for each of the other fields of a `RayHit`."""
    ids, rest = np.empty(len(asked), np.int64), np.empty((5, len(asked) if kind == RAY else 0))
    for query in range(len(asked)):
        hit = _hit(state_at(at), _ask_row(entry, at, kind, asked, query, mask, ignore[query]))
        ids[query] = hit[0]
        if kind == RAY:
            rest[0, query], rest[1, query], rest[2, query], rest[3, query], rest[4, query] = hit[1:]
    return ids, rest
