"""Turns a state into the text of a save, a piece at a time.

Small pieces stay in the processor's cache, keep memory flat, and let other threads run in between.
"""

import itertools
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import orjson

from cellengine.core.attributes.frozen import Attributes, text_of
from cellengine.core.save.state import Array, SavedCell, SavedColumn, State, by_row
from cellengine.core.schema import lists
from cellengine.core.schema.field import FLOAT_TYPES, Field
from cellengine.core.store.allocator import Ids
from cellengine.core.version import __version__

FORMAT_VERSION = 1
SAVE, EXPORT = "cellengine save", "cellengine export"
NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}

DOUBLY_ROUNDED = np.uint32(0x15AE43FD).view(np.float32)
"""The one f32 magnitude whose shortest digits, read as an f64 and rounded again, give its neighbour."""

Pieces = Iterator[bytes]
_PIECE = 8192
_JSON_PIECE = 512


def save_pieces(state: State) -> Pieces:
    head = _head(SAVE, state) | {"tick": state.tick, "seed": state.seed, "rolls": state.rolls}
    slots = {
        "entities": column_pieces(state.entities),
        "free": column_pieces(state.free),
        "retired": column_pieces(state.retired),
    }
    seen = _object({}, {key: _seen(cells) for key, cells in state.seen.items()})
    unread = {
        key: _object({}, {name: _cell(rows) for name, rows in events.items()})
        for key, events in state.events.items()
    }
    rare = ({"events": _object({}, unread)} if unread else {}) | _attributes(state.attributes)
    if state.parameters.given:
        rare["parameters"] = iter([orjson.dumps(state.parameters.given)])
    yield from _object(head, slots | _sections(state) | {"seen": seen} | rare)
    yield b"\n"


def _attributes(saved: Attributes) -> dict[str, Pieces]:
    """The save's sections for system attributes. Each system takes one line, so that the fast parser does not
    mistake its lists for columns.
    """
    if not saved:
        return {}
    whole = saved.as_one()
    systems: dict[str, dict[str, Any]] = {key: {} for key in sorted(saved.systems)}
    for (system, name), tree in whole.trees.items():
        systems.setdefault(system, {}).setdefault("attributes", {})[name] = tree
    for label, keys in (("initial", saved.initial), ("unnamed", saved.unnamed)):
        for system, name in sorted(keys):
            systems.setdefault(system, {}).setdefault(label, []).append(name)
    sections = {"systems": _object({}, {key: [text_of(each).encode()] for key, each in systems.items()})}
    return sections | ({"shared": iter([text_of(whole.shared).encode()])} if whole.shared else {})


def export_pieces(state: State, chosen: Ids) -> Pieces:
    ids = {"chosen": column_pieces(chosen), "entities": column_pieces(state.entities)}
    return _object(_head(EXPORT, state), ids | _sections(state))


def _head(kind: str, state: State) -> dict[str, Any]:
    return {
        "format": kind,
        "format_version": FORMAT_VERSION,
        "engine": __version__,
        "game": state.game,
        "game_version": state.version,
        **({"plugins": state.plugins} if state.plugins else {}),
    }


def _object(short: Mapping[str, Any], long: Mapping[str, Iterable[bytes]]) -> Pieces:
    """Write a JSON object. Each of the `long` members starts a line, which is how the parser finds columns
    quickly.
    """
    yield orjson.dumps(short)[:-1]
    for count, (key, pieces) in enumerate(long.items(), len(short)):
        yield (b",\n" if count else b"\n") + orjson.dumps(key) + b":"
        yield from pieces
    yield b"}"


def _sections(state: State) -> dict[str, Pieces]:
    return {
        f"{kind}s": _object(
            {}, {name: _cell(rows) for name, rows in state.cells.items() if rows.kind == kind}
        )
        for kind in ("cell", "resource")
    }


def _cell(rows: SavedCell) -> Pieces:
    fields = _object({}, {name: _field(column, rows.ids) for name, column in rows.columns.items()})
    key = {"cell": "ids", "event": "ticks"}.get(rows.kind)
    return _object({}, {key: column_pieces(rows.ids), "fields": fields} if key else {"fields": fields})


