"""Turns `sprite`, `shape` and `camera` cells into draw list calls. Drawing and picking share it, so they
agree.
"""

import math
from collections.abc import Callable, Iterator
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.batch import Batch, table_in
from cellengine.core.store.buffers import Index, as_slots, take
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.query import members_of
from cellengine.core.store.store import Store
from cellengine.draw import cell_kernels
from cellengine.draw.arguments import TextColumn
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import Camera
from cellengine.draw.cell_kernels import LACKING, VARIED
from cellengine.draw.columns import DEFAULTS, DrawRows
from cellengine.draw.draw_list import DrawList
from cellengine.draw.placement import Placement, Placer
from cellengine.draw.scratch import spread
from cellengine.draw.survey import TextureNumbers, slot_list, surveyed
from cellengine.draw.view import View
from cellengine.draw.visibility import Visibility, faded

_ANIMATED = Filter(frozenset(["animation", "sprite"]))
_SPRITE_FIELDS = "texture", "width", "height", "color", "anchor_x", "anchor_y", "layer", "additive"
_SPRITE_TYPES = tuple((type, ()) for type in ("str", "f32", "f32", "color", "f32", "f32", "i16", "bool"))
_FLOAT = np.dtype(np.float32)
_READABLE = attrgetter("readable")


class SomeRows:
    """A cell's columns, cut down to some rows. Text stays as codes."""

    def __init__(self, cell: Any, rows: Any) -> None:
        self._cell, self._rows = cell, rows

    def __getattr__(self, name: str) -> Any:
        column = getattr(self._cell, name)
        if isinstance(column, np.ndarray):
            return column[self._rows]
        return TextColumn(column.codes[self._rows], column.names)


class SpriteReader:
    """Reads `sprite` cells into a draw list."""

    def __init__(self, store: Store, view: View, assets: BaseAssets) -> None:
        self._store, self._assets, self._table = store, assets, store.table("sprite")
        self._columns = [self._table.columns[name] for name in _SPRITE_FIELDS]
        self._standard = tuple((each.field.type, each.field.shape) for each in self._columns) == _SPRITE_TYPES
        self._numbers, self._view, self._footprints = TextureNumbers(), view, store.table("footprint")

    def footprints(self, index: Index, matrix: Any) -> Any:
        """The `Footprints` of some entities, or None if none has one."""
        if not (self._footprints.allocated and self._footprints.cell.is_new):
            return None
        from cellengine.draw.footprints import read_footprints

        return read_footprints(self._store, self._view, as_slots(index), matrix)

    def add(
        self, draw_list: DrawList, sprite: Batch, rows: Any, placer: Placer, given: dict[str, Any]
    ) -> None:
        """Add a cell's entities, or those that `rows` lists. `given` has more keywords of `add_sprites`."""
        members = members_of(sprite)
        index = members.index if rows is None else members.slots[rows]
        if not (chosen := slot_list(index))[1]:
            return
        read, table = DrawRows(chosen[1], DEFAULTS.copy()), self._table
        for name, column in placer.columns(index).items():
            if column.dtype is _FLOAT:
                read.columns[name] = column
            else:
                given.setdefault(name, spread(column, read.count))
        survey = LACKING
        if self._standard and table_in(sprite) is table and table.allocated:
            sources = tuple(map(_READABLE, self._columns))
            survey = cell_kernels.survey_sprites(sources, table.word.data, table.bit, chosen)
        if survey == LACKING:  # The cell is optional or a game's own, or a field has another type.
            source = sprite if rows is None else SomeRows(sprite, rows)
            given = {name: getattr(source, name) for name in _SPRITE_FIELDS} | given
        else:
            read.columns |= surveyed(survey & ~3, _SPRITE_FIELDS, sources, chosen, placer.scratch)
            if (packed := read.columns["color"]).ndim == 1:
                read.columns["color"] = np.ndarray((len(packed), 4), np.uint8, packed)
            texts = self._store.strings.texts
            if survey & 3 == VARIED:
                numbered = self._numbers.read(sources[0], chosen, texts, len(texts), placer.scratch)
                read.textures, read.columns["texture"] = numbered
            else:
                read.textures = (texts[sources[0].item(chosen[0])],)
        if "" in read.textures and self._store.tables["animation"].allocated:
            given |= self._first_frames(index)
        if self._footprints.allocated:
            draw_list.set_extras(footprints=self.footprints(index, read.columns["matrix"]))
        if (unlit := placer.visibility.unlit(index)) is not None:
            read.columns["unlit"] = unlit
        draw_list.add_cells(read, given, placer.visibility.opacity(index, table_in(sprite)))

    def _first_frames(self, index: Index) -> dict[str, TextColumn]:
        """The textures, if any is blank and has a clip. It shows the first frame until `Animate` has run."""
        animation, textures = self._store.tables["animation"], self._table.columns["texture"]
        if not (self._table.allocated and match_for(self._store, _ANIMATED).members().count):
            return {}
        codes, clips = take(textures.readable, index), take(animation.columns["clip"].readable, index)
        waiting = (codes == 0) & (clips != 0) & animation.has(index)  # 0 is the empty text's code.
        if not waiting.any():
            return {}
        used, which = np.unique(clips[waiting], return_inverse=True)
        codes, names = np.where(self._table.has(index), codes, 0), self._store.strings.texts
        codes[waiting] = len(names) + which
        firsts = [self._assets.clip(names[code]).frames[0] for code in used.tolist()]
        return {"texture": TextColumn(codes, [*names, *firsts])}


