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
from cellengine.compiler.native.raw_memory import call_c, lowest_bit, peek, poke, put, stack_words
from cellengine.core.store.allocator import GENERATION, LAST_TO_RETURN, RETIRED, SLOT_MASK, Allocator
from cellengine.core.store.base import StoreBase, TableBase
from cellengine.core.store.masks import CHUNK_BITS, LARGE, Word
from cellengine.core.store.native_fields import (
    ALLOCATOR,
    BIT,
    IDS,
    KNOWN,
    STORE,
    TABLE,
    WORD_DATA,
    WORD_NUMBER,
    log_words,
    put_at_each,
    report,
)
from cellengine.core.store.write_log import RING, WriteLog

_WORDS, _WORD_STATES, _LAYOUT_SEEN, _HIERARCHY, _IS_KNOWN, _LINKS = places(8)[2:]
"""The record of a store, after KNOWN and STORE. Each word is the `Word`, then a table for each bit."""
_BYTES, _MARKS, _LOGGED, _CHANGED, _STATE_SIZE = range(5)
"""A word's state: the addresses of its arrays and the bits whose tables have a log, as of the layout that was
last seen, and then the bits that this change has concerned."""

RECORD, _STATES, _IDS_DATA, _IDS_LENGTH, _FREE_FLAGS, _BORN, _FREED, _LOWEST_FREED, _EXTENT, CHANGE_WORDS = (
    range(10)
)
"""A change. RECORD is that of its store."""

_FREE, _FREE_COUNT, _LOWEST, _END, _LIVING = (
    place_of(Allocator, name) for name in ("_free", "_free_count", "_lowest", "end", "living")
)
_STORE_VERSION, _STORE_EXTENT, _LAYOUT = (
    place_of(StoreBase, name) for name in ("version", "extent", "layout")
)
_ALLOCATED, _HAS_HELD_ARRAYS, _VERSION, _LOG = (
    place_of(TableBase, name) for name in ("allocated", "has_held_arrays", "version", "log")
)
_LOG_VERSION, _TOUCHED = place_of(WriteLog, "version"), place_of(Word, "touched")


def describe_store(store: Any) -> Packed:
    words = Packed(*(Packed(word, *word.tables) for word in store.words))
    states = Packed(*[0] * (_STATE_SIZE * len(store.words)))
    return Packed(BUILT_INS, store, words, states, -1, store.hierarchy, "_known", "_links")


# Native code


def _state(change: int, number: int) -> int:
    return int(peek(change, _STATES) + 8 * _STATE_SIZE * number)


def _read_layout(change: int, known: int, words: int) -> None:
    for number in range(count_of(words)):
        tables, state, logged = item(words, number), _state(change, number), 0
        poke(state, _BYTES, data_with(known, peek(item(tables, 0), WORD_DATA), 0))
        poke(state, _MARKS, data_with(known, peek(item(tables, 0), _TOUCHED), 0))
        for place in range(1, count_of(tables)):
            logged |= int(peek(item(tables, place), _LOG) != peek(known, NONE)) << place - 1
        poke(state, _LOGGED, logged)


def begin(change: int, record: int) -> None:
    allocator, layout = peek(peek(record, STORE), ALLOCATOR), counter(peek(record, STORE), _LAYOUT)
    poke(change, RECORD, record)
    poke(change, _STATES, peek(record, _WORD_STATES) + 8 * FIRST)
    poke(change, _IDS_DATA, peek(peek(allocator, IDS), DATA))
    poke(change, _IDS_LENGTH, peek(peek(peek(allocator, IDS), SHAPE), 0))
    poke(change, _FREE_FLAGS, call_c("PyByteArray_AsString", peek(allocator, _FREE)))
    poke(change, _BORN, 0)
    poke(change, _FREED, 0)
    poke(change, _LOWEST_FREED, SLOT_MASK)
    poke(change, _EXTENT, 0)
    if layout != peek(record, _LAYOUT_SEEN):
        _read_layout(change, peek(record, KNOWN), peek(record, _WORDS))
        poke(record, _LAYOUT_SEEN, layout)


