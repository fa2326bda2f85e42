"""The difference that an edit made, which can be taken back or made again in a world that has run on since.

A despawned entity comes back under its old id, so that every reference to it is right again, wherever the
game keeps one. For that its slot is held: it is marked as retired, and the game cannot use it meanwhile.
"""

from dataclasses import dataclass, field

import numpy as np

from cellengine.app.inspection import system_state
from cellengine.core.attributes.frozen import Frozen, Key
from cellengine.core.errors import error
from cellengine.core.prefab.origins import PrefabInstances
from cellengine.core.save.snapshot import SnapshotData
from cellengine.core.save.state import NOBODY, Array, by_row, pack, unpack
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.store.allocator import GENERATION, RETIRED, SLOT_MASK, Ids
from cellengine.core.store.store import Store
from cellengine.standard.api import World


@dataclass(frozen=True, eq=False)
class _FieldWrite:
    """Values of one field, with names in place of codes. `changed` picks the elements that count."""

    field: Field
    ids: Ids
    values: Array
    changed: Array


@dataclass(frozen=True, eq=False)
class Patch:
    """The changes that take a world from one state to another. A resource's row belongs to NO_ENTITY."""

    born: Ids
    dead: Ids
    origins: list[PrefabInstances]
    """The prefabs that the `born` entities came from."""
    attributes: dict[Key, Frozen]
    added: dict[str, Ids] = field(default_factory=dict)
    removed: dict[str, Ids] = field(default_factory=dict)
    writes: list[_FieldWrite] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(write.ids.nbytes + write.values.nbytes for write in self.writes)


def difference(old: SnapshotData, new: SnapshotData, origins: list[PrefabInstances]) -> Patch:
    """`origins` are those of `new`. Only entities that differ are kept."""
    before, after = old.ids[old.ids > 0], new.ids[new.ids > 0]
    born = after[~_among(after, before)]
    known = []
    for each in origins if len(born) else ():
        if (some := by_row(among := np.isin(each.grid, born))).any():
            known.append(PrefabInstances(each.template, each.roots[some], (each.grid * among)[some]))
    patch = Patch(born, before[~_among(before, after)], known, system_state.differing(old, new))
    for name in sorted({*old.blocks, *new.blocks}):
        if _is_untouched(old, new, name):
            continue
        (old_ids, old_rows), (ids, rows) = _owners(old, name), _owners(new, name)
        stays, had = _among(old_ids, ids), _among(ids, old_ids)
        patch.added[name], patch.removed[name] = ids[~had], old_ids[~stays]
        for key, column in new.blocks[name].columns.items() if len(ids) else ():
            if had.all() and _same_column(old, new, name, key):
                continue
            definition, values = new.schema.cells[name].fields[key], column[rows]
            changed = np.ones(values.shape, np.bool_)
            if had.any():
                was, now = old.blocks[name].columns[key][old_rows[stays]], values[had]
                if definition.element.type == "str" and old.strings is not new.strings:
                    was, now = (
                        old.strings.with_texts(definition, was),
                        new.strings.with_texts(definition, now),
                    )
                changed[had] = (was != now) & ((was == was) | (now == now))
            if (some := by_row(changed)).any():
                plain = unpack(definition, values[some], new.strings).data
                patch.writes.append(_FieldWrite(definition, ids[some], plain, changed[some]))
    return patch


def _is_untouched(old: SnapshotData, new: SnapshotData, cell: str) -> bool:
    """A quick test, which most cells pass."""
    was, now = old.blocks.get(cell), new.blocks.get(cell)
    if was is None or now is None or old.strings is not new.strings or was.members is not now.members:
        return False
    if not np.array_equal(old.ids[was.members.index], new.ids[now.members.index]):
        return False
    return all(np.array_equal(was.columns[key], column) for key, column in now.columns.items())


def _same_column(old: SnapshotData, new: SnapshotData, cell: str, field: str) -> bool:
    """Whether the two blocks cover the same slots, and have the same values in all of them."""
    was, now = old.blocks[cell], new.blocks[cell]
    aligned = isinstance(was.index, slice) and isinstance(now.index, slice) and was.index == now.index
    return aligned and old.strings is new.strings and np.array_equal(was.columns[field], now.columns[field])


