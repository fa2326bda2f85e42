"""Gathers a game's cells from its files and the standard ones."""

import dataclasses
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from cellengine.core.errors import Problem, show
from cellengine.core.parsing.document import read_json
from cellengine.core.parsing.names import check_cell_name, normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.cell_file import read_cell, spelling
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True)
class CellFiles:
    """A game's cells, sorted by name. `broken` has what could be read of each file that has a problem."""

    cells: Mapping[str, Cell]
    broken: Mapping[str, Cell]

    @cached_property
    def known(self) -> list[str]:
        """The names that a prefab may list."""
        return [name for name, cell in {**self.cells, **self.broken}.items() if cell.kind == "cell"]


def load_cells(
    paths: Iterable[Path], standard: Mapping[str, Cell], problems: list[Problem], warnings: list[Problem]
) -> CellFiles:
    """The cells of these files, merged over `standard`."""
    cells, broken = dict(standard), dict[str, Cell]()
    reports: dict[str, Report] = {}
    was_lines: dict[str, int | None] = {}
    for path in paths:
        name, report = normal(path.stem), Report(str(path), problems, warnings)
        _check_name(name, standard, reports, report)
        reports.setdefault(name, report)
        root = read_json(path, report)
        base = None if name in standard and standard[name].is_new else standard.get(name)
        cell = Cell(name, {}) if root is None else read_cell(name, root, base, report)
        for field in cell.fields.values():
            if (refers := field.element.refers) and refers.kind != "row":
                line = root.lines.get(field.name) if isinstance(root, MappingNode) else None
                cause = f"only a table's column can have the type {show(refers.kind)}"
                report.add(line, cause, 'Use "str".', field.path)
        if not report.count:
            cells[name] = cell
            was_lines[name] = root.lines.get("$was") if isinstance(root, MappingNode) else None
        else:
            # If two files define one name, keep no fields, since there is no telling which a prefab means.
            broken[name] = cell if reports[name] is report else dataclasses.replace(cell, fields={})
    claimed = {name: name for name in cells}
    for name, line in was_lines.items():
        for former in cells[name].was:
            if (owner := claimed.setdefault(former, name)) != name or former == name:
                whose = "is still a cell" if owner == former else f'is also the "$was" of "{owner}"'
                fix = "A saved cell can go to one place only: remove or correct it."
                reports[name].add(line, f'its "$was", {show(former)}, {whose}', fix, name)
    return CellFiles(dict(sorted(cells.items())), broken)


def _check_name(
    name: str, standard: Mapping[str, Cell], earlier: Mapping[str, Report], report: Report
) -> None:
    with report.catching():
        check_cell_name(name)
    if name in earlier:
        report.add(
            None,
            f"cell {show(name)} is already defined in {earlier[name].file}",
            "A cell is named by its file's stem, whatever the folder: rename or remove one.",
        )
    for other in () if name in standard else standard:
        if spelling(other) == spelling(name):
            report.warn(
                None,
                f'this adds a new cell beside the standard "{other}", which the engine goes on using',
                f"To extend that one, name the file {other}.json.",
            )
