"""The lights of one camera's pass, in terms of no renderer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.color import Color
from cellengine.draw.camera import FittedCamera
from cellengine.draw.columns import Columns, DrawRows
from cellengine.draw.scratch import sealed, spread
from cellengine.draw.view import View


class LightWalls(NamedTuple):
    """The rectangular tiles in and around a camera's view. All beyond them counts as open."""

    opaque: NDArray[np.bool_]
    """By row and column, whether each blocks light."""
    x: float
    """With `y`, the first tile's corner in the world."""
    y: float
    """See `x`."""
    width: float
    """With `height`, a tile's size in world units."""
    height: float
    """See `width`."""


class Lighting(NamedTuple):
    """What multiplies the colours of a pass: the ambient level, plus each light."""

    ambient: tuple[float, float, float]
    """Red, green and blue, where 1 leaves a colour as it is."""
    lights: NDArray[np.float64]
    """A row for each: x, y and radius in the world; red, green and blue; a beam's direction and half angle.

    At the part `t` of its radius, a light has `(1 - t * t) ** 2 / (1 + t * t)` of its strength.
    """
    depths: NDArray[np.float32] | None
    """For each light, how far its rays get. Ray `i` of `n` leaves at `(i + 0.5) / n` of a turn."""
    walls: LightWalls | None
    """None unless the world has a grid of rectangles."""
    ground: NDArray[np.float64]
    """The 2 x 2 matrix from the world's ground to projected pixels."""
    upright: bool
    """Whether a sprite that is anchored below its middle stands, and so takes the light at its foot."""
    area: tuple[float, float, float, float]
    """The left, top, width and height, in the viewport's pixels, of the ground for which all this holds."""
    backdrop: Color | None = None
    """The frame's background, where no earlier pass has drawn over it. It is lit like a floor."""


def lit_area(viewport: Sequence[int]) -> tuple[float, float, float, float]:
    """The ground whose light a viewport needs, in its pixels. A tall sprite's foot may be far below it."""
    width, height = viewport[2:]
    return -0.05 * width, -0.02 * height, 1.1 * width, 1.32 * height


def ground_to_pixels(view: View, fitted: FittedCamera) -> NDArray[np.float64]:
    """The 3 x 3 matrix from the world's ground to a viewport's pixels."""
    to_pixels = np.array([*fitted.affine, (0, 0, 1)])
    to_pixels[:2, :2] = to_pixels[:2, :2] @ np.array(view.axes)[:, :2]
    return to_pixels


def lifts(added: list[DrawRows], columns: Columns, view: View, layers: tuple[int, int]) -> NDArray[Any]:
    """The column `lift` for some calls' rows, which are joined in `columns`."""
    unlit = (columns["layer"] < layers[0]) | (columns["layer"] > layers[1])
    if any("unlit" in rows.columns for rows in added):
        lit = np.zeros(1, np.bool_)
        unlit = unlit | np.concatenate([spread(rows.columns.get("unlit", lit), rows.count) for rows in added])
    with np.errstate(all="ignore"):
        return sealed(np.where(unlit, np.inf, columns["z"] * -view.axes[1][2]).astype(np.float32))
