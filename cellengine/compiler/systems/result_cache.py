"""The cache through which compiled code calls a pure Python function, and those that text needs."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.packer import Packer
from cellengine.core.schema.color import parse_color
from cellengine.core.schema.json_value import is_text
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

CONVERSIONS: dict[str, Callable[[Any], Any]] = {"": lambda value: value, "s": str, "r": repr, "a": ascii}
ROW_BITS = 12
FAILED = object()
CACHE, FILL, ROW, KEY = range(4)


def attempt(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """The entity is handed back for an error, which Python then raises for itself."""
    try:
        return function(*arguments)
    except Exception:
        return FAILED


class ResultCache(Binding):
    """Each row has the packed arguments, whether it is filled, and the result."""

    needs_gil = True

    def __init__(
        self,
        store: Store,
        system: Any,
        words: Any,
        function: Callable[..., Any],
        gives_text: bool,
        packing: Packer,
    ) -> None:
        super().__init__(store, system, words)
        self._function, self._gives_text, self._packing = function, gives_text, packing
        self._rows = np.zeros((2**ROW_BITS, packing.size + 2), np.int64)
        self._strings, self._fill = store.strings, self._work_out
        words[CACHE], words[FILL] = address(self._rows), id(self._fill)

    def before(self) -> bool:
        if self._strings is not self.store.strings:
            self._strings, self._rows[:] = self.store.strings, 0
        return True

    def _work_out(self) -> None:
        key = self.words[KEY:].tolist()
        result = attempt(self._function, self._packing.unpack(self.store, key))
        if self._gives_text:
            result = self.store.strings.code(result) if type(result) is str and is_text(result) else FAILED
        filled = type(result) in (bool, int) and -(2**63) <= result < 2**63
        self._rows[self.words[ROW]] = (*key, filled, result if filled else 0)


def concatenated(*pieces: Any) -> str:
    return "".join(
        each if isinstance(each, str) else format(CONVERSIONS[each[1]](each[0]), each[2]) for each in pieces
    )


def packed_color(text: str) -> int | None:
    return int.from_bytes(color, "little") if (color := parse_color(text)) else None


def sliced(text: str, bounds: Any) -> str:
    return text[slice(*bounds)]


def method_result(name: str, text: str, arguments: Any, names: Any, values: Any) -> Any:
    return getattr(text, name)(*arguments, **dict(zip(names, values, strict=True)))