def _field(column: SavedColumn, ids: Ids) -> Pieces:
    field = column.field.element
    schema: dict[str, Any] = {"type": "list", "of": field.type} if column.field.item else {"type": field.type}
    if shape := field.shape if column.field.item else column.data.shape[1:]:
        schema["shape"] = shape
    if field.values:
        schema["values"] = field.values
    schema |= {key: end for key, end in zip(("min", "max"), limits(field), strict=True) if math.isfinite(end)}
    members = {"data": column_pieces(column.data, field.type)}
    if len(outside := ids[by_row(column.field.out_of_range(column.data))]):
        members["out_of_range"] = column_pieces(outside)
    yield from _object(schema, members)


def limits(field: Field) -> tuple[float, float]:
    """The field's min and max as a save records them, with infinity for none."""
    low, high = -math.inf if field.min is None else field.min, math.inf if field.max is None else field.max
    return (float(low), float(high)) if field.type in FLOAT_TYPES else (low, high)


def _seen(cells: Mapping[str, SavedCell]) -> Pieces:
    columns = {
        name: _object(
            {},
            {
                key: column_pieces(column.data, column.field.element.type)
                for key, column in rows.columns.items()
            },
        )
        for name, rows in cells.items()
    }
    return _object({}, {"ids": column_pieces(next(iter(cells.values())).ids), "cells": _object({}, columns)})


def column_pieces(data: Array, kind: str = "entity") -> Pieces:
    """A column as a JSON list. `kind` is the type of its field's elements."""
    size = _JSON_PIECE if kind == "json" or data.dtype.names else _PIECE
    row = math.prod(data.shape[1:])
    step = max(1, size // row)
    yield b"["
    for start in range(0, len(data), step):
        comma = b"," if start else b""
        if row > size:
            yield comma
            yield from column_pieces(data[start], kind)
        else:
            yield comma + _text(data[start : start + step], kind)[1:-1]
    yield b"]"


def _text(data: Array, kind: str) -> bytes:
    if data.dtype.names:
        lengths, items = lists.split(data)
        return orjson.dumps(lists.grouped(lengths, orjson.loads(_text(items, kind)) if len(items) else []))
    if kind == "json":
        return b"[%b]" % b",".join([value.text for value in data])
    if len(data) > 1 and data.dtype != object and data[:-1].tobytes() == data[1:].tobytes():
        # All rows are equal, as is common for fields left at their defaults, so format one row and repeat it.
        one = _text(data[:1], kind)[1:-1]
        return b"[%b%b]" % ((one + b",") * (len(data) - 1), one)
    if kind == "color":
        data = color_texts(data)
    if data.dtype == object:
        return orjson.dumps(data.tolist())
    return _floats(data) if kind in FLOAT_TYPES else _numbers(data)


def color_texts(packed: Array) -> Array:
    """Each colour as "#rrggbbaa". There must be at least one."""
    digits = packed.astype("<u4").tobytes().hex(" ", 4)
    return np.array(f"#{digits}".replace(" ", " #").split(), object).reshape(packed.shape)


def _numbers(data: Array) -> bytes:
    return orjson.dumps(np.ascontiguousarray(data), option=orjson.OPT_SERIALIZE_NUMPY)


def _floats(data: Array) -> bytes:
    special = ~np.isfinite(data)
    if data.dtype == np.float32:
        special |= np.abs(data) == DOUBLY_ROUNDED
    if not special.any():
        return _numbers(data)
    # orjson writes null for a NaN, which marks the places to fill in.
    gaps = _numbers(np.where(special, data.dtype.type("nan"), data)).split(b"null")
    fillings = [orjson.dumps(plain_float(value)) for value in data[special].tolist()]
    return b"".join(itertools.chain.from_iterable(zip(gaps, [*fillings, b""], strict=True)))


def plain_float(value: float) -> float | str:
    if math.isfinite(value):
        return value
    return "NaN" if value != value else "Infinity" if value > 0 else "-Infinity"
