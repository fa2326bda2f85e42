"""The index behind `find`: for each name, the slots whose `node.name` it is. It follows the write log."""

from typing import NamedTuple

import numpy as np

from cellengine.compiler.native.declared import i32_1d, i32_2d, i64_1d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import BLOCK, grown
from cellengine.core.store.hierarchy_kernels import CHILD, NEXT, PARENT
from cellengine.core.store.table import Table
from cellengine.core.store.write_log import ALL, RING
from cellengine.core.store.write_reader import WriteReader

_AFTER, _BEFORE = range(2)
_FIRST, _COUNT, _LOWEST = range(3)
_NO_PATH = np.zeros(0, np.int64)


class NameLists(NamedTuple):
    """The index, and what it is derived from."""

    filed: i32_1d
    """For each slot, the code of the name that it is filed under plus 1, or 0."""
    slots: i32_2d
    """For each slot, its neighbours in that name's list."""
    lists: i32_2d
    """For each code: its list's first slot, its length, and its lowest slot, or 0 if that is not known."""
    seen: i64_1d
    """The log's count when the index last caught up."""
    log: i64_1d
    word: u8_1d
    bit: int
    codes: u32_1d
    links: i32_2d


def _refile(names: NameLists, slot: int) -> None:
    slots, lists = names.slots, names.lists
    old, new = names.filed[slot] - 1, names.codes[slot] + 0 if names.word[slot] & names.bit else -1
    if new >= len(lists):
        raise IndexError
    if old == new:
        return
    if old >= 0:
        after, before = slots[slot, _AFTER], slots[slot, _BEFORE]
        if before:
            slots[before, _AFTER] = after
        else:
            lists[old, _FIRST] = after
        slots[after, _BEFORE] = before
        lists[old, _COUNT] -= 1
        if lists[old, _LOWEST] == slot:
            lists[old, _LOWEST] = 0
    names.filed[slot] = new + 1
    if new >= 0:
        slots[slot, _AFTER], slots[slot, _BEFORE] = lists[new, _FIRST], 0
        slots[lists[new, _FIRST], _BEFORE] = slot
        lists[new, _FIRST] = slot
        lists[new, _COUNT] += 1
        lists[new, _LOWEST] = min(lists[new, _LOWEST], slot)


def _catch_up(names: NameLists) -> None:
    now = names.log[0]
    if now - names.seen[0] > RING:
        for first in range(0, len(names.slots) if len(names.codes) else 0, BLOCK):
            differing = 0  # This loop has no branch, so it is vectorised.
            for slot in range(first, first + BLOCK):
                differing |= (
                    np.int32(names.codes[slot] + 1) * (names.word[slot] & names.bit != 0) ^ names.filed[slot]
                )
            for slot in range(first, first + BLOCK if differing else 0):
                _refile(names, slot)
    else:
        for count in range(names.seen[0], now):
            slot = names.log[1 + count % RING]
            if slot < len(names.slots):
                _refile(names, slot)
    names.seen[0] = now


def _parent(names: NameLists, slot: int) -> int:
    return int(names.links[slot, PARENT]) if slot < len(names.links) else 0


def _fits(names: NameLists, slot: int, above: i64_1d, under: int) -> bool:
    """Whether a slot's nearest ancestors have the names `above`, and all of those lie below `under`."""
    for step in range(len(above)):
        slot = _parent(names, slot)
        code = above[len(above) - 1 - step]
        if code < 0 or names.filed[slot] != code + 1:
            return False
    while under and slot:
        slot = _parent(names, slot)
        if slot == under:
            return True
    return not under


def _among_descendants(names: NameLists, code: int, above: i64_1d, under: int, budget: int) -> int:
    """The lowest slot that fits, or 0; or -1 if `under` has more than `budget` descendants."""
    links, found = names.links, 0
    slot = links[under, CHILD] if under < len(links) else 0
    while slot:
        budget -= 1
        if budget < 0:
            return -1
        named = names.filed[slot] == code + 1
        if named and (slot < found or not found) and _fits(names, slot, above, under):
            found = slot
        if links[slot, CHILD]:
            slot = links[slot, CHILD]
            continue
        while slot != under and not links[slot, NEXT]:
            slot = links[slot, PARENT]
        slot = 0 if slot == under else links[slot, NEXT]
    return found


def _lowest(names: NameLists, code: int, above: i64_1d, under: int) -> int:
    if not 0 <= code < len(names.lists):
        return 0
    entry, plain = names.lists[code], not (under or len(above))
    if plain and entry[_LOWEST]:
        return int(entry[_LOWEST])
    # Search whichever is shorter: the descendants, or the slots of this name.
    found = _among_descendants(names, code, above, under, entry[_COUNT]) if under else -1
    if found >= 0:
        return found
    found, slot = 0, entry[_FIRST]
    while slot:
        if (slot < found or not found) and _fits(names, slot, above, under):
            found = slot
        slot = names.slots[slot, _AFTER]
    if plain:
        entry[_LOWEST] = found
    return found


@kernel
def find_slot(names: NameLists, code: int, path: i64_1d, under: int) -> int:
    """The lowest slot below `under` that has the name `code`, or else that ends the `path` of names; or 0."""
    if names.log[0] != names.seen[0]:
        _catch_up(names)
    found = _lowest(names, code, path[:0], under)
    return found if found or not len(path) else _lowest(names, path[-1], path[: len(path) - 1], under)


class NameIndex:
    """One store's index. It is made by the first `find`."""

    def __init__(self, nodes: Table) -> None:
        self._nodes, self._store, self._column = nodes, nodes.store, nodes.column("name")
        self._reader, self._layout = WriteReader(nodes, ["name"]), -1
        log, empty = self._reader.log.array, np.zeros((0, 3), np.int32)
        self._names = NameLists(
            empty[:, 0], empty[:, :2], empty, log[:1] - ALL, log, nodes.word.data, nodes.bit, empty, empty
        )

    def lists(self, links: i32_2d) -> NameLists:
        """What `find_slot` takes. It is good until Python runs again."""
        store, names = self._store, self._names
        self._reader.refresh()
        texts = len(store.strings.texts)
        if self._layout != store.layout or links is not names.links or len(names.lists) < texts:
            store.allocate_word(self._nodes.word)
            if (used := len(names.filed)) < store.capacity:
                filed, slots = (grown(each, store.capacity, used) for each in names[:2])
                names = names._replace(filed=filed, slots=slots)
            lists, self._layout = names.lists, store.layout
            self._names = names._replace(
                lists=lists if len(lists) >= texts else grown(lists, 2 * texts + 256, len(lists)),
                word=self._nodes.word.data,
                codes=self._column.readable,
                links=links,
            )
        return self._names

    def find(self, links: i32_2d, path: str, under: int) -> int:
        """See `Hierarchy.find`."""
        code = self._store.strings.codes.get
        parts = np.array([code(name, -1) for name in path.split("/")], np.int64) if "/" in path else _NO_PATH
        return find_slot(self.lists(links), code(path, -1), parts, under)
