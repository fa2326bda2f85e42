"""Native code that reads and writes one entity's fields, and the records that describe them to it.

It takes only the ordinary case: a number that plainly fits, a value of an enum, a text that the store has
seen. Whatever it declines goes to the Python that does the same job, which also words every error. It keeps
no address of a column, and reads each from the store's objects every time, so none can go stale.
"""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.native.objects import (
    BOOL,
    BUILT_INS,
    CLASS,
    DATA,
    FIRST,
    FLOAT,
    NONE,
    NOT_WHOLE,
    NUMPY_F32,
    NUMPY_F64,
    STR,
    TRUE,
    Packed,
    attribute,
    byte_at,
    count_of,
    data_with,
    item,
    owned,
    place_of,
    places,
    whole,
)
from cellengine.compiler.native.raw_memory import call_c, copy_bytes, peek, poke, put, stack_words
from cellengine.core.schema.timed import outdated_by
from cellengine.core.store.allocator import SLOT_MASK, Allocator
from cellengine.core.store.base import StoreBase
from cellengine.core.store.column import Column
from cellengine.core.store.masks import Word
from cellengine.core.store.write_log import RING, WriteLog

# The records, each a `Packed`.
COLUMN, SIZE, KIND, LOW, HIGH, NAMES, CODES = places(7)
"""A field. A text field has in NAMES and CODES the names of those attributes of the store's `Strings`."""
SIGNED, UNSIGNED, TRUTH, REAL, ENUM, TEXT = range(6)
VALUE = KIND
"""A constant is COLUMN, SIZE and VALUE: a word, bytes if no word has that size, or with size 0 a function."""
KNOWN, STORE, TABLE, WORD, WORD_NUMBER, BIT, READABLE, WRITABLE = places(8)
"""A cell. The last two are dicts of fields by name."""

_MEMORY, _CELLS, _BARE_CELLS, _LOG = (
    place_of(Column, name) for name in ("memory", "cells", "bare_cells", "log")
)
IDS, WORD_DATA, _LOG_WORDS = place_of(Allocator, "ids"), place_of(Word, "data"), place_of(WriteLog, "array")
READ_ONLY, STRINGS, ALLOCATOR = (place_of(StoreBase, name) for name in ("read_only", "strings", "allocator"))
_EXACT = 2**53
"""Up to here, a float holds every int."""


def describe_field(column: Column) -> Packed | None:
    """None unless the field holds one number, value of an enum or plain text."""
    field, size = column.field, column.field.dtype.itemsize
    if column.labelled and not (field.shape or field.refers):
        labels = (field.values, field.codes) if field.type == "enum" else ("texts", "codes")
        return Packed(column, size, ENUM if field.type == "enum" else TEXT, 0, 0, *labels)
    if not column.plain:
        return None
    if field.dtype.kind == "f":
        return Packed(column, size, REAL, float(column.low), float(column.high))
    kind = {"i": SIGNED, "u": UNSIGNED, "b": TRUTH}[field.dtype.kind]
    return Packed(column, size, kind, int(column.low), min(int(column.high), 2**63 - 1))


def describe_cell(table: Any) -> Packed:
    fields = {
        name: found
        for name, column in table.columns.items()
        if not outdated_by(table.cell.fields, name) and (found := describe_field(column))
    }
    writable = {name: each for name, each in fields.items() if not table.columns[name].arrays.is_parent}
    store, word = table.store, table.word
    return Packed(BUILT_INS, store, table, word, store.words.index(word), table.bit, fields, writable)


def describe_constants(values: Mapping[Column, Any]) -> Packed:
    """Stored values, for `fill`."""
    constants = []
    for column, value in values.items():
        field = column.field
        if field.dtype.hasobject:
            constants.append(Packed(column, 0, partial(_write_json, column, value)))
            continue
        row = np.empty(field.shape, field.dtype)
        row[...] = value
        content = row.tobytes()
        small = len(content) in (1, 2, 4, 8)
        word = int.from_bytes(content, "little", signed=True) if small else content
        constants.append(Packed(column, len(content), word))
    return Packed(*constants)


