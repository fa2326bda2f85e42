"""A world's lasting state as packed columns, free of any store: what is saved, hashed, compared and migrated.

A column has a row for each entity with the cell. Text and enums are arrays of str, colours are packed, and
json values are FrozenJson. Lists are records (see `schema/lists.py`) of items in those forms.
"""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.attributes.frozen import Attributes
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.snapshot import Snapshot, SnapshotBlock, borrowed, take_snapshot
from cellengine.core.schema import lists
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.baseline import Baseline
from cellengine.core.store.buffers import as_index, take
from cellengine.core.store.parameters import NO_PARAMETERS, WorldParameters
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.core.store.table import Table, Values

Array = NDArray[Any]
NOBODY: Ids = np.zeros(0, np.int64)
RESOURCE_IDS: Ids = np.array([NO_ENTITY], np.int64)


@dataclass(frozen=True, eq=False)
class SavedColumn:
    """One field's values. `field` describes one element, and the shape is that of `data`.

    `excused` lists the entities whose values were out of range when they were saved. If a migration step has
    `written` the column, it may hold anything, and `field` only says what it was before.
    """

    field: Field
    data: Array
    excused: Ids = dataclasses.field(default_factory=NOBODY.copy)
    written: bool = False


@dataclass(eq=False)
class SavedCell:
    """The entities that have a cell, in slot order, and their values. A resource's one row is NO_ENTITY's."""

    kind: str
    ids: Ids
    columns: dict[str, SavedColumn]

    def only(self, rows: Array) -> "SavedCell":
        """The rows that a mask or an array of positions picks."""
        columns = {name: dataclasses.replace(old, data=old.data[rows]) for name, old in self.columns.items()}
        return SavedCell(self.kind, self.ids[rows], columns)


@dataclass(eq=False)
class State:
    """A world's saved state. `slots` is the allocator's array of ids.

    `seen` has each watched cell as each `changed` system last saw it.
    """

    game: str
    version: int
    slots: Ids
    cells: dict[str, SavedCell]
    tick: int = 0
    seed: int = 0
    rolls: int = 0
    seen: dict[str, dict[str, SavedCell]] = dataclasses.field(default_factory=dict)
    events: dict[str, dict[str, SavedCell]] = dataclasses.field(default_factory=dict)
    """What each system has yet to read. The `ids` of these rows are the events' ticks."""
    attributes: Attributes = dataclasses.field(default_factory=Attributes)
    plugins: Mapping[str, Sequence[str]] = dataclasses.field(default_factory=dict)
    """The plugins that the game listed, as in `SaveSchema.plugins`. They are not hashed."""
    unhashed: Collection[str] = ()
    """The cells that its hash leaves out."""
    parameters: WorldParameters = NO_PARAMETERS

    def discard_fields(self, resource: str, fields: Collection[str]) -> None:
        """Remove these fields of a resource, if the state has them."""
        if (rows := self.cells.get(resource)) and rows.kind == "resource":
            kept = {name: column for name, column in rows.columns.items() if name not in fields}
            self.cells[resource] = SavedCell(rows.kind, rows.ids, kept)

    @property
    def entities(self) -> Ids:
        return self.slots[self.slots > 0]

    @property
    def free(self) -> Ids:
        """The ids that empty slots hand out next."""
        free: Ids = -self.slots[self.slots < RETIRED]
        return free

    @property
    def retired(self) -> Ids:
        """The slots that have used up their generations."""
        return np.flatnonzero(self.slots == RETIRED)[1:]

    def alive(self, ids: Ids) -> NDArray[np.bool_]:
        living: NDArray[np.bool_] = (self.slots.take(ids & SLOT_MASK, mode="clip") == ids) & (ids > 0)
        return living


def lasting_fields(cell: Cell) -> list[Field]:
    return [field for field in cell.fields.values() if not field.transient]


def empty_column(field: Field, shape: tuple[int, ...]) -> Array:
    return np.empty(shape, object if field.type in ("enum", "str") else field.dtype)


def default_column(field: Field, count: int) -> Array:
    """A read-only column of the field's default."""
    if field.item:
        return np.broadcast_to(field.as_records([field.default], names=True), count)
    one = empty_column(field, field.shape)
    one[...] = field.default if field.type == "enum" else field.stored(field.default)
    return np.broadcast_to(one, (count, *field.shape))


def put_row(field: Field, data: Array, row: int, checked: Any) -> None:
    """Write a checked value to a saved column."""
    if field.item:
        data[row] = field.as_records([checked], names=True)[0]
    else:
        data[row] = checked if field.type == "enum" else field.stored(checked)


def by_row(flags: Array) -> NDArray[np.bool_]:
    """Which rows have a flagged element."""
    return np.asarray(flags.any(axis=tuple(range(1, flags.ndim)))) if flags.ndim > 1 else flags


def unpack(field: Field, stored: Array, strings: Strings) -> SavedColumn:
    """Rows of a store's column, with names in place of codes."""
    if item := field.item:
        records = stored.view(field.record)
        return SavedColumn(field, lists.converted(records, lambda items: unpack(item, items, strings).data))
    if field.type == "enum":
        stored = np.array(field.values, object)[stored]
    return SavedColumn(field, strings.decode(stored) if field.type == "str" else stored)


def pack(field: Field, data: Array, strings: Strings) -> Array:
    """The reverse of `unpack`, for values that are known to fit."""
    if item := field.item:
        records = lists.converted(data, lambda items: pack(item, items, strings), field.capacity)
        return records.view(field.dtype)
    if field.type not in ("enum", "str"):
        return data
    texts = data.ravel().tolist()
    codes = field.codes or {text: strings.code(text) for text in dict.fromkeys(texts)}
    return np.fromiter(map(codes.__getitem__, texts), field.dtype, len(texts)).reshape(data.shape)


