"""What a window tells of the engine: what went wrong in a watched game, and that a start takes a while."""

import traceback
from pathlib import Path
from typing import Any

from cellengine.core.errors import CellEngineError, from_game_code, printable
from cellengine.core.plugin.code import crash
from cellengine.core.schema.color import Color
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


def add_waiting_notice(draw_list: DrawList, assets: BaseAssets, background: Color, step: int) -> None:
    """In the middle of the picture, above a row of dots of which `step` picks the bright one."""
    ink = 0 if 2 * background.r + 5 * background.g + background.b > 1024 else 255
    middle: dict[str, Any] = {"screen": (0.5, 0.5)}
    text = "Getting ready\nOnly the first start takes this long"
    add_text(
        draw_list,
        assets,
        0,
        0,
        value=text,
        color=Color(ink, ink, ink),
        align="center",
        valign="bottom",
        **middle,
    )
    for dot in range(3):
        color = Color(ink, ink, ink, 255 if dot == step % 3 else 70)
        draw_list.add_rectangles(14 * (dot - 1), 16, width=6, height=6, color=color, **middle)


def add_banner(draw_list: DrawList, assets: BaseAssets, notice: str, width: int) -> None:
    lines = [line[:_LONGEST_LINE] for line in notice.split("\n")]
    if len(lines) > _MOST_LINES:
        lines[_MOST_LINES - 1 :] = [f"The terminal has {len(lines) - _MOST_LINES + 1} more."]
    text, wrap = "\n".join(lines), max(width - 2 * _MARGIN, 1)
    height = assets.text_size(text, size=_TEXT_SIZE, wrap=wrap)[1] + 2 * _MARGIN
    hud: dict[str, Any] = {"layer": _TOP_LAYER, "screen": (0, 0)}
    draw_list.add_rectangles(0, 0, width=width, height=height, color="#8c1420", anchor_x=0, anchor_y=0, **hud)
    add_text(draw_list, assets, _MARGIN, _MARGIN, value=text, size=_TEXT_SIZE, wrap=wrap, **hud)
