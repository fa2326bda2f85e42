"""Copies a store's arrays into a snapshot, and restores a store from one."""

import weakref
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.attributes.frozen import CapturedAttributes
from cellengine.core.errors import error, show
from cellengine.core.save.schema import SaveSchema
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import Ids
from cellengine.core.store.baseline import Baseline
from cellengine.core.store.buffers import LINE, Index, copy_rows, lines, room_for, take
from cellengine.core.store.event_bus import EventBatch
from cellengine.core.store.masks import CHUNK
from cellengine.core.store.members import Members
from cellengine.core.store.pages import expect_writes
from cellengine.core.store.parameters import WorldParameters
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.core.store.table import Table

Words = Mapping[int, tuple[Index, NDArray[np.uint8]]]
"""For each word of the masks, by its position: the chunks that are in use, and their bytes."""
Copies = list[tuple[NDArray[Any], NDArray[Any]]]
"""Targets and their sources. They are copied together, since each copy drives Python out of the caches."""
Keep = Callable[[Hashable, NDArray[Any], Index, Copies], NDArray[Any]]
"""A function (key, array, rows, copies) that returns those rows for a snapshot to keep, or room for them that
it has added to `copies`. `key` identifies the array.
"""

_LARGE = 2**14
"""From this many slots, a snapshot is taken into one allocation."""
_structures: weakref.WeakKeyDictionary[Store, tuple[object, tuple[Ids, Words] | None]] = (
    weakref.WeakKeyDictionary()
)


@dataclass(eq=False, slots=True)
class SnapshotBlock:
    """A cell's rows at `index`, which covers `members` and, where that is quicker, the gaps between them."""

    members: Members
    index: Index
    columns: Mapping[str, NDArray[Any]]


class SnapshotData(NamedTuple):
    """What a snapshot copied from its store. `blocks` is keyed by cell."""

    schema: SaveSchema
    origin: Callable[[], Store | None]
    structure: int
    seed: int
    rolls: int
    ids: Ids
    living: int
    words: Words
    blocks: Mapping[str, SnapshotBlock]
    strings: Strings
    baselines: Mapping[str, Baseline]
    waiting: Mapping[tuple[str, str], EventBatch]
    notes: Mapping[str, Any]
    attributes: CapturedAttributes | None
    parameters: WorldParameters


@dataclass(frozen=True, eq=False, repr=False)
class Snapshot:
    """A world's whole state at one tick. `World.snapshot` makes one, and `World.restore` goes back to it.

    It never changes, so it can be restored any number of times, also into another world of the same game.
    It takes about as much memory as the world's fields. It pickles, to go to another process that runs the
    same game and engine. To keep a state for longer, use `World.save`.
    """

    tick: int
    """The world's tick when the snapshot was taken."""
    data: SnapshotData
    """Internal: the copied arrays."""

    def __reduce__(self) -> tuple[Any, ...]:
        data, own = self.data, self.data.schema
        # The schema keeps only its `layout`. The rest holds the game's code, and so do the notes.
        schema = SaveSchema(
            own.name, own.version, dict(own.cells), own.watched, own.dropped, readers=own.readers
        )
        return Snapshot, (self.tick, data._replace(schema=schema, origin=_no_store, notes={}))

    def __deepcopy__(self, memo: object) -> "Snapshot":
        return self

    def __repr__(self) -> str:
        return f"<Snapshot of {self.data.schema.name} at tick {self.tick}: {self.data.living} entities>"


def _no_store() -> None:
    """The origin of a snapshot that was unpickled."""


def copied(key: Hashable, array: NDArray[Any], index: Index, copies: Copies) -> NDArray[Any]:
    return copy_rows(array, index)


def _in_one_piece(size: int) -> Keep:
    """A `Keep` that copies into one block of `size` bytes. Rows that are not a slice get their own.

    Once freed, many arrays of middling size go back to the system, and their pages must be faulted in anew
    for the next snapshot, at ten times the cost of copying. The C library keeps one large block for reuse.
    """
    room, used = lines(size), 0

    # The quotes spare evaluating the types at each call, which takes as long as copying a column.
    def keep(key: Hashable, array: "NDArray[Any]", index: Index, copies: Copies) -> "NDArray[Any]":
        nonlocal used
        if not isinstance(index, slice):
            return array.take(index, axis=0)
        kept = room_for(room, used, rows := array[index], index.start)
        copies.append((kept, rows))
        used += kept.nbytes + 2 * LINE & -LINE
        return kept

    return keep


def borrowed(key: Hashable, array: NDArray[Any], index: Index, copies: Copies) -> NDArray[Any]:
    """A `Keep` that does not copy, for a snapshot that is finished with before the world changes."""
    return take(array, index)


def frozen(values: NDArray[Any]) -> NDArray[Any]:
    """A json column's rows, each as a FrozenJson."""
    return np.fromiter(map(freeze, values), object, len(values))


