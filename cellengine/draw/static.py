"""Sprites that are put together once, so that a renderer can upload them once."""

import itertools
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import error
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import Camera, FittedCamera, whole
from cellengine.draw.columns import DEFAULTS, DRAWN
from cellengine.draw.frame import Run, Sprites
from cellengine.draw.reader import ColumnReader, Textures
from cellengine.draw.scratch import Scratch, sealed
from cellengine.draw.view import View

_keys = itertools.count(1)


def measure(textures: tuple[str, ...], assets: BaseAssets) -> NDArray[np.float32]:
    """Each texture's width and height. Raises one CellEngineError for all that cannot be loaded."""
    assets.load([name for name in textures if name])
    sizes = [assets.size(name) if name else (1, 1) for name in textures]
    return sealed(np.array(sizes, np.float32).reshape(-1, 2))


@dataclass(frozen=True, eq=False)
class _Projected:
    view: View
    assets: BaseAssets
    key: int
    sprites: Sprites
    box: list[float]
    """The bounding box of all the sprites: left, top, right and bottom."""


class StaticSprites:
    """Sprites that never change, which a renderer uploads only once. Show them with `DrawList.add_static`.

    The arguments are those of `DrawList.add_sprites`, and are copied, so make one once and keep it. Raises
    CellEngineError if an argument is wrong, or a number is not finite.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        z: ArrayLike = 0.0,
        *,
        texture: Textures = "",
        width: ArrayLike = 0.0,
        height: ArrayLike = 0.0,
        color: ArrayLike = "#ffffff",
        anchor_x: ArrayLike = 0.5,
        anchor_y: ArrayLike = 0.5,
        additive: ArrayLike = False,
        rotation: ArrayLike = 0.0,
        matrix: ArrayLike | None = None,
    ) -> None:
        given = locals() | {"seamless": True}
        self._rows = rows = ColumnReader("StaticSprites", Scratch()).rows(given)
        rows.columns = {
            name: column if column is DEFAULTS[name] else sealed(column.copy())
            for name, column in rows.columns.items()
        }
        if not all(np.isfinite(rows.columns[name]).all() for name in (*DRAWN, "z")):
            raise error("StaticSprites was given a number that is NaN or infinite", "Leave such sprites out.")
        self._projected: _Projected | None = None

    def __len__(self) -> int:
        """The number of sprites."""
        return self._rows.count

    def __repr__(self) -> str:
        return f"<StaticSprites: {len(self)} sprites>"

    def project(self, view: View, assets: BaseAssets) -> _Projected:
        """Internal: the sprites in projected pixels, kept while the view and the assets stay the same."""
        known, rows = self._projected, self._rows
        if known is None or known.view.axes != view.axes or known.assets is not assets:
            x, y = view.project(*(rows.columns[axis] for axis in "xyz"))
            columns = rows.columns | {"x": sealed(x.astype(np.float32)), "y": sealed(y.astype(np.float32))}
            sprites = Sprites(rows.textures, measure(rows.textures, assets), columns, rows.count)
            corners = sprites.quads() @ np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
            box = corners.min((0, 2)).tolist() + corners.max((0, 2)).tolist()
            known = self._projected = _Projected(view, assets, next(_keys), sprites, box)
        return known


@dataclass(frozen=True, eq=False)
class StaticCall:
    """One call of `add_static`."""

    sprites: StaticSprites
    position: tuple[float, float, float]
    layer: int
    parallax: tuple[float, float]
    opacity: float
    blend: str

    def run(self, view: View, assets: BaseAssets, camera: Camera, fitted: FittedCamera) -> Run | None:
        """The run that shows the batch to this camera, or None if it is out of sight."""
        finite = all(map(math.isfinite, (*self.position, *self.parallax)))
        if not (len(self.sprites) and self.opacity > 0 and finite):
            return None
        projected = self.sprites.project(view, assets)
        x, y = (
            float(axis[0] * self.position[0] + axis[1] * self.position[1] + axis[2] * self.position[2])
            + (1 - float(rate)) * centre
            for axis, rate, centre in zip(view.axes, self.parallax, fitted.centre, strict=True)
        )
        (a, b, e), (c, d, f) = fitted.affine
        if camera.snap:
            across, down, area = whole(a * x + b * y), whole(c * x + d * y), a * d - b * c
            x, y = (d * across - b * down) / area, (a * down - c * across) / area
        left, top, right, bottom = projected.box
        corners = [(u + x, v + y) for u in (left, right) for v in (top, bottom)]
        for (p, q, r), extent in zip(((a, b, e), (c, d, f)), fitted.viewport[2:], strict=True):
            along = [p * u + q * v + r for u, v in corners]
            if max(along) <= 0 or min(along) >= extent:
                return None
        return Run(
            projected.sprites, "", {}, projected.key, (x, y), min(float(self.opacity), 1.0), self.blend
        )
