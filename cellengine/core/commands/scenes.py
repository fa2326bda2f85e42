"""Switches scenes: replaces every entity that is not persistent with a prefab."""

import numpy as np

from cellengine.core.commands.structure import MAX_ROUNDS, Structure
from cellengine.core.errors import error
from cellengine.core.prefab.renumbering import resolved
from cellengine.core.prefab.spawn import Overrides, SpawnPlan
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store


def switch_scene(structure: Structure, prefab: str | None, cells: dict[str, object]) -> Ids:
    """Submit a scene switch, and return the ids reserved for the new scene, root first."""
    plan, overrides = structure.plans[prefab], structure.overrides(cells, None)
    ids = structure.store.allocator.reserve(0 if prefab is None and not cells else plan.size)
    structure.submit(enter_scene, structure, plan, ids, overrides)
    return ids


def enter_scene(structure: Structure, plan: SpawnPlan, ids: Ids, overrides: Overrides) -> None:
    _clear(structure)
    if not len(ids):
        return
    kept = structure.store.table("persistent").slots()
    structure.apply_spawn(plan, ids, overrides, surplus=lambda: _duplicates(structure.store, plan, ids, kept))


def _duplicates(store: Store, plan: SpawnPlan, ids: Ids, kept: Slots) -> Slots:
    """The slots of the new scene's persistent entities that the world already has, with their descendants.

    The caller destroys these duplicates. The scene's references to them are redirected to the existing ones.
    """
    slots = ids[1:] & SLOT_MASK
    pairs = _counterparts(store, slots[store.table("persistent").has(slots)], kept)
    tops = np.array(sorted(pairs), np.int64)
    waiting = list(pairs.items())
    for new, old in waiting:
        below = _counterparts(store, _children(store, new), _children(store, old))
        waiting += below.items()
    staying = ids.copy()
    for new, old in waiting:
        staying[(ids & SLOT_MASK).searchsorted(new)] = store.allocator.ids[old]
    for part in plan.parts if waiting else ():
        for column, targets in part.links.items():
            if column is not store.hierarchy.parents:
                owners = ids[part.nodes] & SLOT_MASK
                redirected = (targets >= 0) & (column.data[owners] == ids[targets])
                column.put(owners, np.where(redirected, staying[targets], column.data[owners]))
        for node, column, value in part.linked:
            column.put(ids[[node]] & SLOT_MASK, resolved(column.field, value, staying[None]))
    return store.hierarchy.descendants(tops) if waiting else tops


def _children(store: Store, slot: int) -> Slots:
    family = store.hierarchy.descendants(np.array([slot]), depth=1)
    children: Slots = family[family != slot]
    return children


def _counterparts(store: Store, new: Slots, old: Slots) -> dict[int, int]:
    """Match `new` slots to `old` slots by name. An unnamed entity matches an unnamed one that has all its
    cells.
    """
    nodes, names = store.hierarchy.nodes, store.hierarchy.nodes.column("name")
    by_name: dict[str, list[int]] = {}
    for slot in old.tolist() if len(new) else ():
        by_name.setdefault(names.read(slot) if nodes.has_one(slot) else "", []).append(slot)
    pairs = {}
    for slot in new.tolist():
        candidates = by_name.get(name := names.read(slot), [])
        cells = [] if name else [each for each in store.tables.values() if each.has_one(slot)]
        if found := next((other for other in candidates if all(each.has_one(other) for each in cells)), 0):
            candidates.remove(found)
            pairs[slot] = found
    return pairs


def _clear(structure: Structure) -> None:
    """Despawn the old scene, and whatever its `on_exit` hooks spawn meanwhile, such as enemies' graves."""
    later, structure.queue = structure.queue, []
    asked = np.zeros(0, np.int64)
    for _ in range(MAX_ROUNDS):
        # Skip roots that were despawned in an earlier round: a `refuse_despawn` hook has kept them.
        if not len(roots := np.setdiff1d(_roots_to_despawn(structure), asked, assume_unique=True)):
            structure.queue = later
            return
        asked = np.concatenate([asked, roots])
        structure.apply_despawn(roots)
        structure.drain()
    raise error("on_exit hooks keep refilling the scene that is being left", "Spawn nothing that they match.")


def _roots_to_despawn(structure: Structure) -> Ids:
    """Detach what is persistent from parents that are not, and return the roots of all other trees."""
    store, hierarchy = structure.store, structure.store.hierarchy
    kept = hierarchy.descendants(store.table("persistent").slots())
    doomed = store.everyone.has(slice(0, store.extent))
    doomed[kept] = False
    if (parents := hierarchy.parent_slots(slice(0, store.extent))) is not None:
        loose = kept[doomed[parents[kept]]]
        doomed &= parents == 0
        if len(loose):
            hierarchy.reparent(loose, loose * NO_ENTITY)
    roots: Ids = store.allocator.ids[doomed.nonzero()[0]]
    return roots
