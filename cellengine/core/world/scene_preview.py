"""The world as it will be after a scene switch that is still waiting for its system to end."""

from typing import Any

import numpy as np

from cellengine.core.commands.scenes import enter_scene
from cellengine.core.save.snapshot import borrowed, frozen, restore, take_snapshot
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store


class ScenePreview:
    """`world` is a copy with no systems, in which the scene has the ids that it will have in the real one."""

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
        """Of the commands ahead of the switch, apply those that decide which entities stay."""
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
        """Once the real scene exists, give it what was written to this one's fields."""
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
