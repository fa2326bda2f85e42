"""What the text of a field names: a row of a table, a prefab, an asset or a translated message."""

import itertools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import show, suggest

REFERENCE_TYPES = ("row", "prefab", "asset", "message")
"""As a file gives them for "type". Each is stored as a `str`. A cell may have only the first."""
_FEW = 2000


class FieldReference:
    """A field's `refers`. `keys` has the table's rows by key, or is None while they are not known."""

    __slots__ = ("keys", "kind", "table")

    def __init__(self, kind: str, table: str = "", keys: Mapping[str, str] | None = None) -> None:
        self.kind, self.table, self.keys = kind, table, keys

    def __repr__(self) -> str:
        return f"{self.kind} {self.table}".rstrip()

    def allows(self, text: str) -> bool:
        """The empty text, which names nothing, is always allowed."""
        return not text or self.keys is None or text in self.keys

    def row(self, key: str) -> str:
        """A key as game code reads it: its row, or else itself."""
        return self.keys.get(key, key) if self.keys else key

    def rows(self, keys: NDArray[Any]) -> NDArray[Any]:
        """`row`, for an array."""
        flat = keys.ravel().tolist()
        return np.fromiter(map((self.keys or {}).get, flat, flat), object, len(flat)).reshape(keys.shape)


def unknown_row(table: str, key: str, keys: Collection[str]) -> tuple[str, str]:
    """The cause and the fix for a key that a table lacks. It compares only some of very many keys."""
    likely: Collection[str] = keys
    if len(keys) > _FEW:
        ends = (each for each in keys if each[:3] == key[:3] or each[-3:] == key[-3:])
        likely = list(itertools.islice(ends, _FEW)) or list(itertools.islice(keys, 21))
    return f"table {show(table)} has no row {show(key)}", suggest(key, likely, "rows")
