"""The motion systems' rules for their data, which `cellengine check` applies too."""

import difflib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine import CellEngineError, Problem

SLACK = 1e-7
"""A tolerance for comparing times. Sixty steps of 1/60 add up to just under 1, and must still
end a second.
"""

_PLACE = re.compile(r"([^.]+)\.(\w+)((?:\[\d{1,9}\])*)(?:\.([rgba]))?")
_NUMBERS = re.compile(r"[iuf]\d+")


def mistake(field: str, cause: str, fix: str) -> CellEngineError:
    return CellEngineError(Problem(cause, fix, field=field))


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 60 else f'"{text[:57]}..."'


def _nearest(name: str, known: Iterable[str], plural: str) -> str:
    names = list(known)
    if close := difflib.get_close_matches(name[:100], names, n=1):
        return f'Did you mean "{close[0]}"?'
    return f"The {plural} are: {', '.join(names[:20]) or 'none'}{', ...' if len(names) > 20 else '.'}"


@dataclass(frozen=True)
class Place:
    """What a tween writes: one number or colour of a cell. `index` leads to it within the field."""

    cell: str
    field: str
    index: tuple[int, ...]
    is_resource: bool
    is_color: bool
    is_whole: bool
    low: float
    high: float

    def check(self, ends: NDArray[np.float64], relative: Any) -> None:
        """Raises unless a tween of a number can have each of these as its `to`."""
        wrong = ~np.isfinite(ends) | (~np.asarray(relative) & ((ends < self.low) | (ends > self.high)))
        if self.is_whole:
            wrong |= ends != np.floor(ends)
        if wrong.any():
            holds = f"{'whole ' * self.is_whole}numbers from {self.low:g} to {self.high:g}"
            cause = f"{ends[wrong][0]:g} does not fit {self.cell}.{self.field}"
            raise mistake("tween.to", cause, f"It holds {holds}.")


def find_place(text: str, cells: Mapping[str, Any]) -> Place:
    """Parse a tween's `field`, such as "sprite.color.a". Raises CellEngineError."""

    def wrong(cause: str, fix: str) -> CellEngineError:
        return mistake("tween.field", f"{_quoted(text)} cannot be tweened: {cause}", fix)

    if not (parts := _PLACE.fullmatch(text)):
        raise wrong("it does not name a field", 'Write "transform.x", "sprite.color.a" or "cell.field[2]".')
    cell, name, brackets, channel = parts.groups()
    if cell not in cells or cells[cell].kind == "event":
        known = (other for other in cells if cells[other].kind != "event")
        raise wrong("there is no such cell", _nearest(cell, known, "cells"))
    if name not in cells[cell].fields:
        raise wrong("the cell has no such field", _nearest(name, cells[cell].fields, "fields"))
    field = cells[cell].fields[name]
    if field.type != "color" and not _NUMBERS.fullmatch(field.type):
        raise wrong(f"its type is {field.type}", "Name a number or a colour.")
    index = tuple(map(int, re.findall(r"\d+", brackets)))
    if len(index) != len(field.shape) or any(at >= size for at, size in zip(index, field.shape, strict=True)):
        cause = f"the field has the shape {list(field.shape)}" if field.shape else "the field is no array"
        raise wrong(cause, f'Write such as "{cell}.{name}{"[0]" * len(field.shape)}".')
    shared = cells[cell].kind == "resource"
    if field.type == "color":
        index += ("rgba".index(channel),) if channel else ()
        return Place(cell, name, index, shared, not channel, True, 0, 255)
    if channel:
        raise wrong("only a colour has channels", f'Remove ".{channel}".')
    low, high = field.plain_range
    if field.type == "f32":
        # Use the limits as written, not rounded to f32, so that `to: 0.1` fits a limit of 0.1.
        low, high = (low if field.min is None else field.min), (high if field.max is None else field.max)
    # As a float, the largest 64-bit integer rounds up to a value that no longer fits, so take the float
    # below.
    top = float(high) if float(high) <= high else math.nextafter(high, 0)
    return Place(cell, name, index, shared, False, field.type[0] != "f", float(low), top)


def read_points(text: str) -> NDArray[np.float64]:
    """A path's points, as rows of x and y. Raises CellEngineError."""
    fix = 'Write each as x,y with spaces between them: "0,0 100,0 100,50". Or set "route".'
    points = []
    for word in re.sub(r"\s*,\s*", ",", text).split():
        try:
            x, y = map(float, word.split(","))
        except ValueError:
            x = y = math.nan
        if not (abs(x) <= 1e15 and abs(y) <= 1e15):
            raise mistake("waypoint_path.points", f"{_quoted(word)} is not a point", fix)
        points.append((x, y))
    if not points:
        raise mistake("waypoint_path.points", "the path has no points", fix)
    return np.array(points)


def check_route(points: Any) -> None:
    """Raises CellEngineError unless a `map_object`'s points are pairs of numbers."""
    for point in points if isinstance(points, list | tuple) else [()]:
        pair = isinstance(point, list | tuple) and len(point) == 2
        if not (pair and all(type(each) in (int, float) and abs(each) <= 1e15 for each in point)):
            fix = 'Write its "map_object.points" such as [[0, 0], [60, 0]].'
            raise mistake("waypoint_path.route", "the route's points are not pairs of numbers", fix)


def find_particle(name: str, prefabs: Mapping[str, Any]) -> Mapping[str, Mapping[str, Any]]:
    """The cells of the root of a particle's prefab. Raises CellEngineError."""
    if name not in prefabs:
        cause = f"prefab {_quoted(name)} is unknown"
        raise mistake("particle_emitter.prefab", cause, _nearest(name, prefabs, "prefabs"))
    root: Mapping[str, Mapping[str, Any]] = prefabs[name].nodes[0]
    return root
