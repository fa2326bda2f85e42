"""Holds the instances of a prefab to its limit.

A pool that refuses decides as each entity is born. One that recycles is trimmed after each round of commands,
and ages are given then too, so neither depends on whether the round was applied in order or in bulk.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show, suggest
from cellengine.core.prefab.template import POOL_MEMBER, Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, distinct
from cellengine.core.store.store import Store

COUNTS = "pool_counts"
COUNTS_CELL = Cell(
    COUNTS,
    {"pools": Field(COUNTS, "pools", "json", {}, doc="The running totals of each pool, by its name.")},
    "resource",
    doc="What world.pool() reports. Only a game with pools has it.",
)
_ZERO = {"peak": 0, "recycled": 0, "refused": 0, "spawned": 0}
_MOST = 2**62


@dataclass(frozen=True)
class PoolStats:
    """`live` and `peak` count members now and at most. The rest are totals since the world began."""

    limit: int
    live: int
    peak: int
    spawned: int
    refused: int
    recycled: int


@dataclass
class _PoolRound:
    """What a round of commands has done to one pool so far. `ceiling` is never below its living members."""

    born: list[Ids] = field(default_factory=list)
    singles: list[int] = field(default_factory=list)
    refused: int = 0
    ceiling: int | None = None
    counted_at: int = -1


class Pools:
    """False if the game has none. Between rounds it holds no state."""

    def __init__(self, store: Store, prefabs: Mapping[str, Prefab]) -> None:
        self._store, self._prefabs = store, prefabs
        self.rules = {name: prefab.pool for name, prefab in prefabs.items() if prefab.pool}
        self.table = store.tables.get(POOL_MEMBER, store.everyone)
        self._tallies: dict[str, _PoolRound] = {}

    def __bool__(self) -> bool:
        return bool(self.rules)

    def flags(self, name: str) -> NDArray[np.bool_]:
        """For each slot, whether it holds a member."""
        every = slice(0, self._store.extent)
        flags = self.table.has(every)
        if self.table.allocated:
            flags &= self.table.columns["pool"].data[every] == self._store.strings.codes.get(name, -1)
        return flags

    def live(self, name: str) -> int:
        return int(np.count_nonzero(self.flags(name)))

    def stats(self, prefab: str) -> PoolStats:
        found = self._prefabs.get(prefab) if isinstance(prefab, str) else None
        name = found.nodes[0].get(POOL_MEMBER, {}).get("pool") if found else None
        if name not in self.rules:
            raise error(f"{show(prefab)} is not a prefab with a pool", suggest(prefab, self.rules, "pools"))
        return PoolStats(self.rules[name].limit, self.live(name), **self._totals(name))

    def _totals(self, name: str) -> dict[str, int]:
        pools = self._store.resources[COUNTS].columns["pools"].read(0)
        held = pools.get(name, {}) if isinstance(pools, Mapping) else None
        totals = {key: held.get(key, 0) for key in _ZERO} if isinstance(held, Mapping) else {}
        if not totals or not all(type(count) is int and 0 <= count <= _MOST for count in totals.values()):
            cause = f"the totals of the pool {show(name)} are not counts"
            raise error(cause, "Set it to {} to count afresh.", field=f"{COUNTS}.pools")
        return totals

    def check(self) -> None:
        """Raises if a save's totals are damaged."""
        for name in self.rules:
            self._totals(name)

    def _tally(self, name: str) -> _PoolRound:
        if name not in self._tallies:
            self._tallies[name] = _PoolRound()
        return self._tallies[name]

    def recount(self) -> None:
        """Members have come by some way other than a spawn."""
        for tally in self._tallies.values():
            tally.ceiling = None

    def forget(self) -> None:
        self._tallies.clear()

    def admit_one(self, name: str, entity: int) -> bool:
        """Whether an entity that is about to be born may be. Members are counted only near the limit."""
        rule, tally = self.rules[name], self._tally(name)
        if not rule.recycles:
            if tally.ceiling is None or (
                tally.ceiling >= rule.limit and tally.counted_at != self.table.version
            ):
                tally.ceiling, tally.counted_at = self.live(name), self.table.version
            if tally.ceiling >= rule.limit:
                tally.refused += 1
                return False
            tally.ceiling += 1
        tally.singles.append(entity)
        return True

    def admit(self, newborn: Slots, refused: Slots | None) -> Slots:
        """Those of some entities just built that must go again. `refused` is given if it is known already."""
        members = newborn[self.table.has(newborn)]
        if not len(members):
            return members
        groups = dict(self._by_pool(members))
        doomed = self._excess(groups) if refused is None else refused
        for name, slots in groups.items():
            tally = self._tally(name)
            kept = slots[~np.isin(slots, doomed, assume_unique=True)] if len(doomed) else slots
            tally.born.append(self._store.allocator.ids[kept])
            tally.refused += len(slots) - len(kept)
            tally.ceiling = None
        return doomed

    def _by_pool(self, members: Slots) -> Iterator[tuple[str, Slots]]:
        codes = self.table.columns["pool"].data[members]
        for code in [codes[0]] if (codes == codes[0]).all() else np.unique(codes):
            if (name := self._store.strings.texts[code]) in self.rules:
                yield name, members[codes == code]

    def _excess(self, groups: Mapping[str, Slots]) -> Slots:
        """The members for which there is no room, with all that is below them."""
        hierarchy = self._store.hierarchy
        room = {
            name: max(0, self.rules[name].limit - self.live(name) + len(slots))
            for name, slots in groups.items()
            if not self.rules[name].recycles
        }
        if all(len(groups[name]) <= room[name] for name in room):
            return np.zeros(0, np.int64)
        over = np.sort(
            np.concatenate([np.zeros(0, np.int64), *(groups[name][room[name] :] for name in room)])
        )
        doomed = hierarchy.descendants(over) if len(over) else over
        if np.count_nonzero(self.table.has(doomed)) == len(over):
            return doomed
        # Members hang from members, and one that goes with its parent leaves its place to a later one.
        gone: set[int] = set()
        for slot, name in sorted((each, pool) for pool in room for each in groups[pool].tolist()):
            if slot not in gone and room[name]:
                room[name] -= 1
            elif slot not in gone:
                gone.update(hierarchy.descendants(np.array([slot])).tolist())
        return np.array(sorted(gone), np.int64)

    def settle(self, despawn: Callable[[Ids], None]) -> None:
        """End a round: give its newborn their ages, recycle the oldest, and bring the totals up to date."""
        if not self._tallies:
            return
        tallies, self._tallies = self._tallies, {}
        allocator, orders = self._store.allocator, self.table.columns["order"]
        totals = {name: self._totals(name) for name in sorted(tallies)}
        for name, total in totals.items():
            tally, rule = tallies[name], self.rules[name]
            born = np.concatenate([np.array(tally.singles, np.int64), *tally.born])
            # The lowest free slot is handed out first, so this is the order in which they were asked for.
            slots = distinct(born[allocator.slots(born) > 0] & SLOT_MASK)
            orders.data[slots] = total["spawned"] + 1 + np.arange(len(slots))
            total["spawned"] += len(born)
            total["refused"] += tally.refused
            flags = self.flags(name)
            live = int(np.count_nonzero(flags))
            if rule.recycles and live > rule.limit:
                despawn(allocator.ids[self._oldest(flags.nonzero()[0], live - rule.limit)])
                total["recycled"] += live - rule.limit
                live = rule.limit
            total["peak"] = max(total["peak"], live)
        column = self._store.resources[COUNTS].columns["pools"]
        kept = column.read(0)
        if all(name in kept and kept[name].keys() == _ZERO.keys() for name in totals):
            for name, total in totals.items():
                kept[name].update(total)
        else:
            column.cells[0] = column.encode(dict(sorted({**kept, **totals}.items())))

    def _oldest(self, members: Slots, count: int) -> Slots:
        """Of equal ages, the lowest slots: which of them a partition would pick depends on the processor."""
        orders = self.table.columns["order"].data[members]
        last = np.partition(orders, count - 1)[count - 1]
        places = (orders <= last).nonzero()[0]
        if len(places) > count:
            places = np.sort(places[orders[places].argsort(kind="stable")[:count]])
        oldest: Slots = members[places]
        return oldest
