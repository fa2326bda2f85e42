"""Switches scenes, and answers for the new one while the switch waits for its system to end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from cellengine.core.commands.scenes import switch_scene
from cellengine.core.errors import error
from cellengine.core.prefab.spawn import SpawnPlan
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.by_id import as_ids
from cellengine.core.world.scene_preview import ScenePreview

W = TypeVar("W")


@dataclass
class Switch(Generic[W]):
    """It waits in `queue`, where `later` commands start. `caller` tells the call that asked for it."""

    world: W
    prefab: str | None
    cells: dict[str, Any]
    ids: Ids
    queue: list[Any]
    later: int
    caller: list[int]

    @cached_property
    def preview(self) -> W:
        preview = ScenePreview(self.world, self.prefab, self.cells, self.ids, self.queue[: self.later])
        self.queue.insert(self.later, (preview.hand_over, ()))
        world: W = preview.world
        return world

    def refuse_if_spawned(self, question: str, cell: str, name: str | None = None) -> None:
        """What is spawned after the switch is not in the preview, so the answer would be the old scene's."""
        plans = {
            each for _, arguments in self.queue[self.later :] for each in arguments if type(each) is SpawnPlan
        }
        nodes = (node for plan in plans for node in plan.prefab.nodes if cell in node)
        if any(name is None or node["node"].get("name") == name.rpartition("/")[2] for node in nodes):
            raise error(
                f"{question} asks for what was spawned after switch_scene, which exists once the system ends",
                "Give that prefab to switch_scene, or ask in on_enter or a later system.",
            )


class NextScene(Generic[W]):
    """The code that follows `switch_scene` means the new scene. Other entities' updates mean their own.

    `latest` is None unless a switch may be waiting, which is quicker to test than any method.
    """

    def __init__(self, world: W) -> None:
        self._world: Any = world
        self.latest: Switch[Any] | None = None

    def switch(self, prefab: str | None, cells: dict[str, Any]) -> int:
        world = self._world
        ids = switch_scene(world.structure, prefab, cells)
        if world.store.busy:
            queue = world.structure.queue
            self.latest = Switch(world, prefab, cells, ids, queue, len(queue), self._caller())
        return int(ids[0]) if len(ids) else NO_ENTITY

    def waiting(self) -> Switch[Any] | None:
        """The switch that the running call of a system has asked for, if any."""
        switch = self._queued()
        return switch if switch is not None and switch.caller == self._caller() else None

    def home(self, entities: Any) -> W:
        """The preview, if any of these belongs to the scene that is waiting, and otherwise the world."""
        switch = self._queued()
        home: W = switch.preview if switch and np.isin(as_ids(entities), switch.ids).any() else self._world
        return home

    def find(self, name: str) -> int | None:
        """The new scene's entity of this name. Without one, the name can only mean the old scene's."""
        if (switch := self.waiting()) is None:
            return None
        found: int | None = switch.preview.find(name)
        if found is None:
            switch.refuse_if_spawned("world.find", "node", name)
        return found

    def _queued(self) -> Switch[Any] | None:
        if self.latest is not None and self.latest.queue is not self._world.structure.queue:
            self.latest = None
        return self.latest

    def _caller(self) -> list[int]:
        return [runner.slot for runner in self._world.schedule.runners]
