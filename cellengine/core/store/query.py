"""Queries: the entities that have some cells, and their fields as arrays."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import Problem, UnknownFieldError, error, show, suggest
from cellengine.core.store.allocator import Ids
from cellengine.core.store.baseline import Baseline, changed_since, take_baseline, watched_columns
from cellengine.core.store.batch import Batch
from cellengine.core.store.buffers import take
from cellengine.core.store.match import Filter, TableSource, match_for
from cellengine.core.store.members import Members
from cellengine.core.store.result_array import ResultArray


@dataclass(frozen=True)
class Terms:
    """What a query or a system asks for. A cell under `changed` is required, like one under `cells`."""

    cells: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    any_of: tuple[str, ...] = ()
    changed: tuple[str, ...] = ()

    @property
    def filter(self) -> Filter:
        return Filter(frozenset(self.cells + self.changed), frozenset(self.without), frozenset(self.any_of))

    @property
    def readable(self) -> dict[str, bool]:
        """The cells whose fields can be read, in order, and for each whether a match may lack it."""
        required = self.cells + self.changed
        return {
            name: name not in required for name in self.cells + self.optional + self.any_of + self.changed
        }


def names(value: str | Iterable[str]) -> tuple[str, ...]:
    """Normalise one name or a list of names to a tuple."""
    if not isinstance(value, Iterable):
        raise error(f"{show(value)} is not a list of cells' names", "Leave it out, or pass [].")
    return (value,) if isinstance(value, str) else tuple(value)


class _UnlessACell:
    """A method of a query, except in a query that asks for a cell of the same name."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __get__(self, query: "Query | None", owner: type) -> Any:
        name = self._method.__name__
        if query is not None and name in terms_of(query).readable:
            return query[name]
        return self._method.__get__(query, owner)


class Query:
    """The entities that have some cells. Make one with `World.query`, and keep it: it stays current.

    Each cell that it asks for is an attribute, whose fields are arrays with a row for each match, in slot
    order. Writes to them reach the world, as in `query.transform.x += 1`. The matches are found again only
    after one of its cells has been added or removed somewhere; with `changed`, every use compares the watched
    values.
    """

    def __init__(self, store: TableSource, terms: Terms) -> None:
        self._terms = terms
        self._match = match_for(store, terms.filter)
        self._watched = watched_columns(store, terms.changed)
        self._baseline: Baseline | None = None
        self._tables = {name: store.table(name) for name in terms.readable}
        self._batches = {
            name: Batch(self._tables[name], self._members, optional=optional)
            for name, optional in terms.readable.items()
        }

    def _members(self) -> Members:
        if self._baseline is None:
            return self._match.members()
        return changed_since(self._match.store, self._watched, self._match.members(), self._baseline)

    def mark_seen(self) -> None:
        """With `changed`, match from now on only the entities that are new or whose values differ from now.

        It copies the watched columns. Saves do not keep that copy, so in a system declare `changed` on the
        class. Without `changed` it does nothing.
        """
        if self._terms.changed:
            self._baseline = take_baseline(self._match.store, self._watched, self._match.members())

    @property
    def ids(self) -> Ids:
        """A new array of the matching ids, in slot order."""
        return np.array(take(self._match.store.allocator.ids, self._members().index)).view(ResultArray)

    @_UnlessACell
    def columns(self) -> dict[str, NDArray[Any]]:
        """A copy of the matches' fields, as one flat array for each: `pandas.DataFrame(query.columns())`.

        The keys are "eid", for the ids, and paths such as "transform.x". Enums and text are str, a colour is
        text such as "#ff8800", and an array, list or json field has an object for each match. A cell under
        `optional` or `any_of` also has a column of its own name, which says who has it. The others' values
        are NaN for floats, masked for whole numbers and bools, and otherwise None.

        If the query asks for a cell called "columns", call `Query.columns(query)`.
        """
        from cellengine.core.store.query_columns import copy_columns

        slots = self._members().slots
        tables = {self._tables[name]: optional for name, optional in self._terms.readable.items()}
        return {"eid": self._match.store.allocator.ids[slots], **copy_columns(tables, slots)}

    def __len__(self) -> int:
        """The number of matches."""
        return (self._match.members() if self._baseline is None else self._members()).count

    def __contains__(self, entity: object) -> bool:
        """Whether this id is among the matches. It does not search them."""
        if not isinstance(entity, int | np.integer):
            return entity in self.ids.tolist()
        return self._match.store.allocator.slot(int(entity)) in self._members()

    def __iter__(self) -> Iterator[int]:
        """The ids of the entities that match when iteration starts, in slot order."""
        yield from self.ids.tolist()

    def __getitem__(self, cell: str) -> Batch:
        """One of its cells by name, as `query.name` gives it. Raises CellEngineError for any other cell."""
        if cell not in self._batches:
            cause = f"the query does not ask for the cell {show(cell)}"
            raise UnknownFieldError(Problem(cause, suggest(cell, self._batches, "cells it asks for")))
        if not self._terms.changed:
            return self._batches[cell]
        # A write changes which entities match, so `q.cell.field += 1` must write to the same ones that it
        # read.
        store, members, version = self._match.store, self._members(), self._match.store.version
        pinned = lambda: members if store.version == version else self._members()  # noqa: E731
        return Batch(self._tables[cell], pinned, optional=self._terms.readable[cell])

    def __getattr__(self, cell: str) -> Batch:
        if cell.startswith("_"):
            raise AttributeError(cell)
        return self[cell]

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise UnknownFieldError(
                Problem(f"a query's {show(name)} cannot be assigned", "Assign to a field.")
            )
        super().__setattr__(name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        """It is pickled and deep-copied with its world, and is then a query of that world's copy."""
        store = self._match.store
        if (world := store.world and store.world()) is None:
            raise error("the query's world is gone", "Keep the world, or pickle query.columns().")
        return _query_of, (world, self._terms), {"_baseline": self._baseline}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)

    def __repr__(self) -> str:
        parts = [f"{kind}={list(cells)}" for kind, cells in vars(self._terms).items() if cells]
        return f"<Query {' '.join(parts) or 'of everything'}: {len(self)} entities>"


def _query_of(world: Any, terms: Terms) -> Any:
    # What stands for a world that a worker could not load must raise later, and not here.
    return Query(world.store, terms) if "store" in vars(world) else world


def terms_of(query: Query) -> Terms:
    """What the query asks for. This is not a method, because a query's attributes are the names of cells."""
    return query._terms


def has_baseline(query: Query) -> bool:
    """Whether `mark_seen` has recorded any values."""
    return query._baseline is not None


def members_of(source: Query | Batch) -> Members:
    """The slots that a query, or one of its cells, covers now."""
    return source._members()
