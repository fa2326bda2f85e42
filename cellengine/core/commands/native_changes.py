"""Describes to native code which structural changes it may make by itself, and how.

Those are the ones that no hook sees, and that move no entity to another parent.
`Structure` makes all others.
"""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from cellengine.compiler.native.objects import (
    BUILT_INS,
    NONE,
    TRUE,
    Packed,
    count_of,
    item,
    place_of,
    places,
)
from cellengine.compiler.native.raw_memory import call_c, peek, poke, stack_words
from cellengine.core.hooks import WorldHooks
from cellengine.core.prefab.spawn import SpawnPlan
from cellengine.core.prefab.template import Node, NodeLink, parent_of
from cellengine.core.store.base import StoreBase
from cellengine.core.store.column import Column
from cellengine.core.store.native_fields import (
    KNOWN,
    STORE,
    STRINGS,
    VALUE,
    describe_cell,
    describe_constants,
    fill,
    has_cell,
    memory_of,
)
from cellengine.core.store.native_row import make_rows_native
from cellengine.core.store.native_structure import can_attach, create, describe_store
from cellengine.core.store.native_tree import hang, next_below
from cellengine.core.store.table import Table

# The records, each a `Packed`.
STORE_RECORD, CELLS, ROWS, SPAWNS, ADDS, REMOVES, FLUSH, _EXITS = places(10)[2:]
_STRINGS, _HOOKS, _STRUCTURAL, _OBSERVER_LIST, _OBSERVERS, _RESTARTS = places(16)[10:]
"""A world's, after KNOWN and STORE. CELLS to REMOVES are dicts, and SPAWNS has a dict for each prefab."""
CONSTANTS, MASKS, _LINKS, _PARENT, OWN_CELLS, CHILDREN, _IS_PREFAB = places(7)
"""A spawn, which starts as the record of its root node. OWN_CELLS are those of all its nodes, and start with
the keywords. CHILDREN are the other nodes. A link is a column, a size and the index of a node."""
CELL, _NAME = places(3)[1:]
"""An add, after CONSTANTS, which are the defaults."""

_STRUCTURAL_HOOKS, _TRACKS_ORIGINS = place_of(WorldHooks, "structural"), place_of(StoreBase, "tracks_origins")
_MOST_KEPT = 4096
MOST_NODES = 256
"""A larger tree is left to Python, whose arrays then do as well."""


class _Records(dict[Any, Any]):
    """Records that are made when first asked for. None means that Python must do it."""

    def __init__(self, describe: Callable[[Any], Any]) -> None:
        self._describe = describe

    def __missing__(self, key: Any) -> Any:
        record = self._describe(key)
        if len(self) < _MOST_KEPT:
            self[key] = record
        return record


class NativeChanges:
    """Makes the records for one `Structure`, with the hooks and the table of strings that it has now."""

    def __init__(self, structure: Any) -> None:
        self._structure, self._store = structure, structure.store
        self.cells = self._by_table(describe_cell)
        self.adds = self._by_table(self._describe_add)
        self.removes = self._by_table(self._describe_remove)
        self.store_record = describe_store(self._store)

    def _by_table(self, describe: Callable[[Table], Any]) -> _Records:
        tables = self._store.tables
        return _Records(lambda name: describe(tables[name]) if name in tables else None)

    def _is_seen(self, table: Table) -> bool:
        return bool(self._structure.observers.sees_cell(table.cell.name))

    def _describe_add(self, table: Table) -> Packed | None:
        name = table.cell.name
        return (
            None
            if self._is_seen(table)
            else Packed(describe_constants(table.defaults), self.cells[name], name)
        )

    def _describe_remove(self, table: Table) -> Packed | None:
        unlinks = table is self._store.hierarchy.nodes
        return None if unlinks or self._is_seen(table) else self.cells[table.cell.name]

    def describe_spawn(
        self,
        prefab: str | None,
        cells: Collection[str],
        given: Collection[Column] = (),
        admitted: bool = False,
    ) -> Packed | None:
        """A spawn with these cells as keywords, whose caller is sure to write the `given` columns.

        If it is `admitted`, the caller answers for the `refuse_spawn` hooks.
        """
        store, plan = self._store, self._structure.plans[prefab]
        if any(name not in store.tables for name in cells) or plan.size > MOST_NODES:
            return None
        if any(part.linked or any(each.field.shape for each in part.links) for part in plan.parts):
            return None
        if any(self._structure.observers.sees_spawn(each, admitted=admitted) for each in plan.cells(cells)):
            return None
        return self.describe_build(plan, [store.tables[name] for name in cells], given)

    def describe_build(self, plan: SpawnPlan, added: Collection[Table], given: Collection[Column]) -> Packed:
        """`describe_spawn`, whatever hooks there are."""
        root, *others = plan.prefab.nodes
        children = Packed(*(Packed(*self._describe_node(node, (), ())) for node in others))
        tables = dict.fromkeys([*added, *(part.table for part in plan.parts)])
        own = Packed(*(self.cells[table.cell.name] for table in tables))
        return Packed(*self._describe_node(root, added, given), own, children, int(plan.has_origin))

    def _describe_node(
        self, node: Node, added: Iterable[Table], given: Collection[Column]
    ) -> tuple[Any, ...]:
        store, constants, links = self._store, {}, []
        masks = {0: store.everyone.bit}
        for table in dict.fromkeys([*added, *map(store.table, node)]):
            number, fields = store.words.index(table.word), node.get(table.cell.name, {})
            masks[number] = masks.get(number, 0) | table.bit
            for name, column in table.columns.items():
                if isinstance(value := fields.get(name), NodeLink):
                    links.append(Packed(column, 8, value.node))
                elif column not in given:
                    constants[column] = column.stored(value) if name in fields else column.default
        pairs = Packed(*(each for pair in masks.items() for each in pair))
        return describe_constants(constants), pairs, Packed(*links), parent_of(node) or 0

    def _exits(self) -> Iterable[Packed]:
        """Sets of cells. Some hook may see the despawn of an entity that has a whole set."""
        for names in self._structure.observers.despawn_watches():
            yield Packed(*filter(None, map(self.cells.__getitem__, names)))

    def describe(self) -> Packed:
        structure, store = self._structure, self._store
        hooks, observers = structure.hooks, structure.observers
        spawns = _Records(lambda prefab: _Records(lambda cells: self.describe_spawn(prefab, cells or ())))
        lookups: tuple[Mapping[Any, Any], ...] = (
            *(self.cells, self._by_table(make_rows_native)),
            *(spawns, self.adds, self.removes),
        )
        flush = structure.flush if hooks.after_changes else 0
        premises = store.strings, hooks, hooks.structural, observers, Packed(*observers), structure.restarts
        return Packed(
            BUILT_INS, store, self.store_record, *lookups, flush, Packed(*self._exits()), *premises, self
        )


