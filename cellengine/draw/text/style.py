"""How a text is set. It is apart from the layout, which needs Pillow, and a draw list does not."""

from numbers import Real
from typing import NamedTuple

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


def checked_style(font: str, size: float, align: str, valign: str, wrap: float) -> Style:
    """Raises CellEngineError."""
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
