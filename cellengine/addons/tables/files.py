"""Finds the tables of a game and its plugins, and merges the rows that their files give."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from cellengine.addons.tables import FOLDER, SCHEMA_SUFFIX
from cellengine.addons.tables.spreadsheet import ColumnFinder, read_spreadsheet
from cellengine.addons.tables.written import WrittenRow, WrittenRows, read_document
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.parsing.discover import find_files
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.plugin.plugin import OVERRIDES, Plugins, subfolder

_SPREADSHEETS, _DOCUMENTS = (".csv", ".tsv"), (".yaml", ".yml", ".json")
_LOOKALIKES = (".xlsx", ".xls", ".ods", ".numbers", ".txt", ".jsonc", ".json5")
PLUGINS, GAME, MODS = range(3)
"""The layers, of which a later one wins."""


class TableFile(NamedTuple):
    """A schema or a file of rows."""

    path: Path
    layer: int
    report: Report

    @property
    def is_schema(self) -> bool:
        return self.path.name.lower().endswith(SCHEMA_SUFFIX)

    def read(self, keys: tuple[str, ...], find: ColumnFinder) -> WrittenRows | None:
        """None if it cannot be read at all, which is reported."""
        if self.path.suffix.lower() in _SPREADSHEETS:
            return read_spreadsheet(self.path, keys, find, self.report)
        return read_document(self.path, keys, self.report)


def find_tables(game: Path, plugins: Plugins, report: Report) -> dict[str, list[TableFile]]:
    """The files of each table, by layer. A table's name is what comes before the first dot of theirs."""
    roots = [(plugin.folder, PLUGINS) for plugin in plugins.listed]
    roots += [(game, GAME), *((plugin.content(OVERRIDES), MODS) for plugin in plugins.listed)]
    tables: dict[str, list[TableFile]] = {}
    for root, layer in roots:
        try:
            paths = find_files(subfolder(root, FOLDER), (*_SPREADSHEETS, *_DOCUMENTS, *_LOOKALIKES))
        except CellEngineError as failure:
            report.problems += failure.problems
            continue
        read = [path for path in paths if path.suffix.lower() not in _LOOKALIKES]
        for path in read:
            file = TableFile(path, layer, Report(str(path), report.problems, report.warnings))
            tables.setdefault(_table_of(path), []).append(file)
        exported = {_table_of(path) for path in read if not path.name.lower().endswith(SCHEMA_SUFFIX)}
        for path in paths:
            if path not in read and _table_of(path) not in exported:
                cause = "the file is ignored, because tables are .csv, .tsv, .yaml or .json files"
                report.warnings.append(Problem(cause, "Save it as CSV in UTF-8.", str(path)))
    return dict(sorted(tables.items()))


def _table_of(path: Path) -> str:
    return normal(path.name.partition(".")[0])


def check_columns(written: WrittenRows, table: str, known: Collection[str], listed: Collection[str]) -> None:
    """Report each column that is not `known`, and suggest one of those `listed`."""
    for name, line in written.columns.items():
        if name not in known:
            fix = written.report.suggest(name, listed, "columns")
            notes = ' Start the heading of a column of notes with "#".' if written.delimiter else ""
            written.report.add(line, f"column {show(name)} is unknown", fix + notes, table)


Definition = tuple[int, WrittenRow]
"""The number of a file, and what that gives for a row."""


def merge_rows(
    files: list[tuple[TableFile, WrittenRows]], clash: Callable[[WrittenRow, WrittenRow], bool]
) -> dict[str, list[Definition]]:
    """Each row's definitions by its key, with the one that wins last. Two in one layer may not `clash`.

    The game's own rows come first. One with no key gets "#" and its number.
    """
    rows: dict[str, list[Definition]] = {}
    for number, row in _game_first(files):
        key = f"#{len(rows) + 1}" if row.key is None else row.key
        if (earlier := rows.get(key)) is None:
            rows[key] = [(number, row)]
            continue
        file = files[number][0]
        for other, first in earlier:
            if other == number or (files[other][0].layer == file.layer and clash(first, row)):
                where = (
                    f"on line {first.line}" if other == number else f"in {files[other][0].path}:{first.line}"
                )
                fix = "Remove or rename one of the two."
                file.report.add(row.line, f"row {show(key)} is already {where}", fix)
                break
        else:
            earlier.append((number, row))
            earlier.sort(key=lambda each: files[each[0]][0].layer)
    return rows


def _game_first(files: list[tuple[TableFile, WrittenRows]]) -> Iterator[Definition]:
    for number in sorted(range(len(files)), key=lambda number: files[number][0].layer != GAME):
        yield from ((number, row) for row in files[number][1].rows)