def empty_rows(cell: Cell) -> SavedCell:
    columns = {field.name: SavedColumn(field, default_column(field, 0)) for field in lasting_fields(cell)}
    return SavedCell(cell.kind, NOBODY, columns)


def live_state(store: Store, schema: SaveSchema, *, unused: bool = True, attributes: bool = True) -> State:
    """The store's state. Its arrays may be the store's own, so finish with it before the world changes."""
    return state_of(take_snapshot(store, schema, borrowed, attributes=attributes), unused=unused)


def state_of(snapshot: Snapshot, *, unused: bool = True) -> State:
    """A snapshot's state. It uses no store, so it may run in another thread.

    With `unused`, it includes the game's own cells that no entity has.
    """
    schema = snapshot.data.schema
    # Include watched cells even if no entity has them now: their schema is needed to read the `seen` values.
    watched = {name for key in snapshot.data.baselines for name in schema.watched[key]}
    cells = {
        name: block_rows(cell, snapshot.data.blocks[name], snapshot, lasting_fields(cell))
        if name in snapshot.data.blocks
        else empty_rows(cell)
        for name, cell in schema.cells.items()
        if cell.kind != "event"
        and (name in snapshot.data.blocks or (unused and (name in watched or not schema.implies(name))))
    }
    state = State(
        schema.name,
        schema.version,
        snapshot.data.ids,
        cells,
        snapshot.tick,
        snapshot.data.seed,
        snapshot.data.rolls,
        plugins=schema.plugins,
        unhashed=schema.unhashed,
        parameters=snapshot.data.parameters,
    )
    if snapshot.data.attributes:
        state.attributes = snapshot.data.attributes.attributes()
    for key, baseline in sorted(snapshot.data.baselines.items()):
        # Ids are never reused, so the last-seen values of dead entities can be left out.
        if len(living := state.alive(baseline.ids).nonzero()[0]):
            state.seen[key] = {
                name: _seen(schema.cells[name], baseline, living) for name in sorted(schema.watched[key])
            }
    for (key, name), batch in sorted(snapshot.data.waiting.items()):
        columns = {
            field.name: SavedColumn(field, batch.columns[field.name])
            if field.element.type == "str"
            else unpack(field, batch.columns[field.name], snapshot.data.strings)
            for field in lasting_fields(schema.cells[name])
        }
        state.events.setdefault(key, {})[name] = SavedCell("event", batch.ticks, columns)
    return state


def block_rows(cell: Cell, block: SnapshotBlock, snapshot: Snapshot, fields: list[Field]) -> SavedCell:
    members = block.members
    wanted: Any = slice(None)
    if isinstance(block.index, slice) and members.count < members.stop - members.first:
        wanted = members.slots - members.first
    columns = {
        field.name: unpack(field, take(block.columns[field.name], wanted), snapshot.data.strings)
        for field in fields
    }
    return SavedCell(
        cell.kind, RESOURCE_IDS if cell.kind == "resource" else snapshot.data.ids[members.index], columns
    )


def _seen(cell: Cell, baseline: Baseline, rows: Ids) -> SavedCell:
    columns = {
        field.name: unpack(field, baseline.columns[cell.name, field.name][rows], baseline.strings)
        for field in lasting_fields(cell)
    }
    return SavedCell(cell.kind, baseline.ids[rows], columns)


def stored_values(table: Table, rows: SavedCell) -> Values:
    """Convert saved rows to stored values for each of a table's columns. Columns not in `rows` get their
    default.
    """
    values = dict(table.defaults)
    for name, saved in rows.columns.items():
        column = table.columns[name]
        values[column] = pack(column.field, saved.data, table.store.strings)
    return values


def install(store: Store, state: State) -> None:
    """Overwrite the store with a state that has been migrated to its game, but for its parameters."""
    end = len(state.slots)
    store.extend(end)
    for word in store.words_in_use:
        word.clear(store.extent)
    living = (state.slots > 0).nonzero()[0]
    store.everyone.attach(as_index(living), {})
    for name, table in store.resources.items():
        values = stored_values(table, state.cells[name]) if name in state.cells else table.defaults
        for column, value in values.items():
            column.data[:1] = value
    for name, table in store.tables.items():
        if name in state.cells and len((rows := state.cells[name]).ids):
            table.attach(as_index(rows.ids & SLOT_MASK), stored_values(table, rows))
    store.tick, store.seed, store.rolls = state.tick, state.seed, state.rolls
    store.baselines.clear()
    store.baselines.update({key: _baseline(store, cells) for key, cells in state.seen.items()})
    waiting = {
        (key, name): store.event_bus.batch(
            store.events[name], stored_values(store.events[name], rows), rows.ids
        )
        for key, events in state.events.items()
        for name, rows in events.items()
    }
    store.event_bus.reset(waiting)
    store.notes = {}
    store.replaced(state.slots, len(living))
    if store.attributes:
        store.attributes.install(state.attributes)


def _baseline(store: Store, cells: dict[str, SavedCell]) -> Baseline:
    ids = next(iter(cells.values())).ids
    columns = {
        (cell, name): np.array(pack(store.cells[cell].fields[name], saved.data, store.strings))
        for cell, rows in cells.items()
        for name, saved in rows.columns.items()
    }
    return Baseline(as_index(ids & SLOT_MASK), ids.copy(), columns, store.strings)
