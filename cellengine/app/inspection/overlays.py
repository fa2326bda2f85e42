"""Wireframes, markers, links and colliders as line segments, for the window and the page alike."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from cellengine.app.inspection.nodes import parent_slots
from cellengine.core.errors import error, show, suggest
from cellengine.core.save.state import Array
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.buffers import Slots
from cellengine.core.store.by_id import as_ids
from cellengine.draw.camera import Box, Camera
from cellengine.draw.draw_list import DrawList
from cellengine.draw.placement import Placer
from cellengine.draw.plugin import scene_of
from cellengine.draw.static import measure
from cellengine.standard.api import World

COLORS = {
    "wireframes": "#4fd6ff",
    "positions": "#ffe14d",
    "anchors": "#ff5cc8",
    "links": "#ff9f43",
    "colliders": "#5cff8a",
}
KINDS = tuple(COLORS)
LIMIT = 2000

# Outlines are closed runs of points.
_TURNS = np.linspace(0, 2 * np.pi, 97)
_CIRCLE = np.stack([np.cos(_TURNS), np.sin(_TURNS)], -1)
_SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]], np.float64)
_DIAMOND = 7 * _CIRCLE[::24]
_CROSS = np.array([[[-4, 0], [4, 0]], [[0, -4], [0, 4]]], np.float64)


@dataclass(frozen=True, eq=False)
class Lines:
    """`segments` are x0, y0, x1, y1 in projected pixels; or, where `screen` is not NaN, on the HUD."""

    segments: Array
    owners: Array
    screen: Array


@dataclass(frozen=True, eq=False)
class _Placed:
    """`axes` takes each one's x, y and z to pixels, and `point` is where its origin falls."""

    slots: Slots
    point: Array
    axes: Array
    matrix: Array
    screen: Array

    def __getitem__(self, rows: Any) -> "_Placed":
        return _Placed(*(column[rows] for column in vars(self).values()))

    def through(self, matrix: Array, points: Array) -> Array:
        """[n, k, 2] pixels, for k points that are relative to each origin."""
        pixels: Array = self.point[:, None] + points @ matrix.transpose(0, 2, 1)
        return pixels


Runs = Iterator[tuple[_Placed, Array]]
"""Entities, each with a run of points to join: [n, k, 2]."""


def _circle(at: _Placed) -> Array:
    """A circle's points. There are fewer if there are many circles to draw."""
    return _CIRCLE if len(at.slots) <= 200 else _CIRCLE[::6]


