"""Native code that creates and destroys entities and gives them cells, as `Store` and `Table` do for one.

Changes are made between `begin` and `finish`. Those keep a *change* in words on the caller's stack, so that
Python's counters are written once, however many entities there are.
"""

from typing import Any

import numpy as np

from cellengine.compiler.native.objects import (
    BUILT_INS,
    DATA,
    FIRST,
    NONE,
    SHAPE,
    TRUE,
    Packed,
    add_to,
    attribute,
    byte_at,
    count_of,
    counter,
    data_with,
    item,
    place_of,
    places,
)
from cellengine.compiler.native.raw_memory import call_c, peek, poke, put
from cellengine.core.store.allocator import GENERATION, LAST_TO_RETURN, RETIRED, SLOT_MASK, Allocator
from cellengine.core.store.base import StoreBase, TableBase
from cellengine.core.store.hierarchy_kernels import CHILD, PARENT
from cellengine.core.store.masks import CHUNK_BITS, Word
from cellengine.core.store.native_fields import (
    ALLOCATOR,
    BIT,
    IDS,
    KNOWN,
    STORE,
    TABLE,
    WORD_DATA,
    WORD_NUMBER,
    report,
)
from cellengine.core.store.write_log import WriteLog

_WORDS, _CHANGED_BITS, _HIERARCHY, _IS_KNOWN, _LINKS = places(7)[2:]
"""The record of a store, after KNOWN and STORE. Each word is the `Word`, then a table for each bit."""

RECORD, _IDS_DATA, _FREE_FLAGS, _BORN, _FREED, _LOWEST_FREED, _EXTENT, CHANGE_WORDS = range(8)
"""A change. RECORD is that of its store."""

_FREE, _FREE_COUNT, _LOWEST, _END, _LIVING = (
    place_of(Allocator, name) for name in ("_free", "_free_count", "_lowest", "end", "living")
)
_STORE_VERSION, _STORE_EXTENT, _CAPACITY = (
    place_of(StoreBase, name) for name in ("version", "extent", "capacity")
)
_ALLOCATED, _HAS_HELD_ARRAYS, _VERSION, _LOG = (
    place_of(TableBase, name) for name in ("allocated", "has_held_arrays", "version", "log")
)
_LOG_VERSION, _TOUCHED = place_of(WriteLog, "version"), place_of(Word, "touched")


def describe_store(store: Any) -> Packed:
    words = Packed(*(Packed(word, *word.tables) for word in store.words))
    changed_bits = Packed(*[0] * len(store.words))
    return Packed(BUILT_INS, store, words, changed_bits, store.hierarchy, "_known", "_links")


# Native code


def begin(change: int, record: int) -> None:
    allocator = peek(peek(record, STORE), ALLOCATOR)
    poke(change, RECORD, record)
    poke(change, _IDS_DATA, peek(peek(allocator, IDS), DATA))
    poke(change, _FREE_FLAGS, call_c("PyByteArray_AsString", peek(allocator, _FREE)))
    poke(change, _BORN, 0)
    poke(change, _FREED, 0)
    poke(change, _LOWEST_FREED, SLOT_MASK)
    poke(change, _EXTENT, 0)


def finish(change: int) -> None:
    record = peek(change, RECORD)
    store, words, changed, any_bits = (
        peek(record, STORE),
        peek(record, _WORDS),
        peek(record, _CHANGED_BITS),
        0,
    )
    allocator = peek(store, ALLOCATOR)
    for number in range(count_of(words)):
        bits, place = item(changed, number), 1
        any_bits |= bits
        poke(changed, FIRST + number, 0)
        while bits:
            if bits & 1:
                table = item(item(words, number), place)
                add_to(table, _VERSION, 1)
                if peek(table, _LOG) != peek(peek(record, KNOWN), NONE):
                    add_to(peek(table, _LOG), _LOG_VERSION, 1)
            bits, place = bits >> 1, place + 1
    add_to(store, _STORE_VERSION, int(any_bits != 0))
    add_to(allocator, _LIVING, peek(change, _BORN))
    if peek(change, _FREED):
        add_to(allocator, _FREE_COUNT, peek(change, _FREED))
        add_to(allocator, _LOWEST, min(peek(change, _LOWEST_FREED) - counter(allocator, _LOWEST), 0))
    if peek(change, _EXTENT):
        add_to(store, _STORE_EXTENT, max(peek(change, _EXTENT) - counter(store, _STORE_EXTENT), 0))


