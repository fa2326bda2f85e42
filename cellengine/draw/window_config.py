"""The `window` section of game.yaml."""

from typing import Annotated

import pydantic

from cellengine.core import limits
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import MappingNode
from cellengine.core.schema.option_value import read_options
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.view import View

CURSORS = "arrow", "hand", "text", "crosshair", "hidden"
"""The cursors that need no picture."""
_READABLE, _SMALL_DISPLAY = 480, (1280, 720)
Side = Annotated[int, pydantic.Field(ge=1, le=limits.VIEW_PIXELS)]
WINDOW_KEYS = {
    "title": str,
    "icon": str,
    "cursor": str,
    "cursor_anchor": tuple[
        Annotated[float, pydantic.Field(ge=0, le=1)], Annotated[float, pydantic.Field(ge=0, le=1)]
    ],
    "size": tuple[Side, Side],
    "fullscreen": bool,
}


@dataclass(frozen=True)
class WindowConfig:
    """How a game's window opens. What is empty follows from the game's name and its view."""

    title: str = ""
    icon: str = ""
    cursor: str = "arrow"
    cursor_anchor: tuple[float, float] = (0.0, 0.0)
    size: tuple[int, int] | None = None
    fullscreen: bool = False

    def opening_size(self, view: View) -> tuple[int, int]:
        """A small view that scales opens enlarged by a whole number, so that its text can be read."""
        width, height = view.size
        times = min(
            -(-_READABLE // min(width, height)), _SMALL_DISPLAY[0] // width, _SMALL_DISPLAY[1] // height
        )
        return self.size or (
            view.size if view.scale == "none" or times < 2 else (width * times, height * times)
        )


def read_window(table: MappingNode, report: Report) -> WindowConfig:
    return WindowConfig(**read_options(table, WINDOW_KEYS, report, "window"))
