"""Adds the cells that a game has only if it uses states, pools, collision or the network.

A resource that every game had would enter every hash, and so part each replay from its recording.
"""

from collections.abc import Mapping
from dataclasses import replace

from cellengine.addons.networking.cells import REPLICATION_CELLS
from cellengine.addons.networking.instances import INSTANCE_CELLS
from cellengine.addons.networking.session_options import SESSION_CELLS
from cellengine.addons.pools.pools import COUNTS_CELL
from cellengine.addons.states.states import state_cell
from cellengine.core.errors import Problem
from cellengine.core.game.config import GameConfig
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field

_CONTACTS = Cell(
    "contact_memory",
    {"pairs": Field("contact_memory", "pairs", "json")},
    "resource",
    doc="What touched when Collide last ran, so that it can tell what is new.",
)


def with_resources(
    cells: Mapping[str, Cell], config: GameConfig, prefabs: Mapping[str, Prefab], problems: list[Problem]
) -> dict[str, Cell]:
    """A game's own resource of the same name adds its fields."""
    needed = [(state_cell(config.states), "states")] if config.states else []
    needed += [(COUNTS_CELL, "pools")] if any(prefab.pool for prefab in prefabs.values()) else []
    needed += (
        [(_CONTACTS, "Collide")] if any(entry.system == "Collide" for entry in config.every_system) else []
    )
    return _merged(cells, needed, problems)


def with_net_cells(cells: Mapping[str, Cell], config: GameConfig, problems: list[Problem]) -> dict[str, Cell]:
    """These come before the prefabs are read, which may use them."""
    needed = [(cell, "net") for cell in (*REPLICATION_CELLS, *SESSION_CELLS)]
    needed += [(cell, "instances") for cell in INSTANCE_CELLS if config.instances]
    return _merged(cells, needed, problems)


def _merged(
    cells: Mapping[str, Cell], needed: list[tuple[Cell, str]], problems: list[Problem]
) -> dict[str, Cell]:
    merged = dict(cells)
    for cell, feature in needed:
        own = cells.get(cell.name, cell)
        if own is not cell and (own.kind != cell.kind or own.fields.keys() & cell.fields.keys()):
            cause = f'a game with {feature} has the {cell.kind} "{cell.name}"'
            cause += f", with {', '.join(cell.fields)}" if cell.fields else ""
            kind = "an event" if cell.kind == "event" else f"a {cell.kind}"
            problems.append(Problem(cause, f"Rename this file, or make it {kind} of other fields.", own.file))
        merged[cell.name] = replace(own, kind=cell.kind, fields={**own.fields, **cell.fields})
    return dict(sorted(merged.items()))
