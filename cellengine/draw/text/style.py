"""What goes into laying out a text, and what comes out. Unlike `layout`, this module needs no Pillow."""

from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core import limits
from cellengine.core.errors import error, show, suggest

ALIGNS = ("left", "center", "right")
VALIGNS = ("top", "middle", "baseline", "bottom")


class Style(NamedTuple):
    """The `text` cell's fields of these names."""

    font: str
    size: int
    align: str
    valign: str
    wrap: int


class TextLayout(NamedTuple):
    """A texture for each visible glyph, and its box from the text's position: left, top, width, height."""

    textures: tuple[str, ...]
    boxes: NDArray[np.int32]
    width: int
    height: int


def checked_style(font: str, size: float, align: str, valign: str, wrap: float) -> Style:
    """Check a text's options, and return them as a Style. Raises CellEngineError."""
    for name, number in (("size", size), ("wrap", wrap)):
        if not isinstance(number, int | float | Real):
            raise error(f"a text's {name} is {show(number)}", "Give a number of pixels.")
    if not 1 <= size <= limits.FONT_SIZE:
        fix = f"Give one from 1 to {limits.FONT_SIZE}, and scale the text if it must be larger."
        raise error(f"a text's size is {_shown(size)}", fix)
    if not 0 <= wrap < 2**31:
        raise error(f"a text's wrap is {_shown(wrap)}", "Give a width in pixels, or 0 for none.")
    for key, value, choices in (("align", align, ALIGNS), ("valign", valign, VALIGNS)):
        if value not in choices:
            raise error(f"{key} {show(value)} is unknown", suggest(value, choices, "choices"))
    return Style(font, round(size), align, valign, round(wrap))


def _shown(number: float) -> str:
    return show(number) if isinstance(number, int) else f"{float(number):g}"
