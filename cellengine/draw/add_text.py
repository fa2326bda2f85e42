"""Adds texts to a draw list, as a sprite for each glyph."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error, show
from cellengine.core.schema.color import parse_color
from cellengine.draw import arguments
from cellengine.draw.arguments import TextColumn, array, texts
from cellengine.draw.assets import BaseAssets
from cellengine.draw.draw_list import DrawList
from cellengine.draw.shown import all_shown, shown
from cellengine.draw.singles import single_row
from cellengine.draw.text.cache import GlyphBatch

_SHORT = 500
_DIMENSIONS = {"color": 1, "screen": 1, "matrix": 2}


def add_text(
    draw_list: DrawList,
    assets: BaseAssets,
    x: ArrayLike,
    y: ArrayLike,
    z: ArrayLike = 0.0,
    *,
    value: Any,
    font: Any = "",
    size: ArrayLike = 16,
    color: ArrayLike = "#ffffff",
    align: Any = "left",
    valign: Any = "top",
    wrap: ArrayLike = 0,
    markup: ArrayLike = False,
    reveal: ArrayLike = 1.0,
    layer: ArrayLike = 0,
    rotation: ArrayLike = 0.0,
    matrix: ArrayLike | None = None,
    screen: ArrayLike | None = None,
) -> None:
    """Add a text at each position. Every argument is one value for all, or one for each.

    The keywords are the `text` cell's fields, and then some of `DrawList.add_sprites`'s.
    Raises CellEngineError, and adds nothing, if an argument is wrong or a font cannot be read.
    """
    if not (hasattr(draw_list, "add_sprites") and hasattr(assets, "texts")):
        fix = "Give a draw list, and then the game's assets."
        raise error(f"add_text was given {show(draw_list)} and {show(assets)}", fix)
    given: dict[str, Any] = {
        "x": x,
        "y": y,
        "z": z,
        "size": size,
        "wrap": wrap,
        "layer": layer,
        "rotation": rotation,
    }
    density = draw_list.density
    if type(value) is str and markup is False and type(reveal) in (int, float) and reveal == 1:
        style = shown(value, assets.translator), font, size, align, valign, wrap, markup, density
        if _add_one(draw_list, assets, given | {"color": color, "matrix": matrix, "screen": screen}, style):
            return
    given |= {"markup": markup, "reveal": reveal}
    given |= {name: each for name, each in (("matrix", matrix), ("screen", screen)) if each is not None}
    if isinstance(color, list | tuple):
        given["color"] = [(parse_color(each) or each) if isinstance(each, str) else each for each in color]
    elif not isinstance(color, str):
        given["color"] = color
    numbers = {name: array(each, "add_text", name) for name, each in given.items()}
    words = {"value": value, "font": font, "align": align, "valign": valign}
    words = {name: _words(name, each) for name, each in words.items()}
    count = next((len(numbers[axis]) for axis in "xyz" if numbers[axis].ndim), 1)
    for name, each in (numbers | {name: column.codes for name, column in words.items()}).items():
        if each.ndim > (one := _DIMENSIONS.get(name, 0)) and (each.ndim > one + 1 or len(each) != count):
            raise error(
                f"the `{name}` given to add_text has shape {each.shape}", f"Give one value, or {count}."
            )
    if not count:
        return

    fields = [_listed(column.codes, column.names) for column in words.values()]
    fields[2:2] = [_listed(numbers.pop("size"))]
    fields += [_listed(numbers.pop("wrap")), _listed(numbers.pop("markup")), (density,)]
    fields[0] = all_shown(fields[0], assets.translator, fields[-2])
    batch = assets.texts.batch(count, tuple(fields))
    if "screen" in numbers:
        on_hud = ~np.isnan(np.atleast_1d(numbers["screen"]).sum(-1))
        for axis in "xy":
            numbers[axis] = np.where(on_hud, np.floor(numbers[axis] * density + 0.5) / density, numbers[axis])
    columns: dict[str, Any] = {"color": color}
    for name, each in numbers.items():
        columns[name] = _for_glyphs(each, batch.lengths) if each.ndim > _DIMENSIONS.get(name, 0) else each
    _add_glyphs(draw_list, batch, columns)


def _add_glyphs(draw_list: DrawList, batch: GlyphBatch, columns: dict[str, Any]) -> None:
    """`columns` has what each glyph takes from its text."""
    glyphs, reveal = dict(batch.columns), columns.pop("reveal")
    order, tints = glyphs.pop("order"), glyphs.pop("color", None)
    if tints is not None:
        columns["color"] = _tinted(columns["color"], tints)
    columns |= glyphs | {"x": np.broadcast_to(columns["x"], len(order))}
    if not (reveal >= 1).all():
        shown = order <= reveal
        for name, each in columns.items():
            if np.ndim(each) > _DIMENSIONS.get(name, 0):
                columns[name] = each[shown]
    draw_list.add_sprites(texture=TextColumn(columns.pop("texture"), batch.names), **columns)
    draw_list.keep_alive(batch)


def _tinted(color: Any, tints: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Each glyph's colour from markup if it has one, which still fades with its text's."""
    given = np.asarray(arguments.color("add_text", "color", color) if isinstance(color, str) else color)
    own = np.full(tints.shape, 255, np.uint8)
    own[:, : given.shape[-1]] = given
    mixed = np.where(tints.any(1, keepdims=True), tints, own)
    mixed[:, 3] = np.where(tints.any(1), tints[:, 3].astype(np.uint16) * own[:, 3] // 255, own[:, 3])
    return mixed


def _add_one(draw_list: DrawList, assets: BaseAssets, given: dict[str, Any], style: tuple[Any, ...]) -> bool:
    """The quick way for one short text with plain arguments. Returns whether it applied."""
    value, font, size, align, valign, wrap, _, density = style
    plain = type(font) is type(align) is type(valign) is str and {type(size), type(wrap)} <= {int, float}
    if not (plain and len(value) <= _SHORT and (record := single_row(given))):
        return False
    if (screen := given["screen"]) is not None and not math.isnan(sum(screen)):
        whole = {axis: (given[axis] * density + 0.5) // 1 / density for axis in "xy"}
        record = single_row(given | whole) or record
    batch = assets.texts.batch(1, tuple((each,) for each in style))
    draw_list.add_glyphs(record, screen, batch)
    draw_list.keep_alive(batch)
    return True


def _words(name: str, value: Any) -> TextColumn:
    return TextColumn(np.array(0), (value,)) if isinstance(value, str) else texts("add_text", name, value)


def _alike(column: NDArray[Any]) -> bool:
    return not column.strides[0] or bool((column == column[0]).all())


def _listed(column: NDArray[Any], names: Sequence[str] | None = None) -> tuple[Any, ...]:
    """A column as a tuple of its values, or of their `names` if they are codes. One item if all rows are
    equal.
    """
    values = [column.flat[0].item()] if not column.ndim or _alike(column) else column.tolist()
    return tuple(values if names is None else map(names.__getitem__, values))


def _for_glyphs(column: NDArray[Any], lengths: NDArray[np.intp]) -> NDArray[Any]:
    if _alike(column):
        return np.array(column[0])
    repeated = column.repeat(lengths, 0)
    repeated.flags.writeable = False  # So that the draw list need not copy it.
    return repeated