def take_snapshot(
    store: Store, schema: SaveSchema, keep: Keep | None = None, *, attributes: bool = True
) -> Snapshot:
    """Copy the store's state. Saves and hashes are made from this too. Raises CellEngineError after an
    interrupted tick.
    """
    store.require_whole()
    captured = store.attributes.capture() if attributes and store.attributes else None
    everything = slice(0, min(store.allocator.end, store.capacity))
    held = {table: _rows(table) for table in store.resources.values()}
    for table in store.tables.values():
        if table.allocated and table.holders().count:
            held[table] = _rows(table)
    structure = None
    if keep is None and everything.stop >= _LARGE:
        structure = _shared_structure(store, everything)
        keep = _in_one_piece(_size(held) + (0 if structure else _structure_size(store, everything.stop)))
    keep = keep or copied
    copies: Copies = []
    blocks = {table.cell.name: _block(table, index, keep, copies) for table, index in held.items()}
    ids, kept_words = structure or _structure(store, everything, keep, copies)
    data = SnapshotData(
        schema,
        weakref.ref(store),
        store.structure,
        store.seed,
        store.rolls,
        ids,
        store.allocator.living,
        kept_words,
        blocks,
        store.strings,
        dict(store.baselines),
        store.event_bus.waiting(),
        dict(store.notes),
        captured,
        store.parameters,
    )
    snapshot = Snapshot(store.tick, data)
    for target, source in copies:
        target[...] = source
    return snapshot


def _structure(store: Store, slots: slice, keep: Keep, copies: Copies) -> tuple[Ids, Words]:
    """The ids and the masks."""
    kept = {
        at: (used := word.used(slots.stop), keep(at, word.chunks, used, copies))
        for at, word in enumerate(store.words)
        if len(word.data)
    }
    return keep("ids", store.allocator.ids, slots, copies), kept


def _shared_structure(store: Store, slots: slice) -> tuple[Ids, Words] | None:
    """A copy of the ids and masks for snapshots to share, if they are as they were at the last snapshot."""
    moment = store.version, store.allocator.frees, slots.stop
    before, structure = _structures.get(store, (None, None))
    if before != moment:
        _structures[store] = moment, None
        return None
    if structure is None:
        _structures[store] = moment, (structure := _structure(store, slots, copied, []))
    return structure


def _rows(table: Table) -> Index:
    # A json column's unused rows cannot be frozen.
    return table.holders().index if table.has_json else table.holders().rows(table.widest)


def _size(held: Mapping[Table, Index]) -> int:
    """The most bytes that the columns' slices take, each on a cache line of its own."""
    size = 0
    for table, index in held.items():
        if isinstance(index, slice):
            size += (index.stop - index.start) * table.row_bytes + 2 * LINE * len(table.columns)
    return size


def _structure_size(store: Store, slots: int) -> int:
    size = 8 * slots + 2 * LINE
    for word in store.words_in_use:
        if isinstance(used := word.used(slots), slice):
            size += (used.stop - used.start) * CHUNK + 2 * LINE
    return size


def _block(table: Table, index: Index, keep: Keep, copies: Copies) -> SnapshotBlock:
    columns = {
        name: frozen(column.readable[index])
        if column.field.type == "json"
        else _empty_lists(column.memory[index])
        if column.field.polygon and column.is_unused(index)
        else keep(column, column.readable, index, copies)
        for name, column in table.columns.items()
    }
    return SnapshotBlock(table.holders(), index, columns)


def _empty_lists(like: NDArray[Any]) -> NDArray[Any]:
    """They share one row of memory."""
    return np.ndarray(len(like), like.dtype, bytes(like.itemsize), 0, (0,))


def require_fitting(schema: SaveSchema, snapshot: Snapshot) -> None:
    """Raises CellEngineError unless this is a snapshot that a world of the game can restore."""
    if not isinstance(snapshot, Snapshot):
        raise error(f"{show(snapshot)} is not a snapshot", "Pass what world.snapshot() returned.")
    data = snapshot.data
    if data.schema is not schema and data.schema.layout != schema.layout:
        raise error(
            f"the snapshot is of {show(data.schema.name)}, whose definitions are not this world's",
            "To carry a world over a change to its game, save and load it.",
        )


def restore(store: Store, schema: SaveSchema, snapshot: Snapshot) -> None:
    """Give the store the snapshot's state, but for its parameters. Raises CellEngineError before it changes
    anything.
    """
    require_fitting(schema, snapshot)
    data = snapshot.data
    end = len(data.ids)
    store.extend(end)
    tables = [store.tables.get(name) or store.resources[name] for name in data.blocks]
    for table in tables:
        if not table.allocated:
            store.allocate(table)
    for at, word in enumerate(store.words):
        if at in data.words and len(word.data):
            chunks, rows = data.words[at]
            word.reset(chunks, rows, store.extent)
        elif len(word.data):
            word.clear(store.extent)
    own, writes = data.origin() is store, []
    for table, block in zip(tables, data.blocks.values(), strict=True):
        for name, values in block.columns.items():
            column = table.columns[name]
            if values.strides == (0,) and column.is_unused(block.index):
                continue
            if not own:
                expect_writes(column.memory, block.index)
            writes.append((column.readable if column.arrays.copies else column.memory, block.index, values))
    # Another world's string table is copied, not shared, since the two worlds may run in different threads.
    store.strings = data.strings if own else Strings(data.strings.texts[:])
    store.tick, store.seed, store.rolls = snapshot.tick, data.seed, data.rolls
    store.baselines.clear()
    store.baselines.update(data.baselines)
    store.event_bus.reset(data.waiting)
    store.notes = dict(data.notes)
    for memory, index, values in writes:
        memory[index] = values
    store.replaced(data.ids, data.living, data.structure if own else None)
    if store.attributes and data.attributes:
        store.attributes.restore(data.attributes)
