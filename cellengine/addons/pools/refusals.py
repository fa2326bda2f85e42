"""Works out, for a native loop's commands all at once, which spawns full pools would refuse one by one."""

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.systems.kernel import Recorded
from cellengine.core.commands.structure import Structure
from cellengine.core.prefab.template import POOL_MEMBER
from cellengine.core.store.allocator import SLOT_MASK


def refusals(structure: Structure, recorded: Recorded, used: list[int]) -> NDArray[np.bool_] | None:
    """A flag for each record, or None if only applying them in order can tell."""
    pools, numbers = structure.pools, recorded.records[:, 0]
    refused = np.zeros(len(numbers), np.bool_)
    sites = {number: recorded.sites[number] for number in used}
    if any(POOL_MEMBER in site.cells for site in sites.values()):
        return None
    plans = {number: structure.plans[site.prefab] for number, site in sites.items() if site.action == "spawn"}
    for name in {name for plan in plans.values() for name in plan.pools}:
        if name not in pools.rules or pools.rules[name].recycles:
            continue
        demands = np.zeros(len(recorded.sites), np.int64)
        demands[list(plans)] = [plan.pools[name] for plan in plans.values()]
        steps, room = demands[numbers], pools.rules[name].limit - pools.live(name)
        if steps.sum() <= room:
            continue
        alone = all(plan.pools.total() == 1 and plan.root_pool for plan in plans.values() if plan.pools[name])
        if room < 0 or not alone or (leaving := _leaving(structure, recorded, name)) is None:
            return None
        steps[leaving] = -1
        # Each refusal takes one off the running count, so their total is the most that it has overshot.
        overshot = np.maximum.accumulate(np.maximum(steps.cumsum() - room, 0))
        refused |= np.diff(overshot, prepend=0) > 0
    return refused


def _leaving(structure: Structure, recorded: Recorded, name: str) -> NDArray[np.int64] | None:
    """The records that each despawn one member of a pool. None if one may go in some other way."""
    store, ids = structure.store, recorded.ids
    despawns = np.array([site.action == "despawn" for site in recorded.sites])[recorded.records[:, 0]]
    rows = despawns.nonzero()[0]
    entities = recorded.records[rows, 1]
    if (ids.take((ids & SLOT_MASK).searchsorted(entities & SLOT_MASK), mode="clip") == entities).any():
        return None
    slots, first = np.unique(store.allocator.slots(entities), return_index=True)
    members = structure.pools.flags(name)
    family = store.hierarchy.descendants(slots[slots > 0])
    parents = store.hierarchy.parent_slots(family[members[family]])
    if parents is not None and np.isin(parents, family).any():
        return None
    leaving: NDArray[np.int64] = rows[first[members[slots]]]
    return leaving
