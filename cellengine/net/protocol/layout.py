"""How the fields of an event, a command or a piece of a map are written as bytes."""

import math
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import orjson

from cellengine.core.errors import MisfitError
from cellengine.core.schema.color import unpack_color
from cellengine.core.schema.field import FLOAT_TYPES, Field
from cellengine.core.schema.json_value import freeze
from cellengine.core.schema.message import without_messages
from cellengine.net.protocol.framing import ByteReader, MalformedError, sized, varint

_CODES = {"bool": "B", "color": "I", "f32": "f", "f64": "d"}
_CODES |= {"i8": "b", "i16": "h", "i32": "i", "i64": "q", "u8": "B", "u16": "H", "u32": "I", "u64": "Q"}
_STRUCTS = {kind: struct.Struct(f"<{code}") for kind, code in _CODES.items()}

Resolve = Callable[[Field, int], int]
"""Converts the number sent for an entity field into the reader's own entity id."""


class MessageLayout:
    """The byte layout of a set of fields.

    Fields are sorted by name, with entity fields last, because only those differ between clients. The
    lengths of all the lists come first. A `stored` value is in the form that a column or an event batch
    holds, except that text is a str.
    """

    def __init__(self, fields: Iterable[Field]) -> None:
        ordered = sorted(fields, key=lambda field: field.name)
        self.plain = [field for field in ordered if field.element.type != "entity"]
        self.entities = [field for field in ordered if field.element.type == "entity"]
        self._lists = [field for field in ordered if field.item]

    def describe(self) -> list[Any]:
        """Everything about the layout that both sides must agree on, as plain data."""
        return list(map(_described, (*self.plain, *self.entities)))

    def write_plain(self, stored: Mapping[str, Any]) -> bytes:
        parts = [varint(len(_items(field, stored[field.name]))) for field in self._lists]
        parts += (
            _write(field.element, each) for field in self.plain for each in _flat(field, stored[field.name])
        )
        return b"".join(parts)

    def references(self, stored: Mapping[str, Any]) -> list[int]:
        """The values of the entity fields, in the order in which they are sent."""
        return [int(each) for field in self.entities for each in _flat(field, stored[field.name])]

    def read(
        self, reader: ByteReader, resolve: Resolve, *, finite: bool, plain: bool = False
    ) -> dict[str, Any]:
        """Read and validate the values, in the form that `emit` takes. Raises MalformedError.

        With `plain`, no text can pass for one of the game's own translated messages.
        """
        values = {}
        shapes = {
            field: (reader.index(field.capacity + 1, f"{field.path} length"), *field.element.shape)
            for field in self._lists
        }
        for field in (*self.plain, *self.entities):
            try:
                shape = shapes.get(field, field.shape)
                flat = [_read(field.element, reader, resolve, finite) for _ in range(math.prod(shape))]
                flat = without_messages(flat) if plain and field.element.type in ("str", "json") else flat
                values[field.name] = field.check(_nested(flat, shape) if flat else ())
            except (MisfitError, orjson.JSONDecodeError, RecursionError):
                raise MalformedError(f"a value does not fit {field.path}") from None
        return values


def _described(field: Field) -> list[Any]:
    each = field.element
    described = [each.name, each.type, each.shape, each.values, *map(_bound, (each.min, each.max))]
    return [*described, field.capacity] if field.item else described


def _bound(number: float | None) -> str:
    return "" if number is None else struct.pack(">d", number).hex()


def _items(field: Field, stored: Any) -> Any:
    record = stored if stored.dtype.names else np.frombuffer(bytes(stored), field.record)[0]
    return record["items"][: record["length"]]


def _flat(field: Field, stored: Any) -> Sequence[Any]:
    if field.item:
        return list(_items(field, stored).flat)
    return list(np.array(stored, object).flat) if field.shape else (stored,)


def _nested(flat: list[Any], shape: tuple[int, ...]) -> Any:
    if not shape:
        return flat[0]
    step = len(flat) // shape[0]
    return [_nested(flat[at : at + step], shape[1:]) for at in range(0, len(flat), step)]


def _write(field: Field, value: Any) -> bytes:
    if field.type == "str":
        return sized(value.encode())
    if field.type == "json":
        return sized(freeze(value).text)
    if field.type == "enum":
        return varint(int(value))
    return _STRUCTS[field.type].pack(value if field.type in FLOAT_TYPES else int(value))


def _read(field: Field, reader: ByteReader, resolve: Resolve, finite: bool) -> Any:
    if field.type == "str":
        return reader.text()
    if field.type == "json":
        return orjson.loads(reader.sized())
    if field.type == "enum":
        return field.values[reader.index(len(field.values), f"{field.path} number")]
    if field.type == "entity":
        return resolve(field, reader.varint())
    (value,) = reader.unpack(_STRUCTS[field.type])
    if finite and not math.isfinite(value):
        raise MalformedError(f"{field.path} is not a finite number")
    return unpack_color(value) if field.type == "color" else value
