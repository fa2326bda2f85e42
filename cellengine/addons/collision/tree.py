"""A tree of bounding boxes, for nearest queries from so far away that a search disc would hold a crowd.

Node 1 is the root, and node `n` has the children `2n` and `2n + 1`. The second half of the nodes are leaves.
"""

import math

import numpy as np

from cellengine.addons.collision.geometry import INF, gap_squared
from cellengine.addons.collision.shapes import Shapes, size
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, f64_2d, i64_1d
from cellengine.compiler.native.function import kernel

_LEAF = 8
_SLACK = 2.0**-48


def nearest(
    shapes: Shapes, members: Array, queries: Array, asked: Array, ids: Array, ignore: Array, *best: Array
) -> None:
    """Update `best`, which is each query's distance and row so far, by searching the rows `members`."""
    members = members[_z_order(shapes.x[members], shapes.y[members])]
    boxes = np.empty((2 << ((len(members) - 1) // _LEAF).bit_length(), 4))
    _bound(shapes, members, boxes)
    _descend(shapes, members, boxes, np.empty(64, np.int64), queries, asked, ids, ignore, *best)


def _z_order(x: Array, y: Array) -> Array:
    """An order that keeps neighbours together. It uses ranks, so that outliers do not distort it."""
    spread = np.arange(len(x))
    for shift in (16, 8, 4, 2, 1):
        spread = (spread | spread << shift) & (2**64 - 1) // (2**shift + 1)
    codes = np.zeros(len(x), np.int64)
    for bit, values in enumerate((x, y)):
        order = values.argsort()
        ordered = values[order]
        codes[order] |= spread[ordered.searchsorted(ordered)] << bit
    return codes.argsort(kind="stable")


@kernel
def _bound(shapes: Shapes, members: i64_1d, boxes: f64_2d) -> None:
    """Each node's left, top, right and bottom, a little wider than rounding could make them need to be."""
    leaves = len(boxes) // 2
    for node in range(len(boxes) - 1, 0, -1):
        left = top = INF
        right = bottom = -INF
        if node < leaves:
            for child in (2 * node, 2 * node + 1):
                left, top = min(left, boxes[child, 0]), min(top, boxes[child, 1])
                right, bottom = max(right, boxes[child, 2]), max(bottom, boxes[child, 3])
        else:
            for i in members[(node - leaves) * _LEAF : (node - leaves + 1) * _LEAF]:
                x, y, (half_x, half_y, radius) = shapes.x[i], shapes.y[i], size(shapes, i)
                radius += (radius + half_x + half_y + abs(x) + abs(y)) * _SLACK
                left, top = min(left, x - half_x - radius), min(top, y - half_y - radius)
                right, bottom = max(right, x + half_x + radius), max(bottom, y + half_y + radius)
        boxes[node, 0], boxes[node, 1], boxes[node, 2], boxes[node, 3] = left, top, right, bottom


@kernel(inline=True)
def _distance_to_box(boxes: Array, node: int, x: float, y: float) -> float:
    across = max(boxes[node, 0] - x, x - boxes[node, 2], 0.0)
    down = max(boxes[node, 1] - y, y - boxes[node, 3], 0.0)
    return math.sqrt(across * across + down * down) * (1 - _SLACK)


@kernel
def _descend(
    shapes: Shapes,
    members: i64_1d,
    boxes: f64_2d,
    stack: i64_1d,
    queries: i64_1d,
    asked: f64_2d,
    ids: i64_1d,
    ignore: i64_1d,
    best: f64_1d,
    rows: i64_1d,
) -> None:
    leaves = len(boxes) // 2
    for q in queries:
        x, y, stack[0], waiting = asked[q, 0], asked[q, 1], 1, 1
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if _distance_to_box(boxes, node, x, y) > min(asked[q, 2], best[q]):
                continue
            if node < leaves:
                second_first = _distance_to_box(boxes, 2 * node + 1, x, y) < _distance_to_box(
                    boxes, 2 * node, x, y
                )
                stack[waiting], stack[waiting + 1] = 2 * node + 1 - second_first, 2 * node + second_first
                waiting += 2
                continue
            for i in members[(node - leaves) * _LEAF : (node - leaves + 1) * _LEAF]:
                half_x, half_y, radius = size(shapes, i)
                gap = math.sqrt(gap_squared(x - shapes.x[i], y - shapes.y[i], half_x, half_y))
                score = max(gap - radius, 0.0)
                better = score < best[q] or (score == best[q] and i < rows[q])
                if better and score <= asked[q, 2] and ids[i] != ignore[q]:
                    best[q], rows[q] = score, i
