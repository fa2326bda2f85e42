"""Switches scenes, and answers for the new one while the switch waits for its system to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cellengine.core.commands.scenes import switch_scene
from cellengine.core.errors import error
from cellengine.core.prefab.spawn import SpawnPlan
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_ids
from cellengine.core.world.scene_preview import ScenePreview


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
    """Each system's current entity when it was asked for, which identifies the call that asked."""

    @cached_property
    def preview(self) -> Any:
        preview = ScenePreview(self.world, self.prefab, self.cells, self.ids, self.queue[: self.later])
        self.queue.insert(self.later, (preview.apply_writes, ()))
        return preview.world

    def refuse_if_spawned(self, question: str, cell: str, name: str | None = None) -> None:
        """Raises if a spawn queued after the switch may be what is asked for, as the preview lacks those."""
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
    """Code that follows a `switch_scene` is answered for the new scene, and other entities' for the old one.

    `latest` is None unless a switch may be waiting, which is quicker to test than any method.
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
        """The preview, if any of these belongs to the scene that is waiting, and otherwise the world."""
        switch = self._queued()
        return switch.preview if switch and np.isin(as_ids(entities), switch.ids).any() else self._world

    def find(self, name: str) -> int | None:
        """The new scene's entity of this name. Without one, the name can only mean the old scene's."""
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
