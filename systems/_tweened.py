"""Reads and writes the fields that tweens animate, and finds the entities that existed only for a tween."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine import NO_ENTITY, Query, World

from ._easing import Floats
from .motion_rules import Place, mistake

Ids = NDArray[np.int64]


def packed(colors: Any) -> Floats:
    """Rows of r, g, b and a, each as one number."""
    return np.ascontiguousarray(colors, np.uint8).view("<u4")[:, 0].astype(np.float64)


def _channels(colors: Floats) -> Floats:
    return colors.astype("<u4")[:, None].view(np.uint8).astype(np.float64)


def find_targets(world: World, place: Place, owners: Ids, named: Ids) -> Ids:
    """Each tween's target: the entity that it names, or else the nearest of its owner and ancestors that has
    the cell.
    """
    found = np.where(named != NO_ENTITY, named, owners)
    if place.is_resource:
        return found
    while (lacking := ~world.has(found, place.cell)).any():
        parents = world.gather(found[lacking], "node", "parent", NO_ENTITY)
        if (lost := (parents == NO_ENTITY) | (named[lacking] != NO_ENTITY)).any():
            row = np.flatnonzero(lacking)[lost.argmax()]
            cause = f'entity {named[row] or owners[row]} has no "{place.cell}" to tween'
            raise mistake("tween.field", cause, 'Give it that cell, or set the tween\'s "target".')
        found[lacking] = parents
    return found


def read(world: World, place: Place, targets: Ids) -> Floats:
    values: Any
    if place.is_resource:
        values = np.array([getattr(world.resource(place.cell), place.field)]).repeat(len(targets), 0)
    else:
        values = world.gather(targets, place.cell, place.field)
    values = values[:, *place.index]
    return packed(values) if place.is_color else np.array(values, np.float64)


def write(world: World, place: Place, targets: Ids, starts: Floats, ends: Floats, shares: Floats) -> None:
    """Write values interpolated from `starts` to `ends`. If several tweens write one value, the last wins."""
    if place.is_color:
        starts, ends, shares = _channels(starts), _channels(ends), shares[:, None]
    with np.errstate(all="ignore"):
        values = starts + (ends - starts) * shares
    # Use the end value itself at the end, where the sum may be off by a rounding, and where the sum is NaN.
    np.copyto(values, ends, where=(shares == 1) | np.isnan(values))
    np.clip(values, place.low, place.high, out=values)
    if place.is_whole:
        values = np.rint(values, out=values).astype(np.uint64 if place.low >= 0 else np.int64)
    if place.is_resource:
        resource = world.resource(place.cell)
        whole = np.array(getattr(resource, place.field))
        whole[place.index] = values[-1]
        setattr(resource, place.field, whole.tolist())
        return
    if place.index:
        present = world.has(targets, place.cell)
        targets, part = targets[present], values[present]
        values = world.gather(targets, place.cell, place.field)
        values[:, *place.index] = part
    world.scatter(targets, place.cell, place.field, values)


class LeftoverFinder:
    """Finds the entities that have nothing left once their tweens end."""

    def __init__(self, world: World) -> None:
        self._world = world
        kinds = {name: cell.kind for name, cell in world.game.cells.items() if name not in ("node", "tween")}
        self._others: dict[str, Query] = {
            name: world.query(name) for name, kind in kinds.items() if kind == "cell"
        }
        self._nodes = world.query("node")

    def find(self, ended: Ids) -> Ids:
        """The entities in `ended`, and their ancestors, that are left with no other cell and no child."""
        world, spent, suspects = self._world, ended[:0], ended
        while len(suspects):
            for name, query in self._others.items():
                if len(suspects) and len(query):
                    suspects = suspects[~world.has(suspects, name)]
            suspects = suspects[~world.has(suspects, "tween") | np.isin(suspects, ended)]
            if len(suspects) and len(self._nodes):
                parents = np.asarray(self._nodes.node.parent)[~np.isin(self._nodes.ids, spent)]
                suspects = suspects[~np.isin(suspects, parents)]
            spent = np.concatenate([spent, suspects])
            suspects = np.setdiff1d(world.gather(suspects, "node", "parent", NO_ENTITY), [NO_ENTITY])
        return spent
