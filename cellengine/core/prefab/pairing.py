"""Works out which nodes of a prefab are the same before and after an edit.

Siblings are paired in passes, from the strongest evidence to the weakest. Doubtful nodes stay unpaired: a
node that is replaced by mistake can be put back, but one that wrongly takes over another's state cannot.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import count

from cellengine.core.prefab.outline import Outline, Template

_Key = Callable[[Outline, int], Hashable]
"""What two nodes must share to be paired. A node whose key is None is skipped."""


def pair_nodes(old: Template, new: Template) -> dict[int, int]:
    """Map each new node's index to its old one, where it has one. The old node may be one that was removed
    earlier.
    """
    if (old.prefab.nodes, old.prefab.copies) == (new.nodes, new.prefab.copies):
        return {at: at for at in range(len(new.nodes))}
    return _Pairing(old, new).pairs


def _name(outline: Outline, at: int) -> Hashable:
    return outline.names[at] or None


def _exactly(outline: Outline, at: int) -> Hashable:
    return outline.names[at], outline.contents[at]


def _but_for_names(outline: Outline, at: int) -> Hashable:
    return outline.nameless[at]


def _grouped(outline: Outline, nodes: Iterable[int], key: _Key) -> dict[Hashable, list[int]]:
    groups: dict[Hashable, list[int]] = {}
    for at in nodes:
        if (found := key(outline, at)) is not None:
            groups.setdefault(found, []).append(at)
    return groups


class _Pairing:
    """Pairs the nodes of two templates. `pairs` maps new nodes to old ones, and `places` old to new."""

    def __init__(self, old: Template, new: Template) -> None:
        codes: dict[Hashable, int] = {}
        self.old, self.new = Outline(old, codes), Outline(new, codes)
        self.pairs, self.places = {0: 0}, {0: 0}
        self._unvisited = [0]
        self._pair_families()
        self._pair_moved()

    def pair(self, was: int, now: int) -> None:
        if was not in self.places and now not in self.pairs:
            self.pairs[now], self.places[was] = was, now
            self._unvisited.append(now)

    def _pair_families(self) -> None:
        while self._unvisited:
            now = self._unvisited.pop()
            if self.new.families[now] and self.old.families[self.pairs[now]]:
                _Siblings(self, self.pairs[now], now).pair()

    def _pair_moved(self) -> None:
        """Pair nodes that changed parent: map objects that moved to another layer, and otherwise unchanged
        nodes.
        """
        old, new = self.old, self.new

        def key(outline: Outline, at: int) -> Hashable:
            telling = outline.names[at] or outline.traits[at]
            if not telling or "tile_chunk" in outline.nodes[at]:
                return None
            return outline.object_id(at) or (outline.copies[at], _exactly(outline, at))

        left = (at for at in range(len(old.nodes)) if at not in self.places)
        olds = _grouped(old, (at for at in left if not old.edits[at] or old.object_id(at)), key)
        news = _grouped(new, (at for at in range(len(new.nodes)) if at not in self.pairs), key)
        for found, (now, *others) in news.items():
            if not others and len(olds.get(found, ())) == 1:
                (was,) = olds[found]
                # Require one of the two parents to be paired: a removed tree and an added tree may share a
                # part by chance.
                if new.object_id(now) or old.parents[was] in self.places or new.parents[now] in self.pairs:
                    self.pair(was, now)
                    self._pair_families()


class _Siblings:
    """Pairs the children of one node, before and after an edit. A repeated child is paired by
    its first copy.
    """

    def __init__(self, pairing: _Pairing, was: int, now: int) -> None:
        self._pair, self._pairs, self._places = pairing.pair, pairing.pairs, pairing.places
        old, new = self._old, self._new = pairing.old, pairing.new
        self._all_before = [at for at in old.families[was] if "tile_chunk" not in old.nodes[at]]
        self._all_after = [at for at in new.families[now] if "tile_chunk" not in new.nodes[at]]
        self._present = [at for at in self._all_before if old.edits[at] == old.edits[was]]
        self._ever = _firsts(old, self._all_before)
        self._before, self._after = _firsts(old, self._present), _firsts(new, self._all_after)
        self._removed = [at for at in self._ever if old.edits[at] != old.edits[was]]

    def pair(self) -> None:
        old, new, before, after = self._old, self._new, self._before, self._after
        self._in_order(Outline.object_id, self._all_before, self._all_after)
        if [old.nameless[at] for at in before] == [new.nameless[at] for at in after]:
            # The siblings differ only in their names, which may have been swapped, so pair them by contents.
            self._unique(_but_for_names, before, after)
        self._unique(_exactly, before, after)
        returning = _grouped(old, self._removed, _exactly)
        named = [at for at in self._all_after if not new.object_id(at)]
        self._unique(_name, self._present, named, lambda _, now: _exactly(new, now) not in returning)
        self._beside_pairs(_exactly)
        self._in_order(_exactly, before, after)
        self._in_order(self._placed(_exactly, self._ever), self._removed, after)
        self._in_order(_exactly, self._removed, after)
        self._unique(_name, self._present, named)
        self._unique(_name, self._all_before, named)
        self._pair_renamed()
        self._pair_edited()
        self._pair_renamed_and_edited()
        self._pair_copies()

    def _pair_renamed(self) -> None:
        self._unique(_but_for_names, self._before, self._after)
        self._as_many(self._placed(_but_for_names, self._before))

    def _pair_edited(self) -> None:
        """Pair edited nodes among siblings that have the same name, or no name."""
        old, new = self._old, self._new
        self._by_own_traits(self._before, self._alike)
        common = Counter(trait for at in self._after for trait in new.traits[at])

        def nothing_new(was: int, now: int) -> bool:
            gained = new.traits[now] - old.traits[was] - new.branches[now]
            return all(common[trait] > 1 for trait in gained)

        # Try removed nodes too. Meanwhile, an edit of their base prefab may have changed their children, or
        # values that siblings share.
        self._by_own_traits(self._ever, lambda was, now: self._alike(was, now) and nothing_new(was, now))
        self._as_many(self._placed(lambda of, at: (of.names[at], frozenset(of.nodes[at])), self._before))
        self._as_many(self._placed(lambda of, at: of.names[at], self._before), self._alike)

    def _pair_renamed_and_edited(self) -> None:
        """Pair nodes that have the same place and cells, and kept more of their distinctive values than they
        changed.
        """
        old, new = self._old, self._new
        having = Counter(trait for at in self._before for trait in old.traits[at])
        having.update(trait for at in self._after for trait in new.traits[at])

        def mostly_kept(was: int, now: int) -> bool:
            before, after = old.traits[was], new.traits[now]
            kept = sum(having[trait] == 2 and not isinstance(trait, str) for trait in before & after)
            return kept > max(len(before - after), len(after - before))

        self._as_many(self._placed(lambda of, at: frozenset(of.nodes[at]), self._before), mostly_kept)

    def _pair_copies(self) -> None:
        before, after = _repeats(self._old, self._all_before), _repeats(self._new, self._all_after)
        for first, copies in after.items():
            others = before.get(self._pairs.get(first, 0), {})
            for copy in sorted(copies.keys() & others.keys()):
                self._pair(others[copy], copies[copy])
        # A repeat may have been written out as separate children, or the other way round.
        self._in_order(_exactly, self._present, self._all_after)

    def _alike(self, was: int, now: int) -> bool:
        before, after = self._old.nodes[was].keys() - {"node"}, self._new.nodes[now].keys() - {"node"}
        return before <= after or after <= before or 2 * len(before & after) >= len(before | after)

    def _unique(
        self,
        key: _Key,
        olds: Sequence[int],
        news: Sequence[int],
        test: Callable[[int, int], bool] | None = None,
    ) -> None:
        """Pair the nodes whose key is unique among their siblings, counting those already paired."""
        before = _grouped(self._old, olds, key)
        for found, (now, *others) in _grouped(self._new, news, key).items():
            if not others and len(before.get(found, ())) == 1:
                (was,) = before[found]
                if not self._old.object_id(was) and (test is None or test(was, now)):
                    self._pair(was, now)

    def _unpaired(self, key: _Key, olds: Sequence[int], news: Sequence[int]) -> list[tuple[list[int], ...]]:
        before = _grouped(self._old, (at for at in olds if at not in self._places), key)
        after = _grouped(self._new, (at for at in news if at not in self._pairs), key)
        return [(before[found], after[found]) for found in after if found in before]

    def _in_order(self, key: _Key, olds: Sequence[int], news: Sequence[int]) -> None:
        for before, after in self._unpaired(key, olds, news):
            for was, now in zip(before, after, strict=False):
                self._pair(was, now)

    def _as_many(self, key: _Key, test: Callable[[int, int], bool] | None = None) -> None:
        """Pair nodes with the same key in order, if there are as many of them after the edit as before."""
        for before, after in self._unpaired(key, self._before, self._after):
            if len(before) == len(after):
                for was, now in zip(before, after, strict=True):
                    if test is None or test(was, now):
                        self._pair(was, now)

    def _placed(self, key: _Key, olds: Sequence[int]) -> _Key:
        """Extend `key` with a node's position: its nearest paired sibling on each side."""
        places = {at: self._places[at] for at in olds if at in self._places}
        gaps = {
            self._old: _gaps(olds, places),
            self._new: _gaps(self._after, {at: at for at in places.values()}),
        }
        return lambda outline, at: (key(outline, at), gaps[outline][at])

    def _beside_pairs(self, key: _Key) -> None:
        """Pair runs of equal nodes, outwards from each existing pair and inwards from both ends, as in
        Heckel's diff.
        """
        before, after = [0, *self._before, 0], [0, *self._after, 0]
        positions = {at: position for position, at in enumerate(before)}
        starts = [
            (positions[self._pairs[at]], position, step)
            for step in (1, -1)
            for position, at in enumerate(after)
            if at and self._pairs.get(at) in positions
        ]
        for left, right, step in (*starts, (0, 0, 1), (len(before) - 1, len(after) - 1, -1)):
            for distance in count(step, step):
                was, now = before[left + distance], after[right + distance]
                if was in self._places or now in self._pairs or key(self._old, was) != key(self._new, now):
                    break
                self._pair(was, now)

    def _by_own_traits(self, olds: Sequence[int], test: Callable[[int, int], bool]) -> None:
        """Pair nodes of one name that share a value or a child with each other, and with no third."""
        before, after = _unique_traits(self._old, olds), _unique_traits(self._new, self._after)
        shared = {
            (before[trait], now)
            for trait, now in after.items()
            if trait in before and before[trait] not in self._places and now not in self._pairs
        }
        old_counts, new_counts = Counter(was for was, _ in shared), Counter(now for _, now in shared)
        for was, now in sorted(shared):
            if old_counts[was] == new_counts[now] == 1 and test(was, now):
                self._pair(was, now)


