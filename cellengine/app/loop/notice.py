"""What went wrong in a watched or inspected game, as text and as a banner across its window."""

import traceback
from pathlib import Path
from typing import Any

from cellengine.core.errors import CellEngineError, from_game_code, printable
from cellengine.core.plugin.code import crash
from cellengine.draw import DrawList
from cellengine.draw.add_text import add_text
from cellengine.draw.assets import BaseAssets

_MOST_LINES, _LONGEST_LINE = 6, 400
_TEXT_SIZE, _MARGIN = 14, 8
_TOP_LAYER = 2**15 - 1


def summary(failure: BaseException, folder: Path) -> str:
    """A line for each problem, with files named from the game's folder."""
    if isinstance(failure, CellEngineError) and not from_game_code(failure):
        lines = list(map(str, failure.problems))
    else:
        place = crash(failure)
        lines = [f"{place.file}:{place.line}: {place.cause}", *getattr(failure, "__notes__", ())]
    for home in (folder.absolute(), folder):
        lines = [line.removeprefix(str(home / "_")[:-1]) for line in lines]
    return "\n".join(map(printable, lines))


def in_full(failure: BaseException) -> str:
    """The problems of a mistake in the game's files, or the traceback of any other exception."""
    if isinstance(failure, CellEngineError) and not from_game_code(failure):
        return str(failure)
    return "\n".join(map(printable, "".join(traceback.format_exception(failure)).expandtabs().splitlines()))


def add_banner(draw_list: DrawList, assets: BaseAssets, notice: str, width: int) -> None:
    lines = [line[:_LONGEST_LINE] for line in notice.split("\n")]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"The terminal has {len(lines) - _MOST_LINES + 1} more."]
    text, wrap = "\n".join(lines), max(width - 2 * _MARGIN, 1)
    height = assets.text_size(text, size=_TEXT_SIZE, wrap=wrap)[1] + 2 * _MARGIN
    hud: dict[str, Any] = {"layer": _TOP_LAYER, "screen": (0, 0)}
    draw_list.add_rectangles(0, 0, width=width, height=height, color="#8c1420", anchor_x=0, anchor_y=0, **hud)
    add_text(draw_list, assets, _MARGIN, _MARGIN, value=text, size=_TEXT_SIZE, wrap=wrap, **hud)
