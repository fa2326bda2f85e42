"""The hash of a state."""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import orjson

from cellengine.core.save.state import Array, SavedCell, SavedColumn, State, by_row, default_column
from cellengine.core.schema import lists
from cellengine.core.schema.field import Field


def digest(state: State) -> str:
    """SHA-256 in hex. Each part goes in after its length, so no two states give the same bytes."""
    total = hashlib.sha256()
    for part in _parts(state):
        total.update(memoryview(part).nbytes.to_bytes(8, "little"))
        total.update(part)
    return total.hexdigest()


def _parts(state: State) -> Iterator[Any]:
    yield f"{state.tick} {state.seed} {state.rolls}".encode()
    yield _bits(state.slots)
    yield from _cells({name: rows for name, rows in state.cells.items() if name not in state.unhashed})
    for key in sorted(state.seen):
        yield orjson.dumps({"seen by": key})
        yield from _cells(state.seen[key])
    for key in sorted(state.events):
        yield orjson.dumps({"waiting for": key})
        yield from _cells(state.events[key])
    for attribute, group in state.attributes.changed().items():
        yield orjson.dumps({"attribute": attribute})
        yield group.digest(attribute)
    if state.parameters.hashed:
        yield b'{"parameters":%b}' % state.parameters.hashed


def digest_cells(cells: Mapping[str, SavedCell]) -> list[bytes]:
    """The bytes that these cells add to a state's hash, for comparing two sets of cells."""
    return [bytes(part) for part in _cells(cells)]


def _cells(cells: Mapping[str, SavedCell]) -> Iterator[Any]:
    for name, rows in sorted(cells.items()):
        if counts(rows):
            columns = sorted(each for each in rows.columns.items() if not _is_unused(each[1]))
            yield orjson.dumps([name, [(field, *form(column)) for field, column in columns]])
            yield _bits(rows.ids)
            yield from (_content(column) for _, column in columns)


def _is_unused(column: SavedColumn) -> bool:
    """Whether a later release added this field and nobody uses it, so that older hashes still hold."""
    if not column.field.since:
        return False
    default = SavedColumn(column.field, default_column(column.field, len(column.data)))
    return not differing(column, default).any()


def counts(rows: SavedCell) -> bool:
    """Whether these rows hold any state. A cell that nobody has, or a resource with no fields, holds none."""
    return len(rows.ids) > 0 and (rows.kind != "resource" or bool(rows.columns))


def form(column: SavedColumn) -> tuple[str, tuple[int, ...]]:
    """A column's type, and the shape of one of its rows. A list's capacity is no part of it."""
    return form_of(column.field) if column.field.item else (column.field.type, column.data.shape[1:])


def form_of(field: Field) -> tuple[str, tuple[int, ...]]:
    """The `form` of a field's columns."""
    return f"list of {field.item.type}" if field.item else field.type, field.element.shape


def differing(first: SavedColumn, second: SavedColumn) -> Array:
    """Which rows differ, of two columns of one `form`."""
    if not first.field.item:
        return by_row(comparable(first.data) != comparable(second.data))
    differs: Array = first.data["length"] != second.data["length"]
    (lengths, a), (_, b) = (lists.split(each.data[~differs]) for each in (first, second))
    differs[(~differs).nonzero()[0].repeat(lengths)[by_row(comparable(a) != comparable(b))]] = True
    return differs


def _content(column: SavedColumn) -> Any:
    if item := column.field.item:
        lengths, items = lists.split(column.data)
        return bytes(_bits(lengths)) + bytes(_content(SavedColumn(item, items)))
    if column.field.type == "json":
        return b"\n".join([value.text for value in column.data])
    if column.data.dtype == object:
        return orjson.dumps(column.data.ravel().tolist())
    return _bits(comparable(column.data))


def comparable(data: Array) -> Array:
    """An array for exact comparison. Floats become their bits, so that 0.0 and -0.0 differ, and all NaNs get
    one bit pattern, since processors produce different ones.
    """
    if data.dtype.kind != "f":
        return data
    if (nans := np.isnan(data)).any():
        data = np.where(nans, data.dtype.type("nan"), data)
    return data.view(f"u{data.itemsize}")


def _bits(data: Array) -> Array:
    return np.ascontiguousarray(data, data.dtype.newbyteorder("<")).reshape(-1).view(np.uint8)
