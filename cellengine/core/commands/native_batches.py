"""Native code that makes many structural changes in one call.

Those are a compiled loop's records, as far as no Python has to take part, and the entities of a bulk spawn or
despawn.
"""

from collections.abc import Callable

import numpy as np

from cellengine.compiler.native.built_in import FAST_CALL_WITH_KEYWORDS
from cellengine.compiler.native.c_code import built_in, c_addresses
from cellengine.compiler.native.objects import DATA, SHAPE, Packed, count_of, item, places
from cellengine.compiler.native.raw_memory import call_c, copy_bytes, peek, poke, put, stack_words
from cellengine.core.commands.native_changes import (
    CELL,
    CHILDREN,
    CONSTANTS,
    MASKS,
    STORE_RECORD,
    build_instance,
    can_add,
    can_despawn,
    can_spawn,
    is_current,
)
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.native_fields import (
    KIND,
    REAL,
    SIZE,
    fill,
    has_cell,
    memory_of,
    store_word,
)
from cellengine.core.store.native_structure import (
    CHANGE_WORDS,
    attach,
    begin,
    clear_cells,
    create,
    detach,
    finish,
    free_id,
    has_all_links,
    has_room,
    links_of,
    living_slot,
    may_be_reserved,
)
from cellengine.core.store.native_tree import destroy_tree, hang, is_unlinked

# The records, each a `Packed`.
_WORLD, _SITES = places(2)
"""A program."""
_ACTION, _ACTION_NOW, _PLAN, _FIELDS, _PARENT_POSITION = places(5)
"""A site. Each call sets ACTION_NOW, which is IN_PYTHON for a spawn that is held up. Its plan is the record
of a spawn, an add or a cell."""
IN_PYTHON, SKIP, SPAWN, SPAWN_LINKED, DESPAWN, ADD, REMOVE = range(7)
"""A linked spawn is of a tree, or has links between its fields, or is given a parent."""
_POSITION, _OFFSET, _STRIDE = places(6)[3:]
"""A site's field, or an element of one, is COLUMN, SIZE and KIND. Then come which word of a record has its
value, and the bytes to it within a row and from row to row."""

OUT_OF_DATE, NO_ROOM, NO_LINKS = -1, -2, -3
"""Why `apply_records` has done nothing: its records, the store's capacity, or the hierarchy's links."""
_BATCH = 256
"""So many records are sorted at a time, and their spawns then written a column after another."""


def load_batch_code() -> dict[str, int]:
    """The address of each C function."""
    return c_addresses(apply_records, build_entities, destroy_entities)


def bound_to(function: str, record: Packed) -> Callable[..., int]:
    """One of the C functions, with `record` as its first argument."""
    return built_in(function, load_batch_code()[function], FAST_CALL_WITH_KEYWORDS, record)


# Native code


def _write_fields(site: int, slots: int, records: int, count: int) -> None:
    """Write to some slots the values in the records whose addresses are at `records`."""
    fields = peek(site, _FIELDS)
    for number in range(count_of(fields)):
        field = item(fields, number)
        memory, size, position = (
            memory_of(field) + peek(field, _OFFSET),
            peek(field, SIZE),
            peek(field, _POSITION),
        )
        stride = peek(field, _STRIDE)
        if size == 4 and peek(field, KIND) == REAL:
            for index in range(count):
                put(
                    memory + stride * peek(slots, index),
                    np.float32(peek(peek(records, index), position, float)),
                )
        elif size <= 8:
            for index in range(count):
                store_word(memory + stride * peek(slots, index), size, peek(peek(records, index), position))
        else:
            for index in range(count):
                copy_bytes(memory + stride * peek(slots, index), peek(records, index) + 8 * position, size)


