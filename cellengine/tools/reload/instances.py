"""Carries an edit of a prefab or a map over to its live instances, and leaves what the game has changed."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cellengine.addons.pools import POOL_MEMBER
from cellengine.app.inspection.recognise import origins_of
from cellengine.core.prefab.origins import PrefabInstances
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.pairing import pair_nodes
from cellengine.core.prefab.renumbering import may_link, relinked, relinked_node, renumber, resolved
from cellengine.core.prefab.spawn import SpawnPlan
from cellengine.core.prefab.template import Prefab, parent_of
from cellengine.core.save.state import NOBODY
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.standard.api import World
from cellengine.tools.reload.cells import CellEdits
from cellengine.tools.reload.layers import carry_tiles
from cellengine.tools.reload.live_state import former_name
from cellengine.tools.reload.set_aside import PrefabCell, SetAside
from cellengine.tools.reload.values import changes, follow_resources, follow_routes, follow_value


def follow_edit(old: World, world: World) -> None:
    """`world` has been migrated from `old`, and has yet to follow the edits of prefabs, maps and defaults.

    Fields are updated before structure, so that `on_enter` and `on_exit` see the new values.
    """
    aside, structure = SetAside(old, world), world.structure
    origins = origins_of(world)
    follow_resources(old, world, aside)
    everyone = [_InstanceUpdate(old, world, aside, each) for each in origins_of(old).instances()]
    returned = aside.bring_back(np.concatenate([NOBODY, *(each.absent() for each in everyone)]))
    for each in everyone:
        each.follow_fields()
    structure.submit(structure.observers.spawned, returned)
    for each in everyone:
        each.remove_nodes()
    cells = CellEdits(world, aside)
    for each in everyone:
        each.follow_structure(cells)
    cells.apply()
    for each in everyone:
        for instances in each.outcome():
            origins.note(instances)
    aside.close()
    follow_routes(old, world)


def _successor(old: World, world: World, prefab: Prefab) -> Prefab | None:
    """The prefab of the same name, or the only new one that is the same but for its name."""
    today = world.game.prefabs
    if prefab.name in today:
        return today[prefab.name]

    def contents(of: Prefab) -> Any:
        return {**of.nodes[0], "node": None, POOL_MEMBER: None}, of.nodes[1:]

    twins = [
        new
        for name, new in today.items()
        if name not in old.game.prefabs and contents(new) == contents(prefab)
    ]
    return twins[0] if len(twins) == 1 else None


class _InstanceUpdate:
    """Updates the instances of one prefab. If its file is gone, they stay as they are."""

    def __init__(self, old: World, world: World, aside: SetAside, instances: PrefabInstances) -> None:
        self._old, self._world, self._aside, self._instances = old, world, aside, instances
        self._was = self._now = was = instances.template
        self._pairs: dict[int, int] = {}
        self._places = {at: at for at in range(len(was.nodes))}
        if prefab := _successor(old, world, was.prefab):
            self._pairs = pair_nodes(was, now := Template(prefab, world.game.cells))
            self._now, self._places = renumber(was, now, self._pairs)
        self._grid = np.zeros((len(instances.roots), len(self._now.nodes)), np.int64)
        self._grid[:, list(self._places.values())] = instances.grid[:, list(self._places)]
        self._renamed: dict[int, Mapping[str, str]] = {}
        self._moved: list[tuple[int, Any]] = []
        self._following = np.zeros(len(self._grid), np.bool_)

    def absent(self) -> Ids:
        """The entities of the nodes that the prefab does not have."""
        return self._grid[:, len(self._now.prefab.nodes) :].ravel()

    def follow_fields(self) -> None:
        if self._grid.size:
            alive = self._world.alive(self._grid.ravel()).reshape(self._grid.shape)
            # An instance that is set aside whole, with its parent, gets the edit when it comes back.
            self._following = alive.any(axis=1)
        for now, was in self._pairs.items():
            if "tile_layer" in self._now.nodes[now] and "tile_layer" in self._was.nodes[was]:
                for layer in self._living(now).tolist():
                    carry_tiles(
                        self._old, self._world, self._aside, layer, (self._was, was), (self._now, now)
                    )
            self._follow_fields(now, was, links=False)

    def remove_nodes(self) -> None:
        """Nodes that move are detached first, so that they are not removed with their old parents."""
        world, grid = self._world, self._grid
        for now, was in self._pairs.items():
            left = self._places[parent_of(self._was.nodes[was]) or 0]
            if now and left != parent_of(self._now.nodes[now]):
                parents = world.gather(grid[:, now], "node", "parent", NO_ENTITY)
                self._moved.append((now, rows := (parents == grid[:, left]) & (parents != NO_ENTITY)))
                world.set_parent(grid[rows, now], self._instances.roots[rows])
        self._aside.remove_entities(self.absent())

    def follow_structure(self, cells: CellEdits) -> None:
        if not self._pairs:
            return
        world, grid = self._world, self._grid
        self._spawn_added()
        for now, rows in self._moved:
            parents = grid[:, parent_of(self._now.nodes[now]) or 0]
            ready = rows & world.alive(grid[:, now]) & world.alive(parents)
            world.set_parent(grid[ready, now], parents[ready])
        for now, was in self._pairs.items():
            self._follow_fields(now, was, links=True)
            self._follow_cells(now, was, cells)

    def outcome(self) -> Iterator[PrefabInstances]:
        before = self._instances
        for template, grid, rows in (
            (self._was, before.grid, ~self._following),
            (self._now, self._grid, self._following),
        ):
            yield PrefabInstances(template, before.roots[rows], (grid * self._aside.exists(grid))[rows])

    def _living(self, node: int) -> Ids:
        ids: Ids = self._grid[self._world.alive(self._grid[:, node]), node]
        return ids

    def _former_names(self, was: int) -> Mapping[str, str]:
        """What each of today's cells was called in an old node's time."""
        then, today = self._was.cells_of(was), self._world.game.cells
        if id(then) not in self._renamed:
            names = ((name, former_name(cell, then, today)) for name, cell in today.items())
            self._renamed[id(then)] = {name: former for name, former in names if former}
        return self._renamed[id(then)]

    def _follow_fields(self, now: int, was: int, *, links: bool) -> None:
        world, before, cells = self._world, self._was.nodes[was], self._was.cells_of(was)
        for name, after in self._now.nodes[now].items():
            if name == "tile_layer" or (former := self._former_names(was).get(name, "")) not in before:
                continue
            table = world.store.table(name)
            for field, old, new in changes(cells[former], before[former], table.cell, after):
                if may_link(field) != links or field.path == "node.parent":
                    continue
                if links and relinked(old, self._places) == new:
                    continue
                rows = world.has(self._grid[:, now], name)
                linked = None
                if links:
                    linked = (
                        resolved(field, old, self._instances.grid[rows]),
                        resolved(field, new, self._grid[rows]),
                    )
                follow_value(self._aside, table.columns[field.name], self._grid[rows, now], old, new, linked)

    def _follow_cells(self, now: int, was: int, cells: CellEdits) -> None:
        before, after = self._was.nodes[was], self._now.nodes[now]
        for name in self._world.store.tables if before.keys() != after.keys() else ():
            former = self._former_names(was).get(name, "")
            # The game may have given the instance a parent or children, which need the node.
            if former in before and name not in after and name != "node":
                cells.remove(
                    name, self._grid[:, now], PrefabCell(self._was.cells_of(was)[former], before[former])
                )
            elif former not in before and name in after:
                cells.add(name, self._grid, now, after[name])

    def _spawn_added(self) -> None:
        """Each new branch is spawned whole, as a prefab is, under every instance that has its parent."""
        nodes, tops = self._now.prefab.nodes, dict[int, int]()
        branches: dict[int, list[int]] = {}
        for index, node in enumerate(nodes):
            parent = parent_of(node) or 0
            if index not in self._pairs and not ("tile_chunk" in node and parent in self._pairs):
                tops[index] = tops.get(parent, index)
                branches.setdefault(tops[index], []).append(index)
        world, structure = self._world, self._world.structure
        for top, branch in branches.items():
            parents = self._grid[:, parent_of(nodes[top]) or 0]
            if count := np.count_nonzero(rows := world.alive(parents)):
                places = {index: place for place, index in enumerate(branch)}
                cut = tuple(relinked_node(nodes[at], world.game.cells, places) for at in branch)
                plan = SpawnPlan(world.store, Prefab("", cut))
                overrides = structure.overrides({"node": {"parent": parents[rows]}}, int(count))
                ids = world.store.allocator.reserve(int(count) * plan.size)
                self._grid[np.ix_(rows, branch)] = ids.reshape(-1, plan.size)
                structure.submit(structure.apply_spawn, plan, ids, overrides)
        for index in tops:
            self._link(index)

    def _link(self, index: int) -> None:
        """A new node may link to what is outside its branch."""
        world, ids = self._world, self._grid[:, index]
        for name, fields in self._now.nodes[index].items():
            for column in map(world.store.table(name).column, fields if name != "node" else ()):
                if may_link(column.field) and (rows := world.has(ids, name)).any():
                    values = resolved(column.field, fields[column.field.name], self._grid[rows])
                    column.put(ids[rows] & SLOT_MASK, values)
