"""Moves every `grid_mover`, and emits an event for each wall that one hits."""

from typing import Any

import numpy as np

from cellengine.addons.collision.solver.tiles import Tiles
from cellengine.addons.navigation import wall_kernels
from cellengine.addons.navigation.open_ground import coast, glide, new_room
from cellengine.addons.navigation.terrain import Terrain
from cellengine.core.errors import error
from cellengine.core.store.buffers import Slots
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.members import Members
from cellengine.core.store.store import Store
from cellengine.core.world.world import BaseWorld

_NO_TILES = np.zeros((0, 0), np.uint8), (0.0, 0.0, 1.0, 1.0), 0.0
_NO_PARTS = np.zeros((0, 7)), np.zeros(0)
_MANY = 512
"""From this many movers on, it pays to move those on open ground first."""


class Motion:
    """Runs the wall kernels on one store's columns."""

    def __init__(self, store: Store) -> None:
        self._store = store
        # A replica leaves what it does not own to the server.
        movers, remote = frozenset(["transform", "velocity", "grid_mover"]), frozenset(["net_remote"])
        self._match = match_for(store, Filter(movers, remote.intersection(store.tables)))
        self._near, self._rest = np.zeros((0, 6)), np.zeros(0, np.int64)
        self._room = new_room()
        self._tiles: tuple[Terrain, Tiles] | None = None

    def tiles(self, terrain: Terrain) -> Tiles:
        """A grid as the solver sees it."""
        if self._tiles is None or self._tiles[0] is not terrain:
            self._tiles = terrain, wall_kernels.tiles_of(terrain)
        return self._tiles[1]

    def _columns(self, cell: str, *fields: str) -> tuple[Any, ...]:
        """Only those that the kernels write are reported as written."""
        columns, written = self._store.table(cell).columns, cell in ("velocity", "grid_mover")
        return tuple(
            columns[name].data if written or name in ("x", "y", "z") else columns[name].readable
            for name in fields
        )

    def _optional(self, cell: str, *fields: str) -> tuple[Any, ...]:
        table = self._store.table(cell)
        self._store.allocate_word(table.word)
        return table.word.data, table.bit, *self._columns(cell, *fields)

    def _run(self, terrain: Terrain | None, dt: float, members: Members) -> Slots:
        """Move the members, stopping at walls. Returns a (slot, tile) row for each new contact."""
        if len(self._near) <= members.count:
            self._near, self._rest = np.empty((2 * members.count, 6)), np.empty(2 * members.count, np.int64)
        padded, place, skin = (terrain.padded, terrain.place, terrain.skin) if terrain else _NO_TILES
        transforms = self._optional("transform", "x", "y", "z", "rotation", "scale_x", "scale_y")
        velocities = self._columns("velocity", "x", "y", "z")
        colliders = self._optional("collider", "shape", "radius", "width", "height")
        movers = self._columns("grid_mover", "response", "touching", "normal_x", "normal_y")
        nodes, links, left = self._optional("node", "parent"), self._store.hierarchy.tree().links, -1
        dense = members.count >= max(_MANY, (members.stop - members.first) / 3)
        plain = terrain is not None and terrain.square and terrain.closed
        if plain and dense and transforms[2].dtype == transforms[3].dtype == np.float32:
            moving = *transforms[2:4], *velocities, movers[1]
            # Where no entity has a collider, any columns of the same types will do.
            sizes = colliders if len(colliders[2]) else (*colliders[:2], movers[0], *velocities)
            flags = members.window, members.first
            left = glide(padded, place, skin, dt, *flags, moving, sizes, nodes, links, self._rest, self._room)
        slots = members.slots if left < 0 else self._rest[:left]
        lattice = (terrain.square, max(terrain.wraps)) if terrain else (1, 0)
        cells = transforms, velocities, colliders, movers, nodes, links
        count, bent, shaped = coast(padded, place, skin, lattice, dt, slots, *cells, self._near)
        if bent:
            cause = f"entity {self._store.allocator.ids[bent]} is below one that is rotated or scaled"
            raise error(cause, "Detach it with set_parent(entity, None).", field="grid_mover")
        near, hits, parts = self._near[:count], np.empty((count, 2), np.int64), _NO_PARTS
        if terrain is None or not count:
            return hits
        if shaped:
            from cellengine.addons.navigation.mover_parts import mover_parts  # Most games never need it.

            parts = mover_parts(self._store, near[:, 0].astype(np.int64))
        motions = *transforms[2:4], *velocities[:2]
        bodies = self._optional("rigid_body", "restitution", "gravity_x", "gravity_y")
        return hits[: wall_kernels.meet(self.tiles(terrain), dt, near, parts, motions, movers, bodies, hits)]

    def step(self, world: BaseWorld, terrain: Terrain | None, dt: float) -> None:
        store = self._store
        if store.read_only:
            raise store.refusal()
        slots, tiles = self._run(terrain, float(dt), self._match.members()).T
        if terrain is None or not len(slots):
            return
        ids = store.allocator.ids[slots]
        response, normal_x, normal_y = self._columns("grid_mover", "response", "normal_x", "normal_y")
        if store.event_bus.has_readers("wall_hit"):
            at, (rows, columns) = world.transforms(ids), np.divmod(tiles, terrain.padded.shape[1])
            world.emit(
                "wall_hit",
                entity=ids,
                x=at.x,
                y=at.y,
                normal_x=normal_x[slots],
                normal_y=normal_y[slots],
                column=columns + (terrain.first[0] - 1),
                row=rows + (terrain.first[1] - 1),
            )
        if len(doomed := ids[response[slots] == wall_kernels.DESPAWN]):
            world.despawn(doomed)
