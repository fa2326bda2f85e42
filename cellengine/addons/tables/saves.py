"""Brings the keys in a save up to date with today's tables."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tables import FOLDER
from cellengine.addons.tables.contents import TableContents
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.save.state import SavedCell, State
from cellengine.core.schema import lists
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field


def follow_rows(
    state: State, cells: Mapping[str, Cell], tables: Mapping[str, TableContents], dropped: Collection[str]
) -> None:
    """Rename keys by "was", and empty those that are `dropped`. Raises CellEngineError for other losses."""
    problems: list[Problem] = []
    for held in (state.cells, *state.events.values()):
        for name, rows in held.items():
            columns = dict(rows.columns)
            for field, table in _references(cells[name], rows, tables):
                data = columns[field.name].data
                keys = set((lists.split(data)[1] if field.item else data).ravel().tolist())
                moves = {key: table.former.get(key, "") for key in keys if key and key not in table.by_key}
                gone = {
                    key
                    for key, new in moves.items()
                    if not new and f"{FOLDER}.{table.name}.{key}" not in dropped
                }
                problems += (_lost(field, table, key) for key in sorted(gone)[:20])
                if moves:
                    data = _moved_items(moves, data) if field.item else _moved(moves, data)
                    columns[field.name] = dataclasses.replace(columns[field.name], data=data)
            if columns != rows.columns:
                held[name] = SavedCell(rows.kind, rows.ids, columns)
    if problems:
        raise CellEngineError(*problems)


def _references(
    cell: Cell, rows: SavedCell, tables: Mapping[str, TableContents]
) -> Iterator[tuple[Field, TableContents]]:
    for field in cell.fields.values():
        if (refers := field.element.refers) and field.name in rows.columns:
            yield field, tables[refers.table]


def _moved(moves: Mapping[str, str], keys: NDArray[Any]) -> NDArray[Any]:
    return np.array([moves.get(key, key) for key in keys.ravel().tolist()], object).reshape(keys.shape)


def _moved_items(moves: Mapping[str, str], records: NDArray[Any]) -> NDArray[Any]:
    """A list loses the items that are dropped."""
    lengths, before = lists.split(records)
    items = _moved(moves, before)
    if items.ndim == 1:
        lost = (items == "") & (before != "")
        lengths = lengths - np.bincount(np.arange(len(lengths)).repeat(lengths)[lost], minlength=len(lengths))
        items = items[~lost]
    return lists.join(lengths, items, lists.capacity_of(records))


def _lost(field: Field, table: TableContents, key: str) -> Problem:
    cause = f"the save has the row {show(key)}, which table {show(table.name)} no longer has"
    entry = show(f"{FOLDER}.{table.name}.{key}")
    fix = f'If it was renamed, put {show(key)} in its column "was". '
    fix += f"To let it go, add {entry} to dropped in game.yaml."
    return Problem(cause, fix, field=field.path)
