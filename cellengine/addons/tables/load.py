"""Reads a game's tables, and checks each value against its column and what it refers to."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from cellengine.addons.tables import SCHEMA_SUFFIX
from cellengine.addons.tables.contents import TableContents, link
from cellengine.addons.tables.files import GAME, MODS, TableFile, check_columns, merge_rows
from cellengine.addons.tables.plain_values import plain_values
from cellengine.addons.tables.schema import KEY, WAS, TableSchema, read_schema
from cellengine.addons.tables.spreadsheet_values import NUMBER_TYPES, CellReader, decimal_mark
from cellengine.addons.tables.written import WrittenRow, WrittenRows
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, Node, Scalar
from cellengine.core.schema.cell_file import spelling
from cellengine.core.schema.field import Field
from cellengine.core.schema.field_value import read_value
from cellengine.core.schema.message import START, tr
from cellengine.core.schema.reference import FieldReference, unknown_row

Resolver = Callable[[str, Report], str]
"""From the name of a prefab or an asset to the form that is kept. Raises CellEngineError."""
_SUGGESTIONS = 30
"""Suggesting a key is slow in a long table, so only this many of a file's mistakes get a suggestion."""
_FORMER_KEYS = Field("", WAS, "list", item=Field("", WAS, "str"), capacity=64)


class _WrittenTable:
    """A table whose files have been parsed, so that its keys are known."""

    def __init__(self, name: str, files: list[TableFile]) -> None:
        self.schema, self.is_whole = _schema_of(name, files)
        known = {*self.schema.fields, *self.schema.keys, WAS}
        spelt = {spelling(each): each for each in sorted(known)}
        self.files: list[tuple[TableFile, WrittenRows]] = []
        sound = self.is_whole
        for file in (each for each in files if sound and not each.is_schema):
            written = file.read(
                self.schema.keys, lambda text: text if text in known else spelt.get(spelling(normal(text)))
            )
            if written is not None:
                check_columns(written, name, known, [self.schema.keys[0], *self.schema.fields])
                self.files.append((file, written))
            self.is_whole &= not file.report.count
        self.rows = merge_rows(self.files, lambda first, second: True)
        self.has_keys = all(row.key is not None for _, written in self.files for row in written.rows)


def _schema_of(name: str, files: list[TableFile]) -> tuple[TableSchema, bool]:
    """The schema, and whether it has no mistake."""
    schema, layers = None, dict[int, TableFile]()
    for file in (each for each in files if each.is_schema):
        if (first := layers.setdefault(file.layer, file)) is not file and file.layer != MODS:
            file.report.add(None, f"table {show(name)} has a schema already, in {first.path}", "Remove one.")
        schema = read_schema(name, file.path, schema, file.report)
    if schema is None:
        file = next((each for each in files if each.layer == GAME), files[0])
        fix = f'Write {name}{SCHEMA_SUFFIX} beside it, as a cell is written: {{"name": "", "price": 0}}.'
        file.report.add(None, f"table {show(name)} has no schema", fix)
        return TableSchema.empty(name), False
    return schema, not any(file.report.count for file in files)


