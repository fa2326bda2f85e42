"""How a map's orientation lays its tiles out, in Tiled's pixels."""

import re
from typing import NamedTuple

from cellengine.addons.tilemap.layout import STAGGER_X, STAGGER_Y, UNSTAGGERED
from cellengine.addons.tilemap.tiled.element import Element

_ORIENTATIONS = ("orthogonal", "isometric", "staggered", "hexagonal", "oblique")
_LARGEST = 2**16


class MapLayout(NamedTuple):
    """`axes`, `corner` and `stagger` are those of a `LayerPlace`, in pixels from the map's root."""

    orientation: str
    axes: tuple[float, float, float, float]
    foot: tuple[float, float]
    """From a tile's middle to the bottom left corner of its picture."""
    corner: tuple[float, float] = (0.0, 0.0)
    stagger: tuple[int, int, float] = (UNSTAGGERED, 0, 0.0)


def read_layout(root: Element, width: int, height: int) -> MapLayout:
    """The layout of a map whose tiles have this size. Raises CellEngineError."""
    name = root.choice("orientation", _ORIENTATIONS, "orientation")
    if name == "isometric":
        return MapLayout(name, (width / 2, -width / 2, height / 2, height / 2), (-width / 2, height / 2))
    if name in ("staggered", "hexagonal"):
        return _staggered(root, name, width, height)
    x, y = (root.number(f"skew{axis}", 0, -_LARGEST, _LARGEST) if name == "oblique" else 0 for axis in "xy")
    if x * y == width * height:
        raise root.refusal("the skew flattens the map to a line", "Change it in Tiled.", "skewx")
    axes = float(width), float(x), float(y), float(height)
    return MapLayout(name, axes, ((x - width) / 2, (height - y) / 2))


def _staggered(root: Element, name: str, width: int, height: int) -> MapLayout:
    by_rows = root.choice("staggeraxis", ("y", "x"), "stagger axis") == "y"
    odd = int(root.choice("staggerindex", ("odd", "even"), "stagger index") == "odd")
    side = root.whole("hexsidelength", 0, -_LARGEST, _LARGEST) if name == "hexagonal" else 0
    breadth, length = (width & ~1, height) if by_rows else (height & ~1, width)
    # Tiled 1.10.1 changed how an odd side is rounded. Objects were placed on what the author saw.
    old = [int(each) for each in re.findall("[0-9]{1,9}", root.get("tiledversion", ""))] < [1, 10, 1]
    tip = int(((length & ~1 if old else length) - side) / 2)
    pitch, span = tip + side, 2 * tip + side
    if min(breadth, pitch, span) <= 0:
        cause = f"tiles of {width} x {height} pixels, with a side of {side}, leave no room between rows"
        raise root.refusal(cause, "Correct the tile size or the side length in Tiled.")
    if by_rows:
        foot = -breadth / 2, (length & ~1 if old else span) - span / 2
        axes = float(breadth), 0.0, 0.0, float(pitch)
        return MapLayout(name, axes, foot, (0.0, tip / 2), (STAGGER_Y, odd, side / span))
    axes = float(pitch), 0.0, 0.0, float(breadth)
    return MapLayout(name, axes, (-span / 2, breadth / 2), (tip / 2, 0.0), (STAGGER_X, odd, side / span))
