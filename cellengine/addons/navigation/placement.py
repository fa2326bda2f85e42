"""Works out where a grid's tiles lie, from its entity or from a map's layer, and whether it wraps."""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.navigation.terrain import Place
from cellengine.addons.tilemap.layout import STAGGER_X, STAGGER_Y, UNSTAGGERED, LayerPlace
from cellengine.core.errors import error

_PITCH = math.sqrt(3) / 2
"""The distance between rows of regular hexagons, as a part of that between neighbours."""
_ALIGNED = UNSTAGGERED, 0, 0.0


class GridPlace(NamedTuple):
    """The fields of a `Terrain` that say where it is."""

    place: Place
    square: int
    layout: tuple[float, ...]

    def skin(self, height: int, width: int) -> float:
        """It exceeds f32 rounding anywhere on the grid, up to an eighth of a tile."""
        left, top, across, down = self.place
        extent, least = max(abs(left) + width * across, abs(top) + height * down), min(across, down)
        return min(max(least / 1024, extent / 2**22), least / 8)

    def wraps(self, height: int, width: int, periods: tuple[float, ...]) -> tuple[int, int]:
        """Whether the columns and the rows wrap. Raises CellEngineError unless they fit the space."""
        across, slant_x, slant_y, down, _, _, axis, *_ = self.layout
        sides = ("width", "columns", width, across, STAGGER_X), ("height", "rows", height, down, STAGGER_Y)
        for period, (side, lines, count, step, staggered) in zip(periods, sides, strict=True):
            if period <= 0:
                continue
            if not _is_upright(across, slant_x, slant_y, down):
                cause = "space wraps, and the grid's columns and rows do not run along the world's x and y"
                raise error(cause, "Use a map that is not oblique, in a top-down view.", field="tile_grid")
            if not math.isclose(count * step, period, rel_tol=1e-6):
                cause = f"space wraps at a {side} of {period:g}, and the grid's {lines} span {count * step:g}"
                raise error(cause, f"Set wrap.{side} to {count * step:.10g}.", field="tile_grid")
            if axis == staggered and count % 2:
                cause = f"space wraps, and {count} staggered {lines} do not join up"
                raise error(cause, "Give the grid an even number of them.", field="tile_grid")
        return int(periods[0] > 0), int(periods[1] > 0)


def of_rows(x: float, y: float, axes: list[float], layout: str) -> GridPlace:
    """`axes` is the entity's matrix, by rows, times the size of a tile."""
    x, y, across, down = _upright(x, y, axes)
    if layout == "hex_rows":
        corner = x, y + down * _PITCH / 6
        return _placement(LayerPlace((across, 0, 0, down * _PITCH), corner, (STAGGER_Y, 1, 0.5)), 0)
    if layout == "hex_columns":
        corner = x + across * _PITCH / 6, y
        return _placement(LayerPlace((across * _PITCH, 0, 0, down), corner, (STAGGER_X, 1, 0.5)), 0)
    return _placement(LayerPlace((across, 0, 0, down), (x, y), _ALIGNED), 1)


def of_layer(layer: Any) -> GridPlace:
    """`layer` is a `TileLayer`."""
    (left, top, _, _), (axes, (x, y), (axis, odd, side)) = layer.bounds, layer.placement()[1]
    if axis == UNSTAGGERED and (_is_upright(*axes) or layer.grid.map.layout.orientation != "oblique"):
        corners = (left - 0.5, top - 0.5), (left + 0.5, top - 0.5), (left - 0.5, top + 0.5)
        (x, y), (right, beside), (below, lower) = (layer.to_world(*each) for each in corners)
        return of_rows(x, y, [right - x, below - x, beside - y, lower - y], "square")
    a, b, c, d = axes
    if not (math.isfinite(x + y + a + b + c + d) and abs(a * d - b * c) > 1e-18):
        raise error("the grid's tiles have no size", "Do not scale the map to nothing.", field="tile_grid")
    odd ^= (left if axis == STAGGER_X else top) & 1
    return _placement(
        LayerPlace(axes, (x + a * left + b * top, y + c * left + d * top), (axis, odd, side)), 0
    )


def _placement(placed: LayerPlace, square: int) -> GridPlace:
    (a, b, c, d), (axis, _, side) = placed.axes, placed.stagger
    units = {
        UNSTAGGERED: ((1, 0), (0, 1)),
        STAGGER_X: ((1, 0.5), (1, -0.5)),
        STAGGER_Y: ((0.5, 1), (-0.5, 1)),
    }
    (ax, ay), (bx, by) = ((a * u + b * v, c * u + d * v) for u, v in units[axis])
    first, second = math.sqrt(ax * ax + ay * ay), math.sqrt(bx * bx + by * by)
    lengths = first, second, math.sqrt(first * first + second * second)
    if side:
        lengths = (math.sqrt((ax - bx) * (ax - bx) + (ay - by) * (ay - by)),) * 3
    half = 0.5 / (1 + side)
    corners = (half, half), (-half, 1 - half), (half - 1, half)
    width, height = (2 * max(abs(i * u + j * v) for i, j in corners) for u, v in ((ax, bx), (ay, by)))
    numbers = np.array([*placed.axes, *placed.corner, *placed.stagger, ax, ay, bx, by, *lengths], np.float64)
    return GridPlace((*placed.corner, width, height), square, tuple(numbers.tolist()))


def _is_upright(across: float, slant_x: float, slant_y: float, down: float) -> bool:
    return min(across, down) > 1e-9 and abs(slant_x) + abs(slant_y) < 1e-9 * min(across, down)


def _upright(x: float, y: float, axes: list[float]) -> Place:
    if not (math.isfinite(x + y + axes[0] + axes[3]) and _is_upright(*axes)):
        fix = "Do not rotate or flip it, give tiles a size, and show a map in the view that it was made for."
        raise error(
            "the grid's columns and rows do not run along the world's x and y", fix, field="tile_grid"
        )
    return x + 0.0, y + 0.0, axes[0], axes[3]