class TableLoader:
    """Loads all of a game's tables together, since they refer to each other. Mistakes are reported."""

    def __init__(
        self, files: Mapping[str, list[TableFile]], resolvers: Mapping[str, Resolver], problems: list[Problem]
    ) -> None:
        self._resolvers, self._problems = resolvers, problems
        self._written = {name: _WrittenTable(name, each) for name, each in files.items()}
        self.tables: Mapping[str, TableContents] = {}
        self.tables = {name: self._contents(name, table) for name, table in self._written.items()}
        link(self.tables)

    def bound(self, field: Field, file: str, line: int | None = None) -> Field:
        """A field that refers to a table, as one that holds only that table's keys."""
        refers = field.element.refers
        if refers is None or refers.kind != "row":
            return field
        try:
            if (table := self._written.get(refers.table)) is None:
                raise error(
                    f"table {show(refers.table)} is unknown", suggest(refers.table, self._written, "tables")
                )
            if not table.has_keys:
                fix = f'Give it a column "{KEY}", or name one as "$key" in its schema.'
                raise error(f"the rows of table {show(refers.table)} have no keys to refer to them by", fix)
            keys = self.tables[refers.table].by_key if table.is_whole and self.tables else None
            element = replace(field.element, refers=FieldReference("row", refers.table, keys))
            return replace(field, item=element) if field.item else element
        except CellEngineError as failure:
            self._problems += failure.located(file=file, line=line, field=field.path).problems
            return field

    def _contents(self, name: str, table: _WrittenTable) -> TableContents:
        schema, numbers = table.schema, [list[tuple[int, str, WrittenRow]]() for _ in table.files]
        fields = {**schema.fields, WAS: schema.fields.get(WAS, _FORMER_KEYS)}
        columns = {each: [self._default(field, schema)] * len(table.rows) for each, field in fields.items()}
        places, files = list[tuple[str, int]](), [written.report.file for _, written in table.files]
        for number, (key, definitions) in enumerate(table.rows.items()):
            for file, row in definitions:
                numbers[file].append((number, key, row))
            places.append((files[file], row.line))
        for (_, written), rows in zip(table.files, numbers, strict=True):  # They are in order of layer.
            self._fill(columns, fields, schema, written, rows)
        former = {} if WAS in schema.fields else self._former_keys(name, table, columns.pop(WAS), places)
        return TableContents(schema, list(table.rows), columns, former, places, table.has_keys)

    def _default(self, field: Field, schema: TableSchema) -> Any:
        file, line = schema.places.get(field.name, (schema.cell.file, None))
        report = Report(file, self._problems)
        if field.element.refers:
            self.bound(field, file, line)
            with report.catching(line, field.path):
                return self._resolved(field.default, field.element, report)
        return field.default

    def _fill(
        self,
        columns: Mapping[str, list[Any]],
        fields: Mapping[str, Field],
        schema: TableSchema,
        written: WrittenRows,
        rows: list[tuple[int, str, WrittenRow]],
    ) -> None:
        """Check what one file gives, and put it in the columns. Each row comes with its number and key."""
        given = {
            name: [row.values.get(name) for _, _, row in rows] for name in written.columns if name in fields
        }
        # A schema may give the key a column, as to read a level's number. A mapping has that in front.
        if name := next((each for each in schema.keys if each in fields), None):
            given[name] = [
                Scalar(row.line, key)
                if row.key and row.values.keys().isdisjoint(schema.keys)
                else row.values.get(name)
                for _, key, row in rows
            ]
        numeric = (
            each
            for name, each in given.items()
            if fields[name].type in NUMBER_TYPES and not fields[name].shape
        )
        texts = {text for each in numeric for text in each if type(text) is str} if written.delimiter else ()
        cells, report = CellReader(written.delimiter, schema.decimal or decimal_mark(texts)), written.report
        for name, values in given.items():
            field, column = fields[name], columns[name]
            target = self._written.get(field.refers.table) if field.refers else None
            known = plain_values(values, field, cells, target.rows if target else ())
            for (number, key, row), each in zip(rows, values, strict=True):
                if each in known:
                    column[number] = known[each]
                elif each is not None and not report.full:
                    try:
                        node = cells.node(each, field, row.line) if isinstance(each, str) else each
                        column[number] = known[each] = self._value(node, field, report)
                    except CellEngineError as failure:
                        for problem in failure.problems:
                            at = row.line if isinstance(each, str) else problem.line or each.line
                            report.add(at, problem.cause, problem.fix, f"{schema.cell.name}.{key}.{name}")

    def _value(self, node: Node, field: Field, report: Report) -> Any:
        if field is _FORMER_KEYS and isinstance(node, Scalar):
            node = Items(node.line, [node])
        value = read_value(node, field)
        return self._resolved(value, field.element, report) if field.element.refers else value

    def _resolved(self, value: Any, field: Field, report: Report) -> Any:
        """A reference, or tuples of them, in the form that is kept. Raises CellEngineError."""
        if isinstance(value, tuple):
            return tuple(self._resolved(each, field, report) for each in value)
        if not value or not (refers := field.refers):
            return value
        if refers.kind == "message":
            return value if START in value else tr(normal(value))
        if refers.kind != "row":
            return self._resolvers[refers.kind](value, report)
        table = self._written.get(refers.table)
        if table and table.is_whole and table.has_keys and normal(value) not in table.rows:
            cause, fix = unknown_row(refers.table, value, table.rows if report.count < _SUGGESTIONS else ())
            raise error(cause, fix if report.count < _SUGGESTIONS else "")
        return normal(value)

    def _former_keys(
        self, name: str, table: _WrittenTable, column: list[tuple[str, ...]], places: list[tuple[str, int]]
    ) -> dict[str, str]:
        former: dict[str, str] = {}
        for key, names, place in zip(table.rows, column, places, strict=True):
            for old in map(normal, names) if names else ():
                if old in table.rows or former.setdefault(old, key) != key:
                    whose = (
                        "is still a row" if old in table.rows else f'is also the "was" of {show(former[old])}'
                    )
                    fix = "A saved key can go to one row only: remove or correct it."
                    self._problems.append(
                        Problem(f'its "was", {show(old)}, {whose}', fix, *place, f"{name}.{key}")
                    )
        return former
