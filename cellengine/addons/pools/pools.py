"""Keeps the number of a prefab's instances within its limit.

A pool that refuses decides as each entity is spawned. A pool that recycles is trimmed after each round of
changes. New members are numbered by age then too, so the result is the same whether the round was applied in
order or in bulk.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.addons.pools import COUNTS, POOL_MEMBER
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.commands.structure import Structure
from cellengine.core.errors import error, show, suggest
from cellengine.core.hooks import Hooks, RecordedCommands, Refusals
from cellengine.core.prefab.spawn import Overrides
from cellengine.core.prefab.template import Node, Prefab
from cellengine.core.schema.json_value import FrozenJson
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, distinct
from cellengine.core.store.column import Column

_ZERO = {"peak": 0, "recycled": 0, "refused": 0, "spawned": 0}
_MOST = 2**62
_NOBODY = np.zeros(0, np.int64)


@dataclass(frozen=True)
class PoolStats:
    """A pool's figures, from `world.pool`. The totals count from the world's start, and are saved."""

    limit: int
    """How many members may be alive at once."""
    live: int
    """How many are alive now."""
    peak: int
    """The most that have been alive at once."""
    spawned: int
    """How many have been spawned, not counting those refused."""
    refused: int
    """How many spawns did nothing, because the pool was full."""
    recycled: int
    """How many were despawned to make room."""


class PoolRule(NamedTuple):
    """A pool's limit. A spawn past it is refused or, if the pool `recycles`, replaces the oldest member."""

    limit: int
    recycles: bool


@dataclass
class _PoolRound:
    """What the current round of changes has done to one pool."""

    batches: list[Ids] = field(default_factory=list)
    singles: list[int] = field(default_factory=list)
    refused: int = 0
    room: int = 0
    """A lower bound on how many more members fit. Members are recounted only when it reaches 0."""
    counted_at: int = -1
    """The version of the members' table at that count."""


def pool_of(node: Node) -> str:
    """The pool that a prefab's node is in, or ""."""
    return str(node.get(POOL_MEMBER, {}).get("pool", ""))


@kernel
def _count_members(bits: u8_1d, bit: int, codes: u32_1d, code: int) -> int:
    count, wanted, flag = np.uint32(0), np.uint32(code), np.uint8(bit)
    for slot in range(len(codes)):
        count = np.uint32(count + ((bits[slot] & flag != 0) & (codes[slot] == wanted)))
    return int(count)


@kernel
def _number_members(born: i64_1d, ids: i64_1d, orders: i64_1d, last: int) -> None:
    """Give the living among some new members the ages that follow `last`.

    The lowest free slot is handed out first, so the order of slots is that in which they were asked for.
    """
    slots, count, ascending = np.empty(len(born), np.int64), 0, True
    for entity in born:
        slot = entity & SLOT_MASK
        if slot < len(ids) and ids[slot] == entity:
            ascending &= count == 0 or slots[count - 1] < slot
            slots[count] = slot
            count += 1
    if not ascending:
        slots[:count].sort()
    for index in range(count):
        orders[slots[index]] = last + 1 + index


@kernel
def _members(bits: u8_1d, bit: int, codes: u32_1d, code: int, count: int) -> Array:
    """The slots of the `count` members of a pool."""
    slots, found, wanted, flag = np.empty(count, np.int64), 0, np.uint32(code), np.uint8(bit)
    for start in range(0, len(codes), 64):
        stop, some = min(start + 64, len(codes)), False
        for slot in range(start, stop):
            some |= (bits[slot] & flag != 0) & (codes[slot] == wanted)
        for slot in range(start, stop if some else start):
            if bits[slot] & flag and codes[slot] == wanted:
                slots[found] = slot
                found += 1
    return slots


