"""The C functions that stand in front of `World`'s methods for one entity. See `with_fast_path`.

Each gets the `FastPath`, the arguments with the world first, their count and the keywords' names. It does the
ordinary case, and otherwise changes nothing and calls the Python method.
"""

import numpy as np

from cellengine.compiler.native.c_code import c_addresses
from cellengine.compiler.native.objects import (
    BUILT_INS,
    CLASS,
    DICT,
    ITEMS,
    LENGTH,
    NONE,
    NOT_WHOLE,
    STR,
    TRUE,
    Packed,
    attribute,
    count_of,
    item,
    owned,
    place_of,
    places,
    whole,
)
from cellengine.compiler.native.raw_memory import call_c, peek, poke, stack_words
from cellengine.core.commands.native_changes import (
    ADDS,
    CELL,
    CELLS,
    CHILDREN,
    CONSTANTS,
    FLUSH,
    MOST_NODES,
    OWN_CELLS,
    REMOVES,
    ROWS,
    SPAWNS,
    STORE_RECORD,
    build_instance,
    can_add,
    can_despawn,
    can_spawn,
    is_current,
    look_up,
)
from cellengine.core.store import native_row
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.base import StoreBase
from cellengine.core.store.native_fields import (
    KNOWN,
    READ_ONLY,
    SIZE,
    STORE,
    WRITABLE,
    encode,
    field_named,
    fill,
    has_cell,
    holder_slot,
    is_open,
    memory_of,
    slot_of,
    store_word,
)
from cellengine.core.store.native_row import load_row_code, new_row
from cellengine.core.store.native_structure import (
    CHANGE_WORDS,
    attach,
    begin,
    can_reserve,
    detach,
    finish,
    has_all_links,
    links_of,
    reserve,
)
from cellengine.core.store.native_tree import destroy_tree

_FUNCTION, _PACKED, _STRUCTURE, _NATIVE, _NEXT_SCENE, _LATEST = places(7)[1:]
"""The record of a method, after KNOWN. The last four are names of attributes."""
_RECORD = object.__basicsize__ // 8
"""Where a `FastPath` has its record, which is its only slot."""
_BUSY, _COUNT = place_of(StoreBase, "busy"), 2**63 - 1
_MOST_FIELDS = 64
"""A call that gives more is left to Python."""


def load_methods() -> dict[str, int]:
    """The address of each method's C function."""
    load_row_code()
    return c_addresses(spawn, despawn, add, remove, get, has, alive)


def describe_method(function: object) -> Packed:
    return Packed(BUILT_INS, function, Packed, "structure", "native", "next_scene", "latest")


# Native code


def _in_python(method: int, arguments: int, count: int, keywords: int) -> int:
    if call_c("PyErr_Occurred"):
        return 0
    return int(call_c("PyObject_Vectorcall", peek(method, _FUNCTION), arguments, count, keywords))


def _world(method: int, arguments: int) -> int:
    """The record of the world whose method is called, or 0."""
    structure = attribute(peek(arguments, 0), peek(method, _STRUCTURE))
    world = attribute(structure, peek(method, _NATIVE)) if structure else 0
    return (
        world if world and peek(world, CLASS) == peek(method, _PACKED) and is_open(peek(world, STORE)) else 0
    )


def _idle_world(method: int, arguments: int) -> int:
    """Like `_world`, if a change need not wait."""
    world, true = _world(method, arguments), peek(peek(method, KNOWN), TRUE)
    if not world or peek(peek(world, STORE), _BUSY) == true or peek(peek(world, STORE), READ_ONLY) == true:
        return 0
    if is_current(world):
        return world
    structure = attribute(peek(arguments, 0), peek(method, _STRUCTURE))
    call_c("PyObject_SetAttr", structure, peek(method, _NATIVE), 0, returns=np.int32)
    return 0


def _named(world: int, records: int, name: int) -> int:
    """The record for a cell's name in one of a world's dicts, or 0."""
    if not world or peek(name, CLASS) != peek(peek(world, KNOWN), STR):
        return 0
    return look_up(peek(world, KNOWN), peek(world, records), name)


