"""Deferred scene switches, with a preview of the new scene for code that runs before the
switch is applied.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cellengine.core.commands.scenes import enter_scene, switch_scene
from cellengine.core.errors import error
from cellengine.core.prefab.spawn import SpawnPlan
from cellengine.core.save.snapshot import borrowed, frozen, restore, take_snapshot
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.by_id import as_ids
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store


class ScenePreview:
    """The world as it will be after a waiting switch.

    `world` is a copy with no systems, in which the scene has the ids that it will have in the real one.
    """

    def __init__(
        self, real: Any, prefab: str | None, cells: dict[str, Any], ids: Ids, earlier: list[Any]
    ) -> None:
        """`earlier` is the commands that wait ahead of the switch."""
        self._real, game = real, real.game
        store = Store(game.cells)
        self.world = type(real)(game, store, (), {})
        restore(
            store, game.save_schema, take_snapshot(real.store, game.save_schema, borrowed, attributes=False)
        )
        store.busy = True  # This keeps the table of strings from being renumbered.
        structure = self.world.structure
        self._apply_earlier(earlier)
        enter_scene(structure, structure.plans[prefab], ids, structure.overrides(cells, None))
        self._as_built = [
            (column, slots, _values(column, slots))
            for table in store.tables.values()
            if table.allocated and len(slots := table.slots().copy())
            for column in table.columns.values()
        ]

    def _apply_earlier(self, commands: list[Any]) -> None:
        """Apply to the preview the earlier commands that decide which entities survive the switch."""
        real, copy = self._real.structure, self.world.structure
        real_tag, tag = real.store.table("persistent"), copy.store.table("persistent")
        for apply, arguments in commands:
            if apply == real.apply_despawn:
                copy.apply_despawn(*arguments)
            elif apply == real.apply_add and arguments[1] is real_tag:
                copy.apply_add(arguments[0], tag, {})
            elif apply == real.apply_remove and arguments[1] is real_tag:
                copy.apply_remove(arguments[0], tag)

    def apply_writes(self) -> None:
        """Copy the field writes that were made to the preview into the real scene, once that exists."""
        real, world, store = self._real, self.world, self.world.store
        store.settle()
        for column, slots, before in self._as_built:
            now = _values(column, slots)
            if (changed := ((now != before) & (now == now)).reshape(len(slots), -1).any(1)).any():
                place = store.allocator.ids[slots[changed]], column.field.cell, column.field.name
                real.scatter(*place, world.gather(*place))
        world.hooks.end_preview(real)
        store.destroy(store.everyone.slots())


def _values(column: Column, slots: Slots) -> Any:
    values = column.data[slots]
    return frozen(values) if column.field.type == "json" else np.array(values)


@dataclass
class PendingSwitch:
    """A `switch_scene` that is waiting for its system to end."""

    world: Any
    prefab: str | None
    cells: dict[str, Any]
    ids: Ids
    queue: list[Any]
    """The queue of commands that it is in."""
    later: int
    """The index in that queue of the first command after it."""
    caller: list[int]
    """The slot that each system was on when the switch was asked for. It identifies the call that asked."""

    @cached_property
    def preview(self) -> Any:
        preview = ScenePreview(self.world, self.prefab, self.cells, self.ids, self.queue[: self.later])
        self.queue.insert(self.later, (preview.apply_writes, ()))
        return preview.world

    def refuse_if_spawned(self, question: str, cell: str, name: str | None = None) -> None:
        """Raise if the entity asked for may come from a spawn queued after the switch, which the preview
        lacks.
        """
        plans = {
            each for _, arguments in self.queue[self.later :] for each in arguments if type(each) is SpawnPlan
        }
        nodes = (node for plan in plans for node in plan.prefab.nodes if cell in node)
        if any(name is None or node["node"].get("name") == name.rpartition("/")[2] for node in nodes):
            raise error(
                f"{question} asks for what was spawned after switch_scene, which exists once the system ends",
                "Give that prefab to switch_scene, or ask in on_enter or a later system.",
            )


class NextScene:
    """Routes lookups while a `switch_scene` is queued. The call that asked for the switch sees the new scene,
    and calls for other entities still see the old one.

    `latest` is None unless a switch may be waiting. Hot paths test it directly, to avoid a method call.
    """

    def __init__(self, world: Any) -> None:
        self._world = world
        self.latest: PendingSwitch | None = None

    def switch(self, prefab: str | None, cells: dict[str, Any]) -> int:
        world = self._world
        ids = switch_scene(world.structure, prefab, cells)
        if world.store.busy:
            queue = world.structure.queue
            self.latest = PendingSwitch(world, prefab, cells, ids, queue, len(queue), self._caller())
        return int(ids[0]) if len(ids) else NO_ENTITY

    def waiting(self) -> PendingSwitch | None:
        """The switch that the running call of a system has asked for, if any."""
        switch = self._queued()
        return switch if switch is not None and switch.caller == self._caller() else None

    def home(self, entities: Any) -> Any:
        """The world in which to look these ids up: the preview if any is in the queued scene, or else the
        real one.
        """
        switch = self._queued()
        return switch.preview if switch and np.isin(as_ids(entities), switch.ids).any() else self._world

    def find(self, name: str) -> int | None:
        """Find an entity by name in the queued scene. On None, the caller searches the current scene."""
        if (switch := self.waiting()) is None:
            return None
        found: int | None = switch.preview.find(name)
        if found is None:
            switch.refuse_if_spawned("world.find", "node", name)
        return found

    def _queued(self) -> PendingSwitch | None:
        if self.latest is not None and self.latest.queue is not self._world.structure.queue:
            self.latest = None
        return self.latest

    def _caller(self) -> list[int]:
        return [runner.slot for runner in self._world.schedule.runners]
