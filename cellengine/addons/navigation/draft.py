"""Lets a system fill and use a grid whose entity exists only once that system ends."""

from typing import Any

from cellengine.addons.navigation.source import GridSource
from cellengine.core.errors import error
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import WRAP, WRAP_FIELDS, wrap_of


class GridDraft:
    """Holds such a grid in a world of its own, and copies it to the real entity after the waiting commands.

    It stands for the world's grid while `queue` is still the world's queue of commands.
    """

    def __init__(self, real: Any, first: int) -> None:
        """The entity is one that the commands from `first` on spawn, or else a new one."""
        self.queue = real.structure.queue
        waiting = _waiting_grid(real, self.queue[first:])
        entity, cells = waiting or (real.spawn(tile_grid={}), {"tile_grid": {}})
        world = type(real)(real.game, Store(real.game.cells), (), {})
        for name, value in zip(WRAP_FIELDS, wrap_of(real.store), strict=True):
            if value:
                setattr(world.resource(WRAP), name, value)
        drafted = world.get(world.spawn(**cells), "tile_grid")
        self.source: GridSource = world.services.own("grid").source

        def apply() -> None:
            if real.alive(entity) and real.has(entity, "tile_grid"):
                for name in real.game.cells["tile_grid"].fields:
                    setattr(real.get(entity, "tile_grid"), name, getattr(drafted, name))

        real.structure.submit(apply)


def _waiting_grid(world: Any, commands: list[Any]) -> tuple[int, dict[str, Any]] | None:
    """The id and the cells of the entity with a `tile_grid` that one of the commands spawns."""
    for apply, arguments in commands:
        if apply != world.structure.apply_spawn:
            continue
        plan, ids, overrides = arguments
        root, *others = plan.prefab.nodes
        cells = {name: dict(root[name]) for name in ("tile_grid", "transform") if name in root}
        for table, values in overrides.items():
            if table.cell.name in ("tile_grid", "transform", "node"):
                cells.setdefault(table.cell.name, {}).update(
                    (
                        column.field.name,
                        freeze(value).thaw() if column.field.type == "json" else column.decode(value),
                    )
                    for column, value in values.items()
                )
        is_child = cells.pop("node", {}).get("parent") or any("tile_grid" in node for node in others)
        if "tile_grid" in cells and not (is_child or cells["tile_grid"].get("layers")):
            return ids if isinstance(ids, int) else int(ids[0]), cells
        if any("tile_grid" in node for node in (cells, *others)):
            cause = "the grid has just been spawned as a child or with a map, and exists once the system ends"
            raise error(cause, "Call set_tiles in on_enter or a later system.")
    return None
