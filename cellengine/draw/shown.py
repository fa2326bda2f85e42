"""Turns the messages in a text into the player's language, just before it is laid out."""

import re
from itertools import cycle
from typing import Any, Protocol

from cellengine.core.schema.message import MESSAGE, START, unpacked


class Translator(Protocol):
    """What drawing needs of a game's translations."""

    @property
    def language(self) -> str: ...

    def show(self, text: str, markup: bool = False) -> str: ...

    def take_over(self, earlier: Any) -> None: ...


def shown(text: str, translator: Translator | None, markup: bool = False) -> str:
    """With no translator, a message shows as its key."""
    if START not in text:
        return text
    if translator is None:
        from cellengine.draw.text.markup import escape_markup, seal_markup

        pieces = re.split(MESSAGE, text)
        pieces[1::2] = ((unpacked(inside) or [""])[0] for inside in pieces[1::2])
        if markup:
            pieces[::2], pieces[1::2] = map(seal_markup, pieces[::2]), map(escape_markup, pieces[1::2])
        return "".join(pieces)
    return translator.show(text, markup)


def all_shown(
    texts: tuple[str, ...], translator: Translator | None, markup: tuple[Any, ...]
) -> tuple[str, ...]:
    """`shown` for each. Either tuple may have one item for all. Texts that repeat cost no Python."""
    if START not in "".join(texts):
        return texts
    pairs = list(zip(texts * (len(markup) if len(texts) == 1 else 1), cycle(markup)))
    found = {pair: shown(pair[0], translator, bool(pair[1])) for pair in set(pairs)}
    return tuple(map(found.__getitem__, pairs))
