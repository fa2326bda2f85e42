"""A loaded table, which all of a game's worlds share, and the indexes that are made of it on demand."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tables.row import NUMBER, TABLE, TableRow, fixed, unknown_column
from cellengine.addons.tables.schema import KEY, TableSchema
from cellengine.core.errors import error, show
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field
from cellengine.core.schema.reference import unknown_row


class TableContents:
    """`columns` has each column's checked values, in which a reference is a key.

    `former` has today's key for each "was", and `places` each row's file and line.
    """

    def __init__(
        self,
        schema: TableSchema,
        keys: list[str],
        columns: dict[str, list[Any]],
        former: dict[str, str],
        places: list[tuple[str, int]],
        has_keys: bool,
    ) -> None:
        self.name, self.schema, self.former, self.places = schema.cell.name, schema, former, places
        self.fields = {KEY: Field(self.name, KEY, "str"), **schema.fields}
        self.columns, self.has_keys = columns | {KEY: keys}, has_keys
        self.rows = tuple(map(TableRow, keys))
        self.by_key = dict(zip(keys, self.rows, strict=True))
        self.others: Mapping[str, TableContents] = {}
        """All of the game's tables."""
        self._arrays: dict[str, NDArray[Any]] = {}
        self._indexes: dict[tuple[tuple[str, ...], str | None], RowGroups] = {}
        self._packed: dict[str, PackedColumn] = {}

    def field(self, name: str) -> Field:
        if name not in self.fields:
            raise unknown_column(self, name)
        return self.fields[name]

    def target(self, field: Field) -> "TableContents | None":
        """The table that a column refers to, if it does."""
        refers = field.element.refers
        return self.others.get(refers.table) if refers and refers.kind == "row" else None

    def missing(self, key: object) -> tuple[str, str]:
        """The cause and the fix for a key that it lacks."""
        if not self.has_keys:
            fix = f'Give it a column "{KEY}", or name one as "$key" in its schema.'
            return f"the rows of table {show(self.name)} have no keys", fix
        if not key and key != 0:
            return (
                f"no row of table {show(self.name)} is named: the key is {show(key)}",
                "Test for that, or use get().",
            )
        cause, fix = unknown_row(self.name, str(key), self.by_key)
        return cause, fix if isinstance(key, str) else f"{fix} For a row by its position, index rows."

    def array(self, name: str) -> NDArray[Any]:
        """A column as a read-only array. Text, references, lists and json are objects."""
        if name not in self._arrays:
            field, count = self.field(name), len(self.rows)
            if field.is_number or field.type == "color":
                shape = (count, *field.shape, *((4,) if field.type == "color" else ()))
                array = np.array(self.columns[name], field.dtype if field.is_number else np.uint8).reshape(
                    shape
                )
            else:
                array = np.fromiter((vars(row)[name] for row in self.rows), object, count)
            array.flags.writeable = False
            self._arrays[name] = array
        return self._arrays[name]

    def groups(self, columns: tuple[str, ...], weight: str | None = None) -> "RowGroups":
        """Raises CellEngineError if rows cannot be chosen by these columns, or weighted by that one."""
        if (columns, weight) not in self._indexes:
            self._indexes[columns, weight] = RowGroups(self, columns, weight)
        return self._indexes[columns, weight]

    def packed(self, name: str) -> "PackedColumn":
        if name not in self._packed:
            self._packed[name] = PackedColumn(self, name)
        return self._packed[name]

    @cached_property
    def outline(self) -> str:
        """All that compiled code has built in. The rest it reads when it runs."""
        columns = [
            (
                name,
                field.type,
                field.shape,
                each.type,
                each.shape,
                each.values,
                each.min,
                each.max,
                each.refers,
            )
            for name, field in self.fields.items()
            for each in [field.element]
        ]
        prefabs = [self.packed(name).texts for name, field in self.fields.items() if names_prefabs(field)]
        return repr((self.name, columns, prefabs))


def names_prefabs(field: Field) -> bool:
    return getattr(field.element.refers, "kind", "") == "prefab"


def link(tables: Mapping[str, TableContents]) -> None:
    """Give each row its values, with rows in place of the keys that refer to them."""
    for table in tables.values():
        table.others = tables
        columns = [_as_read(table, field, table.columns[name]) for name, field in table.fields.items()]
        names = (*table.fields, TABLE, NUMBER)
        records = zip(*columns, itertools.repeat(table), itertools.count())
        for row, values in zip(table.rows, records, strict=True):
            vars(row).update(zip(names, values, strict=True))


def _as_read(table: TableContents, field: Field, values: list[Any]) -> Iterable[Any]:
    if field.type == "json":
        return [fixed(each.thaw()) for each in values]
    if (target := table.target(field)) is None:
        return values

    if not (field.shape or field.item):
        return map(target.by_key.get, values)

    def rows(keys: Any) -> Any:
        return tuple(map(rows, keys)) if isinstance(keys, tuple) else target.by_key.get(keys)

    return map(rows, values)


