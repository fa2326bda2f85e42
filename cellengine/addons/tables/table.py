"""A world's tables, as game code reads them."""

import bisect
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Generic, NoReturn, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tables.contents import TableContents
from cellengine.addons.tables.row import NUMBER, TableRow, read_only
from cellengine.core.errors import CellEngineError, Problem, UnknownFieldError, error, show, suggest
from cellengine.core.schedule.random_source import current_source
from cellengine.core.services import SavedByReference
from cellengine.core.world.world import BaseWorld

R = TypeVar("R", bound=TableRow)


class UnknownRowError(CellEngineError, KeyError):
    """A key that a table lacks."""


class DataTable(SavedByReference, Generic[R]):
    """One table, such as `world.tables.items`. It reads like a dict of rows by key, and cannot be changed.

    A loop over it gives the rows in their files' order. A whole number as a key stands for its digits. An
    unknown key raises a CellEngineError that is also a KeyError. `table.damage` is `table.column("damage")`.
    """

    rows: tuple[R, ...]
    """All the rows, to index by position."""
    contents: TableContents
    """Internal: what all of the game's worlds share."""
    _world: BaseWorld
    _by_key: dict[Any, R]

    def __init__(self, contents: TableContents, world: BaseWorld) -> None:
        vars(self).update(contents=contents, rows=contents.rows, _world=world, _by_key=contents.by_key)

    def __getitem__(self, key: str | int) -> R:
        """The row with this key. Raises CellEngineError if there is none."""
        if (row := self._by_key.get(key) or self.get(key)) is None:
            raise UnknownRowError(Problem(*self.contents.missing(key)))
        return row

    def get(self, key: str | int | None, default: Any = None) -> R | None:
        """The row with this key, or else `default`."""
        is_number = type(key) is int or isinstance(key, np.integer)
        return self._by_key.get(str(key) if is_number else key, default)

    def __contains__(self, key: Any) -> bool:
        """Whether there is such a row."""
        return self.get(key) is not None

    def __iter__(self) -> Iterator[R]:
        """The rows, in the order of their files."""
        return iter(self.rows)

    def __reversed__(self) -> Iterator[R]:
        return reversed(self.rows)

    def __len__(self) -> int:
        """How many rows it has."""
        return len(self.rows)

    def keys(self) -> tuple[R, ...]:
        """`rows`, since a row is its key."""
        return self.rows

    def values(self) -> tuple[R, ...]:
        """`rows`."""
        return self.rows

    def items(self) -> Iterator[tuple[str, R]]:
        """Each key with its row."""
        return iter(self._by_key.items())

    def where(self, /, **values: Any) -> tuple[R, ...]:
        """The rows that have these values in these columns, which hold text, whole numbers or bools.

        The first call with some columns makes an index of them, and later ones take constant time. Raises
        CellEngineError for an unknown column, or a value that the column could never have.
        """
        groups = self.contents.groups(tuple(values))
        return cast(tuple[R, ...], groups.rows[groups.find(tuple(values.values()))])

    def pick(self, by: str | None = None, **values: Any) -> R | None:
        """A random one of the rows that `where` gives, or None if there is none that weighs anything.

        Its chance is in proportion to the column `by`, or the same for all. It draws one number, from the
        same stream as `random` in a system, and otherwise from the world's. Raises like `where`.
        """
        groups = self.contents.groups(tuple(values), by)
        number = groups.find(tuple(values.values()))
        if not (totals := groups.totals[number]):
            return None
        source = current_source.get()
        point = (source.generator("random") if source else self._world).random() * totals[-1]
        return cast(R, groups.rows[number][bisect.bisect(totals, point, 0, len(totals) - 1)])

    def column(self, name: str) -> NDArray[Any]:
        """A column as a read-only array, in the rows' order. Text, rows and lists are objects in it."""
        return self.contents.array(name)

    def gather(self, keys: Any, name: str, default: Any = None) -> NDArray[Any]:
        """A new array with a column's value for each of many keys, such as a query's field.

        An empty key gives `default`, or raises without one, as an unknown key does. It looks up each
        distinct key of a query's field only once.
        """
        column = self.column(name)
        if hasattr(keys, "codes"):
            codes = keys.codes
            numbers: NDArray[np.intp] = np.zeros(int(codes.max(initial=0)) + 1, np.intp)
            numbers[codes] = 1
            used = numbers.nonzero()[0].tolist()
            numbers[used] = self._numbers(list(map(keys.names.__getitem__, used)), default)
            numbers = numbers[codes]
        elif isinstance(keys, str):
            raise error("gather takes many keys", f"For one, write table[key].{name}.")
        else:
            given = np.asarray(keys, object)
            numbers = np.array(self._numbers(given.ravel().tolist(), default), np.intp).reshape(given.shape)
        if default is None:
            return column[numbers]
        found = np.full((*numbers.shape, *column.shape[1:]), default, column.dtype)
        found[numbers >= 0] = column[numbers[numbers >= 0]]
        return found

    def _numbers(self, keys: Sequence[Any], default: Any) -> list[int]:
        return [-1 if default is not None and key in ("", None) else vars(self[key])[NUMBER] for key in keys]

    if not TYPE_CHECKING:  # So that a misspelt name fails there too.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            if name in self._by_key and name not in self.contents.fields:
                raise UnknownFieldError(
                    Problem(f"{show(name)} is a row", f'Write {self.contents.name}["{name}"].')
                )
            return self.column(name)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise read_only(self.contents.name, name)

    def __setitem__(self, key: object, value: object) -> NoReturn:
        raise read_only(self.contents.name, str(key))

    def saved_as(self) -> tuple[str, Any]:
        """Internal: by its name."""
        return "$table", self.contents.name

    def __repr__(self) -> str:
        return f"<table {self.contents.name}({', '.join(self.contents.fields)}): {len(self):,} rows>"


class Tables:
    """`world.tables`, and the service `tables`. Each `DataTable` is an attribute, and an item by its name."""

    def __init__(self, contents: Mapping[str, TableContents], world: BaseWorld) -> None:
        vars(self).update({name: DataTable(each, world) for name, each in contents.items()})

    def __getitem__(self, name: str) -> DataTable[Any]:
        """The table of this name. Raises CellEngineError if there is none."""
        if name not in vars(self):
            raise UnknownRowError(_unknown_table(self, name))
        table: DataTable[Any] = vars(self)[name]
        return table

    if not TYPE_CHECKING:  # So that a misspelt name fails there too.

        def __getattr__(self, name: str) -> DataTable[Any]:
            if name.startswith("_"):
                raise AttributeError(name)
            raise UnknownFieldError(_unknown_table(self, name))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise read_only("tables", name)

    def __iter__(self) -> Iterator[str]:
        """The names of the tables."""
        return iter(vars(self))

    def __contains__(self, name: object) -> bool:
        """Whether there is a table of this name."""
        return name in vars(self)

    def __len__(self) -> int:
        """How many tables there are."""
        return len(vars(self))

    def __repr__(self) -> str:
        return f"<tables: {', '.join(self) or 'none'}>"


def _unknown_table(tables: Tables, name: str) -> Problem:
    return Problem(f"table {show(name)} is unknown", suggest(name, tables, "tables"))
