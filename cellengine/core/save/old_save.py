"""The objects that a migration step is given: a save's columns, to read and change."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn

import numpy as np

from cellengine.core.errors import Problem, UnknownFieldError, error, show, suggest
from cellengine.core.save.additions import add_entities
from cellengine.core.save.old_attributes import OldAttributes
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import (
    NOBODY,
    RESOURCE_IDS,
    Array,
    SavedCell,
    SavedColumn,
    State,
    default_column,
)
from cellengine.core.save.step_column import as_column, join_rows, one_row, unchanged, widened, writable
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import MAX_ID, Field
from cellengine.core.store.allocator import GENERATION, RETIRED, SLOT_MASK, Ids
from cellengine.core.store.by_id import as_count, as_ids

_REQUIRED: Any = object()


class OldCell:
    """A saved cell or resource. `cell[field]` is a numpy array with a row for each of `ids`.

    Changes to the array are kept. Assigning to `cell[field]` sets or adds a column, and `in`, `del` and
    iteration work on the fields' names. An unknown field raises CellEngineError.
    """

    def __init__(self, name: str, rows: SavedCell, today: Cell | None) -> None:
        self._name, self._rows = name, rows
        self._fields = today.fields if today else {}
        self._handed_out: dict[str, Array] = {}
        self._gone: set[str] = set()

    @property
    def ids(self) -> Ids:
        """The entities that have the cell, in slot order."""
        return self._rows.ids.copy()

    def __len__(self) -> int:
        return len(self._rows.ids)

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._rows.columns))

    def __contains__(self, field: str) -> bool:
        return self._source(field) is not None

    def __getattr__(self, name: str) -> NoReturn:
        raise _no_attribute("cell", name, f"Write cell[{show(name)}] for a field.")

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            raise _no_attribute("cell", name, f"Write cell[{show(name)}] = ... to set a field.", " to set")
        super().__setattr__(name, value)

    def __getitem__(self, field: str) -> Array:
        if len(self) and field not in self and field not in self._gone and _definition(field, self._fields):
            raise error(
                f"the save is from before the cell {show(self._name)} had the field {show(field)}",
                f"Test with `if {show(field)} in cell`, or assign the whole column. "
                "Left alone, it gets today's default.",
            )
        self._find(field)
        if field not in self._handed_out:
            self._handed_out[field] = writable(self._rows.columns[field])
        return self._handed_out[field]

    def __setitem__(self, field: str, values: Any) -> None:
        data = as_column(values, len(self), f"{self._name}.{field}")
        old = self._rows.columns.get(field) or SavedColumn(Field(self._name, field, "json"), data)
        self._rows.columns[field] = dataclasses.replace(old, data=data, written=True)
        # `cell[field] += 1` hands back the array that it read, which stays the column. Any other replaces it.
        if self._handed_out.get(field, values) is not values:
            self._handed_out.pop(field).flags.writeable = False

    def __delitem__(self, field: str) -> None:
        self._find(field)
        del self._rows.columns[field]
        self._handed_out.pop(field, None)
        self._gone.add(field)

    def pop(self, field: str) -> Array:
        """Remove a field, and return its column."""
        values = self[field]
        del self[field]
        return values

    def _source(self, field: str) -> str | None:
        """The saved name of a field, which may be a former name. None if the save lacks the field."""
        columns = self._rows.columns
        if field in columns:
            return field
        today = None if field in self._gone else _definition(field, self._fields)
        return _former(today, [key for key in columns if not columns[key].written]) if today else None

    def _find(self, field: str) -> None:
        """Make sure that the column exists. An older save may have it under a former name, or not at all."""
        columns = self._rows.columns
        if field in columns:
            return
        today = None if field in self._gone else _definition(field, self._fields)
        if today is None:
            cause = f"the saved cell {show(self._name)} has no field {show(field)}"
            raise error(cause, suggest(field, columns, "fields"))
        if (former := self._source(field)) is None:
            columns[field] = SavedColumn(today, default_column(today, len(self)))
            return
        columns[field] = columns.pop(former)
        if former in self._handed_out:
            self._handed_out[field] = self._handed_out.pop(former)
        self._gone.add(former)

    def _settle(self) -> None:
        """Apply the step's in-place changes, and make the arrays read-only, since a later write would be
        lost.
        """
        arrays, self._handed_out = self._handed_out, {}
        for field, values in arrays.items():
            column = self._rows.columns[field]
            if not column.written and not unchanged(values, widened(column)):
                self[field] = values
            elif column.written:
                self._rows.columns[field] = dataclasses.replace(column, data=np.asarray(values))
            values.flags.writeable = False

    def _keep(self, rows: Array) -> None:
        kept = self._rows.only(rows)
        self._rows.ids, self._rows.columns = kept.ids, kept.columns

    def _append(self, ids: Ids) -> None:
        """Add rows for these ids, with today's defaults."""
        rows = self._rows
        for name, column in rows.columns.items():
            today = _definition(name, self._fields)
            if today and not column.written and _same_form(today, column):
                data = np.concatenate([column.data, default_column(today, len(ids))])
                rows.columns[name] = dataclasses.replace(column, data=data)
                continue
            old = widened(column)
            new = np.zeros((len(ids), *old.shape[1:]), old.dtype)
            if today or not (column.written or old.ndim > 1):
                field = today or column.field
                new = widened(SavedColumn(field, default_column(field, len(ids))))
            rows.columns[name] = dataclasses.replace(column, data=join_rows(old, new), written=True)
        rows.ids = np.concatenate([rows.ids, ids])
        self._keep(np.argsort(rows.ids & SLOT_MASK))

    def _positions(self, ids: Ids) -> tuple[Array, Array]:
        """The row of each id, and whether it has one."""
        own = self._rows.ids
        rows = np.searchsorted(own & SLOT_MASK, ids & SLOT_MASK)
        return rows, np.append(own, -1)[rows] == ids

    def __repr__(self) -> str:
        return f"<saved {self._rows.kind} {self._name}({', '.join(self)}): {len(self)} rows>"