def _spawn(change: int, sites: int, ids: int, waiting: int, count: int) -> None:
    """Apply the spawns whose records' addresses are at `waiting`, one site at a time."""
    entities, slots, records = stack_words(_BATCH), stack_words(_BATCH), stack_words(_BATCH)
    while count:
        number, taken, left = peek(peek(waiting, 0), 0), 0, 0
        for index in range(count):
            record = peek(waiting, index)
            poke(entities, taken, peek(ids, peek(record, 1)))
            poke(records, taken, record)
            poke(waiting, left, record)
            own = int(peek(record, 0) == number)
            taken, left = taken + own, left + 1 - own
        site, count = item(sites, number), left
        create(change, entities, slots, taken, peek(peek(site, _PLAN), MASKS))
        fill(peek(peek(site, _PLAN), CONSTANTS), slots, taken)
        _write_fields(site, slots, records, taken)


def _spawn_before(change: int, sites: int, ids: int, waiting: int, end: int, record: int) -> int:
    """`_spawn` for those from `waiting` up to `end` that precede a record. Returns where the rest start."""
    rest = waiting
    while rest < end and peek(rest, 0) < record:
        rest += 8
    _spawn(change, sites, ids, waiting, rest - waiting >> 3)
    return rest


def _add(change: int, site: int, record: int, slot: int) -> None:
    plan, pair = peek(site, _PLAN), stack_words(2)
    poke(pair, 0, slot)
    poke(pair, 1, record)
    if not has_cell(peek(plan, CELL), slot):
        fill(peek(plan, CONSTANTS), pair, 1)
    _write_fields(site, pair, pair + 8, 1)
    attach(change, peek(plan, CELL), slot)


def _spawn_linked(change: int, links: int, ids: int, site: int, record: int, parent: int) -> bool:
    """False if Python must."""
    plan, entities, pair = peek(site, _PLAN), ids + 8 * peek(record, 1), stack_words(2)
    if (parent or count_of(peek(plan, CHILDREN))) and not has_all_links(change, links):
        return False
    build_instance(change, links, plan, entities)
    poke(pair, 0, peek(entities, 0) & SLOT_MASK)
    poke(pair, 1, record)
    _write_fields(site, pair, pair + 8, 1)
    if parent:
        hang(links, peek(pair, 0), parent)
    return True


def _alter(world: int, change: int, links: int, site: int, record: int, slot: int) -> bool:
    """Apply a despawn, an add or a remove to a living entity. False if Python must."""
    action = peek(site, _ACTION)
    if action == DESPAWN:
        if not can_despawn(world, links, slot):
            return False
        destroy_tree(change, links, slot)
    elif action == ADD:
        if not can_add(world, peek(site, _PLAN), slot):
            return False
        _add(change, site, record, slot)
    elif has_cell(peek(site, _PLAN), slot):
        detach(change, peek(site, _PLAN), slot)
    return True


def _apply_batch(program: int, change: int, links: int, ids: int, first: int, stop: int, size: int) -> int:
    """Apply the records of `size` bytes between two addresses. Returns the address at which it stopped.

    A spawn commutes with every record that does not name its entity, so the spawns wait for each other.
    So do the cells of despawned entities, which no later record can reach.
    """
    world, sites = peek(program, _WORLD), peek(program, _SITES)
    spawns, others, emptied, gone = stack_words(_BATCH), stack_words(_BATCH), stack_words(_BATCH), 0
    record, spawns_end, others_end = first, spawns, others
    while record < stop:
        action = peek(item(sites, peek(record, 0)), _ACTION_NOW)
        if action < SKIP:
            break
        poke(spawns_end, 0, record)
        poke(others_end, 0, record)
        spawns_end += 8 * int(action == SPAWN)
        others_end += 8 * int(action > SPAWN)
        record += size
    stop = record
    while others < others_end:
        record, others = peek(others, 0), others + 8
        site, entity = item(sites, peek(record, 0)), peek(record, 1)
        is_spawn = peek(site, _ACTION) == SPAWN_LINKED
        if is_spawn:  # The entity that it names is its parent.
            entity = peek(record, peek(site, _PARENT_POSITION)) if peek(site, _PARENT_POSITION) else 0
        slot = living_slot(change, entity)
        if not slot and may_be_reserved(change, entity):
            spawns = _spawn_before(change, sites, ids, spawns, spawns_end, record)
            slot = living_slot(change, entity)
        if is_spawn:
            done = (slot != 0 or not entity) and _spawn_linked(change, links, ids, site, record, slot)
        elif slot and peek(site, _ACTION) == DESPAWN and is_unlinked(links, slot):
            done = can_despawn(world, links, slot)
            if done:
                free_id(change, slot)
                poke(emptied, gone, slot)
                gone += 1
        else:
            done = not slot or _alter(world, change, links, site, record, slot)
        if not done:
            stop = record
            break
    clear_cells(change, emptied, gone)
    _spawn_before(change, sites, ids, spawns, spawns_end, stop)
    return stop