def _write_json(column: Column, value: Any, words: bytes) -> None:
    slots = np.frombuffer(words, np.int64)
    column.memory[slots.item() if len(slots) == 1 else slots] = value


# Native code


def slot_of(known: int, store: int, entity: int) -> int:
    """The slot of a living entity, or 0. The store must be open."""
    slot = entity & SLOT_MASK
    ids = data_with(known, peek(peek(store, ALLOCATOR), IDS), slot)
    return slot if ids and peek(ids, slot) == entity else 0


def is_open(store: int) -> bool:
    """False after a reload, which puts one and the same object in all of a store's slots."""
    return bool(peek(store, ALLOCATOR) != peek(store, STRINGS))


def has_cell(cell: int, slot: int) -> bool:
    bits = data_with(peek(cell, KNOWN), peek(peek(cell, WORD), WORD_DATA), slot)
    return bits != 0 and byte_at(bits + slot) & peek(cell, BIT) != 0


def holder_slot(cell: int, entity: int) -> int:
    """The slot of an id, which is an object, if its entity is alive and has the cell. Otherwise 0."""
    known, store = peek(cell, KNOWN), peek(cell, STORE)
    slot = slot_of(known, store, whole(known, entity)) if is_open(store) else 0
    return slot if has_cell(cell, slot) else 0


def field_named(known: int, fields: int, name: int) -> int:
    return int(call_c("PyDict_GetItem", fields, name)) if peek(name, CLASS) == peek(known, STR) else 0


def element_of(known: int, field: int, slot: int) -> int:
    """The address of a field's value, or 0 while game code holds a copy of the column."""
    column = peek(field, COLUMN)
    memory = data_with(known, peek(column, _MEMORY), slot)
    if not memory or peek(column, _CELLS) != peek(column, _BARE_CELLS):
        return 0
    return int(memory + slot * peek(field, SIZE))


def memory_of(field: int) -> int:
    """The address of the column of a field or a constant, whose table must be allocated."""
    return int(peek(peek(peek(field, COLUMN), _MEMORY), DATA))


def _load(address: int, size: int) -> int:
    if size == 4:
        return int(peek(address, 0, np.uint32))
    if size == 8:
        return int(peek(address, 0))
    return byte_at(address) if size == 1 else int(peek(address, 0, np.uint16))


def store_word(address: int, size: int, word: int) -> None:
    if size == 4:
        put(address, np.uint32(word))
    elif size == 8:
        put(address, word)
    elif size == 1:
        put(address, np.uint8(word))
    else:
        put(address, np.uint16(word))


def decoded(cell: int, field: int, address: int) -> int:
    """A new reference to the value that is stored at an address, or 0 after an exception."""
    kind, size = peek(field, KIND), peek(field, SIZE)
    if kind == REAL:
        real = float(peek(address, 0, np.float32)) if size == 4 else peek(address, 0, float)
        return int(call_c("PyFloat_FromDouble", real))
    word, spare = _load(address, size), 64 - 8 * size
    if kind == SIGNED:
        return int(call_c("PyLong_FromLongLong", word << spare >> spare))
    if kind == UNSIGNED:
        return int(call_c("PyLong_FromUnsignedLongLong", word))
    if kind == TRUTH:
        return int(call_c("PyBool_FromLong", word))
    if kind == ENUM:
        return owned(call_c("PyTuple_GetItem", peek(field, NAMES), word))
    texts = attribute(peek(peek(cell, STORE), STRINGS), peek(field, NAMES))
    return owned(call_c("PyList_GetItem", texts, word)) if texts else 0


def real_word(field: int, real: float) -> int:
    """The bits that a field stores for a float."""
    if peek(field, SIZE) == 4:
        return int(np.float32(real).view(np.int32))
    return int(np.float64(real).view(np.int64))