class OldSave:
    """The save that a migration step changes. `save[name]` gives a cell or a resource as an OldCell.

    `in`, `del` and iteration work on those names. An unknown name raises CellEngineError. Values are checked
    against today's cells after the last step.
    """

    def __init__(self, state: State, schema: SaveSchema) -> None:
        self._state, self._cells = state, schema.cells
        self._attributes = OldAttributes(state.attributes, schema)
        self._open: dict[str, OldCell] = {}
        self._gone: set[str] = set()

    @property
    def ids(self) -> Ids:
        """Every entity, in slot order."""
        return self._state.entities

    def __iter__(self) -> Iterator[str]:
        return iter(list(self._state.cells))

    def __contains__(self, cell: str) -> bool:
        cells, today = self._state.cells, None if cell in self._gone else _definition(cell, self._cells)
        return cell in cells or (today is not None and _former(today, cells) is not None)

    def __setattr__(self, name: str, value: Any) -> None:
        if not name.startswith("_"):
            fix = "A step changes only cells, resources and entities: write save[cell][field] = ..."
            raise _no_attribute("game", name, fix, " to set")
        super().__setattr__(name, value)

    def __setitem__(self, cell: str, value: Any) -> NoReturn:
        raise error(
            f"a step cannot assign the whole cell {show(cell)}",
            f'To rename one, give it "$was". To copy one, write save.add(old.ids, {show(cell)}, '
            "**{field: old[field] for field in old}).",
        )

    def __getitem__(self, cell: str) -> OldCell:
        return self._cell(cell, create=False)

    def __delitem__(self, cell: str) -> None:
        self[cell]._settle()
        del self._state.cells[cell], self._open[cell]
        self._gone.add(cell)

    def _cell(self, name: str, *, create: bool) -> OldCell:
        cells, today = self._state.cells, _definition(name, self._cells)
        if name not in cells:
            if today and name not in self._gone and (former := _former(today, cells)) is not None:
                cells[name] = cells.pop(former)
                if former in self._open:
                    self._open[name] = self._open.pop(former)
                self._gone.add(former)
            elif today and today.kind == "resource":
                cells[name] = SavedCell("resource", RESOURCE_IDS, {})
            elif today or create:
                cells[name] = SavedCell("cell", NOBODY, {})
            else:
                raise error(f"the save has no cell {show(name)}", suggest(name, cells, "cells"))
        if name not in self._open:
            self._open[name] = OldCell(name, cells[name], today)
        return self._open[name]

    def _entity_cell(self, name: str, *, create: bool) -> OldCell:
        cell = self._cell(name, create=create)
        if cell._rows.kind != "cell":
            raise error(f"{show(name)} is a resource", f"Assign to save[{show(name)}][field].")
        cell._settle()
        return cell

    def system(self, name: str) -> dict[str, Any]:
        """The attributes that a tick system had changed, by name. Changes to the dict are kept."""
        return self._attributes.system(name)

    def gather(self, entities: Any, cell: str, field: str, default: Any = _REQUIRED) -> Array:
        """A copy of one field for each id. If one lacks the cell, gives `default` or raises."""
        ids, saved = as_ids(entities).ravel(), self[cell]
        values, (rows, present) = saved[field], saved._positions(ids)
        if present.all():
            return np.array(values[rows])
        if default is _REQUIRED:
            raise error(f"entity {ids[present.argmin()]} has no cell {show(cell)}", "Pass a default.")
        return np.array(join_rows(values, one_row(default, values))[np.where(present, rows, len(values))])

    def add(self, entities: Any, cell: str, /, **fields: Any) -> None:
        """Give entities a cell. One that has it already gets these fields, and keeps the rest."""
        ids = as_ids(entities).ravel()
        if not (alive := self._state.alive(ids)).all():
            raise error(
                f"entity {ids[alive.argmin()]} is not in the save", "Make new ones with save.spawn()."
            )
        saved = self._entity_cell(cell, create=True)
        if len(fresh := np.unique(ids[~saved._positions(ids)[1]])):
            saved._append(fresh)
        rows = saved._positions(ids)[0]
        for name, values in fields.items():
            given = as_column(values, len(ids), f"{cell}.{name}")
            order = np.arange(len(saved))
            order[rows] = len(saved) + np.arange(len(ids))
            whole = (order >= len(saved)).all()
            if whole:
                saved._gone.discard(name)
            if _definition(name, saved._fields):
                saved._find(name)
            if whole:
                saved[name] = given[order - len(saved)]
            else:
                saved[name] = join_rows(saved[name], given)[order]

    def remove(self, entities: Any, cell: str, /) -> None:
        """Take a cell from those entities that have it."""
        saved = self._entity_cell(cell, create=False)
        saved._keep(~np.isin(saved.ids, as_ids(entities)))

    def spawn(self, count: int) -> Ids:
        """Add `count` entities with no cells, and return their ids."""
        return add_entities(self._state, as_count(count, "entities"))

    def despawn(self, entities: Any) -> None:
        """Remove entities and everything below them."""
        self.finish()
        state, ids = self._state, as_ids(entities).ravel()
        doomed = np.zeros(len(state.slots), np.bool_)
        doomed[ids[state.alive(ids)] & SLOT_MASK] = True
        if "node" in self and "parent" in self["node"]:
            parents, above = as_ids(self["node"]["parent"]), np.zeros(len(doomed), np.int64)
            above[self["node"].ids & SLOT_MASK] = (parents & SLOT_MASK) * state.alive(parents)
            for _ in range(len(above).bit_length()):
                doomed, above = doomed | doomed[above], above[above]
        for name in self:
            if (lost := doomed[self[name].ids & SLOT_MASK]).any():
                self[name]._settle()
                self[name]._keep(~lost)
        following = state.slots + GENERATION
        state.slots = np.where(doomed, np.where(following > MAX_ID, RETIRED, -following), state.slots)

    def finish(self) -> None:
        """Internal: take in every change that the step has made in place."""
        for cell in self._open.values():
            cell._settle()
        self._state.attributes = self._attributes.closed()

    def __repr__(self) -> str:
        return f"<save of {self._state.game}: {len(self.ids)} entities>"


def _no_attribute(owner: str, name: str, fix: str, purpose: str = "") -> UnknownFieldError:
    return UnknownFieldError(Problem(f"a saved {owner} has no attribute {show(name)}{purpose}", fix))


def _definition(name: str, current: Mapping[str, Any]) -> Any:
    """Today's cell or field that has this name, or once had it."""
    return current.get(name) or next((item for item in current.values() if name in item.was), None)


def _former(today: Cell | Field, saved: Collection[str]) -> str | None:
    return next((name for name in (today.name, *today.was) if name in saved), None)


def _same_form(field: Field, column: SavedColumn) -> bool:
    return not field.item and (field.type, field.shape) == (column.field.type, column.data.shape[1:])