class Pools(Hooks):
    """A world's pools. Between rounds of changes it holds nothing that the store does not."""

    watched_cell = POOL_MEMBER

    def __init__(
        self, structure: Structure, prefabs: Mapping[str, Prefab], declared: Mapping[str, Mapping[str, Any]]
    ) -> None:
        self._structure, self._store, self._prefabs = structure, structure.store, prefabs
        self.rules = {
            name: PoolRule(each["limit"], each.get("when_full") == "recycle")
            for name, each in declared.items()
        }
        self._table = self._store.table(POOL_MEMBER)
        self._demands: dict[str | None, Counter[str]] = {None: Counter()}
        self._thawed: tuple[FrozenJson | None, Any, set[str]] = None, None, set()
        """The totals as they were last stored, a copy, and the pools whose totals in it are surely sound."""
        self._root_pool = cache(lambda prefab: pool_of(prefab.nodes[0]))
        self._round: dict[str, _PoolRound] = defaultdict(_PoolRound)
        self._decided: tuple[int, Ids] | None = None
        """The result of `allows_bulk` for a compiled loop's spawns: their last slot, and which of their ids
        to refuse.
        """

    def flags(self, name: str) -> NDArray[np.bool_]:
        """For each slot, whether it holds a member."""
        every = slice(0, self._store.extent)
        flags = self._table.has(every)
        if self._table.allocated:
            flags &= self._table.columns["pool"].readable[every] == self._store.strings.codes.get(name, -1)
        return flags

    def _search(self, name: str) -> tuple[Array, int, Array, int]:
        """How kernels tell a pool's members."""
        store, table = self._store, self._table
        codes = table.columns["pool"].readable[: store.extent]
        return table.word.data, table.bit, codes, store.strings.codes.get(name, -1)

    def live(self, name: str) -> int:
        count: int = _count_members(*self._search(name)) if self._table.allocated else 0
        return count

    def stats(self, prefab: str) -> PoolStats:
        found = self._prefabs.get(prefab) if isinstance(prefab, str) else None
        name = pool_of(found.nodes[0]) if found else ""
        if name not in self.rules:
            raise error(f"{show(prefab)} is not a prefab with a pool", suggest(prefab, self.rules, "pools"))
        return PoolStats(self.rules[name].limit, self.live(name), **self._totals(name))

    @cached_property
    def _totals_column(self) -> Column:
        return self._store.resources[COUNTS].columns["pools"]

    def _all_totals(self) -> Any:
        """The resource's value. Unless game code has read it, that is a copy, which needs no settling."""
        stored = self._totals_column.cells[0]
        if type(stored) is not FrozenJson:
            return self._totals_column.read(0)
        if stored is not self._thawed[0]:
            self._thawed = stored, stored.thaw(), set()
        return self._thawed[1]

    def _totals(self, name: str) -> dict[str, int]:
        pools = self._all_totals()
        if pools is self._thawed[1] and name in self._thawed[2]:
            return dict(pools[name])
        held = pools.get(name, {}) if isinstance(pools, Mapping) else None
        totals = {key: held.get(key, 0) for key in _ZERO} if isinstance(held, Mapping) else {}
        if not totals or not all(type(count) is int and 0 <= count <= _MOST for count in totals.values()):
            cause = f"the totals of the pool {show(name)} are not counts"
            raise error(cause, "Set it to {} to count afresh.", field=f"{COUNTS}.pools")
        return totals

    def check_loaded(self) -> None:
        for name in self.rules:
            self._totals(name)

    def admit(self, prefab: Prefab, entities: int | Ids, overrides: Overrides) -> bool | None:
        """The fast path of `refuse_spawn`. See `Structure.admit`."""
        if self._decided or self._table in overrides:
            return None
        if (name := self._root_pool(prefab)) not in self.rules:
            return True
        rule, changes = self.rules[name], self._round[name]
        if not isinstance(entities, int):
            if not rule.recycles and len(entities) > rule.limit - self.live(name):
                return None
            changes.batches.append(entities)
            changes.room = 0
            return True
        if not rule.recycles:
            if changes.room <= 0 and changes.counted_at != self._table.version:
                changes.room, changes.counted_at = rule.limit - self.live(name), self._table.version
            if changes.room <= 0:
                changes.refused += 1
                return False
            changes.room -= 1
        changes.singles.append(entities)
        return True

    def counter_of(self, prefab: Prefab, added: Collection[str]) -> Callable[[Ids], None] | None:
        """A pool that recycles refuses nothing. See `Structure.counter_of`."""
        name = self._root_pool(prefab)
        if POOL_MEMBER in added or name not in self.rules or not self.rules[name].recycles:
            return None
        return lambda born: self._round[name].batches.append(born)

    def _by_pool(self, members: Ids) -> dict[str, Ids]:
        column, texts = self._table.columns["pool"], self._store.strings.texts
        codes = column.readable[members & SLOT_MASK]
        if (codes == codes[0]).all():
            return {texts[codes[0]]: members} if texts[codes[0]] in self.rules else {}
        return {texts[code]: members[codes == code] for code in distinct(codes) if texts[code] in self.rules}

    def refuse_spawn(self, entities: Ids) -> Refusals:
        groups = self._by_pool(entities)
        if self._decided and entities[0] & SLOT_MASK <= self._decided[0]:
            refused: Refusals = np.isin(entities, self._decided[1], assume_unique=True)
        else:
            refused = self._over_limit(entities, groups)
        for name, members in groups.items():
            admitted, changes = members, self._round[name]
            if not isinstance(refused, bool):
                gone = refused if members is entities else np.isin(members, entities[refused])
                admitted = members[~gone]
            changes.batches.append(admitted)
            changes.refused += len(members) - len(admitted)
            changes.room = 0
        return refused

    def _over_limit(self, entities: Ids, groups: Mapping[str, Ids]) -> Refusals:
        """Which new members to refuse: those with no room in their pool, and members below a refused one."""
        room, over = {}, []
        for name, members in groups.items():
            if not self.rules[name].recycles:
                room[name] = max(0, self.rules[name].limit - self.live(name) + len(members))
                if len(members) > room[name]:
                    over.append(members[room[name] :] & SLOT_MASK)
        if not over:
            return False
        descendants = self._store.hierarchy.descendants
        gone: Any = np.sort(np.concatenate(over))
        if np.count_nonzero(self._table.has(descendants(gone))) > len(gone):
            # Some members are descendants of others. One that is refused with its parent frees a place for a
            # later one.
            gone = set()
            for slot, name in sorted(
                (id_ & SLOT_MASK, pool) for pool in room for id_ in groups[pool].tolist()
            ):
                if slot not in gone and room[name]:
                    room[name] -= 1
                elif slot not in gone:
                    gone.update(descendants(np.array([slot])).tolist())
            gone = list(gone)
        return np.isin(entities & SLOT_MASK, gone)

    def after_add(self, entities: Ids, cell: str) -> None:
        for changes in self._round.values():
            changes.room = 0

    def allows_bulk(self, commands: RecordedCommands) -> bool:
        """Whether a compiled loop's commands may be applied in bulk. If so, also works out which spawns
        `refuse_spawn` would have refused one by one.
        """
        kinds, spawns, limited, refused = commands.kinds, {}, set[str](), []
        for number, kind in kinds.items():
            if POOL_MEMBER in kind.cells:
                return False
            if kind.action == "spawn":
                spawns[number] = kind.prefab
                limited.update(self._demand(kind.prefab))
        for name in limited:
            if name not in self.rules or self.rules[name].recycles:
                continue
            demands = np.zeros(max(kinds) + 1, np.int64)
            demands[list(spawns)] = [self._demand(prefab)[name] for prefab in spawns.values()]
            steps, room = demands[commands.numbers], self.rules[name].limit - self.live(name)
            if steps.sum() <= room:
                continue
            if len(self._structure.hooks.refuse_spawn) > 1 or self._structure.hooks.refuse_despawn:
                return False  # What another hook refuses changes how much room there is.
            only_roots = all(
                self._demand(prefab).total() == 1 and pool_of(self._prefabs[prefab].nodes[0])
                for prefab in spawns.values()
                if prefab is not None and self._demand(prefab)[name]
            )
            if room < 0 or not only_roots or (leaving := self._leaving(commands, name)) is None:
                return False
            steps[leaving] = -1
            # A refused spawn does not add to the count, so the refusals so far equal the largest overshoot so
            # far.
            overshot = np.maximum.accumulate(np.maximum(steps.cumsum() - room, 0))
            refused.append(commands.reserved[commands.subjects[np.diff(overshot, prepend=0) > 0]])
        if refused:
            # The lowest free slot is reserved first, so the spawns that come later have higher ones.
            self._decided = int(commands.reserved[-1] & SLOT_MASK), np.concatenate(refused)
        return True

    def _demand(self, prefab: str | None) -> Counter[str]:
        """How many members of each pool an instance has."""
        if prefab is not None and prefab not in self._demands:
            nodes = self._prefabs[prefab].nodes
            self._demands[prefab] = Counter(pool_of(node) for node in nodes if POOL_MEMBER in node)
        return self._demands[prefab]

    def _leaving(self, commands: RecordedCommands, name: str) -> NDArray[np.int64] | None:
        """The indices of the commands that each despawn one member of a pool. None if a member may also go in
        another way, such as with its parent.
        """
        store, ids = self._store, commands.reserved
        despawns = np.zeros(max(commands.kinds) + 1, np.bool_)
        despawns[list(commands.kinds)] = [kind.action == "despawn" for kind in commands.kinds.values()]
        rows = despawns[commands.numbers].nonzero()[0]
        entities = commands.subjects[rows]
        if (ids.take((ids & SLOT_MASK).searchsorted(entities & SLOT_MASK), mode="clip") == entities).any():
            return None
        slots, first = np.unique(store.allocator.slots(entities), return_index=True)
        members = self.flags(name)
        family = store.hierarchy.descendants(slots[slots > 0])
        parents = store.hierarchy.parent_slots(family[members[family]])
        if parents is not None and np.isin(parents, family).any():
            return None
        leaving: NDArray[np.int64] = rows[first[members[slots]]]
        return leaving

    def discard_changes(self) -> None:
        self._round, self._decided = defaultdict(_PoolRound), None

    def after_changes(self) -> None:
        """Give the round's new members their ages, recycle the oldest, and bring the totals up to date."""
        if not (rounds := self._round):
            return
        self.discard_changes()
        allocator, orders = self._store.allocator, self._table.columns["order"]
        refusable = self._structure.hooks.refuse_despawn
        totals = {name: self._totals(name) for name in sorted(rounds)}
        for name, total in totals.items():
            rule, changes = self.rules[name], rounds[name]
            parts = (
                [np.array(changes.singles, np.int64), *changes.batches]
                if changes.singles
                else changes.batches
            )
            born = parts[0] if len(parts) == 1 else np.concatenate([_NOBODY, *parts])
            _number_members(born, allocator.ids, orders.data, total["spawned"])
            total["spawned"] += len(born)
            total["refused"] += changes.refused
            live = self.live(name)
            if rule.recycles and live > rule.limit:
                oldest = allocator.ids[self._oldest(_members(*self._search(name), live), live - rule.limit)]
                self._structure.apply_despawn(oldest)
                staying = int(np.count_nonzero(allocator.slots(oldest))) if refusable else 0
                total["recycled"] += len(oldest) - staying
                live = rule.limit + staying
            total["peak"] = max(total["peak"], live)
        self._store_totals(totals)

    def _store_totals(self, totals: Mapping[str, dict[str, int]]) -> None:
        column, kept = self._totals_column, self._all_totals()
        if not all(name in kept and kept[name].keys() == _ZERO.keys() for name in totals):
            column.cells[0] = column.encode(dict(sorted({**kept, **totals}.items())))
            return
        for name, total in totals.items():
            dict.update(kept[name], total)  # Counts need none of a json field's checks.
        if kept is self._thawed[1]:
            column.cells[0] = stored = FrozenJson(orjson.dumps(kept))
            self._thawed = stored, kept, self._thawed[2].union(totals)

    def _oldest(self, members: Slots, count: int) -> Slots:
        """The `count` oldest members. Ties go to the lowest slots, since `np.partition` breaks them
        differently by processor.
        """
        orders = self._table.columns["order"].data[members]
        last = np.partition(orders, count - 1)[count - 1]
        places = (orders <= last).nonzero()[0]
        if len(places) > count:
            places = np.sort(places[orders[places].argsort(kind="stable")[:count]])
        oldest: Slots = members[places]
        return oldest
