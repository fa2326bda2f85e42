"""What `Plugin.check` is given: a game to look at, and ways to report what is wrong with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field, replace
from pathlib import Path
from typing import Any

from cellengine.core.config import GameConfig
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.prefab.template import Places, Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True)
class PrefabNode:
    """One entity of a prefab, with all that it inherits."""

    prefab: Prefab
    """The prefab that it is part of."""
    cells: Mapping[str, Mapping[str, Any]]
    """Its cells, each with the fields that some file gives. The rest have their defaults."""
    places: Places
    """Internal: where they were written."""


@dataclass
class Check:
    """One run of `cellengine check`. A game with mistakes is checked too, as far as it could be read."""

    folder: Path
    """The game's folder."""
    config: GameConfig
    """The core's settings in game.yaml."""
    cells: Mapping[str, Cell]
    """The cells, resources and events, by name."""
    prefabs: Mapping[str, Prefab]
    """The prefabs that have no mistake, by name."""
    broken_cells: frozenset[str]
    """The cells whose files have a mistake, which is reported already."""
    problems: list[Problem]
    """The errors so far."""
    warnings: list[Problem]
    """The warnings so far."""
    game: Any = None
    """The loaded `Game`, or None if it did not load."""
    worlds: dict[str | None, Any] = field(default_factory=dict)
    """A new `World` under None, and one for each instance under its name. Empty if any could not start."""

    def runs(self, system: str) -> bool:
        """Whether the game or one of its instances lists a tick system."""
        return any(entry.system == system for entry in self.config.every_system)

    def nodes(self, cell: str) -> Iterator[PrefabNode]:
        """Each entity of each prefab that has a cell. Raises CellEngineError if the cell is unknown."""
        if cell in self.broken_cells:
            return
        if cell not in self.cells:
            raise error(f"a plugin checks the unknown cell {show(cell)}", suggest(cell, self.cells, "cells"))
        for prefab in self.prefabs.values():
            for cells, places in zip(prefab.nodes, prefab.places, strict=True):
                if cell in cells:
                    yield PrefabNode(prefab, cells, places)

    def values(self, node: PrefabNode, cell: str) -> dict[str, Any]:
        """Every field of a node's cell, with the default where no file gives one."""
        fields, given = self.cells[cell].fields, node.cells[cell]
        return {name: given.get(name, field.default) for name, field in fields.items()}

    def error(
        self, cause: str, fix: str = "", field: str | None = None, node: PrefabNode | None = None
    ) -> None:
        """Report a mistake, which makes `check` exit with 1.

        With a `node`, `field` is "cell" or "cell.field", and the message has the file and line where that was
        written. Without one, it is a place in game.yaml, such as "weather.wind".
        """
        self.problems.append(self._locate(Problem(cause, fix, field=field), node))

    def warn(
        self, cause: str, fix: str = "", field: str | None = None, node: PrefabNode | None = None
    ) -> None:
        """Like `error`, for something that works but is probably not what was meant."""
        self.warnings.append(self._locate(Problem(cause, fix, field=field), node))

    def needs(self, system: str, effect: str, field: str, node: PrefabNode, where: str = "") -> None:
        """Warn unless the game runs a system. `effect` says what goes wrong, as in "it will never dry".

        `where` is its place in the list, as in "after Movement".
        """
        if not self.runs(system):
            fix = f'Add {system} to "systems" in game.yaml{where and ", "}{where}.'
            self.warn(f"{effect}, because the game does not run {system}", fix, field, node)

    @contextmanager
    def catching(self, field: str, node: PrefabNode | None = None) -> Iterator[None]:
        """Report a CellEngineError from the `with` block, at `field` unless it names a file or a field."""
        try:
            yield
        except CellEngineError as failure:
            for each in failure.problems:
                unplaced = replace(each, field=each.field or field)
                self.problems.append(each if each.file else self._locate(unplaced, node))

    def _locate(self, problem: Problem, node: PrefabNode | None) -> Problem:
        path = problem.field or ""
        if node is None:
            return replace(problem, file=self.config.file, line=self._line_in_config(path))
        cell, _, key = path.partition(".")
        given = key in node.cells.get(cell, ())
        file, line = node.places.get(path if given else cell, (node.prefab.file, None))
        return replace(problem, file=file, line=line)

    def _line_in_config(self, path: str) -> int | None:
        node, line = read_yaml(Path(self.config.file), Report(self.config.file, [])), None
        for key in path.split("."):
            if isinstance(node, MappingNode) and key in node.entries:
                line, node = node.lines[key], node.entries[key]
        return line