def encode(cell: int, field: int, value: int, place: int) -> bool:
    """Write at `place` the word that a field stores for a value. False if Python must decide."""
    known, kind, given = peek(cell, KNOWN), peek(field, KIND), peek(value, CLASS)
    if kind == REAL:
        if given in (peek(known, FLOAT), peek(known, NUMPY_F32), peek(known, NUMPY_F64)):
            real = call_c("PyFloat_AsDouble", value, returns=float)
        else:
            number = whole(known, value)
            if not -_EXACT <= number <= _EXACT:
                return False
            real = float(number)
        poke(place, 0, real_word(field, real))
        return bool(peek(field, LOW, float) <= real <= peek(field, HIGH, float))
    if kind < REAL:
        number = int(value == peek(known, TRUE)) if given == peek(known, BOOL) else whole(known, value)
        poke(place, 0, number)
        return bool(number != NOT_WHOLE and peek(field, LOW) <= number <= peek(field, HIGH))
    codes = peek(field, CODES)
    if kind == TEXT:
        codes = attribute(peek(peek(cell, STORE), STRINGS), codes)
    code = field_named(known, codes, value) if codes else 0
    if code:
        poke(place, 0, call_c("PyLong_AsLongLong", code))
    return code != 0


def log_words(log: int) -> int:
    """The address of a `WriteLog`'s words."""
    return int(peek(peek(log, _LOG_WORDS), DATA))


def report(known: int, log: int, slot: int) -> None:
    """Add a slot to a `WriteLog`, unless that is None."""
    if log != peek(known, NONE):
        words = log_words(log)
        poke(words, 1 + (peek(words, 0) & RING - 1), slot)
        poke(words, 0, peek(words, 0) + 1)


def write_field(known: int, field: int, slot: int, address: int, word: int) -> None:
    store_word(address, peek(field, SIZE), word)
    report(known, peek(peek(field, COLUMN), _LOG), slot)


def put_at_each(memory: int, size: int, slots: int, count: int, kind: Any, word: int) -> None:
    """Four at a time, since on many machines a load waits for the address of each earlier store.

    A slot that is used again often has the value already, and reading that costs less than writing it.
    """
    value, first = kind(word), 0
    while first < count - 3:
        a, b = memory + size * peek(slots, first), memory + size * peek(slots, first + 1)
        c, d = memory + size * peek(slots, first + 2), memory + size * peek(slots, first + 3)
        differences = peek(a, 0, kind) ^ value | peek(b, 0, kind) ^ value
        if differences | peek(c, 0, kind) ^ value | peek(d, 0, kind) ^ value:
            break
        first += 4
    for index in range(first, count - 3, 4):
        four = peek(slots, index), peek(slots, index + 1), peek(slots, index + 2), peek(slots, index + 3)
        put(memory + size * four[0], value)
        put(memory + size * four[1], value)
        put(memory + size * four[2], value)
        put(memory + size * four[3], value)
    for index in range(count & -4, count):
        put(memory + size * peek(slots, index), value)


def fill(constants: int, slots: int, count: int) -> None:
    """Write constants to some slots. Their tables must be allocated, and have no held arrays."""
    for number in range(count_of(constants)):
        constant = item(constants, number)
        size, value = peek(constant, SIZE), peek(constant, VALUE)
        if not size:
            _fill_in_python(value, slots, count)
            continue
        memory = memory_of(constant)
        if size == 4:
            put_at_each(memory, 4, slots, count, np.uint32, value)
        elif size == 1:
            put_at_each(memory, 1, slots, count, np.uint8, value)
        elif size == 8:
            put_at_each(memory, 8, slots, count, np.int64, value)
        elif size == 2:
            put_at_each(memory, 2, slots, count, np.uint16, value)
        else:
            for index in range(count):
                copy_bytes(memory + size * peek(slots, index), value + 8 * FIRST, size)


def _fill_in_python(write: int, slots: int, count: int) -> None:
    argument = stack_words(1)
    poke(
        argument, 0, 0 if call_c("PyErr_Occurred") else call_c("PyBytes_FromStringAndSize", slots, 8 * count)
    )
    if peek(argument, 0):
        call_c("Py_DecRef", call_c("PyObject_Vectorcall", write, argument, 1, 0))
        call_c("Py_DecRef", peek(argument, 0))
