"""Finds the topmost entity at points of a frame."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.draw import kernels
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import FittedCamera
from cellengine.draw.columns import DrawRows
from cellengine.draw.draw_list import DrawList
from cellengine.draw.frame import Frame, Run, Sprites
from cellengine.draw.scratch import sealed

Array = NDArray[Any]


class OwnedList(DrawList):
    """A draw list that tags each row with its entity, for picking. Set `owners` before each call that adds
    rows.
    """

    owners: NDArray[np.int64]

    def _add(self, rows: DrawRows, kept: NDArray[np.bool_] | None = None) -> None:
        rows.values = {"entity": sealed(self.owners)}
        super()._add(rows, kept)


def pick(frame: Frame, assets: BaseAssets, x: Array, y: Array) -> NDArray[np.int64]:
    """For each point of a frame made from an `OwnedList`, the last entity to put colour there, or 0."""
    found = np.zeros(len(x), np.int64)
    for each in frame.passes:
        fitted = FittedCamera(each.viewport, each.affine, (0.0, 0.0))
        points = np.flatnonzero(fitted.holds(x, y))
        if each.background is not None:
            found[points] = 0
        for run in each.runs:
            if isinstance(run, Run) and len(points):
                rows = _topmost(run.sprites, assets, *fitted.from_screen(x[points], y[points]))
                found[points[rows >= 0]] = run.values["entity"][rows[rows >= 0]]
    return found


def _topmost(sprites: Sprites, assets: BaseAssets, x: Array, y: Array) -> Array:
    """The last row that shows at each projected point, or -1."""
    quads, found = sprites.quads(), np.full(len(x), -1)
    # Each round takes the next quad down at every point that has met only transparent pixels so far.
    waiting, rows = np.arange(len(x)), np.full(len(x), len(sprites))
    while len(waiting):
        inside = np.empty((len(waiting), 2))
        kernels.next_quad(quads, x[waiting], y[waiting], rows, inside)
        waiting, rows, inside = waiting[rows >= 0], rows[rows >= 0], inside[rows >= 0]
        shows = _shows(sprites, assets, rows, inside)
        found[waiting[shows]] = rows[shows]
        waiting, rows = waiting[~shows], rows[~shows]
    return found


def _shows(sprites: Sprites, assets: BaseAssets, rows: Array, inside: Array) -> Array:
    """Whether each row has colour at a (u, v) of its quad. An outline counts as filled."""
    shows: Array = sprites.color[rows, 3] > 0
    shows &= ~sprites.ellipse[rows] | (np.square(inside - 0.5).sum(1) <= 0.25)
    textures = sprites.texture[rows]
    for number in np.unique(textures).tolist():
        if name := sprites.textures[number]:
            image, these = assets.image(name), textures == number
            column, row = (inside[these] * image.shape[1::-1]).astype(np.intp).T
            shows[these] &= image[row, column, 3] > 0
    return shows
