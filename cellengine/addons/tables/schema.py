"""A table's schema: a cell file, whose fields are the columns, with two more keys."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from cellengine.core.errors import show
from cellengine.core.parsing.document import read_json
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.cell_file import read_cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.option_value import Name, read_options

HEADER_KEYS = {"$doc": str, "$schema": str, "$key": Name, "$decimal": Literal[".", ","]}
KEY, WAS = "key", "was"
"""The columns that every table may have: a row's key, and its keys in older saves."""


class TableSchema(NamedTuple):
    """`cell` has the columns. `places` has the file and line of each."""

    cell: Cell
    keys: tuple[str, ...] = (KEY, "id")
    """The first of these columns that a file has holds its rows' keys."""
    decimal: str = ""
    places: Mapping[str, tuple[str, int]] = {}

    @property
    def fields(self) -> Mapping[str, Field]:
        return self.cell.fields

    @classmethod
    def empty(cls, name: str) -> "TableSchema":
        return cls(Cell(name, {}))


def read_schema(name: str, path: Path, base: TableSchema | None, report: Report) -> TableSchema:
    """The schema, which extends `base` as a game's cell extends a standard one. Mistakes are reported."""
    before = base or TableSchema.empty(name)
    if (root := read_json(path, report)) is None:
        return before
    root = report.table(root, '{"column": default}')
    described = {key for key in root.entries if key.startswith("$")}
    header = read_options(root.without(root.entries.keys() - described), HEADER_KEYS, report, name)
    columns = MappingNode(root.line, root.without(described - {"$doc"}).entries, root.lines)
    cell = read_cell(name, columns, base and base.cell, report)
    keys = (header["$key"],) if "$key" in header else before.keys
    places = {**before.places, **{key: (report.file, line) for key, line in root.lines.items()}}
    for field in cell.fields.values():
        line = root.lines.get(field.name)
        if field.element.type == "entity":
            report.add(line, "a table cannot hold an entity", 'To spawn one, use "prefab".', field.path)
        elif field.timed or field.transient or field.ids or field.was:
            cause = '"was", "timed", "transient" and "ids" are for what is saved, and a table is not'
            report.add(line, cause, "Remove it.", field.path)
        elif field.name == KEY and (KEY not in keys or field.type != "str" or field.shape or field.refers):
            cause = f"every row has {show(KEY)} already, which is text"
            report.add(line, cause, "Remove or rename this column.", field.path)
    return TableSchema(cell, keys, header.get("$decimal", before.decimal), places)