def describe_changes(structure: Any) -> Packed:
    """A world's record. Its last item is its `NativeChanges`."""
    return NativeChanges(structure).describe()


def make_ready(tables: Iterable[Table]) -> bool:
    """Prepare tables for native code to give them rows. False if game code holds an array of one."""
    for table in tables:
        if not table.allocated:
            table.store.allocate(table)
        elif table.has_held_arrays:
            for arrays in table.held_arrays():
                arrays.push()  # It forgets those that nobody holds any more.
            if table.held_arrays():
                return False
    return True


# Native code


def is_current(world: int) -> bool:
    """Whether what a world's record was made from is still the same. It is not after a reload."""
    observers, before = peek(world, _OBSERVER_LIST), peek(world, _OBSERVERS)
    if (
        peek(peek(world, STORE), STRINGS) != peek(world, _STRINGS)
        or peek(peek(world, _HOOKS), _STRUCTURAL_HOOKS) != peek(world, _STRUCTURAL)
        or call_c("PyList_Size", observers) != count_of(before)
    ):
        return False
    for index in range(count_of(before)):
        if call_c("PyList_GetItem", observers, index) != item(before, index):
            return False
    return True


def look_up(known: int, records: int, key: int) -> int:
    """A record, or 0. One that is missing is made for the next time, which may raise."""
    record = call_c("PyDict_GetItem", records, key)
    if not record:
        call_c("Py_DecRef", call_c("PyObject_GetItem", records, key))
    return 0 if record == peek(known, NONE) else int(record)


def can_spawn(world: int, spawn: int) -> bool:
    if peek(spawn, _IS_PREFAB) and peek(peek(world, STORE), _TRACKS_ORIGINS) == peek(
        peek(world, KNOWN), TRUE
    ):
        return False
    cells = peek(spawn, OWN_CELLS)
    for index in range(count_of(cells)):  # noqa: SIM110
        if not can_attach(item(cells, index)):
            return False
    return True


def can_add(world: int, add: int, slot: int) -> bool:
    if has_cell(peek(add, CELL), slot) and call_c("PyDict_GetItem", peek(world, _RESTARTS), peek(add, _NAME)):
        return False
    return can_attach(peek(add, CELL))


def can_despawn(world: int, links: int, root: int) -> bool:
    """Whether no hook sees an entity go, nor any below it."""
    exits = peek(world, _EXITS)
    slot = root if count_of(exits) and links else 0
    while slot:
        for number in range(count_of(exits)):
            cells, index = item(exits, number), 0
            while index < count_of(cells) and has_cell(item(cells, index), slot):
                index += 1
            if index == count_of(cells):
                return False
        slot = next_below(links, root, slot)
    return links != 0


def build_instance(change: int, links: int, spawn: int, entities: int) -> None:
    """Make one instance out of the reserved ids at `entities`. With children, it needs all the links."""
    children, slots = peek(spawn, CHILDREN), stack_words(MOST_NODES)
    for index in range(1 + count_of(children)):
        node = item(children, index - 1) if index else spawn
        create(change, entities + 8 * index, slots + 8 * index, 1, peek(node, MASKS))
        if index:
            hang(links, peek(slots, index), peek(slots, peek(node, _PARENT)))
    for index in range(1 + count_of(children)):
        node = item(children, index - 1) if index else spawn
        fill(peek(node, CONSTANTS), slots + 8 * index, 1)
        for number in range(count_of(peek(node, _LINKS))):
            link = item(peek(node, _LINKS), number)
            poke(memory_of(link), peek(slots, index), peek(entities, peek(link, VALUE)))
