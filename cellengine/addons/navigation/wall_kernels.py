"""The native loops that stop rays and bodies at solid tiles.

Positions are in world units from the grid's corner. A body is a rounded box: half a width, half a
height and a radius. An overlap of less than `skin` is none, since a position is rounded when it is stored.
"""

import math
from typing import Any

import numpy as np

from cellengine.addons.navigation.terrain import Place, Terrain
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import (
    bool_1d,
    f32_1d,
    f64_2d,
    i8_1d,
    i64_1d,
    i64_2d,
    u8_1d,
    u8_2d,
)
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK

Pair = tuple[float, float]
Body = tuple[float, float, float]
SLIDE, STOP, BOUNCE, DESPAWN = range(4)
_STRIDE = 0.25
"""How much of a tile a body moves along one axis before the other has its turn."""


def _cast(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> float:
    """The share of a line that lies before the first solid tile, or infinity."""
    padded, place = terrain.padded, terrain.place
    height, width = padded.shape[0] - 2, padded.shape[1] - 2
    x, y = (x - place[0]) / place[2], (y - place[1]) / place[3]
    to_x, to_y = (to_x - place[0]) / place[2], (to_y - place[1]) / place[3]
    dx, dy = abs(to_x - x), abs(to_y - y)
    if not (0 <= x < width and 0 <= y < height and dx + dy < 1e300) or padded[int(y) + 1, int(x) + 1]:
        return 0.0
    column, row = int(x), int(y)
    last_column = math.floor(min(max(to_x, -1.0), width))
    last_row = math.floor(min(max(to_y, -1.0), height))
    if (
        abs(last_column - column) < 3 and abs(last_row - row) < 3
    ):  # Nine loads cost less than a walk's branches.
        blocked = 0
        for each in (row, (row + last_row) >> 1, last_row):
            line = padded[each + 1]
            blocked |= line[column + 1] | line[((column + last_column) >> 1) + 1] | line[last_column + 1]
        if not blocked:
            return math.inf
    across, down = 1 if to_x > x else -1, 1 if to_y > y else -1
    solid, tile = padded.ravel(), (row + 1) * (width + 2) + column + 1
    columns, rows, next_row = abs(last_column - column), abs(last_row - row), down * (width + 2)
    edge_x, edge_y = 1.0 * (column + (across > 0)), 1.0 * (row + (down > 0))
    while columns | rows:
        gap_x, gap_y = abs(edge_x - x), abs(edge_y - y)
        # Products are exact where quotients are not, so a line through a corner is seen as one.
        lead = gap_x * dy - gap_y * dx if columns and rows else 1.0 * (rows - columns)
        if lead <= 0:
            if solid[tile + across] or (
                lead == 0 and (solid[tile + next_row] or solid[tile + next_row + across])
            ):
                return gap_x / dx
            tile, edge_x, columns = tile + across, edge_x + across, columns - 1
        if lead >= 0:
            tile, edge_y, rows = tile + next_row, edge_y + down, rows - 1
            if solid[tile]:
                return gap_y / dy
    return math.inf


@Question
def ray(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> float:
    return _cast(terrain, x, y, to_x, to_y)


@Question
def line_of_sight(terrain: Terrain, x: float, y: float, to_x: float, to_y: float) -> bool:
    return _cast(terrain, x, y, to_x, to_y) > 1


def _index(at: float, size: float, count: int) -> int:
    """The padded row or column that holds a coordinate."""
    return int(min(max(at / size + 1, 0.0), count - 1.0))


def _sweep(padded: Array, upright: bool, tile: Pair, at: Pair, body: Body, skin: float, move: float) -> Any:
    """How far a body gets along one axis, and the tile that stops it, or -1."""
    a, b = (1, 0) if upright else (0, 1)
    along, aside, radius = padded.shape[1 - a], padded.shape[1 - b], body[2]
    sign, far, struck = 1 if move > 0 else -1, abs(move), -1
    start, side = _index(at[a], tile[a], along), body[b] + radius - skin
    for lane in range(_index(at[b] - side, tile[b], aside), _index(at[b] + side, tile[b], aside) + 1):
        gap = max(0.0, abs((lane - 0.5) * tile[b] - at[b]) - tile[b] / 2 - body[b])
        reach = body[a] + math.sqrt(max(0.0, radius * radius - gap * gap))
        last = _index(at[a] + sign * (far + reach), tile[a], along)
        for ahead in range(start + sign, last + sign, sign):
            row, column = (ahead, lane) if upright else (lane, ahead)
            if padded[row, column]:
                room = max(0.0, sign * ((ahead - (sign > 0)) * tile[a] - at[a]) - reach)
                if room < far or (struck >= 0 and room == far and lane == _index(at[b], tile[b], aside)):
                    far, struck = room, row * padded.shape[1] + column
                break
    return sign * far, struck


def _deepest(padded: Array, tile: Pair, x: float, y: float, body: Body, skin: float) -> Any:
    """The solid tile that a body is deepest in, or -1, and the shortest move out of it."""
    (height, width), radius = padded.shape, body[2]
    wide, high = body[0] + radius - skin, body[1] + radius - skin
    deepest, struck, out_x, out_y = skin, -1, 0.0, 0.0
    for row in range(_index(y - high, tile[1], height), _index(y + high, tile[1], height) + 1):
        for column in range(_index(x - wide, tile[0], width), _index(x + wide, tile[0], width) + 1):
            if not padded[row, column]:
                continue
            dx, dy = x - (column - 0.5) * tile[0], y - (row - 0.5) * tile[1]
            gap_x, gap_y = abs(dx) - tile[0] / 2 - body[0], abs(dy) - tile[1] / 2 - body[1]
            if gap_x > 0 and gap_y > 0:
                gap = math.sqrt(gap_x * gap_x + gap_y * gap_y)
                way_x, way_y = gap_x / gap, gap_y / gap
            else:
                gap, way_x, way_y = (gap_x, 1.0, 0.0) if gap_x > gap_y else (gap_y, 0.0, 1.0)
            if radius - gap > deepest:
                deepest, struck = radius - gap, row * width + column
                out_x, out_y = math.copysign(way_x * deepest, dx), math.copysign(way_y * deepest, dy)
    return struck, out_x, out_y


def _nearest_open(padded: Array, tile: Pair, x: float, y: float, skin: float) -> Pair:
    """The closest point in an open tile, or the same point if there is none."""
    height, width = padded.shape
    row, column = _index(y, tile[1], height), _index(x, tile[0], width)
    best, found = np.inf, (x, y)
    for ring in range(1, max(height, width)):
        if (ring - 1) * min(tile[0], tile[1]) > best:
            break
        for r in range(max(row - ring, 0), min(row + ring + 1, height)):
            stride = 1 if abs(r - row) == ring else 2 * ring
            for c in range(column - ring, column + ring + 1, stride):
                if 0 <= c < width and not padded[r, c]:
                    to_x = min(max(x, (c - 1) * tile[0] + skin), c * tile[0] - skin)
                    to_y = min(max(y, (r - 1) * tile[1] + skin), r * tile[1] - skin)
                    gap = math.sqrt((to_x - x) * (to_x - x) + (to_y - y) * (to_y - y))
                    if gap < best:
                        best, found = gap, (to_x, to_y)
    return found


def _travel(padded: Array, tile: Pair, at: Pair, move: Pair, body: Body, skin: float, halts: bool) -> Any:
    """Where a body ends, the normal of what stopped it on each axis, and the first such tile or -1."""
    (x, y), (height, width), normal_x, normal_y = at, padded.shape, 0, 0
    row, column = _index(y, tile[1], height), _index(x, tile[0], width)
    if padded[row, column]:
        if halts:
            return x, y, 0, 0, row * width + column
        x, y = _nearest_open(padded, tile, x, y, skin)
    for _ in range(4):
        struck, out_x, out_y = _deepest(padded, tile, x, y, body, skin)
        if struck < 0:
            break
        x += _sweep(padded, False, tile, (x, y), body, skin, out_x)[0]
        y += _sweep(padded, True, tile, (x, y), body, skin, out_y)[0]
    if padded[_index(y, tile[1], height), _index(x, tile[0], width)]:
        return at[0], at[1], 0, 0, row * width + column
    left = max(1.0, np.ceil(max(abs(move[0]) / tile[0], abs(move[1]) / tile[1]) / _STRIDE))
    step_x, step_y, first = move[0] / left, move[1] / left, -1
    # Each stride leads towards the bounds, so this ends however many there are.
    while left:
        if not (step_x and step_y):
            step_x, step_y, left = step_x * left, step_y * left, 1.0
        left -= 1
        done_x = 0.0
        if step_x:
            done_x, struck = _sweep(padded, False, tile, (x, y), body, skin, step_x)
            x += done_x
            if struck >= 0:
                if halts:
                    step_y, left = step_y * (done_x / step_x), 0.0
                normal_x, step_x, first = -1 if step_x > 0 else 1, 0.0, struck if first < 0 else first
        if step_y:
            done_y, struck = _sweep(padded, True, tile, (x, y), body, skin, step_y)
            y += done_y
            if struck >= 0:
                if halts:
                    back = done_x * (done_y / step_y - 1)
                    x += _sweep(padded, False, tile, (x, y), body, skin, back)[0]
                    normal_x, first, left = 0, -1, 0.0
                normal_y, step_y, first = -1 if step_y > 0 else 1, 0.0, struck if first < 0 else first
    return x, y, normal_x, normal_y, first


def _least(body: Body, skin: float) -> Body:
    """Even a point has a size, so that it never rests on the very edge of a solid tile."""
    return max(body[0], 2 * skin - body[2]), max(body[1], 2 * skin - body[2]), body[2]


@Question
def slide(
    terrain: Terrain, x: float, y: float, dx: float, dy: float, width: float, height: float, radius: float
) -> tuple[float, float, np.int8, np.int8]:
    """The new position and the normal. Raises ValueError unless all is finite, and no size is negative."""
    sized = 0 <= width < 1e100 and 0 <= height < 1e100 and 0 <= radius < 1e100
    if not (sized and abs(x) < 1e100 and abs(y) < 1e100 and abs(dx) < 1e100 and abs(dy) < 1e100):
        raise ValueError
    place, skin = terrain.place, terrain.skin
    at, body = (x - place[0], y - place[1]), _least((width / 2, height / 2, radius), skin)
    x, y, normal_x, normal_y, _ = _travel(terrain.padded, place[2:], at, (dx, dy), body, skin, False)
    return x + place[0], y + place[1], np.int8(normal_x), np.int8(normal_y)


@kernel(inline=True)
def _is_clear(padded: Array, left: int, right: int, top: int, bottom: int) -> bool:
    """Whether no tile of a rectangle blocks. Both ends are in it."""
    if padded[top, left] | padded[top, right] | padded[bottom, left] | padded[bottom, right]:
        return False
    if (right - left) | (bottom - top) > 1:
        for row in range(top, bottom + 1):
            if padded[row, left : right + 1].any():
                return False
    return True


@kernel
def coast(
    padded: u8_2d,
    place: Place,
    skin: float,
    dt: float,
    slots: i64_1d,
    transforms: tuple[u8_1d, int, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d],
    velocities: tuple[f32_1d, f32_1d, f32_1d],
    colliders: tuple[u8_1d, int, u8_1d, f32_1d, f32_1d, f32_1d],
    movers: tuple[u8_1d, bool_1d, i8_1d, i8_1d],
    nodes: tuple[u8_1d, int, i64_1d],
    near: f64_2d,
) -> tuple[int, int]:
    """Move the entities that have no wall near, which with no tiles is all. It calls nothing, to stay quick.

    Each tuple is a cell's columns, after its word and bit if an entity may lack it. `near` gets a row for
    each of the others: its slot, the grid's corner as its parent sees it, and its body. Returns how many
    those are, and a slot that has a rotated or scaled ancestor, or 0.
    """
    placed, placed_bit, xs, ys, zs, turns, scales_x, scales_y = transforms
    (speeds_x, speeds_y, speeds_z), (_, touching, normals_x, normals_y) = velocities, movers
    sized, sized_bit, shapes, radii, widths, heights = colliders
    linked, linked_bit, parents = nodes
    count, known, left, top = 0, 0, place[0], place[1]
    across, down = 1 / place[2], 1 / place[3]
    width, height = padded.shape[1] + 1.0, padded.shape[0] + 1.0 if len(padded) else 0.0
    for i in range(len(slots)):
        slot = slots[i]
        parent = parents[slot] & SLOT_MASK if linked[slot] & linked_bit else 0
        if parent != known and height:
            known, left, top = parent, place[0], place[1]
            while parent:
                if placed[parent] & placed_bit:
                    if turns[parent] != 0 or scales_x[parent] != 1 or scales_y[parent] != 1:
                        return count, slots[i]
                    left, top = left - xs[parent], top - ys[parent]
                parent = parents[parent] & SLOT_MASK if linked[parent] & linked_bit else 0
        half_x = half_y = radius = 0.0
        if sized[slot] & sized_bit:
            if shapes[slot]:
                half_x, half_y = widths[slot] * 0.5, heights[slot] * 0.5
            else:
                radius = radii[slot] * 1.0
        if speeds_z[slot]:
            zs[slot] += speeds_z[slot] * dt
        x, y = xs[slot] + speeds_x[slot] * dt, ys[slot] + speeds_y[slot] * dt
        wide, high = half_x + radius + 2 * skin, half_y + radius + 2 * skin
        x0, x1 = (min(x, xs[slot]) - left - wide) * across + 1, (max(x, xs[slot]) - left + wide) * across + 2
        y0, y1 = (min(y, ys[slot]) - top - high) * down + 1, (max(y, ys[slot]) - top + high) * down + 2
        if 0 <= x0 <= x1 < width and 0 <= y0 <= y1 < height:
            clear = _is_clear(padded, int(x0), int(x1) - 1, int(y0), int(y1) - 1)
        else:
            clear = not height
        if clear:
            xs[slot], ys[slot] = x, y
            if touching[slot]:
                touching[slot], normals_x[slot], normals_y[slot] = False, 0, 0
        else:
            near[count, 0], near[count, 1], near[count, 2] = slots[i], left, top
            near[count, 3], near[count, 4], near[count, 5] = half_x, half_y, radius
            count += 1
    return count, 0


@kernel
def meet(
    padded: u8_2d,
    tile: Pair,
    skin: float,
    dt: float,
    near: f64_2d,
    motions: tuple[f32_1d, f32_1d, f32_1d, f32_1d],
    movers: tuple[u8_1d, bool_1d, i8_1d, i8_1d],
    hits: i64_2d,
) -> int:
    """Move what `coast` left. `hits` gets a row of slot and tile for each new contact. Returns how many."""
    (xs, ys, speeds_x, speeds_y), (responses, touching, normals_x, normals_y), count = motions, movers, 0
    for i in range(len(near)):
        slot, left, top = int(near[i, 0]), near[i, 1], near[i, 2]
        x, y, dx, dy = xs[slot] - left, ys[slot] - top, speeds_x[slot] * dt, speeds_y[slot] * dt
        if not abs(x) + abs(y) + abs(dx) + abs(dy) + near[i, 3] + near[i, 4] + near[i, 5] < 1e100:
            touching[slot], normals_x[slot], normals_y[slot] = False, 0, 0
            continue
        response, body = responses[slot], _least((near[i, 3], near[i, 4], near[i, 5]), skin)
        halts = response in (STOP, DESPAWN)
        from_x, from_y = x, y
        x, y, normal_x, normal_y, struck = _travel(padded, tile, (x, y), (dx, dy), body, skin, halts)
        xs[slot], ys[slot] = x + left, y + top
        turned = (normal_x and normal_x != normals_x[slot]) or (normal_y and normal_y != normals_y[slot])
        # One that had a way to go had left its last wall, unless it is only rolling round a corner.
        came = (from_x - x) * normal_x > 2 * skin + (body[2] if dy else 0.0)
        came = came or (from_y - y) * normal_y > 2 * skin + (body[2] if dx else 0.0)
        if struck >= 0 and (turned or came or not touching[slot] or response == DESPAWN):
            hits[count, 0], hits[count, 1] = slot, struck
            count += 1
        touching[slot], normals_x[slot], normals_y[slot] = struck >= 0, normal_x, normal_y
        if normal_x and not halts:
            speeds_x[slot] = -speeds_x[slot] if response == BOUNCE else 0.0
        if normal_y and not halts:
            speeds_y[slot] = -speeds_y[slot] if response == BOUNCE else 0.0
    return count
