"""Writes a game's cells as Python classes, for editors and type checkers."""

import keyword
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

from cellengine.addons.tables.contents import TableContents
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.store.query import Query
from cellengine.tools.types.python_text import camel, class_text, is_attribute, reads_as
from cellengine.tools.types.table_types import table_classes

_OPENING = '''"""The game's cells as types, as in `def update(self, transform: Transform) -> None`."""

# ruff: noqa
# fmt: off
from __future__ import annotations

import builtins as _b
import typing as _t

if _t.TYPE_CHECKING:
    import numpy as _np
    import numpy.typing as _npt

    import cellengine as _ce

_Read = _t.TypeVar("_Read")
_Write = _t.TypeVar("_Write")


class _Fixed(_t.Generic[_Read]):
    """A field that can only be read."""

    def __get__(self, cell: _b.object, owner: _t.Any = None) -> _Read: raise NotImplementedError
    def __set__(self, cell: _b.object, value: _t.Never) -> None: raise NotImplementedError


class _Field(_t.Generic[_Read, _Write]):
    """A field that takes more forms than it reads as."""

    def __get__(self, cell: _b.object, owner: _t.Any = None) -> _Read: raise NotImplementedError
    def __set__(self, cell: _b.object, value: _Write) -> None: raise NotImplementedError
'''
_LIST = '''class _List(_b.list[_Read]):
    """A list field."""

    capacity: _b.int
'''
_TABLES = "from cellengine import DataTable as _DataTable, TableRow as _TableRow, Tables as _Tables\n"
_ENDING = """if _t.TYPE_CHECKING:
    class {Query}(_ce.Query):
        "A query whose cells are typed."{batches}

    class {World}(_ce.World):
        "A world of this game."{services}
        {get}
        {resource}
        def query(self, *cells: _b.str, **terms: _t.Iterable[_b.str]) -> {Query}: ...

    class {System}(_ce.System):
        "Derive from this for a typed `self.world` and `self.get_cell`."
        world: {World}  # pyright: ignore{own_services}
        {get_cell}
else:
    from cellengine import Query as {Query}, System as {System}, World as {World}
"""
_IDS = "_Fixed[_npt.NDArray[_np.int64]]"


def cell_types(
    cells: Mapping[str, Cell], services: Iterable[str], tables: Mapping[str, TableContents] | None
) -> str:
    """A module's text. Types are reached through private names, since a field may be called `int`."""
    taken = set(keyword.kwlist)

    def unused(wanted: str) -> str:
        """A name that clashes gets a number."""
        name, number = wanted, 1
        while name in taken:
            number += 1
            name = f"{wanted}{number}"
        taken.add(name)
        return name

    ones = {name: unused(camel(name)) for name in cells}
    arrays = {name: unused(f"{one}Arrays") for name, one in ones.items()}
    row_names = {name: unused(f"{camel(name)}Row") for name in tables or ()}
    classes = (
        text for name, cell in cells.items() for text in _classes(cell, ones[name], arrays[name], row_names)
    )

    def overloads(method: str, parameters: str, *kinds: str, result: str = "{}") -> str:
        """One for each cell of these kinds, and a last for a name that is not written out."""
        chosen = [name for name, cell in cells.items() if cell.kind in kinds]
        forms = [(f"_t.Literal[{name!r}]", result.format(ones[name])) for name in chosen]
        lines = [f"def {method}(self, {parameters.format(key)}) -> {value}: ..." for key, value in forms]
        lines.append(f"def {method}(self, {parameters.format('_b.str')}) -> _t.Any: ...")
        # mypy says so when it gives up comparing so many overloads with each other.
        marks = ["  # type: ignore[performance-limit, unused-ignore]", *[""] * (len(lines) - 1)]
        lines = [f"@_t.overload{mark}\n        {line}{mark}" for line, mark in zip(lines, marks, strict=True)]
        lines = lines if forms else []
        lines.append(f"def {method}(self, *arguments: _t.Any, **named: _t.Any) -> _t.Any: ...")
        return "\n        ".join(lines)

    queried = [name for name, cell in cells.items() if cell.kind == "cell" and name not in dir(Query)]
    typed = {} if tables is None else {"tables": unused("Tables"), "translations": "_ce.Translations"}
    rows = [] if tables is None else [_TABLES, *table_classes(tables, row_names, unused, typed["tables"])]
    ending = _ENDING.format(
        own_services="".join(f"\n        {name}: {kind}" for name, kind in typed.items()),
        **{name: unused(name) for name in ("Query", "World", "System")},
        batches="".join(f"\n        {name}: {arrays[name]}" for name in filter(is_attribute, queried)),
        services="".join(
            f"\n        {name}: {typed.get(name, '_t.Any')}" for name in filter(is_attribute, services)
        ),
        get=overloads("get", "entity: _b.int, cell: {}", "cell"),
        resource=overloads("resource", "name: {}", "resource"),
        get_cell=overloads("get_cell", "name: {}, entity: _t.Any = ...", "cell", result="{} | None"),
    )
    has_lists = any(field.item for cell in cells.values() for field in cell.fields.values())
    return "\n\n".join([_OPENING, *[_LIST] * has_lists, *classes, *rows, ending])


def _classes(cell: Cell, one: str, arrays: str, rows: Mapping[str, str]) -> Iterator[str]:
    about = cell.doc or f'The {cell.kind} "{cell.name}".'
    fields = cell.fields.values()
    if cell.kind == "event":
        members = [(field.name, f"_Fixed[{_reads_as(field, rows)}]", field.doc) for field in fields]
        yield class_text(one, about, [("tick", "_Fixed[_b.int]", ""), *members])
        return
    members = [(field.name, _one(field, rows), field.doc) for field in fields]
    yield class_text(one, about, [("eid", "_Fixed[_b.int]", ""), *members])
    if cell.kind == "cell":
        members = [(field.name, _array(field), field.doc) for field in fields]
        yield class_text(arrays, f"{one} in update_all or a query.", [("eid", _IDS, ""), *members])


def _reads_as(field: Field, rows: Mapping[str, str]) -> str:
    return (field.refers and not field.shape and rows.get(field.refers.table)) or reads_as(field)


def _one(field: Field, rows: Mapping[str, str]) -> str:
    if item := field.item:
        reads = _reads_as(replace(item, shape=(), default=None), rows)
        for length in reversed(item.shape):
            reads = f"_b.tuple[{', '.join([reads] * length if length <= 4 else [reads, '...'])}]"
        plain = not item.shape and item.type not in ("color", "entity") and not item.refers
        return f"_Field[_List[{reads}], _t.Iterable[{reads if plain else '_t.Any'}]]"
    takes = {"color": "_b.str | _t.Sequence[_b.int]", "entity": "_b.int | None"}.get(field.type)
    takes = "_b.str | None" if field.refers else takes
    return f"_Field[{_reads_as(field, rows)}, {takes}]" if takes and not field.shape else reads_as(field)


def _array(field: Field) -> str:
    if field.type == "color":
        return "_Field[_npt.NDArray[_np.uint8], _npt.ArrayLike]"
    return f"_Field[_npt.NDArray[_np.{field.dtype.name}], _npt.ArrayLike]" if field.is_number else "_t.Any"
