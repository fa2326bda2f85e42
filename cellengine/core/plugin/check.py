"""What `Plugin.check` is given: a game to look at, and ways to report what is wrong with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cellengine.core.config import GameConfig
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field_value import read_value


@dataclass(frozen=True)
class PrefabNode:
    """One entity of a prefab, with all that it inherits."""

    prefab: Prefab
    """The prefab that it is part of."""
    cells: Mapping[str, Mapping[str, Any]]
    """Its cells, each with the fields that some file gives. The rest have their defaults."""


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
        """Each entity of each prefab that has a cell."""
        for prefab in self.prefabs.values() if cell not in self.broken_cells else ():
            yield from (PrefabNode(prefab, cells) for cells in prefab.nodes if cell in cells)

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

    @contextmanager
    def catching(self, field: str, node: PrefabNode | None = None) -> Iterator[None]:
        """Report a CellEngineError from the `with` block, at `field` unless it names a file or a field."""
        try:
            yield
        except CellEngineError as failure:
            for each in failure.problems:
                placed = each if each.file else self._locate(replace(each, field=each.field or field), node)
                self.problems.append(placed)

    def _locate(self, problem: Problem, node: PrefabNode | None) -> Problem:
        if node is None:
            return replace(problem, file=self.config.file, line=self._line_in_config(problem.field or ""))
        # Flattened prefabs keep no lines, so look for the written cell that agrees best with this one.
        cell, _, key = (problem.field or "").partition(".")
        values, matches = node.cells.get(cell, {}), []
        for file, line, table in self._written_cells.get(cell, ()):
            same = {name: self._agrees(cell, name, each, values) for name, each in table.entries.items()}
            if same.get(key, not key):
                rank = (not all(same.values()), -sum(same.values()), file != node.prefab.file)
                matches.append((rank, file, table.lines.get(key, line)))
        _, file, at = min(matches, default=(None, node.prefab.file, None))
        return replace(problem, file=file, line=at)

    def _line_in_config(self, path: str) -> int | None:
        node, line = _read(self.config.file), None
        for key in path.split("."):
            if isinstance(node, MappingNode) and key in node.entries:
                line, node = node.lines[key], node.entries[key]
        return line

    def _agrees(self, cell: str, name: str, written: Node, values: Mapping[str, Any]) -> bool:
        with suppress(CellEngineError, KeyError):
            field, value = self.cells[cell].fields[name], values[name]
            return field.type == "entity" or repr(read_value(written, field)) == repr(value)
        return False

    @cached_property
    def _written_cells(self) -> dict[str, list[tuple[str, int, MappingNode]]]:
        """For each cell, the file, line and fields of each place where a prefab file names it."""
        found: dict[str, list[tuple[str, int, MappingNode]]] = {}
        for file in {prefab.file for prefab in self.prefabs.values()}:
            waiting = [_read(file)] if Path(file).suffix.lower() in (".yaml", ".yml") else []
            seen = set()
            while waiting:
                if id(node := waiting.pop()) in seen:
                    continue
                seen.add(id(node))
                if isinstance(node, Items):
                    waiting += node.items
                elif isinstance(node, MappingNode):
                    waiting += node.entries.values()
                    for cell in node.entries.keys() & self.cells.keys():
                        fields = node.entries[cell]
                        table = (
                            fields if isinstance(fields, MappingNode) else MappingNode(fields.line, {}, {})
                        )
                        found.setdefault(cell, []).append((file, node.lines[cell], table))
        return found


def _read(file: str) -> Node | None:
    return read_yaml(Path(file), Report(file, []))
