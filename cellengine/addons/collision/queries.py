"""Finds the colliders in a region, the nearest to a point and the first along a ray."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellengine.addons.collision import grid, tree
from cellengine.addons.collision.geometry import INF, cast, gap_squared, way_out
from cellengine.addons.collision.pairs import INDEXED, discs, in_order
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, is_real, size
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, f64_2d, i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.draw.scratch import Scratch
from cellengine.math import hypot

CIRCLE, RECTANGLE, NEAREST, RAY = range(4)
_FEW = 4
"""Up to this many queries, testing every collider costs less than building a spatial hash."""
_MANY = 64
"""Beyond this many queries with nothing near, a tree costs less than ever wider discs."""


class Search:
    """Queries of one kind. Each is four numbers, of which a circle uses three, and an id to skip."""

    def __init__(self, colliders: Colliders, kind: int, asked: Array, mask: int, ignore: Array) -> None:
        self._shapes, self._ids, self._scratch = colliders.shapes, colliders.ids, colliders.scratch
        self._colliders = colliders
        self._kind, self._asked, self._ignore = kind, asked, ignore
        self._wanted = (self._shapes.layer & np.uint32(mask) != 0) & self._shapes.present
        self._best, self._rows = np.full(len(asked), INF), np.full(len(asked), -1)
        usable: Any
        if kind == RAY:
            usable = np.isfinite(asked).all(1)
        elif kind == RECTANGLE:
            usable = (asked[:, :2] <= asked[:, 2:]).all(1)
        else:
            usable = np.isfinite(asked[:, :2]).all(1) & (asked[:, 2] >= 0)
        self._open = usable.nonzero()[0]

    def everything(self) -> Array:
        """The pairs of a query and a collider's row that matches it, ascending."""
        if len(self._asked) <= _FEW:
            batches = self._scan()
        else:
            x, y, radius, _ = left, top, right, bottom = self._asked[self._open].T
            if self._kind == RECTANGLE:
                x, y = (left + right) / 2, (top + bottom) / 2
                radius = hypot(right - left, bottom - top) / 2
            probes = self._probes(x, y, radius)
            levels = grid.build(self._discs(), self._scratch, grid.usual_radius(probes) / 2)
            batches = grid.meet(levels, probes, self._scratch)
        return in_order(map(self._test_pairs, batches), self._scratch)

    def first(self) -> tuple[Array, Array]:
        """For each query the best row or -1, and its distance or its fraction of the ray."""
        if len(self._asked) <= _FEW:
            for batch in self._scan():
                self._test_pairs(batch)
        elif len(found := self._discs()):
            self._widen(found)
        return self._rows, self._best

    def normals(self) -> Array:
        """After `first`, the surface's direction where each ray struck."""
        normals = np.zeros((2, len(self._asked)))
        _normals(self._shapes, self._asked, self._rows, self._best, normals)
        return normals

    def _widen(self, found: Array) -> None:
        """Search ever wider, until no farther collider can be nearer than each query's best hit."""
        sample = found[:: len(found) // 256 + 1, :3].astype(np.float64)
        low, middle, high = np.sort(sample, 0)[[len(sample) // 4, len(sample) // 2, 3 * len(sample) // 4]]
        # Quartiles, so that one distant collider does not distort the estimate of the spacing.
        spacing = 2 * float((high - low)[:2].max()) / math.sqrt(len(found))
        near, far = 0.0, max(spacing, float(middle[2]), 2.0**-10)
        levels, scratch = grid.build(found, self._scratch, far / 2), Scratch()
        afar = 2 * far
        while len(self._open):
            if self._kind == NEAREST and far > afar and len(self._open) > _MANY:
                context = self._open, self._asked, self._ids, self._ignore, self._best, self._rows
                tree.nearest(self._shapes, found[:, 3].astype(np.int64), *context)
                return
            x, y, third, fourth = self._asked[self._open].T
            if self._kind == RAY:
                length = np.maximum(hypot(third - x, fourth - y), 2.0**-1000)
                start, settled = min(near, 1e300) / length, np.fmin(far / length, 1)
                along, done = (start + settled) / 2, settled >= 1
                radius = (settled - start) / 2 * length + (abs(x) + abs(y) + length) * 2.0**-48
                probes = self._probes(x + (third - x) * along, y + (fourth - y) * along, radius)
            else:
                settled = np.minimum(third, far)
                probes, done = self._probes(x, y, settled), third <= far
            scratch.reset()
            for batch in grid.meet(levels, probes, scratch):
                self._test_pairs(batch)
            self._open = self._open[~done & (self._best[self._open] > settled)]
            # The disc round a long piece of a ray would hold far more than lies along it.
            step = max(2 * spacing, far / 4) if self._kind == RAY else far
            near, far = far, far + step if far < 2.0**40 else INF

    def _discs(self) -> Array:
        return discs(self._colliders, self._wanted * np.uint8(INDEXED))[0]

    def _probes(self, x: Array, y: Array, radius: Array) -> Array:
        """A disc for each unfinished query, enlarged a little to allow for rounding."""
        precision = np.float64 if len(self._asked) > 2**24 else self._colliders.precision
        radius = radius + (radius + abs(x) + abs(y)) * grid.rounding(precision) + grid.TINY
        probes: Array = np.stack([x, y, radius, self._open], 1).astype(precision)
        probes[~np.isfinite(probes).all(1), :3] = 0, 0, INF
        return probes

    def _scan(self) -> Iterator[Array]:
        rows = self._wanted.nonzero()[0]
        for query in self._open.tolist():
            yield np.add(rows, query << 32, out=self._scratch.array(len(rows), np.int64))

    def _test_pairs(self, pairs: Array) -> Array:
        context = self._kind, self._asked, self._ids, self._ignore, self._best, self._rows
        return pairs[: _test_pairs(self._shapes, pairs, *context)]


@kernel
def _test_pairs(
    shapes: Shapes,
    pairs: i64_1d,
    kind: int,
    asked: f64_2d,
    ids: i64_1d,
    ignore: i64_1d,
    best: f64_1d,
    rows: i64_1d,
) -> int:
    """Keep the pairs whose collider matches the query, and update each query's `best` score and row."""
    count = 0
    for k in range(len(pairs)):
        q, i = pairs[k] >> 32, pairs[k] & LOW
        half_x, half_y, radius = size(shapes, i)
        x, y, score = asked[q, 0] - shapes.x[i], asked[q, 1] - shapes.y[i], 0.0
        if kind == CIRCLE:
            matches = gap_squared(x, y, half_x, half_y) <= (radius + asked[q, 2]) ** 2
        elif kind == RECTANGLE:
            x, y = max(x, shapes.x[i] - asked[q, 2], 0.0), max(y, shapes.y[i] - asked[q, 3], 0.0)
            matches = gap_squared(x, y, half_x, half_y) <= radius * radius
        elif kind == NEAREST:
            score = max(math.sqrt(gap_squared(x, y, half_x, half_y)) - radius, 0.0)
            matches = score <= min(asked[q, 2], best[q])
        else:
            score = cast(x, y, asked[q, 2] - asked[q, 0], asked[q, 3] - asked[q, 1], half_x, half_y, radius)
            matches = score <= 1
        if matches and ids[i] != ignore[q] and is_real(shapes, i):
            pairs[count] = pairs[k]
            count += 1
            if score < best[q] or (score == best[q] and i < rows[q]):
                best[q], rows[q] = score, i
    return count


@kernel
def _normals(shapes: Shapes, asked: f64_2d, rows: i64_1d, fractions: f64_1d, normals: f64_2d) -> None:
    for q in range(len(rows)):
        i = rows[q]
        if i >= 0:
            x = asked[q, 0] - shapes.x[i] + fractions[q] * (asked[q, 2] - asked[q, 0])
            y = asked[q, 1] - shapes.y[i] + fractions[q] * (asked[q, 3] - asked[q, 1])
            half_x, half_y, radius = size(shapes, i)
            normals[0, q], normals[1, q], _ = way_out(x, y, half_x, half_y, radius)
