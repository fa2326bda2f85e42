"""A row of a table, as game code reads it."""

from typing import TYPE_CHECKING, Any, NoReturn

from cellengine.core.errors import Problem, UnknownFieldError, show, suggest
from cellengine.core.services import SavedByReference

TABLE, NUMBER = "$table", "$number"
"""Where a row's `vars` have its `TableContents`, and its place in them. No column can have these names."""


class TableRow(str, SavedByReference):
    """A row of a table. It is its key, as a `str`, with each column as a read-only attribute.

    So it can be compared with a key, looked up, and written to a field. A column that refers to a row gives
    that row, or None. Lists and arrays are tuples.
    """

    key: str
    """Its key, as a plain `str`."""

    if not TYPE_CHECKING:  # So that a misspelt name fails there too.

        def __getattr__(self, name: str) -> Any:
            if name.startswith("_"):
                raise AttributeError(name)
            raise unknown_column(vars(self)[TABLE], name)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise read_only(vars(self)[TABLE].name, name)

    def __delattr__(self, name: str) -> NoReturn:
        raise read_only(vars(self)[TABLE].name, name)

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return str, (self.key,)

    def __copy__(self) -> "TableRow":
        return self

    def __deepcopy__(self, memo: object) -> "TableRow":
        return self

    def saved_as(self) -> tuple[str, Any]:
        """Internal: by its key."""
        return "$table_row", [vars(self)[TABLE].name, self.key]


class FixedDict(dict[str, Any]):
    """A dict in a `json` column. `dict(value)` gives a copy that can be changed."""

    def _refuse(self, *arguments: Any, **keywords: Any) -> NoReturn:
        raise TypeError("a table is read-only. To change a dict from it, make a copy: dict(value).")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce_ex__(self, protocol: object) -> tuple[Any, ...]:
        return dict, (dict(self),)


def fixed(value: Any) -> Any:
    """Plain data that cannot be changed."""
    if isinstance(value, dict):
        return FixedDict({key: fixed(each) for key, each in value.items()})
    return tuple(map(fixed, value)) if isinstance(value, list) else value


def unknown_column(table: Any, name: str) -> UnknownFieldError:
    cause = f"table {show(table.name)} has no column {show(name)}"
    return UnknownFieldError(Problem(cause, suggest(name, table.fields, "columns")))


def read_only(table: str, name: str) -> UnknownFieldError:
    fix = "Copy the value to a cell's field, and change it there."
    return UnknownFieldError(Problem("a table is read-only", fix, field=f"{table}.{name}"))
