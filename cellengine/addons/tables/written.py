"""A file of rows as it was written, before any column has a type. This reads those in YAML and JSON."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from cellengine.core.errors import show
from cellengine.core.parsing.document import read_json
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import lost_color
from cellengine.core.parsing.text import read_file_text
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.parsing.yaml_reader import parse_yaml


class WrittenRow(NamedTuple):
    """A row's values by column, without the blank ones. A spreadsheet's are plain text."""

    line: int
    key: str | None
    values: Mapping[str, Node | str]


class WrittenRows(NamedTuple):
    """One file. `columns` has the line on which each is first named. Only a spreadsheet has a `delimiter`."""

    report: Report
    rows: list[WrittenRow]
    columns: dict[str, int]
    delimiter: str = ""


def read_document(path: Path, keys: tuple[str, ...], report: Report) -> WrittenRows | None:
    """A mapping from keys to rows, or a list of rows whose key is the first of `keys` that any has.

    None if it cannot be read at all.
    """
    root = read_json(path, report) if path.suffix.lower() == ".json" else _read_yaml(path, report)
    if root is None:
        return None
    if isinstance(root, Scalar) and not root.null:
        report.add(root.line, f"expected rows, but found {describe(root)}", "Write sword: {damage: 3}.")
        return None
    written = WrittenRows(report, [], {})
    for line, key, row in _rows(root, keys, report):
        values = {}
        for name, node in row.entries.items():
            written.columns.setdefault(name := normal(name), row.lines.get(name, line))
            if not is_null(node) or lost_color(node):
                values[name] = node
        written.rows.append(WrittenRow(line, key, values))
    return written


def _read_yaml(path: Path, report: Report) -> Node | None:
    """A key that starts with `x-` is left out only if it holds an anchor, since `x-ray` may be a row."""
    with report.catching():
        root = parse_yaml(read_file_text(path), report)
        if isinstance(root, MappingNode):
            return root.without({key for key in root.anchoring or () if key.startswith("x-")})
        return root
    return None


def _rows(root: Node, keys: tuple[str, ...], report: Report) -> Iterator[tuple[int, str | None, MappingNode]]:
    if isinstance(root, MappingNode):
        for key, node in root.entries.items():
            if not key:
                report.add(root.lines[key], "a row's key is empty", "Give it one.")
            elif key != "$schema":
                yield root.lines[key], normal(key), report.table(node, "{column: value}", key)
    elif isinstance(root, Items):
        rows = [report.table(node, "{key: sword, damage: 3}") for node in root.items]
        column = next((key for key in keys if any(key in row.entries for row in rows)), None)
        for row in rows:
            if column is None:
                yield row.line, None, row
            elif isinstance(given := row.entries.get(column), Scalar) and given.text and not given.null:
                yield row.line, normal(given.text), row
            else:
                report.add(row.line, f"the row has no {show(column)}", "Give it one, as the others have.")
