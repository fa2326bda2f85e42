"""The texts that `str` fields hold, which columns store as small codes."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema import lists
from cellengine.core.schema.field import Field


class Strings:
    """A table of texts and their codes. It only grows, so a snapshot can share one with a running world.

    The store drops unused texts by moving to a new table. Codes depend on history, so they must never reach a
    save, a hash or a game's logic.
    """

    def __init__(self, texts: Iterable[str]) -> None:
        self.texts = list(dict.fromkeys(texts))
        self.codes = dict(zip(self.texts, range(len(self.texts)), strict=True))
        self.weight = sum(map(len, self.texts)) + _OVERHEAD * len(self.texts)

    def code(self, text: str) -> int:
        code = self.codes.get(text)
        if code is None:
            code = self.codes[text] = len(self.texts)
            self.texts.append(text)
            self.weight += len(text) + _OVERHEAD
        return code

    def decode(self, codes: NDArray[np.uint32]) -> NDArray[np.object_]:
        """An array of str with the shape of `codes`."""
        if codes.size < len(self.texts):
            return np.fromiter(map(self.texts.__getitem__, codes.ravel().tolist()), object).reshape(
                codes.shape
            )
        return np.array(self.texts, object)[codes]

    def with_texts(self, field: Field, stored: NDArray[Any]) -> NDArray[Any]:
        """Any field's stored rows, with text in place of its codes if it has any."""
        if field.element.type != "str":
            return stored
        return lists.converted(stored.view(field.record), self.decode) if field.item else self.decode(stored)


# Roughly the bytes that a str and its two entries take beyond its characters.
_OVERHEAD = 128