def finish(change: int) -> None:
    store, words, any_bits = peek(peek(change, RECORD), STORE), peek(peek(change, RECORD), _WORDS), 0
    allocator = peek(store, ALLOCATOR)
    for number in range(count_of(words)):
        state = _state(change, number)
        bits, logged, place = peek(state, _CHANGED), peek(state, _LOGGED), 1
        any_bits |= bits
        poke(state, _CHANGED, 0)
        while bits:
            if bits & 1:
                add_to(item(item(words, number), place), _VERSION, 1)
            if bits & logged & 1:
                add_to(peek(item(item(words, number), place), _LOG), _LOG_VERSION, 1)
            bits, logged, place = bits >> 1, logged >> 1, place + 1
    add_to(store, _STORE_VERSION, int(any_bits != 0))
    add_to(allocator, _LIVING, peek(change, _BORN))
    if peek(change, _FREED):
        add_to(allocator, _FREE_COUNT, peek(change, _FREED))
        add_to(allocator, _LOWEST, min(peek(change, _LOWEST_FREED) - counter(allocator, _LOWEST), 0))
    if peek(change, _EXTENT):
        add_to(store, _STORE_EXTENT, max(peek(change, _EXTENT) - counter(store, _STORE_EXTENT), 0))


def can_reserve(change: int, count: int) -> bool:
    """Whether so many more entities fit in the arrays as they are."""
    allocator = peek(peek(peek(change, RECORD), STORE), ALLOCATOR)
    room = max(peek(change, _IDS_LENGTH) - counter(allocator, _END), 0)
    return bool(count <= counter(allocator, _FREE_COUNT) + room)


def reserve(change: int) -> int:
    """`Allocator.reserve_one`, before anything is destroyed."""
    store, flags = peek(peek(change, RECORD), STORE), peek(change, _FREE_FLAGS)
    allocator = peek(store, ALLOCATOR)
    if not counter(allocator, _FREE_COUNT):
        slot = counter(allocator, _END)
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
    state = _state(change, number)
    address, marks, logged = peek(state, _BYTES) + slot, peek(state, _MARKS), peek(state, _LOGGED) & concerned
    poke(state, _CHANGED, peek(state, _CHANGED) | concerned)
    put(address, np.uint8(byte_at(address) & ~concerned | present))
    put(marks + (slot >> CHUNK_BITS), np.uint8(1))
    if logged:
        _report_to_logs(peek(change, RECORD), number, slot, logged)


def _report_to_logs(record: int, number: int, slot: int, logged: int) -> None:
    tables = item(peek(record, _WORDS), number)
    while logged:
        report(peek(record, KNOWN), peek(item(tables, 1 + lowest_bit(logged)), _LOG), slot)
        logged &= logged - 1


def attach(change: int, cell: int, slot: int) -> None:
    """The caller writes the fields."""
    _set_bits(change, peek(cell, WORD_NUMBER), slot, peek(cell, BIT), peek(cell, BIT))


def detach(change: int, cell: int, slot: int) -> None:
    _set_bits(change, peek(cell, WORD_NUMBER), slot, peek(cell, BIT), 0)


