"""Text as rows of sprites, and the numbers by which all of the interface's sprites name their textures."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core import limits
from cellengine.draw.assets import BaseAssets
from cellengine.draw.text.markup import parse_markup
from cellengine.draw.text.style import Style

SPRITE = np.dtype(
    [
        *((name, "<f4") for name in ("x", "y", "width", "height")),
        ("texture", "<i4"),
        ("color", "u1", 4),
        ("additive", "?"),
    ]
)
_MOST_TEXTS, _MOST_TEXTURES = 4000, 6000


class LaidOut(NamedTuple):
    """`colored` says which of `sprites` have a colour from the markup. Sizes are real pixels."""

    sprites: NDArray[np.void]
    colored: NDArray[np.bool_] | None
    width: int
    height: int
    order: NDArray[np.float32]
    """For each sprite, the share of the text from which it is revealed."""


class Lettering:
    def __init__(self, assets: BaseAssets) -> None:
        self.assets = assets
        self.forget()

    def forget(self) -> None:
        """Start again, after which every sprite must be made again."""
        self._texts: dict[tuple[str, Style], LaidOut] = {}
        self._numbers, self._sizes = {"": 0}, [(1, 1)]
        self._table: tuple[tuple[str, ...], NDArray[np.float32]] | None = None

    @property
    def full(self) -> bool:
        return len(self._numbers) > _MOST_TEXTURES

    def number(self, texture: str) -> int:
        """Raises CellEngineError if there is no such picture."""
        if texture not in self._numbers:
            self._sizes.append(self.assets.size(texture))
            self._numbers[texture], self._table = len(self._numbers), None
        return self._numbers[texture]

    def table(self) -> tuple[tuple[str, ...], NDArray[np.float32]]:
        """Each number's texture and size."""
        self._table = self._table or (tuple(self._numbers), np.array(self._sizes, np.float32))
        return self._table

    def lay_out(self, markup: str, style: Style) -> LaidOut:
        if (found := self._texts.get((markup, style))) is None:
            if len(self._texts) > _MOST_TEXTS:
                self._texts.clear()
            layout = self.assets.typesetter.layout(
                self.assets.shown(markup, True)[: limits.TEXT_LENGTH], style
            )
            sprites, scale = np.zeros(len(layout.textures), SPRITE), style.density
            boxes = layout.boxes.T if layout.density == scale else layout.boxes.T * (scale / layout.density)
            sprites["x"], sprites["y"], sprites["width"], sprites["height"] = boxes
            sprites["texture"] = list(map(self.number, layout.textures))
            if layout.colors is not None:
                sprites["color"] = layout.colors
            colored = None if layout.colors is None else layout.colors.view(np.uint32).ravel() != 0
            size = math.ceil(layout.width * scale), math.ceil(layout.height * scale)
            found = self._texts[markup, style] = LaidOut(sprites, colored, *size, layout.order)
        return found

    def plain(self, markup: str) -> str:
        """What a player reads."""
        return parse_markup(self.assets.shown(markup, True))[0]

    def carets(self, text: str, style: Style) -> dict[int, tuple[int, int]]:
        """For each index between two graphemes of a line, in order: its x, and the next one's far edge."""
        carets, scale = self.assets.typesetter.carets(text, style._replace(markup=False)), style.density
        edges = {each.at: (round(each.x * scale), round((each.x + each.advance) * scale)) for each in carets}
        return {0: (0, 0)} | edges
