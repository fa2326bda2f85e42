"""Reads the rows of a CSV or TSV file, as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from cellengine.addons.tables.written import WrittenRow, WrittenRows
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.text import read_file_text

_DELIMITERS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
_HEADER_WITHIN = 20
"""The header is among this many records. Those above it are a title."""
_FORMULA_ERRORS = frozenset(("#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#ERROR!"))

ColumnFinder = Callable[[str], str | None]
"""From a heading as it was written to the column that it means, or None."""


def read_spreadsheet(
    path: Path, keys: tuple[str, ...], find: ColumnFinder, report: Report
) -> WrittenRows | None:
    """The rows, whose key is the first of `keys` that is a heading. None if the file cannot be read."""
    try:
        text = read_file_text(path)
        stated = _SEPARATOR_LINE.match(text)
        if stated:
            text = text[stated.end() - 1 :]
        delimiter, above = _find_header(text, stated[1] if stated else _DELIMITERS, find)
        records = itertools.islice(_records(text, delimiter), above, None)
        written = WrittenRows(report, [], {}, delimiter)
        if header := next(records, None):
            _read_rows(records, _read_header(*header, find, written), keys, written)
        return written
    except CellEngineError as failure:
        report.absorb(failure)
        return None


def _records(text: str, delimiter: str, *, strict: bool = True) -> Iterator[tuple[int, list[str]]]:
    """Each record that is not blank or a remark, with the line on which it starts."""
    lines = io.StringIO(text, newline="\n")
    reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict), 1
    try:
        for cells in reader:
            first = cells[0].strip() if cells else ""
            is_remark = first.startswith("#") and not any(cells[1:])
            if not is_remark and (first or any(map(str.strip, cells))):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as failure:
        if "limit" in str(failure):
            cause = f"a cell is longer than {csv.field_size_limit():,} characters, or its quote is not closed"
        else:
            cause = "a quoted cell is not closed, or goes on after its closing quote"
        raise error(cause, 'Inside quotes, write a quote as "".', line=line) from None


def _find_header(text: str, delimiters: str, find: ColumnFinder) -> tuple[str, int]:
    """The delimiter, and the number of the first record that is mostly known headings, or else 0."""

    def candidates() -> Iterator[tuple[tuple[int, ...], str, int]]:
        for delimiter in delimiters:
            records = _records(text[:100_000], delimiter, strict=False)
            for number, (_, cells) in enumerate(itertools.islice(records, _HEADER_WITHIN)):
                headings = [cell.strip() for cell in cells if cell.strip()]
                known = len(set(map(find, headings)) - {None})
                fits = known > 1 or (known == 1 and len(headings) == len(cells) <= 2)
                yield (fits, -number, known, len(headings)), delimiter, number

    return max(candidates(), key=lambda each: each[0], default=((), ",", 0))[1:]


def _read_header(line: int, cells: list[str], find: ColumnFinder, written: WrittenRows) -> list[str]:
    """Each column's name. One with no heading has "", and one of notes "#"."""
    names = []
    for heading in map(str.strip, cells):
        name = "#" if heading.startswith("#") else heading and (find(heading) or normal(heading))
        if name in written.columns:
            raise error(f"there are two columns {show(name)}", "Remove or rename one.", line=line)
        if name not in ("", "#"):
            written.columns[name] = line
        names.append(name)
    return names


def _read_rows(
    records: Iterator[tuple[int, list[str]]], names: list[str], keys: tuple[str, ...], written: WrittenRows
) -> None:
    report, room = written.report, limits.FILE_VALUES
    column = next((key for key in keys if key in names), None)
    for line, cells in records:
        pairs = itertools.zip_longest(names, cells, fillvalue="")
        values = {name: cell for name, cell in pairs if cell.strip()}
        values.pop("#", None)
        if (room := room - len(values)) < 0:
            cause = f"the file holds more than {limits.FILE_VALUES:,} values, which is the limit"
            raise error(cause, "Split it into several files.", line=line)
        if "" in values:
            fix = f"Name the column, or put quotes around a cell that has {show(written.delimiter)} in it."
            report.add(line, f"{show(values[''])} is in a column with no heading", fix)
        elif not _FORMULA_ERRORS.isdisjoint(values.values()):
            name = next(name for name, cell in values.items() if cell in _FORMULA_ERRORS)
            report.add(line, f"the cell holds the formula error {values[name]}", "Correct the formula.", name)
        elif column in values:
            written.rows.append(WrittenRow(line, normal(values[column].strip()), values))
        elif values and column:
            report.add(line, f"the row has no {show(column)}", "Give it one, or remove the row.")
        elif values:
            written.rows.append(WrittenRow(line, None, values))
        if report.full:
            return