def _firsts(outline: Outline, nodes: Iterable[int]) -> list[int]:
    return [at for at in nodes if not outline.copies[at] and not outline.object_id(at)]


def _repeats(outline: Outline, nodes: Iterable[int]) -> dict[int, dict[int, int]]:
    """For the first copy of each repeated child, its later copies by copy number."""
    repeats: dict[int, dict[int, int]] = {}
    copies: dict[int, int] = {}
    for at in nodes:
        if outline.copies[at]:
            copies.setdefault(outline.copies[at], at)
        else:
            copies = repeats[at] = {}
    return repeats


def _gaps(nodes: Sequence[int], paired: Mapping[int, int]) -> dict[int, tuple[int, ...]]:
    gaps: dict[int, tuple[int, ...]] = dict.fromkeys(nodes, ())
    for way in (nodes, nodes[::-1]):
        nearest = 0
        for at in way:
            gaps[at] += (nearest,)
            nearest = paired.get(at, nearest)
    return gaps


def _unique_traits(outline: Outline, nodes: Iterable[int]) -> dict[Hashable, int]:
    having: dict[Hashable, list[int]] = {}
    for at in nodes:
        for trait in outline.traits[at]:
            if not isinstance(trait, str):
                having.setdefault((outline.names[at], trait), []).append(at)
    return {trait: found[0] for trait, found in having.items() if len(found) == 1}
