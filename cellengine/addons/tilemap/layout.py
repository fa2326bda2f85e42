"""Where the tiles of any layout lie: rectangles, parallelograms, and staggered diamonds and hexagons."""

from typing import NamedTuple

import numpy as np

from cellengine.draw.arguments import FAR

UNSTAGGERED, STAGGER_X, STAGGER_Y = range(3)


class LayerPlace(NamedTuple):
    """Where a layer lies in the world. A tile's middle is at `axes @ (column + 0.5, row + 0.5) + corner`, but
    half a step farther along its row or column if that is a shifted one.
    """

    axes: tuple[float, float, float, float]
    """The matrix from columns and rows to world units, by rows."""
    corner: tuple[float, float]
    stagger: tuple[int, int, float]
    """STAGGER_X if columns are shifted, or STAGGER_Y if rows are. Then 1 if the odd ones are, or 0 if the
    even. Then a hexagon's side, as a part of its length from tip to tip: 0 for a diamond.
    """


def whole_tile(place: float) -> int:
    """A whole float as a column or a row. NaN, infinite and huge values become FAR, which is in no tile."""
    return int(place) if abs(place) < FAR else FAR


def _shift(line: float, odd: int) -> float:
    """How far a row or column is shifted. Between two of them it is in proportion."""
    return abs(line + odd - 2 * float(np.floor((line + odd) / 2)) - 1) / 2


def middle(placed: LayerPlace, column: float, row: float) -> tuple[float, float]:
    """The world position of a tile's middle."""
    (a, b, c, d), (axis, odd, _), x, y = placed.axes, placed.stagger, column + 0.5, row + 0.5
    if axis == STAGGER_X:
        y += _shift(column, odd)
    elif axis == STAGGER_Y:
        x += _shift(row, odd)
    return a * x + b * y + placed.corner[0], c * x + d * y + placed.corner[1]


def _staggered(along: float, across: float, odd: int, side: float) -> tuple[float, float]:
    """The place in its line, and the line, of the tile that holds a point. Lines are rows or columns."""
    line = np.floor(across - 0.5)
    place = np.floor(along - _shift(line, odd))
    # The border with the next line zigzags about the halfway mark, and is farthest at this tile's tip.
    from_tip, tip = abs(along - _shift(line, odd) - place - 0.5), (1 - side) / (1 + side)
    if across - line - 1 < tip * (0.5 - 2 * from_tip):
        return place, line
    return np.floor(along - _shift(line + 1, odd)), line + 1


def tile_of(placed: LayerPlace, x: float, y: float) -> tuple[int, int]:
    """The column and row whose shape holds a world position."""
    (a, b, c, d), x, y = placed.axes, x - placed.corner[0], y - placed.corner[1]
    (axis, odd, side), area = placed.stagger, a * d - b * c
    column, row = (d * x - b * y) / area, (a * y - c * x) / area
    if axis == STAGGER_X:
        row, column = _staggered(row, column, odd, side)
    elif axis == STAGGER_Y:
        column, row = _staggered(column, row, odd, side)
    return whole_tile(np.floor(column)), whole_tile(np.floor(row))
