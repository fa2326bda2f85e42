"""Keeps an array in a `json` field of `contact_memory`, as base64 that is made only when asked for."""

import base64
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.json_value import FrozenJson, freeze
from cellengine.core.store.store import Store

MEMORY = "contact_memory"
_NULL = FrozenJson(b"null")


class _ArrayJson(FrozenJson):
    """The text of an array that nothing will change."""

    __slots__ = ("_text", "array")
    array: Array
    _text: bytes | None

    def __init__(self, array: Array) -> None:
        object.__setattr__(self, "array", array)
        object.__setattr__(self, "_text", None)

    @property
    def text(self) -> bytes:
        if self._text is None:
            object.__setattr__(self, "_text", b'"%b"' % base64.b64encode(self.array.tobytes()))
        assert self._text is not None
        return self._text

    def __reduce__(self) -> Any:
        return FrozenJson, (self.text,)


def remembers_solids(store: Store) -> bool:
    stored = store.resources[MEMORY].columns["solids"].cells[0]
    return stored is not _NULL and (type(stored) is _ArrayJson or freeze(stored).text != _NULL.text)


class PackedField:
    """Internal: one field. `dtype` is that of a row, and is little-endian."""

    def __init__(self, store: Store, name: str, dtype: Any) -> None:
        self._store, self._name, self._dtype = store, name, np.dtype(dtype)
        self._last: tuple[Any, Array] = _NULL, np.zeros(0, dtype)

    def read(self) -> Array:
        """The same object as was last written, unless the field has changed since."""
        column = self._store.resources[MEMORY].columns[self._name]
        if column.cells[0] is not self._last[0]:
            text = column.read(0)
            try:
                packed = base64.b64decode("" if text is None else text, validate=True)
                return np.frombuffer(packed, self._dtype).copy()
            except (TypeError, ValueError):
                raise self.damaged() from None
        return self._last[1]

    def write(self, array: Array) -> None:
        stored = self._last[0] if array is self._last[1] else _ArrayJson(array) if len(array) else _NULL
        self._store.resources[MEMORY].columns[self._name].cells[0] = stored
        self._last = stored, array

    def damaged(self) -> CellEngineError:
        fix = "Set it to null, and every contact begins again."
        return error("this is not what Collide wrote", fix, field=f"{MEMORY}.{self._name}")
