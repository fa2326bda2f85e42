"""Python's side of a `Packing`: it turns plain values into words, and back."""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from cellengine.core.schema.json_value import is_text
from cellengine.core.store.store import Store

_FLOAT, _WORD = struct.Struct("d"), struct.Struct("q")


class Absent:
    """The type of `ABSENT`, which is packed for an attribute that does not exist."""

    def __reduce__(self) -> str:
        return "ABSENT"


ABSENT: Any = Absent()


class Packer:
    """A tag, which is an index into `forms`, and then that form's words.

    A form is a type, with the values that it may have if its word is an index into those. Or it is a tuple's
    type and length, with a list of a packer for each item.
    """

    def __init__(self, forms: dict[Any, Any]) -> None:
        self.forms = forms

    def __reduce__(self) -> tuple[Any, ...]:
        return Packer, (self.forms,)

    @property
    def size(self) -> int:
        inner = (sum(item.size for item in case) for case in self.forms.values() if isinstance(case, list))
        return 1 + max([1, *inner])

    def pack(self, store: Store, value: Any, words: Any, at: int = 0) -> bool:
        """Write a Python value's words. False if there is no form for it."""
        form: Any = (type(value), len(value)) if isinstance(value, tuple) else type(value)
        if (case := self.forms.get(form)) is None:
            return False
        words[at], at = list(self.forms).index(form), at + 1
        if isinstance(case, list):
            for packer, item in zip(case, value, strict=True):
                if not packer.pack(store, item, words, at):
                    return False
                at += packer.size
        elif value is not None and value is not ABSENT:
            try:
                words[at] = case.index(value) if case else _as_word(store, value)
            except ValueError:
                return False
        return True

    def unpack(self, store: Store, words: Sequence[int], at: int = 0) -> Any:
        form, case = list(self.forms.items())[words[at]]
        bits, at = words[at + 1], at + 1
        if isinstance(case, list):
            items = []
            for packer in case:
                items.append(packer.unpack(store, words, at))
                at += packer.size
            return tuple.__new__(form[0], items)
        if case or form is str:
            return (case or store.strings.texts)[bits]
        if form is type(None):
            return None
        return form(_FLOAT.unpack(_WORD.pack(bits))[0] if issubclass(form, float | np.floating) else bits)


def _as_word(store: Store, value: Any) -> int:
    if isinstance(value, float | np.floating):
        return _WORD.unpack(_FLOAT.pack(value))[0]  # type: ignore[no-any-return]
    if type(value) is str and not is_text(value):
        raise ValueError
    return store.strings.code(value) if type(value) is str else int(value)
