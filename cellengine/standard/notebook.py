"""What a notebook shows for a world: its frame, or else a plot of its entities and grids."""

import io
import itertools
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from cellengine.core.errors import CellEngineError, CellEngineWarning

_MOST_IN_SVG = 20_000
"""A browser stalls on more elements than this."""
_SIDE, _MARGIN, _LINE, _MOST_GRIDS = 360, 12, 16, 3
_PAPER, _INK = (24, 26, 32), (220, 222, 228)
_COLORS = np.array(
    [
        (86, 180, 233),
        (230, 159, 0),
        (0, 190, 140),
        (240, 228, 66),
        (204, 121, 167),
        (230, 90, 50),
        (170,) * 3,
    ],
    np.uint8,
)
_RAMP = np.array([(36, 40, 56), (40, 110, 160), (70, 190, 130), (250, 230, 90)])

Legend = list[tuple[str, Any]]
"""Lines of text, each with the colour of its mark or with None."""


def mime_bundle(world: Any) -> dict[str, Any]:
    """The world's picture and a line of text, by MIME type. With no picture, the text counts its cells."""
    picture = _frame(world) or _plot(world)
    counts = ((name, table.holders().count) for name, table in world.store.tables.items())
    lines = [] if picture else [f"  {name}: {count:,}" for name, count in counts if count]
    return {"text/plain": "\n".join([repr(world), *lines]), **picture}


def _frame(world: Any) -> dict[str, Any]:
    draw_list = world.draw()
    view, assets = world.game.view, world.game.assets
    if not any(each.runs for each in draw_list.resolve(view, assets, view.size, 1.0).passes):
        return {}
    try:
        renderer = world.game.open_renderer("gl")
    except CellEngineError:
        if len(draw_list) > _MOST_IN_SVG:
            return {}
        with world.game.open_renderer("svg") as renderer, warnings.catch_warnings():
            warnings.simplefilter("ignore", CellEngineWarning)
            renderer.render(draw_list)
            return {"image/svg+xml": renderer.encode().decode()}
    with renderer:
        renderer.render(draw_list)
        return {"image/png": renderer.encode()}


def _plot(world: Any) -> dict[str, Any]:
    panels = [*_positions(world), *itertools.islice(_grids(world), _MOST_GRIDS)]
    if not panels:
        return {}
    height = _SIDE + 2 * _MARGIN + _LINE * max(len(legend) for _, legend in panels) + _LINE // 4
    image = Image.new("RGB", (len(panels) * (_SIDE + _MARGIN) + _MARGIN, height), _PAPER)
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for number, (panel, legend) in enumerate(panels):
        left = _MARGIN + number * (_SIDE + _MARGIN)
        image.paste(panel, (left, _MARGIN))
        for line, (text, color) in enumerate(legend):
            top = _SIDE + _MARGIN * 3 // 2 + line * _LINE
            if color is not None:
                pen.rectangle((left, top + 3, left + 8, top + 11), tuple(color.tolist()))
            pen.text((left + 14 * (color is not None), top), text[:60], _INK, font)
    png = io.BytesIO()
    image.save(png, "PNG")
    return {"image/png": png.getvalue()}


def _positions(world: Any) -> Iterator[tuple[Image.Image, Legend]]:
    """A dot for each entity with a transform, coloured by which of the game's own cells it has."""
    ids = world.query("transform").ids
    if not len(ids):
        return
    places = world.transforms(ids)
    points = np.stack([places.x, places.y], 1).astype(np.float64)
    finite = np.isfinite(points).all(1)
    if not finite.any():
        return
    ids, points = ids[finite], points[finite] / 2  # Halved, so that no difference overflows.
    low, high = points.min(0), points.max(0)
    dot = 4 if len(ids) <= 2_000 else 2 if len(ids) <= 30_000 else 1
    pixels = ((points - (low + high) / 2) / ((high - low).max() or 1) * (_SIDE - 12) + _SIDE / 2).astype(int)
    kinds, legend = _kinds(world, ids)
    canvas = np.full((_SIDE, _SIDE, 3), _RAMP[0], np.uint8)
    for kind in range(kinds.max() + 1):  # The rarest last, so that they are on top.
        x, y = pixels[kinds == kind].T - dot // 2
        for dx, dy in itertools.product(range(dot), repeat=2):
            canvas[y + dy, x + dx] = _COLORS[kind]
    spans = f"x {2 * low[0]:.4g} to {2 * high[0]:.4g}, y {2 * low[1]:.4g} to {2 * high[1]:.4g}"
    yield Image.fromarray(canvas), [(f"tick {world.tick}: {spans}", None), *legend]


def _kinds(world: Any, ids: NDArray[np.int64]) -> tuple[NDArray[np.int64], Legend]:
    """Each entity's colour, with the commonest set of cells first."""
    standard, tables = world.game.data.standard, world.store.tables
    names = [name for name, table in tables.items() if name not in standard and table.holders().count][:62]
    masks = np.zeros(len(ids), np.int64)
    for bit, name in enumerate(names):
        masks |= world.has(ids, name).astype(np.int64) << bit
    found, which, counts = np.unique(masks, return_inverse=True, return_counts=True)
    order, last = np.argsort(-counts, kind="stable"), len(_COLORS) - 1
    kinds = np.minimum(np.argsort(order), last)[which]
    labels = [
        ", ".join(name for bit, name in enumerate(names) if mask >> bit & 1) for mask in found[order[:last]]
    ]
    labels = [label or "with no cell of the game's" for label in labels] + ["others"]
    return kinds, [
        (f"{count:,} {labels[kind]}", _COLORS[kind]) for kind, count in enumerate(np.bincount(kinds))
    ]


def _grids(world: Any) -> Iterator[tuple[Image.Image, Legend]]:
    """Each field of a resource that is a table of numbers, with its first index across."""
    for name, table in world.store.resources.items():
        for column in table.columns.values() if name not in world.game.data.standard else ():
            field = column.field
            if len(field.shape) != 2 or field.type in ("str", "color", "entity"):
                continue
            values = np.array(column.readable[0], np.float64).T
            if not (finite := np.isfinite(values)).any():
                continue
            low, high = values[finite].min(), values[finite].max()
            levels = (np.where(finite, values, low) / 2 - low / 2) / (high / 2 - low / 2 or 1)
            stops = np.linspace(0, 1, len(_RAMP))
            pixels = np.stack([np.interp(levels, stops, each) for each in _RAMP.T], -1).astype(np.uint8)
            size = [max(1, side * _SIDE // max(field.shape)) for side in field.shape]
            ends = [field.values[int(each)] if field.values else f"{each:.4g}" for each in (low, high)]
            legend: Legend = [(f"tick {world.tick}: {field.path}[x, y]", None), (ends[0], _RAMP[0])]
            legend += [(ends[1], _RAMP[-1])] if high > low else []
            yield Image.fromarray(pixels).resize((size[0], size[1]), Image.Resampling.NEAREST), legend