def _among(ids: Ids, others: Ids) -> Array:
    return np.ones(len(ids), np.bool_) if np.array_equal(ids, others) else np.isin(ids, others)


def _owners(snapshot: SnapshotData, cell: str) -> tuple[Ids, Ids]:
    """Who has the cell, and the row of each in its block."""
    if (block := snapshot.blocks.get(cell)) is None:
        return NOBODY, NOBODY
    slots, index = block.members.slots, block.index
    rows = slots - index.start if isinstance(index, slice) else index.searchsorted(slots)
    return snapshot.ids[slots].clip(NO_ENTITY), rows


def apply(world: World, patch: Patch) -> None:
    """No hook runs, as the patch includes what the edit's hooks did. Entities that have died are skipped.

    Raises CellEngineError, after which the store must be restored.
    """
    store, allocator = world.store, world.store.allocator
    doomed = allocator.slots(patch.dead)
    born = patch.born[allocator.slots(patch.born) == 0]
    for name, ids in patch.removed.items():
        if name in store.tables:
            store.tables[name].detach(_living(store, ids))
    store.extend(end := max(allocator.end, int((born & SLOT_MASK).max(initial=0)) + 1))
    ids = allocator.ids[:end].copy()
    unused = np.arange(allocator.end, end)
    ids[unused], ids[doomed[doomed > 0]] = -unused - GENERATION, RETIRED
    if (ids[born & SLOT_MASK] > 0).any():
        raise error(
            "another entity has taken the place of the one that this would bring back", "Spawn it anew."
        )
    for word in store.words_in_use:
        word.erase(np.union1d(doomed, born & SLOT_MASK))
    ids[born & SLOT_MASK] = born
    store.replaced(ids, int(np.count_nonzero(ids > 0)))
    store.everyone.attach(born & SLOT_MASK, {})
    for name, gaining in patch.added.items():
        if name in store.tables and len(gaining):
            store.tables[name].attach(_living(store, gaining), store.tables[name].defaults)
    parents = [write for write in patch.writes if write.field.path == "node.parent"]
    for write in patch.writes:
        if write not in parents:
            _write(store, write)
    _repair_hierarchy(store, parents)
    system_state.put_back(world, patch.attributes)


def _living(store: Store, ids: Ids) -> Ids:
    slots = store.allocator.slots(ids)
    return slots[slots > 0]


def _write(store: Store, write: _FieldWrite) -> None:
    cell, slots = write.field.cell, store.allocator.slots(write.ids)
    table = store.tables.get(cell) or store.resources[cell]
    rows = table.has(slots) if cell in store.tables else slots == 0
    if rows.any():
        data, values = table.columns[write.field.name].data, pack(write.field, write.values, store.strings)
        data[slots[rows]] = np.where(write.changed[rows], values[rows], data[slots[rows]])


def _repair_hierarchy(store: Store, writes: list[_FieldWrite]) -> None:
    """An entity whose parent is gone becomes a root, and parents are set with the check for cycles."""
    hierarchy, allocator = store.hierarchy, store.allocator
    if len(slots := hierarchy.nodes.slots()):
        hierarchy.parents.data[slots] *= allocator.slots(hierarchy.parents.data[slots]) > 0
    hierarchy.forget()
    for write in writes:
        slots = allocator.slots(write.ids)
        rows = hierarchy.nodes.has(slots)
        hierarchy.reparent(slots[rows], (write.values * (allocator.slots(write.values) > 0))[rows])


def hold(store: Store, dead: Ids) -> None:
    """Keep the game from using the slots of these entities, which have just died."""
    _mark(store, dead, -dead - GENERATION, np.full(len(dead), RETIRED))


def release(store: Store, dead: Ids) -> None:
    """Give held slots back to the game."""
    _mark(store, dead, np.full(len(dead), RETIRED), -dead - GENERATION)


def _mark(store: Store, entities: Ids, old: Ids, new: Ids) -> None:
    ids, slots = store.allocator.ids[: store.allocator.end].copy(), entities & SLOT_MASK
    if (rows := (slots < len(ids)) & (ids.take(slots, mode="clip") == old)).any():
        ids[slots[rows]] = new[rows]
        store.replaced(ids, store.allocator.living)