def reserve(change: int) -> int:
    """`Allocator.reserve_one`, before anything is destroyed. It gives 0 if the arrays would have to grow."""
    store, flags = peek(peek(change, RECORD), STORE), peek(change, _FREE_FLAGS)
    allocator = peek(store, ALLOCATOR)
    if not counter(allocator, _FREE_COUNT):
        slot = counter(allocator, _END)
        if slot >= counter(store, _CAPACITY):
            return 0
        add_to(allocator, _END, 1)
        return slot
    slot = lowest = counter(allocator, _LOWEST)
    while not byte_at(flags + slot):
        slot += 8 if slot & 7 == 0 and not peek(flags + slot, 0) else 1
    put(flags + slot, np.uint8(0))
    add_to(allocator, _FREE_COUNT, -1)
    add_to(allocator, _LOWEST, slot + 1 - lowest)
    return int(-peek(peek(change, _IDS_DATA), slot))


def can_attach(cell: int) -> bool:
    """Whether a table has its memory, and game code holds no array that a new row would disturb."""
    table, true = peek(cell, TABLE), peek(peek(cell, KNOWN), TRUE)
    return bool(peek(table, _ALLOCATED) == true and peek(table, _HAS_HELD_ARRAYS) != true)


def _set_bits(change: int, number: int, slot: int, concerned: int, present: int) -> None:
    """Of the `concerned` bits in one word of a slot, leave only the `present` ones set."""
    record = peek(change, RECORD)
    tables, changed = item(peek(record, _WORDS), number), peek(record, _CHANGED_BITS)
    word, place = item(tables, 0), 1
    address = peek(peek(word, WORD_DATA), DATA) + slot
    put(address, np.uint8(byte_at(address) & ~concerned | present))
    put(peek(peek(word, _TOUCHED), DATA) + (slot >> CHUNK_BITS), np.uint8(1))
    poke(changed, FIRST + number, item(changed, number) | concerned)
    while concerned:
        if concerned & 1:
            report(peek(record, KNOWN), peek(item(tables, place), _LOG), slot)
        concerned, place = concerned >> 1, place + 1


def attach(change: int, cell: int, slot: int) -> None:
    """The caller writes the fields."""
    _set_bits(change, peek(cell, WORD_NUMBER), slot, peek(cell, BIT), peek(cell, BIT))


def detach(change: int, cell: int, slot: int) -> None:
    _set_bits(change, peek(cell, WORD_NUMBER), slot, peek(cell, BIT), 0)


def create(change: int, entity: int, masks: int) -> None:
    """Bring a reserved id to life. `masks` has pairs: the number of a word, and the entity's bits there."""
    slot = entity & SLOT_MASK
    poke(peek(change, _IDS_DATA), slot, entity)
    poke(change, _BORN, peek(change, _BORN) + 1)
    poke(change, _EXTENT, max(peek(change, _EXTENT), slot + 1))
    for pair in range(count_of(masks) >> 1):
        bits = item(masks, 2 * pair + 1)
        _set_bits(change, item(masks, 2 * pair), slot, bits, bits)


def destroy(change: int, slot: int) -> None:
    """Remove a living entity, which must not be linked into the hierarchy."""
    record, ids = peek(change, RECORD), peek(change, _IDS_DATA)
    words, entity = peek(record, _WORDS), peek(ids, slot)
    for number in range(count_of(words)):
        data = data_with(peek(record, KNOWN), peek(item(item(words, number), 0), WORD_DATA), slot)
        if data and byte_at(data + slot):
            _set_bits(change, number, slot, byte_at(data + slot), 0)
    poke(change, _BORN, peek(change, _BORN) - 1)
    if entity > LAST_TO_RETURN:
        poke(ids, slot, RETIRED)
        return
    poke(ids, slot, -entity - GENERATION)
    put(peek(change, _FREE_FLAGS) + slot, np.uint8(1))
    poke(change, _FREED, peek(change, _FREED) + 1)
    poke(change, _LOWEST_FREED, min(peek(change, _LOWEST_FREED), slot))


def links_of(record: int) -> int:
    """The hierarchy's array of links, or 0 if they have yet to be derived."""
    hierarchy = peek(record, _HIERARCHY)
    if attribute(hierarchy, peek(record, _IS_KNOWN)) != peek(peek(record, KNOWN), TRUE):
        return 0
    return attribute(hierarchy, peek(record, _LINKS))


def is_alone(links: int, slot: int) -> bool:
    """Whether an entity is known to have neither parent nor children."""
    if not links or slot >= peek(peek(links, SHAPE), 0):
        return links != 0
    row = peek(links, DATA) + 16 * slot
    return not peek(row + 4 * PARENT, 0, np.int32) and not peek(row + 4 * CHILD, 0, np.int32)
