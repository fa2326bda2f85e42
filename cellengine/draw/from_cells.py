"""Turns `sprite`, `shape` and `camera` cells into draw list calls. Drawing and picking share it, so they
agree.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.core.store.buffers import as_slots
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.query import members_of
from cellengine.core.store.store import Store
from cellengine.draw.arguments import TextColumn
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import Camera
from cellengine.draw.draw_list import DrawList
from cellengine.draw.placement import Placement

_ANIMATED = Filter(frozenset(["animation", "sprite"]))


class SomeRows:
    """A cell's columns, cut down to some rows. Text stays as codes."""

    def __init__(self, cell: Any, rows: Any) -> None:
        self._cell, self._rows = cell, rows

    def __getattr__(self, name: str) -> Any:
        column = getattr(self._cell, name)
        if isinstance(column, np.ndarray):
            return column[self._rows]
        return TextColumn(column.codes[self._rows], column.names)


class FirstFrames:
    """A view of a `sprite` cell that fills in blank textures with the clip's first frame, until `Animate` has
    run.
    """

    def __init__(self, sprite: Any, store: Store, assets: BaseAssets) -> None:
        self._sprite, self.texture = sprite, sprite.texture
        animated = match_for(store, _ANIMATED).members()
        if not animated.count:
            return
        clips, textures = store.tables["animation"].columns["clip"], store.tables["sprite"].columns["texture"]
        blank = textures.data[animated.index] == 0  # The empty text's code.
        if not (blank.any() and len(sprite)):
            return
        slots = as_slots(animated.index)[blank]
        if not len(slots := slots[clips.data[slots] != 0]):
            return
        own = as_slots(members_of(sprite).index)
        rows = own.searchsorted(slots).clip(max=len(own) - 1)
        rows = rows[own[rows] == slots]
        used, which = np.unique(clips.data[own[rows]], return_inverse=True)
        codes, names = np.array(self.texture.codes), self.texture.names
        codes[rows] = len(names) + which
        firsts = [assets.clip(names[code]).frames[0] for code in used.tolist()]
        self.texture = TextColumn(codes, [*names, *firsts])

    def __getattr__(self, name: str) -> Any:
        return getattr(self._sprite, name)


def add_sprites(draw_list: DrawList, sprite: Any, at: Placement, **more: Any) -> None:
    draw_list.add_sprites(
        at.x,
        at.y,
        at.z,
        matrix=at.matrix,
        screen=at.screen,
        texture=sprite.texture,
        width=sprite.width,
        height=sprite.height,
        color=sprite.color,
        anchor_x=sprite.anchor_x,
        anchor_y=sprite.anchor_y,
        layer=sprite.layer,
        additive=sprite.additive,
        **more,
    )


def add_shapes(
    draw_list: DrawList, shape: Any, placed: Placement, announce: Callable[[Any], None] = lambda rows: None
) -> None:
    """Add `shape` cells to a draw list, a kind at a time. `announce` gets the rows of each
    kind just before.
    """
    for kind in ("rectangle", "circle", "line"):
        rows = np.flatnonzero(shape.kind == kind)
        if not len(rows):
            continue
        announce(rows)
        at, thickness = placed[rows], shape.thickness[rows]
        look: dict[str, Any] = {"x": at.x, "y": at.y, "z": at.z, "screen": at.screen}
        look |= {name: getattr(shape, name)[rows] for name in ("color", "layer")}
        if kind == "rectangle":
            look |= {name: getattr(shape, name)[rows] for name in ("width", "height", "anchor_x", "anchor_y")}
            draw_list.add_rectangles(**look, border=thickness, matrix=at.matrix)
        elif kind == "circle":
            draw_list.add_circles(**look, radius=shape.radius[rows], border=thickness, matrix=at.matrix)
        else:
            with np.errstate(all="ignore"):
                x, y = at.matrix[:, :, 0].T * shape.to_x[rows] + at.matrix[:, :, 1].T * shape.to_y[rows]
                look |= {"to_x": at.x + x, "to_y": at.y + y, "to_z": at.z + shape.to_z[rows]}
            draw_list.add_lines(**look, width=np.where(thickness > 0, thickness, 1))


def as_camera(camera: Any, at: Placement, zoom: float) -> Camera:
    """The `Camera` for one entity's cell. The first row of `at` is that entity, and the last its target."""
    # The y axis gives the angle, so that a parent which mirrors itself to face left does not turn the view.
    (_, across), (_, down) = at.matrix[0].tolist()
    return Camera(
        at.x.item(-1),
        at.y.item(-1),
        at.z.item(-1),
        math.atan2(0.0 - across, down),
        zoom,
        tuple(camera.viewport),
        tuple(camera.bounds),
        camera.snap,
        camera.background,
        tuple(camera.layers),
    )