def shown_rows(draw_list: DrawList, cell: Any, visibility: Visibility) -> Iterator[tuple[Any, NDArray[Any]]]:
    """The rows of a `shape` or `text` cell that are not hidden, or None for all, and every row's colour.

    The unlit ones come in a turn of their own, during which the draw list adds things unlit.
    """
    index, color = members_of(cell).index, cell.color
    opacity, unlit = visibility.opacity(index, table_in(cell)), visibility.unlit(index)
    shown = None
    if opacity is not None:
        shown, color = opacity > 0, faded(color, opacity)
    if unlit is None:
        yield shown, color
        return
    yield ~unlit if shown is None else shown & ~unlit, color
    with draw_list.unlit():
        yield unlit if shown is None else shown & unlit, color


def add_shapes(
    draw_list: DrawList,
    shape: Any,
    visibility: Visibility,
    placed: Placement,
    footprints: Any,
    announce: Callable[[Any], None] = lambda rows: None,
) -> None:
    """Add `shape` cells to a draw list, a kind at a time. `announce` gets the rows of each
    kind just before.
    """
    groups = shown_rows(draw_list, shape, visibility)
    for kind, shown, color in (
        (kind, *group) for group in groups for kind in ("rectangle", "circle", "line")
    ):
        rows = np.flatnonzero(shape.kind == kind if shown is None else (shape.kind == kind) & shown)
        if not len(rows):
            continue
        announce(rows)
        if footprints is not None and kind != "line":
            draw_list.set_extras(footprints=footprints[rows])
        at, thickness = placed[rows], shape.thickness[rows]
        look: dict[str, Any] = {"x": at.x, "y": at.y, "z": at.z, "screen": at.screen}
        look |= {"color": color[rows], "layer": shape.layer[rows]}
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


def as_camera(camera: Any, at: Placement, zoom: float, offset_x: float = 0, offset_y: float = 0) -> Camera:
    """The `Camera` for one entity's cell. The first row of `at` is that entity, and the last its target."""
    # The y axis gives the angle, so that a parent which mirrors itself to face left does not turn the view.
    (_, across), (_, down) = at.matrix[0].tolist()
    return Camera(
        at.x.item(-1) + offset_x,
        at.y.item(-1) + offset_y,
        at.z.item(-1),
        math.atan2(0.0 - across, down),
        zoom,
        tuple(camera.viewport),
        tuple(camera.bounds),
        camera.snap,
        camera.background,
        tuple(camera.layers),
        camera.eid,
    )