class PackedColumn:
    """A column as compiled code reads it. `elements` has one more at the end, so that 0 is always inside.

    Text is its number among `texts`, and a row its number, or -1. A list's items start at its row's `starts`.
    """

    def __init__(self, table: TableContents, name: str) -> None:
        field, flat = table.fields[name].element, table.columns[name]
        self.starts, self.texts = np.zeros(2, np.int64), list[str]()
        if table.fields[name].item:
            self.starts = np.cumsum([0, *map(len, flat), 0], dtype=np.int64)
        for _ in range(len(field.shape) + bool(table.fields[name].item)):
            flat = list(itertools.chain.from_iterable(flat))
        dtype: Any = np.int64
        if target := table.target(field):
            flat = [vars(target.by_key[key])[NUMBER] if key else -1 for key in flat]
        elif field.type == "str":
            self.texts = sorted({*flat} or {""}) if names_prefabs(field) else list(dict.fromkeys([*flat, ""]))
            flat = list(map({text: number for number, text in enumerate(self.texts)}.__getitem__, flat))
        else:
            flat, dtype = flat if field.is_number else list(map(field.stored, flat)), field.dtype
        self.elements = np.array([*flat, 0], dtype)


def group_key(*values: Any) -> str:
    """One text for the values that some columns are to have. For one text, it is that text."""
    plain = [int(each) if isinstance(each, int | np.integer | np.bool_) else each or "" for each in values]
    return str(plain[0]) if len(plain) == 1 else json.dumps(plain)


class RowGroups:
    """A table's rows, in groups that have the same values in some columns. Group 0 is empty.

    Group n is `order[starts[n]:starts[n + 1]]`. With a `weight`, it lacks the rows that weigh nothing, and
    `sums` has the running total within each group. Otherwise each row weighs 1.
    """

    def __init__(self, table: TableContents, columns: tuple[str, ...], weight: str | None) -> None:
        self.fields = [_choosable(table.field(name)) for name in columns]
        self._targets = list(map(table.target, self.fields))
        weights = _weights(table, weight)
        members: dict[str, list[int]] = {}
        for number, (heavy, *values) in enumerate(
            zip(weights, *map(table.columns.__getitem__, columns), strict=True)
        ):
            if heavy:
                members.setdefault(group_key(*values), []).append(number)
        self.numbers = {key: number for number, key in enumerate(members, 1)}
        groups = [[], *members.values()]
        self.rows = [tuple(map(table.rows.__getitem__, group)) for group in groups]
        self.totals = [list(itertools.accumulate(weights[row] for row in group)) for group in groups]
        self.starts = np.cumsum([0, *map(len, groups)], dtype=np.int64)
        self.order = np.array([*itertools.chain.from_iterable(groups), 0], np.int64)
        self.sums = np.array([*itertools.chain.from_iterable(self.totals), 0], np.float64)

    def find(self, values: Sequence[Any]) -> int:
        """A group's number. Raises CellEngineError for a value that its column could never have."""
        for field, value in zip(self.fields, values, strict=True):
            if not isinstance(value, (int, np.integer, np.bool_) if field.is_number else (str, type(None))):
                wanted = "a whole number" if field.is_number else "text"
                raise error(f"{show(value)} is not {wanted}", f"Give {wanted}.", field=field.path)
        if number := self.numbers.get(group_key(*values), 0):
            return number
        for field, target, value in zip(self.fields, self._targets, values, strict=True):
            if field.type == "enum":
                field.check_element(value)
            elif target and value and value not in target.by_key:
                raise error(*target.missing(value), field=field.path)
        return 0

    def find_key(self, key: str) -> int:
        """`find`, for what `group_key` gave."""
        if len(self.fields) != 1:
            return self.find(json.loads(key))
        return self.find([int(key) if self.fields[0].is_number else key])


def _choosable(field: Field) -> Field:
    if field.shape or field.type not in ("str", "enum", "bool", *INTEGER_TYPES):
        fix = f'To weight a pick by it, write pick(by="{field.name}"). Otherwise, loop over the rows.'
        raise error("rows are chosen only by text, a whole number or a bool", fix, field=field.path)
    return field


def _weights(table: TableContents, name: str | None) -> list[float]:
    if name is None:
        return [1.0] * len(table.rows)
    field = table.field(name)
    if field.shape or field.type not in (*INTEGER_TYPES, *FLOAT_TYPES):
        raise error("a weight must be one number", "Pick by another column.", field=field.path)
    weights = list(map(float, table.columns[name]))
    for row, weight, (file, line) in zip(table.rows, weights, table.places, strict=True):
        if not 0 <= weight < math.inf:
            cause, place = f"{weight:g} cannot be a weight", f"{table.name}.{row}.{name}"
            raise error(cause, "Give 0 or more.", file=file, line=line, field=place)
    return weights