def create(change: int, entities: int, slots: int, count: int, masks: int) -> None:
    """Bring some reserved ids, in order of slot, to life, and write their slots at `slots`.

    `masks` has pairs: the number of a word, and the entities' bits there.
    """
    ids = peek(change, _IDS_DATA)
    for index in range(count):
        poke(slots, index, peek(entities, index) & SLOT_MASK)
    for index in range(0, count, 2):  # See `put_at_each`.
        one, other = peek(entities, index), peek(entities, min(index + 1, count - 1))
        poke(ids, one & SLOT_MASK, one)
        poke(ids, other & SLOT_MASK, other)
    poke(change, _BORN, peek(change, _BORN) + count)
    poke(change, _EXTENT, max(peek(change, _EXTENT), peek(slots, count - 1) + 1))
    for pair in range(count_of(masks) >> 1):
        number, bits = item(masks, 2 * pair), item(masks, 2 * pair + 1)
        state = _state(change, number)
        data, marks, logged = peek(state, _BYTES), peek(state, _MARKS), peek(state, _LOGGED) & bits
        poke(state, _CHANGED, peek(state, _CHANGED) | bits)
        if _has_marks(change):
            for index in range(count):
                slot = peek(slots, index)
                put(data + slot, np.uint8(bits))
                put(marks + (slot >> CHUNK_BITS), np.uint8(1))
        else:
            put_at_each(data, 1, slots, count, np.uint8, bits)
        _report_holders(change, number, slots, count, logged, bits)


def _has_marks(change: int) -> bool:
    """Whether the store's words are `large`."""
    return bool(peek(change, _IDS_LENGTH) >= LARGE)


def _report_holders(change: int, number: int, slots: int, count: int, logged: int, common: int) -> None:
    """For each `logged` bit of a word, report those of the slots that have it. All have the `common` ones."""
    tables, data = item(peek(peek(change, RECORD), _WORDS), number), peek(_state(change, number), _BYTES)
    while logged:
        words, bit = log_words(peek(item(tables, 1 + lowest_bit(logged)), _LOG)), logged & -logged
        reported, logged = peek(words, 0), logged ^ bit
        for index in range(count):
            if bit & common or byte_at(data + peek(slots, index)) & bit:
                poke(words, 1 + (reported & RING - 1), peek(slots, index))
                reported += 1
        poke(words, 0, reported)


def has_room(change: int, entity: int) -> bool:
    """Whether the store's arrays reach an id's slot."""
    return bool(entity & SLOT_MASK < peek(change, _IDS_LENGTH))


def living_slot(change: int, entity: int) -> int:
    """The slot of a living entity, or 0."""
    slot = entity & SLOT_MASK
    return slot if has_room(change, entity) and peek(peek(change, _IDS_DATA), slot) == entity else 0


def may_be_reserved(change: int, entity: int) -> bool:
    return has_room(change, entity) and peek(peek(change, _IDS_DATA), entity & SLOT_MASK) in (0, -entity)


def destroy(change: int, slot: int) -> None:
    """Remove a living entity, which must not be linked into the hierarchy."""
    slots = stack_words(1)
    poke(slots, 0, slot)
    free_id(change, slot)
    clear_cells(change, slots, 1)


def clear_cells(change: int, slots: int, count: int) -> None:
    """The second half of `destroy`, which costs less for many slots at once."""
    for number in range(count_of(peek(peek(change, RECORD), _WORDS))):
        state, held, common = _state(change, number), np.uint8(0), np.uint8(255)
        data, marks = peek(state, _BYTES), peek(state, _MARKS)
        for index in range(count if data else 0):
            bits = peek(data + peek(slots, index), 0, np.uint8)
            held, common = held | bits, common & bits
        if not held:
            continue
        _report_holders(change, number, slots, count, int(held) & peek(state, _LOGGED), int(common))
        poke(state, _CHANGED, peek(state, _CHANGED) | int(held))
        if not _has_marks(change):
            put_at_each(data, 1, slots, count, np.uint8, 0)
            continue
        for index in range(count):
            slot = peek(slots, index)
            if byte_at(data + slot):  # Writing a 0 may take a page of memory.
                put(data + slot, np.uint8(0))
                put(marks + (slot >> CHUNK_BITS), np.uint8(1))


def free_id(change: int, slot: int) -> None:
    """The first half of `destroy`."""
    ids = peek(change, _IDS_DATA)
    entity = peek(ids, slot)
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


def has_all_links(change: int, links: int) -> bool:
    """Whether the links have a row for every slot. They have none while no entity has had a parent."""
    return links != 0 and peek(peek(links, SHAPE), 0) >= peek(change, _IDS_LENGTH)
