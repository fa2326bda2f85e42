"""Spawning, despawning, adding and removing: checked when asked for, applied when no game code is running."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cellengine.addons.pools.pools import Pools
from cellengine.core.commands.observers import Observers
from cellengine.core.commands.restarts import RESTARTS, restart
from cellengine.core.commands.timed_enums import with_counted
from cellengine.core.errors import error, show
from cellengine.core.prefab.spawn import Overrides, SpawnPlan, SpawnPlans
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, as_index, as_slots, distinct
from cellengine.core.store.by_id import as_entities, as_ids
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table, Values

MAX_ROUNDS = 1000
"""How often hooks may answer changes with further changes."""


class Structure:
    """The plain methods take what users pass. The `apply_` ones take stored values, and act at once."""

    def __init__(self, store: Store, prefabs: Mapping[str, Prefab]) -> None:
        self.store = store
        self.plans = SpawnPlans(store, prefabs)
        self.observers = Observers()
        self.pools = Pools(store, prefabs)
        self.queue: list[tuple[Callable[..., None], tuple[Any, ...]]] = []

    def submit(self, apply: Callable[..., None], *arguments: Any) -> None:
        store = self.store
        if store.read_only:
            raise store.refusal()
        if store.busy or self.observers or self.pools.rules:
            self.queue.append((apply, arguments))
            if not store.busy:
                self.flush()
        else:
            apply(*arguments)
        store.tidy()

    def flush(self) -> None:
        """Apply what is queued, then whatever hooks queue in response."""
        self.store.busy = True
        try:
            self.drain()
        except BaseException:
            self.discard()
            raise
        finally:
            self.store.busy = False

    def drain(self) -> None:
        """The work of `flush`, for a command that must see its own consequences through."""
        for _ in range(MAX_ROUNDS):
            commands, self.queue = self.queue, []
            for apply, arguments in commands:
                apply(*arguments)
            self.pools.settle(self.apply_despawn)
            if not self.queue:
                return
        raise error(
            f"on_enter and on_exit hooks have set each other off {MAX_ROUNDS} times",
            "Look for a hook that spawns, adds or removes what its own system matches.",
        )

    def discard(self) -> None:
        self.queue = []
        self.pools.forget()
        self.store.cancel_reservations()

    def _encode(self, table: Table, fields: Any, count: int | None) -> Values:
        store = self.store
        if store.read_only:
            raise store.refusal()
        values = table.encode(fields, count)
        if not store.busy and store.hierarchy.parents in values:
            store.hierarchy.check_alive(as_ids(values[store.hierarchy.parents]))
        return with_counted(table, values)

    def overrides(self, cells: Mapping[str, Any], count: int | None) -> Overrides:
        if self.store.read_only:
            raise self.store.refusal()
        overrides = {}
        for name, fields in cells.items():
            table = self.store.table(name)
            overrides[table] = self._encode(table, fields, count)
        return overrides

    def spawn(self, prefab: str | None, cells: Mapping[str, Any]) -> int:
        plan, overrides, store = self.plans[prefab], self.overrides(cells, None), self.store
        if plan.simple:
            entity = store.allocator.reserve_one()
            self.submit(self.apply_spawn_one, plan, entity, overrides)
            return entity
        ids = store.allocator.reserve(plan.size)
        self.submit(self.apply_spawn, plan, ids, overrides)
        return int(ids[0])

    def spawn_many(self, prefab: str | None, count: int, cells: Mapping[str, Any]) -> Ids:
        if not hasattr(count, "__index__") or operator.index(count) < 0:
            raise error(f"{show(count)} is not a number of entities", "Pass a whole number, 0 or more.")
        count = operator.index(count)
        plan, overrides = self.plans[prefab], self.overrides(cells, count)
        if self.store.busy:
            overrides = {table: _own_values(values) for table, values in overrides.items()}
        ids = self.store.allocator.reserve(count * plan.size)
        if count:
            self.submit(self.apply_spawn, plan, ids, overrides)
        return ids if plan.size == 1 and not self.store.busy else ids[:: plan.size].copy()

    def despawn(self, entities: Any) -> None:
        self.submit(self.apply_despawn, _own(as_entities(entities)))

    def add(self, entities: Any, cell: str, fields: Mapping[str, Any]) -> None:
        entities, table = _own(as_entities(entities)), self.store.table(cell)
        values = self._encode(table, fields, None if isinstance(entities, int) else len(entities))
        self.submit(
            self.apply_add, entities, table, values if isinstance(entities, int) else _own_values(values)
        )

    def remove(self, entities: Any, cell: str) -> None:
        self.submit(self.apply_remove, _own(as_entities(entities)), self.store.table(cell))

    def emit(self, event: str, fields: Mapping[str, Any]) -> None:
        """Not a change of structure, but it waits and is dropped with those."""
        bus = self.store.event_bus
        self.submit(bus.post, event, bus.encode(self.store.event(event), fields))

    def apply_spawn_one(self, plan: SpawnPlan, entity: int, overrides: Overrides) -> None:
        """For a `simple` plan."""
        hierarchy = self.store.hierarchy
        linked = hierarchy.nodes in overrides and overrides[hierarchy.nodes].get(hierarchy.parents)
        pools = self.pools
        seen = self.observers and self.observers.sees_spawn(plan.cells(overrides))
        if linked or seen or pools.table in overrides:
            self.apply_spawn(plan, np.array([entity]), overrides)
        elif plan.root_pool in pools.rules and not pools.admit_one(plan.root_pool, entity):
            self.store.extend((entity & SLOT_MASK) + 1)
            self.store.allocator.free_one(entity)
        else:
            plan.build_one(entity, overrides)

    def apply_spawn(
        self,
        plan: SpawnPlan,
        ids: Ids,
        overrides: Overrides,
        refused: Slots | None = None,
        surplus: Callable[[], Slots] | None = None,
    ) -> None:
        """`refused` is the slots for which pools have no room, if the caller has worked that out.

        `surplus` gives those that must go again as soon as they are built, before any pool or hook knows.
        """
        store, hierarchy = self.store, self.store.hierarchy
        parents = overrides.get(hierarchy.nodes, {}).get(hierarchy.parents)
        orphans = None
        if parents is not None:
            parents = np.broadcast_to(parents, len(ids) // plan.size)
            orphans = (store.allocator.slots(parents) == 0) & (parents != NO_ENTITY)
            node = {**overrides[hierarchy.nodes], hierarchy.parents: parents * ~orphans}
            overrides = {**overrides, hierarchy.nodes: node}
        index = plan.build(ids, overrides)
        if parents is not None or not plan.simple:
            slots = as_slots(index)
            hierarchy.adopt(slots[hierarchy.nodes.has(slots)])
            if orphans is not None and orphans.any():
                # Their parent died while they waited, and takes them along.
                self._destroy(slots[orphans.repeat(plan.size)])
        if surplus is not None and len(doomed := surplus()):
            self._destroy(doomed)
        if self.pools.rules and len(doomed := self.pools.admit(as_slots(index), refused)):
            self._destroy(doomed)
        if self.observers:
            self.observers.born(as_slots(index))

    def apply_despawn(self, entities: int | Ids) -> None:
        store, observers = self.store, self.observers
        if isinstance(entities, int):
            slot = store.allocator.slot(entities)
            if not slot:
                return
            if store.hierarchy.is_alone(slot) and not (observers and observers.sees_death(slot)):
                return store.destroy_one(slot)
            slots = np.array([slot])
        else:
            slots = store.allocator.slots(entities)
            slots = distinct(slots if slots.all() else slots[slots > 0])
        if len(slots):
            alone = store.hierarchy.flat and not (observers and observers.sees_any_death())
            self._destroy(slots if alone else observers.dying(slots, store.hierarchy))

    def _destroy(self, slots: Slots) -> None:
        self.store.hierarchy.release(slots)
        self.store.destroy(as_index(slots))

    def _watches(self, table: Table) -> bool:
        return bool(self.observers) and self.observers.sees_cell(table.cell.name)

    def apply_add(self, entities: int | Ids, table: Table, values: Values) -> None:
        """Entities that have the cell already get the given fields, and keep the rest."""
        store, hierarchy = self.store, self.store.hierarchy
        if table is self.pools.table:
            self.pools.recount()
        restarts = table.cell.name in RESTARTS
        if isinstance(entities, int) and not self._watches(table) and hierarchy.parents not in values:
            slot = store.allocator.slot(entities)
            if slot:
                if restarts and table.has_one(slot):
                    restart(table, np.array([slot]), values)
                table.attach_one(slot, values if table.has_one(slot) else {**table.defaults, **values})
            return
        slots = store.allocator.slots(as_ids(entities))
        values = dict(values)
        if hierarchy.parents in values:
            parents = values[hierarchy.parents] = np.broadcast_to(values[hierarchy.parents], len(slots))
            slots *= (store.allocator.slots(parents) > 0) | (parents == NO_ENTITY)
        if not (living := slots > 0).all():
            slots = slots[living]
            values = {column: _some(column, value, living) for column, value in values.items()}
        if not len(slots):
            return
        if restarts:
            restart(table, slots, values)
        parents = values.pop(hierarchy.parents, None)
        if parents is not None:
            hierarchy.check(slots, parents)
        fresh = distinct(slots[~table.has(slots)])
        self.observers.flip(table, fresh, lambda: self._fill(table, slots, fresh, values, parents))

    def _fill(self, table: Table, slots: Slots, fresh: Slots, values: Values, parents: Ids | None) -> None:
        # With nothing repeated and nothing present, `slots` is `fresh`, unless it was out of order.
        if len(fresh) == len(slots) and (fresh == slots).all():
            table.attach(as_index(fresh), {**table.defaults, **values})
        else:
            table.attach(fresh, table.defaults)
            table.attach(slots, values)
        if parents is not None:
            self.store.hierarchy.reparent(slots, parents)

    def apply_remove(self, entities: int | Ids, table: Table) -> None:
        store = self.store
        if isinstance(entities, int) and not self._watches(table) and table is not store.hierarchy.nodes:
            if table.has_one(slot := store.allocator.slot(entities)):
                table.detach_one(slot)
            return
        slots = store.allocator.slots(as_ids(entities))
        slots = distinct(slots[table.has(slots)])

        def detach() -> None:
            if table is store.hierarchy.nodes:
                store.hierarchy.release(slots)
            table.detach(as_index(slots))

        if len(slots):
            self.observers.flip(table, slots, detach)


def _own_values(values: Values) -> Values:
    return {column: _own(value) for column, value in values.items()}


def _own(value: Any) -> Any:
    """The caller's array may change before the command is done, or be a view of what the command writes."""
    return value.copy() if isinstance(value, np.ndarray) else value


def _some(column: Column, value: Any, wanted: Any) -> Any:
    per_entity = isinstance(value, np.ndarray) and value.ndim > len(column.field.shape)
    return value[wanted] if per_entity else value
