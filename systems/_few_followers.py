"""FollowPaths for a few entities, where numbers are quicker than arrays. The results are the same bits."""

import math
from bisect import bisect_right
from typing import Any

from cellengine import World
from cellengine.math import atan2, cos, sin

from ._polylines import Polylines
from ._rows import few_for
from .motion_rules import SLACK

_FAR = 1e30


def most_followers(world: World) -> int:
    """See `few_for`."""
    path, transform = (world.game.cells[name].fields for name in ("waypoint_path", "transform"))
    written = transform["x"], transform["y"], transform["rotation"], path["heading"]
    few = few_for(world, "waypoint_path", ("speed", "distance", "offset_x", "offset_y"))
    return few * all(each.type in ("f32", "f64") for each in written)


def move_few(world: World, lines: Polylines, entities: list[int], dt: float) -> bool:
    """Move all of them, or none if one starts, changes or ends its path. Returns whether they moved."""
    moves = []
    for entity in entities:
        path = world.get(entity, "waypoint_path")
        if (move := _move(world, lines, entity, path, dt)) is None:
            return False
        moves.append((path, world.get(entity, "transform"), move))
    for path, transform, move in moves:
        path.distance, transform.x, transform.y, path.heading = move
        if path.face:
            transform.rotation = path.heading
    return True


def _move(world: World, lines: Polylines, entity: int, path: Any, dt: float) -> tuple[float, ...] | None:
    """The new distance, x, y and heading."""
    route, text, mode, speed, before = path.route, path.following, path.mode, path.speed, path.distance
    steady = route == path.following_route and (world.alive(route) if route else path.points == text)
    if path.from_here or not steady or (line := lines.as_lists(text, mode == "loop")) is None:
        return None
    starts, segments = line
    length, distance, backward = starts[-1], before + speed * dt, speed < 0
    if not abs(distance) + length < _FAR or (distance == 0 and math.copysign(1, distance) < 0):
        return None
    once, lap = mode not in ("loop", "ping_pong"), length * (2.0 if mode == "ping_pong" else 1.0)
    if not once and (distance < 0 or distance + SLACK >= lap):
        distance -= math.floor((distance + SLACK) / max(lap, SLACK)) * lap
    distance = min(max(distance, 0.0), lap)
    finished = once and (distance <= SLACK if backward else distance + SLACK >= length)
    if finished and speed:
        distance = 0.0 if backward else length
    if finished != path.finished or (finished and distance != before):
        return None
    homeward = distance > length
    along = lap - distance if homeward else distance
    start, x, y, way_x, way_y, heading = segments[bisect_right(starts, along) - 1]
    x, y = x + way_x * (along - start), y + way_y * (along - start)
    if homeward != backward:
        heading -= math.pi if heading > 0 else -math.pi
    if route:
        x, y, heading = _from_route(world, entity, route, x, y, heading)
    x, y = x + path.offset_x, y + path.offset_y
    return (distance, x, y, heading) if abs(x) + abs(y) + abs(heading) < _FAR else None


def _from_route(
    world: World, entity: int, route: int, x: float, y: float, heading: float
) -> tuple[float, ...]:
    parent = world.get(entity, "node").parent if world.has(entity, "node") else 0
    placed = world.transforms([route, parent] if parent else [route])
    matrices, xs, ys = placed.matrix.tolist(), placed.x.tolist(), placed.y.tolist()
    (a, b), (c, d) = matrices[0]
    x, y, u, v = a * x + b * y + xs[0], c * x + d * y + ys[0], cos(heading), sin(heading)
    u, v = a * u + b * v, c * u + d * v
    if parent:
        (a, b), (c, d) = matrices[1]
        area, x, y = a * d - b * c or math.inf, x - xs[1], y - ys[1]
        x, y, u, v = (
            (d * x - b * y) / area,
            (a * y - c * x) / area,
            (d * u - b * v) / area,
            (a * v - c * u) / area,
        )
    return x, y, atan2(v, u)
