"""Remembers which node of which prefab each entity was spawned as, for hot reload and the inspector.

Spawns are logged in the store's notes, as an immutable linked list, so a snapshot keeps its own version of
the log by holding one reference. The log is not saved or hashed.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.buffers import grown
from cellengine.core.store.store import Store

_LOG = "origins"
_ENTITY, _TEMPLATE, _NODE, _ROOT = range(4)
_ENTRY_WEIGHT = 16
"""An entry takes about as much memory as this many ids."""
_SPARE_WEIGHT = 2**16


@dataclass(frozen=True, eq=False)
class PrefabInstances:
    """The instances of one template. `grid` has their ids: a row per root, a column per node, and 0 for no
    entity.
    """

    template: Template
    roots: Ids
    grid: Ids


class Origin(NamedTuple):
    """An entity was spawned as `prefab.nodes[node]`, in the instance whose root is, or was, `root`."""

    prefab: Prefab
    node: int
    root: int


class OriginArrays(NamedTuple):
    """An `Origin` for each of some ids. `which` is an index into `prefabs`, or -1 where none is known."""

    prefabs: tuple[Prefab, ...]
    which: NDArray[np.int64]
    nodes: NDArray[np.int64]
    roots: Ids


class _OriginEntry(NamedTuple):
    earlier: Any
    weight: int
    """The size of the log up to this entry, counted since it was last compacted."""
    template: Template
    roots: int | Ids
    grid: Ids | None
    """The ids, with a row per root and a column per node. None if the prefab has one node, as `roots` then
    has them all.
    """


class Origins:
    """Reads and writes one store's log. Get it from `origins_of`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read_to: _OriginEntry | None = None
        self._by_slot = np.zeros((1, 4), np.int64)
        self._codes: dict[Template, int] = {}

    def of(self, entity: int) -> Origin | None:
        """An entity's origin. None if it is dead, was spawned without a prefab or came from a save."""
        prefabs, which, nodes, roots = self.of_many(np.array([entity], np.int64))
        return None if which[0] < 0 else Origin(prefabs[which[0]], int(nodes[0]), int(roots[0]))

    def of_many(self, entities: Ids) -> OriginArrays:
        """`of` for an array of ids, at array speed."""
        rows = self._index().take(self._store.allocator.slots(entities), axis=0, mode="clip")
        known = (rows[:, _ENTITY] == entities) & (entities != 0)
        prefabs = tuple(template.prefab for template in self._codes)
        which = np.where(known, rows[:, _TEMPLATE], -1)
        return OriginArrays(prefabs, which, rows[:, _NODE] * known, rows[:, _ROOT] * known)

    def instances(self) -> list[PrefabInstances]:
        """Each template's instances, sorted by prefab name. Includes entities that hot reload
        has set aside.
        """
        rows = self._index()
        rows = rows[rows[:, _ENTITY] != 0]
        held = self._store.allocator.ids[rows[:, _ENTITY] & SLOT_MASK]
        rows = rows[(held == rows[:, _ENTITY]) | (held == RETIRED)]
        rows = rows[rows[:, _TEMPLATE].argsort(kind="stable")]
        ends = rows[:, _TEMPLATE].searchsorted(np.arange(1, len(self._codes)))
        found = []
        for template, own in zip(self._codes, np.split(rows, ends), strict=False):
            if len(own):
                roots, places = np.unique(own[:, _ROOT], return_inverse=True)
                grid = np.zeros((len(roots), len(template.nodes)), np.int64)
                grid[places, own[:, _NODE]] = own[:, _ENTITY]
                found.append(PrefabInstances(template, roots, grid))
        return sorted(found, key=lambda each: each.template.prefab.name)

    def note_spawn(self, template: Template, ids: int | Ids) -> None:
        """Log a spawn. `ids` holds whole instances of the template, one after another."""
        if isinstance(ids, int):
            self._append(template, ids, None, 1)
        elif (size := len(template.prefab.nodes)) == 1:
            self._append(template, ids.copy(), None, len(ids))
        else:
            grid = ids.reshape(-1, size).copy()
            self._append(template, grid[:, 0], grid, len(ids))

    def note(self, instances: PrefabInstances) -> None:
        """Record the origins of living entities, replacing whatever was logged for them before."""
        self._append(instances.template, instances.roots, instances.grid, instances.grid.size)

    def _append(self, template: Template, roots: int | Ids, grid: Ids | None, size: int) -> None:
        store = self._store
        last = store.notes.get(_LOG)
        weight = _ENTRY_WEIGHT + size + (last.weight if last else 0)
        store.notes[_LOG] = _OriginEntry(last, weight, template, roots, grid)
        if weight > _SPARE_WEIGHT + 4 * store.allocator.living:
            last = None
            for each in self.instances():
                last = _OriginEntry(last, 0, each.template, each.roots, each.grid)
            store.notes[_LOG] = last

    def _index(self) -> Ids:
        """The latest log entry for each slot, as a table. It is cached, and only new entries are read."""
        entry = last = self._store.notes.get(_LOG)
        unread = []
        while entry is not self._read_to and entry is not None:
            unread.append(entry)
            entry = entry.earlier
        if entry is not self._read_to:
            self._by_slot[:] = 0
            self._codes = {}
        self._read_to = last
        if unread:
            rows = self._rows(reversed(unread))
            slots = rows[:, _ENTITY] & SLOT_MASK
            if (end := int(slots.max(initial=0)) + 1) > len(self._by_slot):
                self._by_slot = grown(self._by_slot, 2 * end, len(self._by_slot))
            self._by_slot[slots] = rows
        return self._by_slot

    def _rows(self, entries: Iterable[_OriginEntry]) -> Ids:
        blocks: list[Any] = [[]]
        for _, _, template, roots, grid in entries:
            code = self._codes.setdefault(template, len(self._codes))
            if isinstance(roots, int):
                blocks[-1].append((roots, code, 0, roots))
                continue
            grid = roots[:, None] if grid is None else grid
            places, nodes = grid.nonzero()
            columns = grid[places, nodes], np.full(len(nodes), code), nodes, roots[places]
            blocks += np.stack(columns, 1), []
        return np.concatenate([np.asarray(block, np.int64).reshape(-1, 4) for block in blocks])