class _Geometry:
    def __init__(
        self, world: World, alpha: float, pixel: float, middle: Array, only: Any, limit: int
    ) -> None:
        self._world, self._store = world, world.store
        self._pixel, self._middle, self._limit = pixel, middle, limit
        self._axes = np.array(world.game.view.axes)
        self._placer = Placer(self._store, scene_of(world).last_tick)
        self._placer.begin(alpha)
        slots = self._store.table("transform").slots()
        self._slots = (
            slots if only is None else slots[np.isin(self._store.allocator.ids[slots], as_ids(only))]
        )
        self._distances: Array | None = None

    def _place(self, slots: Slots, *, hud: bool = True) -> _Placed:
        at = self._placer.place(slots)
        screen = at.screen if hud and at.screen is not None else np.full((len(slots), 2), np.nan)
        axes = np.where(np.isnan(screen[:, :1, None]), self._axes, np.eye(2, 3))
        point = np.einsum("nij,jn->ni", axes, np.array([at.x, at.y, at.z], np.float64))
        return _Placed(slots, point, axes, at.matrix.astype(np.float64), screen)

    def _choose(self, wanted: Array, *, hud: bool = True) -> _Placed:
        """The wanted entities, or if they are too many those nearest the middle of the picture."""
        rows = wanted.nonzero()[0]
        if len(rows) > self._limit:
            if self._distances is None:
                at = self._placer.place(self._slots)
                x, y = self._world.game.view.project(at.x, at.y, at.z)
                self._distances = np.square(x - self._middle[0]) + np.square(y - self._middle[1])
            rows = np.sort(rows[self._distances[rows].argpartition(self._limit)[: self._limit]])
        return self._place(self._slots[rows], hud=hud)

    def _having(self, cell: str, *, hud: bool = True) -> _Placed:
        return self._choose(self._store.table(cell).has(self._slots), hud=hud)

    def _fields(self, cell: str, at: _Placed, *names: str) -> Array:
        columns = self._store.table(cell).columns
        return np.stack([columns[name].data[at.slots] for name in names], -1).astype(np.float64)

    def _is(self, cell: str, at: _Placed, field: str, value: str) -> Array:
        column = self._store.table(cell).columns[field]
        return np.asarray(column.data[at.slots] == column.field.codes.get(value, -1))

    def _boxes(self) -> Runs:
        """The corners of sprites and of rectangles."""
        sprites, shapes = self._having("sprite"), self._having("shape")
        codes = self._store.table("sprite").columns["texture"].data[sprites.slots]
        codes, rows = np.unique(codes, return_inverse=True)
        own = measure(tuple(self._store.strings.decode(codes)), self._world.game.assets)[rows]
        rectangles = shapes[self._is("shape", shapes, "kind", "rectangle")]
        for cell, at, fallback in (("sprite", sprites, own), ("shape", rectangles, 0)):
            size = self._fields(cell, at, "width", "height")
            corners = _SQUARE - self._fields(cell, at, "anchor_x", "anchor_y")[:, None]
            yield at, at.through(at.matrix, corners * np.where(size == 0, fallback, size)[:, None])

    def wireframes(self) -> Runs:
        yield from self._boxes()
        shapes = self._having("shape")
        at = shapes[self._is("shape", shapes, "kind", "circle")]
        yield at, at.through(at.matrix, _circle(at) * self._fields("shape", at, "radius")[:, None])
        at = shapes[self._is("shape", shapes, "kind", "line")]
        reach = self._fields("shape", at, "to_x", "to_y", "to_z")
        reach[:, :2] = np.einsum("nij,nj->ni", at.matrix, reach[:, :2])
        yield at, at.through(at.axes, np.stack([np.zeros_like(reach), reach], 1))

    def _mark(self, at: _Placed, outline: Array) -> Array:
        """An outline around each position, which has the same size on the screen at any zoom."""
        marks: Array = at.point[:, None] + outline * np.where(
            np.isnan(at.screen[:, :1, None]), self._pixel, 1
        )
        return marks

    def positions(self) -> Runs:
        at = self._having("transform")
        for stroke in _CROSS:
            yield at, self._mark(at, stroke)

    def anchors(self) -> Runs:
        """A diamond on the anchor, and a line from it to the middle of its box."""
        for at, corners in self._boxes():
            yield at, self._mark(at, _DIAMOND)
            yield at, np.stack([at.point, corners[:, :4].mean(axis=1)], 1)

    def links(self) -> Runs:
        parents = parent_slots(self._store)
        at = self._choose(parents[self._slots] > 0)
        above = self._place(parents[at.slots])
        # No line can join the world to the HUD.
        alike = np.isclose(at.screen, above.screen, equal_nan=True).all(axis=1)
        yield at[alike], np.stack([above.point, at.point], 1)[alike]

    def _outlines(self, every: _Placed) -> Runs:
        """In the world's axes. Only polygons and capsules follow rotation and scale."""
        circles, boxes, polygons, capsules = (
            every[self._is("collider", every, "shape", name)]
            for name in ("circle", "box", "polygon", "capsule")
        )
        yield boxes, (_SQUARE - 0.5) * self._fields("collider", boxes, "width", "height")[:, None]
        yield circles, _circle(every) * self._fields("collider", circles, "radius")[:, None]
        if len(capsules.slots):
            radius, height = self._fields("collider", capsules, "radius", "height").T[:, :, None, None]
            arc = _circle(every)[: len(_circle(every)) // 2 + 1]
            end = arc * radius + (0, 1) * np.maximum(height / 2 - radius, 0)
            yield capsules, np.concatenate([end, -end, end[:, :1]], 1) @ capsules.matrix.transpose(0, 2, 1)
        column = self._store.table("collider").columns["points"]
        if len(polygons.slots) and column.field.polygon:
            lists = column.readable[polygons.slots].view(column.field.record)
            for count in np.unique(lists["length"][lists["length"] > 2]).tolist():
                these = lists["length"] == count
                corners = lists["items"][these][:, [*range(count), 0]]
                yield polygons[these], corners @ polygons.matrix[these].transpose(0, 2, 1)

    def colliders(self) -> Runs:
        """Colliders lie on the ground, in world units."""
        for at, outline in self._outlines(self._having("collider", hud=False)):
            base = at.through(at.axes[:, :, :2], outline)
            yield at, base
            rise = at.axes[:, :, 2] * self._fields("collider", at, "z_height")
            tall = rise.any(axis=1)
            base, top = base[tall], (base + rise[:, None])[tall]
            yield at[tall], top
            for corner in range(
                0, outline.shape[1] - 1, outline.shape[1] // 4 if outline.shape[1] > 9 else 1
            ):
                yield at[tall], np.stack([base[:, corner], top[:, corner]], 1)

    def lines(self, runs: Runs) -> Lines:
        parts = []
        for at, points in runs:
            rows = np.arange(len(points)).repeat(points.shape[1] - 1)
            segments = np.concatenate([points[:, :-1], points[:, 1:]], -1).reshape(-1, 4)
            parts.append((segments, self._store.allocator.ids[at.slots][rows], at.screen[rows]))
        segments, owners, screen = map(np.concatenate, zip(*parts, strict=True))
        shows = np.isfinite(segments).all(axis=1) & (segments[:, :2] != segments[:, 2:]).any(axis=1)
        return Lines(segments[shows], owners[shows], screen[shows])


def overlays(
    world: World,
    kinds: Iterable[str],
    *,
    alpha: float = 1.0,
    pixel: float = 1.0,
    region: Box | None = None,
    only: Any = None,
    limit: int = LIMIT,
) -> dict[str, Lines]:
    """Each kind's lines, for `only` these ids or else for the `limit` nearest the middle of `region`.

    `pixel` is the projected pixels in one of the screen's. `region` is left, top, right and bottom.
    """
    middle = np.zeros(2) if region is None else np.reshape(region, (2, 2)).mean(axis=0)
    found = {}
    with np.errstate(all="ignore"):
        geometry = _Geometry(world, alpha, pixel, middle, only, limit)
        for kind in kinds:
            if kind not in KINDS:
                raise error(f"overlay {show(kind)} is unknown", suggest(kind, KINDS, "overlays"))
            runs: Callable[[], Runs] = getattr(geometry, kind)
            found[kind] = geometry.lines(runs())
    return found


def draw_overlays(
    world: World,
    draw_list: DrawList,
    kinds: Iterable[str],
    alpha: float = 1.0,
) -> None:
    """Add overlays over all else, sized for the list's lowest camera."""
    camera = next(iter(draw_list.cameras), Camera())
    view, pixel = world.game.view, 1 / camera.zoom
    x, y = map(float, view.project(camera.x, camera.y, camera.z))
    found = overlays(world, kinds, alpha=alpha, pixel=pixel, region=(x, y, x, y))
    for kind, lines in found.items():
        color, in_world = COLORS[kind], np.isnan(lines.screen[:, 0])
        x0, y0, x1, y1 = lines.segments[in_world].T
        if len(x0):
            (x0, y0), (x1, y1) = view.unproject(x0, y0), view.unproject(x1, y1)
            top = camera.layers[1]
            draw_list.add_lines(x0, y0, to_x=x1, to_y=y1, width=pixel, color=color, layer=top)
        x0, y0, x1, y1 = lines.segments[~in_world].T
        if len(x0):
            screen, top = lines.screen[~in_world], Camera().layers[1]
            draw_list.add_lines(x0, y0, to_x=x1, to_y=y1, width=1, color=color, layer=top, screen=screen)