def apply_records(program: int, arguments: int, count: int, keywords: int) -> int:
    """Takes the records, the reserved ids and an index. Returns the index at which it stopped."""
    world, sites, change = peek(program, _WORLD), peek(program, _SITES), stack_words(CHANGE_WORDS)
    if not is_current(world):
        return _result(OUT_OF_DATE)
    for number in range(count_of(sites)):
        site = item(sites, number)
        held_up = peek(site, _ACTION) in (SPAWN, SPAWN_LINKED) and not can_spawn(world, peek(site, _PLAN))
        poke(site, _ACTION_NOW, IN_PYTHON if held_up else peek(site, _ACTION))
    records, ids, links = (
        peek(arguments, 0),
        peek(peek(arguments, 1), DATA),
        links_of(peek(world, STORE_RECORD)),
    )
    data, total, size = peek(records, DATA), peek(peek(records, SHAPE), 0), 8 * peek(peek(records, SHAPE), 1)
    index = call_c("PyLong_AsLongLong", peek(arguments, 2))
    if not links:
        return _result(NO_LINKS)
    begin(change, peek(world, STORE_RECORD))
    reserved = peek(peek(peek(arguments, 1), SHAPE), 0)
    if reserved and not has_room(change, peek(ids, reserved - 1)):
        return _result(NO_ROOM)
    while index < total:
        stop = min(index + _BATCH, total)
        reached = _apply_batch(program, change, links, ids, data + size * index, data + size * stop, size)
        if reached < data + size * stop:
            while data + size * index < reached:
                index += 1
            break
        index = stop
    finish(change)
    return _result(index)


def build_entities(pair: int, arguments: int, count: int, keywords: int) -> int:
    """`pair` is a store's record and a spawn's. Takes reserved ids, whose tables must be ready for them."""
    ids, total = peek(peek(arguments, 0), DATA), peek(peek(peek(arguments, 0), SHAPE), 0)
    change, slots, plan, done = stack_words(CHANGE_WORDS), stack_words(_BATCH), item(pair, 1), 0
    while done < total:
        count = min(total - done, _BATCH)
        begin(change, item(pair, 0))
        create(change, ids + 8 * done, slots, count, peek(plan, MASKS))
        finish(change)
        fill(peek(plan, CONSTANTS), slots, count)
        done += count
    return _result(total)


def destroy_entities(store: int, arguments: int, count: int, keywords: int) -> int:
    """Takes the distinct slots of living entities, which must not be linked into the hierarchy."""
    slots, total = peek(peek(arguments, 0), DATA), peek(peek(peek(arguments, 0), SHAPE), 0)
    change = stack_words(CHANGE_WORDS)
    begin(change, store)
    for index in range(total):
        free_id(change, peek(slots, index))
    clear_cells(change, slots, total)
    finish(change)
    return _result(total)


def _result(number: int) -> int:
    return 0 if call_c("PyErr_Occurred") else int(call_c("PyLong_FromLongLong", number))
