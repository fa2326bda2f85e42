"""What `Plugin.check` is given: a game to look at, and ways to report what is wrong with it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from cellengine.core.config import GameConfig
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.document import read_yaml
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field_value import read_value

_YAML = (".yaml", ".yml")


@dataclass(frozen=True)
class PrefabNode:
    """One entity of a prefab, with all that it inherits."""

    prefab: Prefab
    """The prefab that it is part of."""
    cells: Mapping[str, Mapping[str, Any]]
    """Its cells, each with the fields that some file gives. The rest have their defaults."""


@dataclass(frozen=True)
class _WrittenCell:
    """A place where a prefab's file gives a cell."""

    file: str
    line: int
    values: Mapping[str, str | None]
    """The `repr` of each field's value. None for an entity, whose path cannot be compared."""
    lines: Mapping[str, int]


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
            yield from (PrefabNode(prefab, cells) for cells in prefab.nodes if cell in cells)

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
        self.problems += self._locate(Problem(cause, fix, field=field), node)

    def warn(
        self, cause: str, fix: str = "", field: str | None = None, node: PrefabNode | None = None
    ) -> None:
        """Like `error`, for something that works but is probably not what was meant."""
        self.warnings += self._locate(Problem(cause, fix, field=field), node)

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
                self.problems += [each] if each.file else self._locate(unplaced, node)

    def _locate(self, problem: Problem, node: PrefabNode | None) -> list[Problem]:
        if node is None:
            return [replace(problem, file=self.config.file, line=self._line_in_config(problem.field or ""))]
        # Flattened prefabs keep no lines, so look for the written cells that agree best with this one.
        cell, _, key = (problem.field or "").partition(".")
        values = {name: repr(value) for name, value in node.cells.get(cell, {}).items()}
        places: dict[tuple[int, ...], list[Problem]] = {}
        sources = self._sources(node.prefab.file)
        for written in self._written_cells.get(cell, ()):
            same = {
                name: name in values and text in (None, values[name]) for name, text in written.values.items()
            }
            agrees, elsewhere = all(same.values()), written.file != node.prefab.file
            inherited = written.file in sources if sources else bool(same) and agrees
            if inherited and same.get(key, key not in values):
                rank = not agrees, -sum(same.values()), elsewhere
                line = written.lines.get(key, written.line)
                places.setdefault(rank, []).append(replace(problem, file=written.file, line=line))
        return places[min(places)] if places else [replace(problem, file=node.prefab.file)]

    def _sources(self, file: str) -> set[str]:
        """A prefab's file and those of the prefabs that it uses. Empty if one is a map, which may use any."""
        files, waiting = {file}, [file]
        while waiting:
            if not (source := waiting.pop()).lower().endswith(_YAML):
                return set()
            tables = self._tables.get(source, ())
            names = (each.text for table in tables if isinstance(each := table.entries.get("prefab"), Scalar))
            found = {prefab.file for name in names if (prefab := self._prefab(name))} - files
            files |= found
            waiting += found
        return files

    def _prefab(self, name: str) -> Prefab | None:
        with suppress(CellEngineError):  # Looking up a broken map raises.
            return self.prefabs.get(name)
        return None

    @cached_property
    def _tables(self) -> dict[str, list[MappingNode]]:
        """Every mapping in each prefab's YAML file."""
        files = {prefab.file for prefab in self.prefabs.values()}
        return {file: [*_mappings(_read(file))] for file in files if file.lower().endswith(_YAML)}

    def _line_in_config(self, path: str) -> int | None:
        node, line = _read(self.config.file), None
        for key in path.split("."):
            if isinstance(node, MappingNode) and key in node.entries:
                line, node = node.lines[key], node.entries[key]
        return line

    @cached_property
    def _written_cells(self) -> dict[str, list[_WrittenCell]]:
        found: dict[str, list[_WrittenCell]] = {}
        for file, tables in self._tables.items():
            for table in tables:
                for name in table.entries.keys() & self.cells.keys():
                    fields = Report(file, []).table(table.entries[name], "")
                    values = {
                        key: _value(self.cells[name], key, each) for key, each in fields.entries.items()
                    }
                    found.setdefault(name, []).append(
                        _WrittenCell(file, table.lines[name], values, fields.lines)
                    )
        return found


def _read(file: str) -> Node | None:
    return read_yaml(Path(file), Report(file, []))


def _mappings(node: Node | None) -> Iterator[MappingNode]:
    if isinstance(node, MappingNode):
        yield node
        for value in node.entries.values():
            yield from _mappings(value)
    elif isinstance(node, Items):
        for item in node.items:
            yield from _mappings(item)


def _value(cell: Cell, name: str, written: Node) -> str | None:
    with suppress(CellEngineError, KeyError):
        return None if cell.fields[name].type == "entity" else repr(read_value(written, cell.fields[name]))
    return ""
