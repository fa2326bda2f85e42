"""The entity tree a page at a time. Only the rows that are asked for cost any Python."""

from collections.abc import Iterable
from weakref import WeakKeyDictionary

import numpy as np

from cellengine.app.inspection.nodes import parent_slots
from cellengine.app.inspection.recognise import origins_of
from cellengine.app.inspection.values import Plain
from cellengine.core.save.state import Array
from cellengine.core.schema.field import MAX_ID
from cellengine.core.store.buffers import Index, Slots
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.standard.api import World

_SEARCHED: WeakKeyDictionary[Strings, tuple[str, Array]] = WeakKeyDictionary()
_NONE: Array = np.zeros(0, np.bool_)
_COMMON_CELLS = ("node", "transform")
"""A row with no name lists its cells, except for these."""


def living(world: World, entities: Iterable[int]) -> list[int]:
    return [int(entity) for entity in entities if world.store.allocator.slot(entity)]


def ancestors(store: Store, slot: int) -> list[int]:
    """Their ids, the root's first."""
    nodes, parents, found = store.hierarchy.nodes, store.hierarchy.parents, []
    while nodes.has_one(slot) and (parent := parents.cells[slot]):
        found.append(parent)
        slot = store.allocator.slot(parent)
    return found[::-1]


def window(
    world: World,
    expanded: Iterable[int] = (),
    offset: int = 0,
    limit: int = 200,
    *,
    name: str = "",
    cell: str = "",
) -> Plain:
    """`limit` rows of the tree from `offset` on, with the `expanded` entities showing their children.

    With `name` or `cell` it is a search. It lists the entities that have the cell, and whose id is `name` or
    whose row contains it. A row shows the entity's name, or else its prefab's, or else its cells.
    """
    if name or cell:
        return _page(world, _found(world, name, cell), None, offset, limit)
    return _page(world, *_listed(world, expanded), offset, limit)


def locate(world: World, entity: int, expanded: Iterable[int] = ()) -> Plain | None:
    """An entity's `ancestors`, and its `index` in `window` with those unfolded too. None if it is dead."""
    if not (slot := world.store.allocator.slot(entity)):
        return None
    above = ancestors(world.store, slot)
    slots, _ = _listed(world, living(world, expanded) + above)
    return {"index": int((slots == slot).argmax()), "ancestors": above}


def _found(world: World, name: str, cell: str) -> Slots:
    store = world.store
    every, nodes = slice(0, store.extent), store.hierarchy.nodes
    wanted = (store.table(cell) if cell else store.everyone).has(every)
    if not (part := name.strip().casefold()):
        return wanted.nonzero()[0]
    prefabs, which = _prefabs(world, every)
    fits: Array = np.array([part in each.casefold() for each in prefabs])[which]
    blank = np.array([not each for each in prefabs])[which]
    if len(named := (wanted & nodes.has(every)).nonzero()[0]):
        codes = nodes.column("name").data[named]
        fits[named] |= _containing(store.strings, part)[codes]
        blank[named] &= codes == store.strings.codes[""]
    for each, table in store.tables.items():
        if part in each.casefold() and each not in _COMMON_CELLS:
            fits |= blank & table.has(every)
    digits = part.removeprefix("#")
    if digits.isascii() and digits.isdigit() and len(digits) <= len(str(MAX_ID)):
        fits[store.allocator.slot(int(digits))] = True
    return (wanted & fits).nonzero()[0]


def _prefabs(world: World, index: Index) -> tuple[list[str], Array]:
    """Names, and for each slot an index into them: the prefab whose root it was spawned as, or else ""."""
    prefabs, which, nodes, _ = origins_of(world).of_many(world.store.allocator.ids[index])
    return [*(prefab.name for prefab in prefabs), ""], np.where(nodes == 0, which, -1)


def _containing(strings: Strings, part: str) -> Array:
    """Whether each text contains `part`. Texts are only added, so a repeated search tests each once."""
    last, matches = _SEARCHED.get(strings, ("", _NONE))
    matches = matches if last == part else _NONE
    if fresh := strings.texts[len(matches) :]:
        matches = np.concatenate([matches, [part in each.casefold() for each in fresh]])
        _SEARCHED[strings] = part, matches
    return matches


def _listed(world: World, expanded: Iterable[int]) -> tuple[Slots, Slots]:
    """Every slot that shows, from the top of the list down, and its depth."""
    store = world.store
    parents, unfolded = parent_slots(store), np.zeros(store.extent, np.bool_)
    unfolded[[0, *map(store.allocator.slot, living(world, expanded))]] = True
    shown = (store.everyone.has(slice(0, store.extent)) & unfolded[parents]).nonzero()[0]
    shown = shown[parents[shown].argsort(kind="stable")]
    owners, breaks = parents[shown], unfolded[shown].nonzero()[0]

    # `shown` has siblings together. A run of them is cut after each one that is unfolded.
    runs, depths = [], []
    waiting = [(0, int(owners.searchsorted(1)), 0)]
    while waiting:
        start, stop, depth = waiting.pop()
        following = breaks.searchsorted(start)
        if following < len(breaks) and (at := int(breaks[following])) < stop:
            first, last = owners.searchsorted([shown[at], shown[at] + 1]).tolist()
            waiting += [(at + 1, stop, depth), (first, last, depth + 1)]
            stop = at + 1
        runs.append(shown[start:stop])
        depths.append(depth)
    return np.concatenate(runs), np.repeat(depths, list(map(len, runs)))


def _page(world: World, slots: Slots, depths: Slots | None, offset: int, limit: int) -> Plain:
    store, part = world.store, slice(offset, offset + limit)
    chosen, parents, nodes = slots[part], parent_slots(store), store.hierarchy.nodes
    counts = np.bincount(parents, minlength=store.extent)
    tables = [(name, table) for name, table in store.tables.items() if table.has(chosen).any()]
    levels = [0] * len(chosen) if depths is None else depths[part].tolist()
    prefabs, which = _prefabs(world, chosen)
    rows = [
        {
            "id": store.allocator.cells[slot],
            "name": nodes.column("name").read(slot) if nodes.has_one(slot) else "",
            "prefab": prefabs[prefab],
            "cells": [name for name, table in tables if table.has_one(slot)],
            "children": int(counts[slot]),
            "parent": store.hierarchy.parents.cells[slot] if parents[slot] else 0,
            "depth": depth,
        }
        for slot, depth, prefab in zip(chosen.tolist(), levels, which.tolist(), strict=True)
    ]
    return {"total": len(slots), "rows": rows}
