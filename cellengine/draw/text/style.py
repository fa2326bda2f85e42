"""What goes into laying out a text, and what comes out. Unlike `layout`, it needs no HarfBuzz."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core import limits
from cellengine.core.errors import error, show, suggest

ALIGNS = ("left", "center", "right")
VALIGNS = ("top", "middle", "baseline", "bottom")
ICON_COLOR = (255, 255, 255, 255)


class Style(NamedTuple):
    """The `text` cell's fields of these names."""

    font: str
    size: int
    align: str
    valign: str
    wrap: int
    markup: bool = False
    density: float = 1.0
    """The real pixels for each of the game's. It sharpens the glyphs, and moves no line's break."""


class Caret(NamedTuple):
    """A place between two letters: its index in the text, and its line from the text's position."""

    at: int
    x: float
    top: int
    height: int
    advance: float = 0.0
    """How far the letter after it reaches from `x`, which is less than 0 in right-to-left text."""


class TextLayout(NamedTuple):
    """A texture for each visible glyph, and its box from the text's position: left, top, width, height."""

    textures: tuple[str, ...]
    boxes: NDArray[np.int32]
    """In real pixels, of which `density` make one of the game's."""
    width: int
    height: int
    density: float
    colors: NDArray[np.uint8] | None
    """Each glyph's RGBA from markup, which is all zero where the text's own colour holds."""
    order: NDArray[np.float32]
    """For each glyph, the `reveal` from which it shows."""


def checked_style(
    font: str, size: float, align: str, valign: str, wrap: float, markup: bool = False, density: float = 1.0
) -> Style:
    """Check a text's options, and return them as a Style. Raises CellEngineError."""
    for name, number in (("size", size), ("wrap", wrap)):
        if not isinstance(number, int | float | Real):
            raise error(f"a text's {name} is {show(number)}", "Give a number of pixels.")
    if not isinstance(markup, int | np.bool_):
        raise error(f"a text's markup is {show(markup)}", "Give True or False.")
    if not 1 <= size <= limits.FONT_SIZE:
        fix = f"Give one from 1 to {limits.FONT_SIZE}, and scale the text if it must be larger."
        raise error(f"a text's size is {_shown(size)}", fix)
    if not 0 <= wrap < 2**31:
        raise error(f"a text's wrap is {_shown(wrap)}", "Give a width in pixels, or 0 for none.")
    for key, value, choices in (("align", align, ALIGNS), ("valign", valign, VALIGNS)):
        if value not in choices:
            raise error(f"{key} {show(value)} is unknown", suggest(value, choices, "choices"))
    return Style(font, round(size), align, valign, round(wrap), bool(markup), density)


def _shown(number: float) -> str:
    return show(number) if isinstance(number, int) else f"{float(number):g}"
