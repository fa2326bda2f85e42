"""Finds what is wrong with the grids and grid movers of prefabs, which a run would meet only later."""

from dataclasses import replace

from cellengine.addons.navigation.text import check_source, read_edits, read_rows
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.game.data import GameData


def examine_grids(data: GameData) -> tuple[list[Problem], list[Problem]]:
    """Problems and warnings."""
    problems: list[Problem] = []
    warnings: list[Problem] = []
    moved = any(entry.system == "GridMovement" for entry in data.config.every_system)
    for prefab in data.prefabs.values():
        for node in prefab.nodes:
            if "grid_mover" in node and not moved:
                cause = "the entity will not move, because the game does not run GridMovement"
                fix = 'Add GridMovement to "systems" in game.yaml.'
                warnings.append(Problem(cause, fix, prefab.file, field="grid_mover"))
            grid = node.get("tile_grid", {})
            try:
                # A system may supply the tiles when it spawns the prefab.
                if rows := grid.get("rows"):
                    check_source(rows, grid.get("layers", ""))
                    read_rows(rows)
                read_edits(grid.get("edits", ""))
            except CellEngineError as failure:
                problems += [replace(problem, file=prefab.file) for problem in failure.problems]
    return problems, warnings
