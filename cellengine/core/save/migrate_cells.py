"""Matches saved cells and fields to today's, by name and by `was`, and applies `dropped` to any loss."""

import dataclasses
from collections.abc import Collection, Mapping

import numpy as np

from cellengine.core.errors import Problem, show
from cellengine.core.parsing.names import normal
from cellengine.core.save.digest import form, form_of
from cellengine.core.save.fit import Loss, fit
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import Array, SavedCell, SavedColumn
from cellengine.core.save.step_column import widened
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.allocator import Ids

_STEP_FIX = "A step in migrations/ wrote this, so dropped cannot let it go: correct the step, or add one."


@dataclass
class CellMigration:
    """Converts saved cells to today's, and collects the `problems`.

    `saved` is the save before any step ran. `altered` counts, by field, the values that `dropped` allowed to
    be replaced.
    """

    schema: SaveSchema
    saved: Mapping[str, SavedCell]
    problems: list[Problem] = dataclasses.field(default_factory=list)
    altered: dict[str, int] = dataclasses.field(default_factory=dict)

    def cells(self, held: Mapping[str, SavedCell]) -> dict[str, SavedCell]:
        schema, cells = self.schema, {}
        written = {name for name, rows in held.items() if any(each.written for each in rows.columns.values())}
        filled = {
            name for name, rows in held.items() if len(rows.ids) and (rows.kind != "resource" or rows.columns)
        }
        names, displaced = _current_names(held, schema.cells, filled, schema.dropped, written)
        for name, rows in held.items():
            cell = schema.cells[names[name]] if name in names else None
            if cell and cell.kind == rows.kind:
                cells[cell.name] = self._cell(name, rows, cell)
            elif name in filled and schema.dropped.isdisjoint((name, names.get(name))):
                self.problems.append(
                    _name_clash("", name, displaced[name], written)
                    if name in displaced
                    else _lost_cell(name, rows, cell)
                )
        return cells

    def _cell(self, name: str, rows: SavedCell, cell: Cell) -> SavedCell:
        owners, held, columns = (name, cell.name), rows.columns, {}
        dropped = {key for key in held if any(f"{owner}.{key}" in self.schema.dropped for owner in owners)}
        written = {key for key in held if held[key].written}
        names, displaced = _current_names(held, cell.fields, held, dropped, written)
        for key, column in held.items():
            if key in names:
                if not (field := cell.fields[names[key]]).transient:
                    entries = {f"{owner}.{each}" for owner in owners for each in (key, field.name)}
                    columns[field.name] = self._column(column, field, rows.ids, entries)
            elif len(rows.ids) and key not in dropped:
                self.problems.append(
                    _name_clash(f"{cell.name}.", key, displaced[key], written)
                    if key in displaced
                    else _lost_field(cell, key)
                )
        return SavedCell(cell.kind, rows.ids, columns)

    def _column(self, column: SavedColumn, field: Field, ids: Ids, entries: Collection[str]) -> SavedColumn:
        data, losses = fit(column, field, ids)
        if losses and column.written:
            written = self._written(column, ids)
            _, mistakes = fit(dataclasses.replace(column, data=column.data[written]), field, ids[written])
            self.problems += [Problem(loss.cause, _STEP_FIX, field=field.path) for loss in mistakes]
            losses = [] if mistakes else losses
        if losses:
            self._lose(losses, field, entries)
        same = not column.written and form(column) == form_of(field) and not losses
        kept = field.type not in ("enum", "list") or data is column.data
        return column if same and kept else SavedColumn(field, data)

    def _lose(self, losses: list[Loss], field: Field, entries: Collection[str]) -> None:
        dropped = self.schema.dropped
        for loss in losses if dropped.isdisjoint(entries) else ():
            value = "" if loss.value is None else f".{normal(loss.value)}"
            if dropped.isdisjoint(entry + value for entry in entries):
                self.problems.append(Problem(loss.cause, _fix_for_loss(field.path + value), field=field.path))
        marks = {id(loss.rows): loss.rows for loss in losses}
        self.altered[field.path] = int(np.count_nonzero(np.any(list(marks.values()), axis=0)))

    def _written(self, column: SavedColumn, ids: Ids) -> Array:
        """Which rows of a column that a step touched no longer hold what was saved."""
        rows = self.saved.get(column.field.cell)
        if rows is None or column.field.name not in rows.columns:
            return np.ones(len(ids), np.bool_)
        before = dict(zip(rows.ids.tolist(), widened(rows.columns[column.field.name]).tolist(), strict=True))
        # NaN is not equal to itself, so compare the reprs too.
        kept = (
            entity in before and (before[entity] == value or repr(before[entity]) == repr(value))
            for entity, value in zip(ids.tolist(), column.data.tolist(), strict=True)
        )
        return ~np.fromiter(kept, np.bool_, len(ids))


def _current_names(
    held: Collection[str],
    current: Mapping[str, Cell | Field],
    filled: Collection[str],
    dropped: Collection[str],
    written: Collection[str],
) -> tuple[dict[str, str], dict[str, str]]:
    """Match saved names to today's. Returns a map from saved name to current name, and a map from each saved
    name that lost a clash over one current name to the saved name that won.
    """
    names, displaced = dict[str, str](), dict[str, str]()
    for name, definition in current.items():
        former = (other for other in definition.was if other not in current)
        if sources := [other for other in (*former, name) if other in held]:
            chosen = min(
                sources,
                key=lambda other: (
                    other not in filled,
                    other != name or name not in written,
                    other in dropped,
                ),
            )
            names[chosen] = name
            displaced |= {other: chosen for other in sources if other != chosen}
    return names, displaced


def _fix_for_loss(entry: str) -> str:
    return (
        f"To let it go, add {show(entry)} to dropped in game.yaml. "
        f"To convert it, write a step in migrations/ for a version after the save's."
    )


def _name_clash(prefix: str, name: str, chosen: str, written: Collection[str]) -> Problem:
    if chosen in written:
        cause = f"a step wrote {show(chosen)}, but the save also holds {show(name)} for the same place"
        fix = (
            f"Remove one of the two with del in a step, or add {show(prefix + name)} to dropped in game.yaml."
        )
    else:
        cause = f"the save holds both {show(chosen)} and {show(name)}, which now lead to the same place"
        fix = (
            f"To keep the saved {show(chosen)}, add {show(prefix + name)} to dropped in game.yaml. "
            f"To keep the saved {show(name)}, add {show(prefix + chosen)}."
        )
    return Problem(cause, fix, field=prefix + name)


def _lost_field(cell: Cell, key: str) -> Problem:
    path = f"{cell.name}.{key}"
    fix = f'If it was renamed, give the new one "was": {show(key)}. {_fix_for_loss(path)}'
    return Problem("the save holds this field, but the game no longer has it", fix, field=path)


def _lost_cell(name: str, rows: SavedCell, cell: Cell | None) -> Problem:
    count = len(rows.ids)
    held = (
        "this resource"
        if rows.kind == "resource"
        else f"this cell for {count:,} entit{'y' if count == 1 else 'ies'}"
    )
    now = f'it is now of the kind "{cell.kind}"' if cell else "the game no longer has it"
    rename = "" if cell else f'If it was renamed, give the new one "$was": {show(name)}. '
    return Problem(f"the save holds {held}, but {now}", rename + _fix_for_loss(name), field=name)