def _subject(world: int, entity: int) -> int:
    """The slot of one id, 0 if it is dead, or -1 if there is no world or no such id."""
    number = whole(peek(world, KNOWN), entity) if world else NOT_WHOLE
    return -1 if number == NOT_WHOLE else slot_of(peek(world, KNOWN), peek(world, STORE), number)


def _done(world: int, change: int, result: int) -> int:
    """Finish a change, and return `result`, which is a new reference."""
    finish(change)
    failed = call_c("PyErr_Occurred") != 0
    if peek(world, FLUSH) and not failed:
        flush = owned(peek(world, FLUSH))
        outcome = call_c("PyObject_CallObject", flush, 0)
        call_c("Py_DecRef", flush)
        call_c("Py_DecRef", outcome)
        failed = not outcome
    if failed:
        call_c("Py_DecRef", result)
    return 0 if failed else result


def _stage(cell: int, name: int, value: int, staged: int, count: int) -> int:
    """Add a field and its word to the `count` pairs at `staged`. Returns the new count, or -1."""
    field = field_named(peek(cell, KNOWN), peek(cell, WRITABLE), name)
    if not field or not 0 <= count < _MOST_FIELDS or not encode(cell, field, value, staged + 16 * count + 8):
        return -1
    poke(staged, 2 * count, field)
    return count + 1


def _write(constants: int, staged: int, count: int, slot: int) -> None:
    slots = stack_words(1)
    poke(slots, 0, slot)
    if constants:
        fill(constants, slots, 1)
    for index in range(count):
        field = peek(staged, 2 * index)
        size = peek(field, SIZE)
        store_word(memory_of(field) + slot * size, size, peek(staged, 2 * index + 1))


def _stage_cells(known: int, cells: int, values: int, count: int, staged: int) -> int:
    """`_stage` for `count` dicts of fields."""
    total, cursor = 0, stack_words(3)
    for index in range(count):
        fields = peek(values, index)
        if peek(fields, CLASS) != peek(known, DICT):
            return -1
        poke(cursor, 0, 0)
        while total >= 0 and call_c("PyDict_Next", fields, cursor, cursor + 8, cursor + 16, returns=np.int32):
            total = _stage(item(cells, index), peek(cursor, 1), peek(cursor, 2), staged, total)
    return total


def spawn(this: int, arguments: int, count: int, keywords: int) -> int:
    method, given = peek(this, _RECORD), count & _COUNT
    known, staged, change = peek(method, KNOWN), stack_words(2 * _MOST_FIELDS), stack_words(CHANGE_WORDS)
    world = _idle_world(method, arguments) if 1 <= given <= 2 else 0
    prefab, plan, total = peek(arguments, 1) if given == 2 else peek(known, NONE), 0, -1
    if world and (prefab == peek(known, NONE) or peek(prefab, CLASS) == peek(known, STR)):
        plans = look_up(known, peek(world, SPAWNS), prefab)
        plan = look_up(known, plans, keywords or peek(known, NONE)) if plans else 0
    if plan and can_spawn(world, plan):
        named = peek(keywords, LENGTH) if keywords else 0
        total = _stage_cells(known, peek(plan, OWN_CELLS), arguments + 8 * given, named, staged)
    if total >= 0:
        size, entities = 1 + count_of(peek(plan, CHILDREN)), stack_words(MOST_NODES)
        links = links_of(peek(world, STORE_RECORD)) if size > 1 else 0
        begin(change, peek(world, STORE_RECORD))
        if can_reserve(change, size) and (size == 1 or has_all_links(change, links)):
            for index in range(size):
                poke(entities, index, reserve(change))
            build_instance(change, links, plan, entities)
            _write(0, staged, total, peek(entities, 0) & SLOT_MASK)
            return _done(world, change, call_c("PyLong_FromLongLong", peek(entities, 0)))
    return _in_python(method, arguments, count, keywords)


