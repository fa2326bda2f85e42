"""Rows whose attributes native code reads and writes."""

from collections.abc import Callable
from types import BuiltinFunctionType
from typing import Any

import numpy as np

from cellengine.compiler.native.built_in import (
    FAST_CALL_WITH_KEYWORDS,
    GET_ATTRIBUTE_SLOT,
    ONE_ARGUMENT,
    SET_ATTRIBUTE_SLOT,
    with_c_slots,
)
from cellengine.compiler.native.c_code import built_in, c_addresses
from cellengine.compiler.native.objects import (
    ATTRIBUTE_ERROR,
    CLASS,
    FIRST,
    INT,
    NONE,
    TRUE,
    Packed,
    is_sole_reference,
    item,
    owned,
    place_of,
    places,
    replace,
)
from cellengine.compiler.native.raw_memory import call_c, peek, poke, stack_words
from cellengine.core.store.native_fields import (
    KNOWN,
    READ_ONLY,
    READABLE,
    STORE,
    WRITABLE,
    decoded,
    describe_cell,
    element_of,
    encode,
    field_named,
    holder_slot,
    is_open,
    write_field,
)
from cellengine.core.store.row import Row


class _LatestRow:
    """The row that was handed out last. Unless somebody holds it, it serves again as the next one."""

    __slots__ = ("row",)

    def __init__(self, row: Row) -> None:
        self.row = row


CELL, _LATEST, _ON_UNKNOWN, _ON_WRITE, _ON_CLOSED = places(5)
"""The record of a table's rows, which each of them has in `_native`."""
_ROW, _ENTITY, _NATIVE = place_of(_LatestRow, "row"), place_of(Row, "_entity"), place_of(Row, "_native")


def load_row_code() -> dict[str, int]:
    return c_addresses(get_attribute, set_attribute, find_row, write_slot)


def make_rows_native(table: Any) -> Any:
    """Have a table's `row_of` give native rows from now on. Returns the record of its rows."""
    if not isinstance(table.row_of, BuiltinFunctionType):
        getter, setter, finder, _ = load_row_code().values()
        kind = with_c_slots(table.row, {GET_ATTRIBUTE_SLOT: getter, SET_ATTRIBUTE_SLOT: setter})
        kind.__name__ = table.row.__name__
        fallbacks = Row.__getattr__, table.row.__setattr__, table.row_of
        record = Packed(describe_cell(table), _LatestRow(kind(0, 0)), *fallbacks)
        table.row_of = built_in("row_of", finder, ONE_ARGUMENT, record)
    return table.row_of.__self__


def native_writer(column: Any, in_python: Callable[[int, Any], Any]) -> Callable[[int, Any], Any]:
    """A function that does what `in_python` does: write a slot's value, and return it as it was stored."""
    cell = make_rows_native(column.table).items[CELL - FIRST]
    if (field := cell.items[WRITABLE - FIRST].get(column.field.name)) is None:
        return in_python
    return built_in(
        "write", load_row_code()["write_slot"], FAST_CALL_WITH_KEYWORDS, Packed(cell, field, in_python)
    )


# Native code


def get_attribute(row: int, name: int) -> int:
    rows = peek(row, _NATIVE)
    if not rows:
        return int(call_c("PyObject_GenericGetAttr", row, name))
    cell = peek(rows, CELL)
    known = peek(cell, KNOWN)
    field = field_named(known, peek(cell, READABLE), name)
    slot = holder_slot(cell, peek(row, _ENTITY)) if field else 0
    address = element_of(known, field, slot) if slot else 0
    if address:
        return decoded(cell, field, address)
    found = call_c("PyObject_GenericGetAttr", row, name)
    if found or not call_c("PyErr_ExceptionMatches", peek(known, ATTRIBUTE_ERROR), returns=np.int32):
        return int(found)
    call_c("PyErr_Clear")
    arguments = stack_words(2)
    poke(arguments, 0, row)
    poke(arguments, 1, name)
    return int(call_c("PyObject_Vectorcall", peek(rows, _ON_UNKNOWN), arguments, 2, 0))


def set_attribute(row: int, name: int, value: int) -> int:
    rows, arguments = peek(row, _NATIVE), stack_words(3)
    if not rows or not value:
        return int(call_c("PyObject_GenericSetAttr", row, name, value, returns=np.int32))
    cell = peek(rows, CELL)
    known = peek(cell, KNOWN)
    field = field_named(known, peek(cell, WRITABLE), name)
    slot = holder_slot(cell, peek(row, _ENTITY)) if field else 0
    address = element_of(known, field, slot) if slot else 0
    if address and _is_writable(cell) and encode(cell, field, value, arguments):
        write_field(known, field, slot, address, peek(arguments, 0))
        return 0
    poke(arguments, 0, row)
    poke(arguments, 1, name)
    poke(arguments, 2, value)
    result = call_c("PyObject_Vectorcall", peek(rows, _ON_WRITE), arguments, 3, 0)
    call_c("Py_DecRef", result)
    return 0 if result else -1


def write_slot(writer: int, arguments: int, count: int, keywords: int) -> int:
    cell, field, word = item(writer, 0), item(writer, 1), stack_words(1)
    known, slot = peek(cell, KNOWN), call_c("PyLong_AsLongLong", peek(arguments, 0))
    address = element_of(known, field, slot)
    if not address or not _is_writable(cell) or not encode(cell, field, peek(arguments, 1), word):
        return int(call_c("PyObject_Vectorcall", item(writer, 2), arguments, count, keywords))
    write_field(known, field, slot, address, peek(word, 0))
    return decoded(cell, field, address)


def _is_writable(cell: int) -> bool:
    return bool(peek(peek(cell, STORE), READ_ONLY) != peek(peek(cell, KNOWN), TRUE))


def find_row(rows: int, entity: int) -> int:
    cell, arguments = peek(rows, CELL), stack_words(1)
    if holder_slot(cell, entity):
        return new_row(rows, entity)
    if is_open(peek(cell, STORE)):
        return owned(peek(peek(cell, KNOWN), NONE))
    poke(arguments, 0, entity)
    return int(call_c("PyObject_Vectorcall", peek(rows, _ON_CLOSED), arguments, 1, 0))


def new_row(rows: int, entity: int) -> int:
    """A new reference to the row of an id, or 0 after an exception."""
    plain = peek(entity, CLASS) == peek(peek(peek(rows, CELL), KNOWN), INT)
    entity = owned(entity) if plain else call_c("PyNumber_Index", entity)
    if not entity:
        return 0
    row = peek(peek(rows, _LATEST), _ROW)
    if is_sole_reference(row) and peek(row, _NATIVE):
        replace(row, _ENTITY, entity)
        return owned(row)
    owned(rows)  # The allocation may collect garbage, which runs any code.
    row = call_c("PyType_GenericAlloc", peek(row, CLASS), 0)
    if not row:
        call_c("Py_DecRef", rows)
        call_c("Py_DecRef", entity)
        return 0
    poke(row, _ENTITY, entity)
    poke(row, _NATIVE, rows)
    replace(peek(rows, _LATEST), _ROW, owned(row))
    return int(row)
