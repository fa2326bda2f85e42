"""How far each light's rays get among the tiles that block sight."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.world.world import BaseWorld
from cellengine.draw.lighting import LightWalls

_OPEN = 1e30
_FEW_LIGHTS, _RAYS_OF_FEW, _RAYS_OF_MANY = 128, 512, 256
_LONGEST_SIDE = 4096
"""A camera that sees more tiles across than this cannot show which side of a wall is lit."""


class Shadows:
    """Casts the grid's own rays, so that shadows agree with its lines of sight on every layout.

    A light's rays are kept until it moves or a wall changes.
    """

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._owners = world, world.query("tile_grid")
        self._terrain: Any = None
        """The grid's, with the tiles that block sight as its solid ones."""
        self._cast_for, self._origins = np.empty((0, 3)), np.empty((0, 2))
        self._depths = np.empty((0, _RAYS_OF_FEW), np.float32)

    def refresh(self) -> bool:
        """Read the grid again. Returns whether there is one."""
        if not len(self._owners):
            return False
        from cellengine.addons.navigation.terrain import OPAQUE, SOLID

        now, old = self._world.services.own("grid").source.refresh().terrain, self._terrain
        opaque = (now.marks & OPAQUE).reshape(now.padded.shape) * np.uint8(SOLID // OPAQUE)
        if not (
            old is not None
            and (old.place, old.wraps) == (now.place, now.wraps)
            and np.array_equal(old.layout, now.layout)
            and np.array_equal(old.padded, opaque)
        ):
            self._terrain = now._replace(padded=opaque, layout=now.layout.copy())
            self._cast_for[:] = math.nan
        return True

    def walls(self, corners: NDArray[Any]) -> LightWalls | None:
        """The tiles around some points, given as a row of x and one of y. None unless they are rectangles."""
        terrain = self._terrain
        if not terrain.square:
            return None
        tiles, place = terrain.padded[1:-1, 1:-1], list(terrain.place)
        for axis in 0, 1:
            along, count = (corners[axis] - place[axis]) / place[2 + axis], tiles.shape[1 - axis]
            first, end = math.floor(along.min()) - 1, math.floor(along.max()) + 2
            if not terrain.wraps[axis]:
                first, end = max(first, 0), min(end, count)
            if not 0 < end - first <= _LONGEST_SIDE:
                return None
            tiles = tiles.take(np.arange(first, end), 1 - axis, mode="wrap")
            place[axis] += first * place[2 + axis]
        return LightWalls(tiles != 0, *place)

    def cast(
        self, positions: NDArray[Any], reach: NDArray[Any], which: NDArray[Any]
    ) -> tuple[NDArray[Any], NDArray[np.float32]]:
        """For the lights that `which` lists: where each shines from, and its row of `Lighting.depths`."""
        self._make_room(len(reach))
        wanted = np.column_stack([positions, reach])
        stale = np.unique(which[(self._cast_for[which] != wanted[which]).any(1)])
        if len(stale):
            self._cast_for[stale], self._origins[stale], self._depths[stale] = (
                wanted[stale],
                positions[stale],
                _OPEN,
            )
            if len(stale := stale[reach[stale] > 0]):
                self._trace(stale, reach[stale, None])
        return self._origins[which], self._depths[which]

    def _make_room(self, count: int) -> None:
        rays = _RAYS_OF_FEW if count <= _FEW_LIGHTS else _RAYS_OF_MANY
        if count > len(self._depths) or (count <= _FEW_LIGHTS // 2 and rays != self._depths.shape[1]):
            room = max(2 * count, _FEW_LIGHTS) if count > _FEW_LIGHTS else _FEW_LIGHTS
            self._cast_for, self._origins = np.full((room, 3), math.nan), np.empty((room, 2))
            self._depths = np.empty((room, rays), np.float32)

    def _trace(self, rows: NDArray[Any], reach: NDArray[Any]) -> None:
        from cellengine.addons.navigation.sight_kernels import ray
        from cellengine.addons.navigation.terrain import solid_at

        self._origins[rows], free = self._out_of_walls(self._origins[rows])
        rows, reach, rays = rows[free], reach[free], self._depths.shape[1]
        if not len(rows):
            return
        (x, y), angles = self._origins[rows].T[:, :, None], (np.arange(rays) + 0.5) * (math.tau / rays)
        across, down = np.cos(angles), np.sin(angles)
        depths = ray(self._terrain, x, y, x + reach * across, y + reach * down) * reach
        # A ray goes a little way into its wall, so that the floor is bright right up to it, but not out of
        # the other side of a corner. Where there are no `LightWalls`, that also lights the wall.
        into = min(self._terrain.place[2:]) * (0.25 if self._terrain.square else 0.6)
        ends = np.minimum(depths, reach) + into
        depths += into * solid_at(self._terrain, x + ends * across, y + ends * down)
        self._depths[rows] = np.minimum(depths, _OPEN)

    def _out_of_walls(self, points: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """A torch in a wall shines from its nearest open side. Also returns which are in the open."""
        grid = self._world.services.own("grid")
        buried = grid.opaque_at(*points.T)
        if len(rows := np.flatnonzero(buried)):
            x, y = points[rows].T
            sides = np.stack(grid.neighbours(x, y, diagonal=False), -1)
            middles = np.stack(grid.to_world(*grid.to_tile(x, y)), -1)
            # Of two sides that are equally near, the one that faces the viewer wins.
            gaps = np.linalg.norm(sides - points[rows, None], axis=-1) - 1e-3 * (
                sides - middles[:, None]
            ).sum(-1)
            gaps[grid.opaque_at(sides[..., 0], sides[..., 1])] = math.inf
            buried[rows] = stuck = np.isinf(gaps.min(1))
            outside = middles + 0.7 * (sides[np.arange(len(rows)), gaps.argmin(1)] - middles)
            points[rows[~stuck]] = outside[~stuck]
        return points, ~buried
