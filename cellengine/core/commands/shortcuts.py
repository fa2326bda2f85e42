"""The fast path for a single spawn, despawn or add from outside any system.

`Structure` checks a change, queues it and applies it, in calls that cost far more than the change does. If
the change need not wait, no hook sees it and its values are plain numbers, these methods do it in one step.
Otherwise they change nothing and return a false value, and the caller falls back to `Structure`.
"""

from typing import Any

from cellengine.core.commands.structure import Structure
from cellengine.core.schema.field import NO_ENTITY


class Shortcuts:
    def __init__(self, structure: Structure) -> None:
        store = self._store = structure.store
        self._allocator, self._hierarchy = store.allocator, store.hierarchy
        self._structure, self._observers, self._hooks = structure, structure.observers, structure.hooks
        self._tables = {name: table for name, table in store.tables.items() if name != "node"}

    def spawn(self, prefab: str | None, cells: dict[str, Any]) -> int:
        store, allocator = self._store, self._allocator
        if store.busy or store.read_only or self._hooks.structural:
            return NO_ENTITY
        plan, slot = self._structure.plans[prefab], allocator.next_slot()
        if not plan.simple or slot >= store.capacity:
            return NO_ENTITY
        if self._observers and self._observers.sees_spawn(plan.root_cells.union(cells)):
            return NO_ENTITY
        own, tables = plan.single, self._tables
        for name in cells:
            table = tables.get(name)
            if table is None or not table.attach_plain(slot, cells[name], own.get(table)):
                return self._undo_spawn(slot, cells)
        entity = allocator.reserve_one()
        plan.build_one(entity, {})
        return entity

    def _undo_spawn(self, slot: int, cells: dict[str, Any]) -> int:
        for table in map(self._tables.get, cells):
            if table is not None and table.has_one(slot):
                table.detach_one(slot)
        return NO_ENTITY

    def despawn(self, entity: Any) -> bool:
        store = self._store
        if type(entity) is not int or store.busy or store.read_only or self._hooks.structural:
            return False
        slot = self._allocator.slot(entity)
        if (
            not slot
            or not self._hierarchy.is_alone(slot)
            or (self._observers and self._observers.sees_despawn(slot))
        ):
            return False
        store.destroy_one(slot)
        return True

    def add(self, entity: Any, cell: str, fields: dict[str, Any]) -> bool:
        store = self._store
        if type(entity) is not int or store.busy or store.read_only or self._hooks.structural:
            return False
        if self._observers and self._observers.sees_cell(cell):
            return False
        slot, table = self._allocator.slot(entity), self._tables.get(cell) if type(cell) is str else None
        return slot != 0 and table is not None and table.attach_plain(slot, fields, None)
