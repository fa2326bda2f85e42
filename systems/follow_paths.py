"""The standard system that moves entities along waypoints."""

from typing import Any

import numpy as np

from cellengine import NO_ENTITY, System
from cellengine.math import atan2, cos, sin

from ._easing import Floats
from ._few_followers import most_followers, move_few
from ._polylines import Polylines
from .motion_rules import SLACK, check_route, mistake


class FollowPaths(System):
    """Advances each entity's distance along its path, and puts it there."""

    side = "shared"
    cells = ["waypoint_path", "transform"]

    def __init__(self) -> None:
        self._lines = Polylines()
        self._few = most_followers(self.world)

    def update_all(self, waypoint_path: Any, transform: Any) -> None:
        path = waypoint_path
        if not (count := len(path)):
            return
        if count <= self._few and move_few(self.world, self._lines, path.eid.tolist(), self.dt):
            return
        routes = np.asarray(path.route)
        routed = routes != NO_ENTITY
        moving = ~routed | self.world.alive(routes) if routed.any() else ~routed
        # Do not move a follower whose route was left out of an export: treat that route as despawned.
        moving &= routed | (path.points != "") | (path.following == "")
        self._adopt(path, transform, routed, moving)
        if self._lines.names is not path.following.names:
            self._lines.renumber(path.following.names, path.following.codes)
        rows: Any = slice(None) if moving.all() else np.flatnonzero(moving)
        x, y, heading = self._advance(path, rows)
        if (chosen := routed[rows]).any():
            placed = self._from_route(
                path.eid[rows][chosen], routes[rows][chosen], x[chosen], y[chosen], heading[chosen]
            )
            x[chosen], y[chosen], heading[chosen] = placed
        transform.x[rows] = x + np.asarray(path.offset_x)[rows]
        transform.y[rows] = y + np.asarray(path.offset_y)[rows]
        path.heading[rows] = heading
        if (facing := np.asarray(path.face) & moving).any():
            transform.rotation = np.where(facing, path.heading, transform.rotation)

    def _adopt(self, path: Any, transform: Any, routed: Any, moving: Any) -> None:
        """Start following new or changed paths. An entity's first path keeps its initial distance, and later
        ones reset it.
        """
        if (here := np.array(path.from_here)).any():
            path.offset_x[here], path.offset_y[here] = transform.x[here], transform.y[here]
            path.from_here = False
        routes, fresh = np.asarray(path.route), path.following == ""
        new = fresh | (routes != np.asarray(path.following_route))
        new = moving & (new | (~routed & (path.points.codes != path.following.codes)))
        if not new.any():
            return
        path.distance[new & ~fresh], path.finished[new] = 0, False
        path.following[new & ~routed] = path.points[new & ~routed]
        distinct, which = np.unique(routes[new & routed], return_inverse=True)
        path.following[new & routed] = np.array(list(map(self._points_of, distinct.tolist())), object)[which]
        path.following_route[new] = routes[new]

    def _points_of(self, route: int) -> str:
        shape = self.get_cell("map_object", route)
        if shape is None or not shape.points:
            cause = f"entity {route} is not a polyline or a polygon"
            raise mistake("waypoint_path.route", cause, 'Name an entity whose "map_object" has points.')
        check_route(shape.points)
        points = [*shape.points, *shape.points[: shape.shape == "polygon"]]
        return " ".join(",".join(map(repr, point)) for point in points)

    def _advance(self, path: Any, rows: Any) -> tuple[Floats, Floats, Floats]:
        lines, speed = self._lines, np.asarray(path.speed)[rows]
        loops, returns = (path.mode == "loop")[rows], (path.mode == "ping_pong")[rows]
        line = lines.numbers(path.following.codes[rows]) + loops
        length, backward = lines.lengths[line], speed < 0
        before = np.asarray(path.distance)[rows]
        distance = before + speed * self.dt
        distance[~np.isfinite(distance)] = 0

        once, lap = ~(loops | returns), length * (1.0 + returns)
        if (over := ~once & ((distance < 0) | (distance + SLACK >= lap))).any():
            laps = np.floor((distance[over] + SLACK) / np.maximum(lap[over], SLACK))
            distance[over] -= laps * lap[over]
        np.clip(distance, 0, lap, out=distance)
        was_finished = np.asarray(path.finished)[rows]
        finished = once & np.where(backward, distance <= SLACK, distance + SLACK >= length)
        finished |= once & was_finished & (speed == 0) & (distance == 0)
        if finished.any():
            distance = np.where(finished & (speed != 0), length * ~backward, distance)
            # A follower that was restarted or reversed may finish again in the very next tick, so also test
            # whether it moved.
            moved = distance.astype(before.dtype) != before.clip(0, lap).astype(before.dtype)
            if (arrived := finished & (moved | ~was_finished)).any():
                self.emit("path_finished", entity=path.eid[rows][arrived])
        path.distance[rows], path.finished[rows] = distance, finished

        homeward = distance > length
        x, y, heading = lines.at(line, np.where(homeward, lap - distance, distance))
        if (reverse := homeward ^ backward).any():
            heading = np.where(reverse, heading - np.where(heading > 0, np.pi, -np.pi), heading)
        return x, y, heading

    def _from_route(self, ids: Any, routes: Any, x: Floats, y: Floats, heading: Floats) -> tuple[Any, ...]:
        """Convert positions and headings from the routes' coordinates to those of the followers' parents."""
        route = self.world.transforms(routes)
        (a, b), (c, d) = route.matrix.transpose(1, 2, 0)
        x, y = a * x + b * y + route.x, c * x + d * y + route.y
        ahead_x, ahead_y = cos(heading), sin(heading)
        ahead_x, ahead_y = a * ahead_x + b * ahead_y, c * ahead_x + d * ahead_y
        parents = self.world.gather(ids, "node", "parent", NO_ENTITY)
        if (held := parents != NO_ENTITY).any():
            parent = self.world.transforms(parents[held])
            (a, b), (c, d) = parent.matrix.transpose(1, 2, 0)
            area = a * d - b * c
            area[area == 0] = np.inf  # A parent of no size shows its children at its own position.
            x[held] -= parent.x
            y[held] -= parent.y
            for u, v in ((x, y), (ahead_x, ahead_y)):
                u[held], v[held] = (d * u[held] - b * v[held]) / area, (a * v[held] - c * u[held]) / area
        return x, y, atan2(ahead_y, ahead_x)