def despawn(this: int, arguments: int, count: int, keywords: int) -> int:
    method, change = peek(this, _RECORD), stack_words(CHANGE_WORDS)
    world = _idle_world(method, arguments) if count & _COUNT == 2 and not keywords else 0
    slot = _subject(world, peek(arguments, 1)) if world else -1
    links = links_of(peek(world, STORE_RECORD)) if slot > 0 else 0
    if slot < 0 or (slot and not can_despawn(world, links, slot)):
        return _in_python(method, arguments, count, keywords)
    begin(change, peek(world, STORE_RECORD))
    if slot:
        destroy_tree(change, links, slot)
    return _done(world, change, owned(peek(peek(method, KNOWN), NONE)))


def add(this: int, arguments: int, count: int, keywords: int) -> int:
    method, staged, change = peek(this, _RECORD), stack_words(2 * _MOST_FIELDS), stack_words(CHANGE_WORDS)
    world = _idle_world(method, arguments) if count & _COUNT == 3 else 0
    plan = _named(world, ADDS, peek(arguments, 2)) if world else 0
    slot = _subject(world, peek(arguments, 1)) if plan else -1
    if slot > 0 and can_add(world, plan, slot):
        cell, total = peek(plan, CELL), 0
        for index in range(peek(keywords, LENGTH) if keywords else 0):
            total = _stage(cell, peek(keywords, ITEMS + index), peek(arguments, 3 + index), staged, total)
        if total >= 0:
            _write(0 if has_cell(cell, slot) else peek(plan, CONSTANTS), staged, total, slot)
            begin(change, peek(world, STORE_RECORD))
            attach(change, cell, slot)
            return _done(world, change, owned(peek(peek(method, KNOWN), NONE)))
    return _in_python(method, arguments, count, keywords)


def remove(this: int, arguments: int, count: int, keywords: int) -> int:
    method, change = peek(this, _RECORD), stack_words(CHANGE_WORDS)
    world = _idle_world(method, arguments) if count & _COUNT == 3 and not keywords else 0
    cell = _named(world, REMOVES, peek(arguments, 2)) if world else 0
    slot = _subject(world, peek(arguments, 1)) if cell else -1
    if slot < 0:
        return _in_python(method, arguments, count, keywords)
    begin(change, peek(world, STORE_RECORD))
    if has_cell(cell, slot):
        detach(change, cell, slot)
    return _done(world, change, owned(peek(peek(method, KNOWN), NONE)))


def get(this: int, arguments: int, count: int, keywords: int) -> int:
    method = peek(this, _RECORD)
    world = _world(method, arguments) if count & _COUNT == 3 and not keywords else 0
    rows = _named(world, ROWS, peek(arguments, 2)) if world else 0
    if rows and holder_slot(peek(rows, native_row.CELL), peek(arguments, 1)):
        return new_row(rows, peek(arguments, 1))
    return _in_python(method, arguments, count, keywords)


def _is_settled(method: int, arguments: int, world: int, slot: int) -> bool:
    """Whether the store has the answer about an id. It has not if that may belong to a queued scene."""
    known = peek(method, KNOWN)
    if slot < 0 or peek(peek(world, STORE), _BUSY) != peek(known, TRUE):
        return slot >= 0
    next_scene = attribute(peek(arguments, 0), peek(method, _NEXT_SCENE))
    return next_scene != 0 and attribute(next_scene, peek(method, _LATEST)) == peek(known, NONE)


def has(this: int, arguments: int, count: int, keywords: int) -> int:
    method = peek(this, _RECORD)
    world = _world(method, arguments) if count & _COUNT == 3 and not keywords else 0
    cell = _named(world, CELLS, peek(arguments, 2)) if world else 0
    slot = _subject(world, peek(arguments, 1)) if cell else -1
    if slot > 0 or _is_settled(method, arguments, world, slot):
        return int(call_c("PyBool_FromLong", int(has_cell(cell, slot))))
    return _in_python(method, arguments, count, keywords)


def alive(this: int, arguments: int, count: int, keywords: int) -> int:
    method = peek(this, _RECORD)
    world = _world(method, arguments) if count & _COUNT == 2 and not keywords else 0
    slot = _subject(world, peek(arguments, 1)) if world else -1
    if slot > 0 or _is_settled(method, arguments, world, slot):
        return int(call_c("PyBool_FromLong", int(slot > 0)))
    return _in_python(method, arguments, count, keywords)
