"""A world's attributes: captures them for snapshots, saves and hashes, and puts them back."""

import copy
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from cellengine.core.attributes.freezing import freeze_together
from cellengine.core.attributes.frozen import DELETED, Attributes, CapturedAttributes, Frozen, Key
from cellengine.core.attributes.game_code import GameCode
from cellengine.core.attributes.long_lived import LongLivedObjects
from cellengine.core.attributes.references import Handles, WorldReferences
from cellengine.core.attributes.sets import SetSorter, has_unsorted
from cellengine.core.attributes.system_attributes import (
    ABSENT,
    AttributeRules,
    FrozenAttribute,
    SystemAttributes,
)
from cellengine.core.attributes.thawing import thaw
from cellengine.core.errors import CellEngineError
from cellengine.core.store.sorted_set import SortedSet


class WorldAttributes:
    """What all of a world's tick systems keep on `self`.

    Standard systems keep no state, so one is tracked only once a program has asked for it or a save names it.
    """

    def __init__(self, code: GameCode, handles: Handles) -> None:
        self._code = code
        self.references = WorldReferences(code, handles)
        self.systems: dict[str, SystemAttributes] = {}
        self._untracked: dict[str, SystemAttributes] = {}
        self._first: dict[Key, Frozen] = {}
        """The attributes as `__init__` leaves them in any world. Snapshots share this dict, so it is
        replaced, never changed.
        """
        self._resets: dict[Key, Frozen] = {}
        """Like `_first`, but including the values that came from random numbers."""
        self._unshared: dict[Key, set[int]] = {}
        """The mutable objects of each attribute that shared none with another when last checked."""
        self._last: CapturedAttributes | None = None
        self.watches_sets = False
        """Whether `sort_sets` is needed before each tick."""
        self._look_deep = False
        """Whether the next `sort_sets` looks for sets that a program has put inside an attribute."""

    # Setting up

    def add(
        self, key: str, system: object, rules: AttributeRules, given: Collection[str], *, random: bool
    ) -> None:
        """Track a system's object, just after its `__init__`.

        If `__init__` drew `random` numbers, its values differ between worlds, so all are saved except those
        in `given`.
        """
        self.remove(key)
        self.references.add("$system", key, system)
        owner = SystemAttributes(key, system, rules, self.references)
        if rules.standard:
            self._untracked[key] = owner
        else:
            self.references.setting_up = True
            self._begin(owner, given if random else None)

    def remove(self, key: str) -> None:
        self._untracked.pop(key, None)
        if self.systems.pop(key, None):
            self._first = {each: frozen for each, frozen in self._first.items() if each[0] != key}
            self._last = None

    def _begin(self, owner: SystemAttributes, only_first: Collection[str] | None = None) -> None:
        self.systems[owner.key], self._last = owner, None
        self.watches_sets |= self._code.usage.makes_sets
        self._isolate(owner)
        owner.first = _savable(owner, filter(owner.rules.tracks, owner.attributes()))
        owner.entries = dict(owner.first)
        owner.remade = {name for name in owner.attributes() if name not in owner.first}
        owner.remade |= {name for name, entry in owner.first.items() if entry.shape.foreign}
        groups = {key: group for group in self._grouped([owner]) for key in group.trees}
        self._resets |= groups
        self._first = self._first | {
            key: group
            for key, group in groups.items()
            if only_first is None or key[1] in only_first or _is_remade(group.trees[key])
        }

    def _isolate(self, owner: SystemAttributes) -> None:
        """Give a system its own copy of each global that it changes, and make its sets sorted ones."""
        sorter, usage = SetSorter(self._code.class_name), self._code.usage
        for name, value in list(owner.attributes().items()):
            if type(value) in _ATOMS or not owner.rules.tracks(name) or self.references.is_known(value):
                continue
            is_global = id(value) in self._code.globals and type(value) in (list, dict)
            if is_global and not usage.is_reached_through_its_class(name):
                entry = _savable(owner, [name]).get(name)
                if entry and not entry.settled and not entry.shape.foreign:
                    value = copy.deepcopy(value, self._code.uncopied())
            owner.put(name, value := sorter.sorted(value))
            if usage.makes_sets:
                sorter.sort_within([value])

    def finish_setting_up(self) -> None:
        """End the setup phase. Call it after `start`, or instead of it. Objects made until now may be
        unsavable, because a loaded world makes them again.
        """
        if not self.references.setting_up:
            return
        for owner in self.systems.values():
            self._isolate(owner)
            owner.caches = _savable(owner, owner.rules.caches.intersection(owner.attributes()))
            for name, entry in _refreeze_after_start(owner).items():
                if _is_determined_by_code(owner, name, entry):
                    key, owner.first[name] = (owner.key, name), entry
                    owner.remade.add(name)
                    self._first, self._resets[key] = self._first | {key: entry.frozen}, entry.frozen
            owner.constants = {name: entry.value for name, entry in owner.entries.items() if entry.settled}
        self.references.setting_up, self._last = False, None

    def open(self, key: str) -> None:
        """Mark a system's object as exposed to code outside the game, which may change anything on it."""
        self._look_deep = True
        if (owner := self._tracked(key)) and not owner.open:
            owner.open = self.watches_sets = True
            owner.forget()
            self._last = None

    def _tracked(self, key: str) -> SystemAttributes | None:
        if key in self._untracked:
            self._begin(self._untracked.pop(key))
        return self.systems.get(key)

    def needs_start(self, saved: Attributes) -> bool:
        """Whether `start` sets up something that a save does not hold."""
        held = saved.initial.union(*(group.trees for group in saved.groups))
        if any(
            (key, name) not in held for key, owner in self.systems.items() for name in owner.left_by_start()
        ):
            return True
        labels = (json.loads(label) for group in saved.groups for label in _MADE.findall(group.text))
        return not all(self.references.knows("$made", label) for label in labels)

    # Running

    def sort_sets(self) -> None:
        """Replace new sets with sorted ones. Searching inside values is slow, and done only if needed."""
        sorter, look_deep, self._look_deep = None, self._look_deep, False
        for owner in self.systems.values():
            attributes, constants = owner.attributes(), owner.constants
            deep = self._code.usage.nests_sets
            if look_deep and owner.open:
                deep, constants = True, {}
            if deep or has_unsorted(attributes.values()):
                sorter = sorter or SetSorter(self._code.class_name)
                names = [
                    name
                    for name, value in attributes.items()
                    if type(value) not in _ATOMS
                    and owner.rules.tracks(name)
                    and constants.get(name) is not value
                ]
                for name in names:
                    owner.put(name, sorter.sorted(attributes[name]))
                if deep:
                    sorter.sort_within(attributes[name] for name in names)

    def long_lived(self) -> LongLivedObjects:
        """The lists and dicts that outlast the running system's call."""
        return LongLivedObjects(self.systems.values())

    def capture(self, only: Collection[str] | None = None) -> CapturedAttributes:
        """Freeze all systems' attributes, or `only` some systems'. Raises if one cannot be saved."""
        owners, self._look_deep = self._chosen(only), True
        stale = [owner for owner in owners if not owner.is_unchanged()]
        if self._last is not None and not stale and only is None:
            return self._last
        self._last = None
        for owner in stale:
            owner.refresh()
        started = frozenset(
            (owner.key, name)
            for owner in owners
            if owner.rules.used_by_start
            for name in owner.left_by_start()
            if name not in owner.rules.caches and name not in owner.remade
        )
        own = frozenset(owner.key for owner in owners if not owner.rules.standard)
        captured = CapturedAttributes(
            self._grouped(owners), self._first, started, self._code.usage.named, own
        )
        self._last = captured if only is None else None
        return captured

    def _chosen(self, only: Collection[str] | None) -> Collection[SystemAttributes]:
        return (
            self.systems.values()
            if only is None
            else [self.systems[key] for key in only if key in self.systems]
        )

    def _grouped(self, owners: Iterable[SystemAttributes]) -> tuple[Frozen, ...]:
        """A group for each attribute, except that all which share objects are frozen together as one."""
        entries = {(each.key, name): entry for each in owners for name, entry in each.entries.items()}
        holding = [(key, entry.shape.objects) for key, entry in entries.items() if entry.shape.objects]
        changed = [(key, objects) for key, objects in holding if self._unshared.get(key) is not objects]
        linked = {
            each: entries[each]
            for key, objects in changed
            for other, theirs in holding
            if other != key and not objects.isdisjoint(theirs)
            for each in (key, other)
        }
        self._unshared = {key: objects for key, objects in holding if key not in linked}
        groups = [entry.frozen for key, entry in entries.items() if key not in linked]
        if linked:
            values = {key: entry.value for key, entry in linked.items()}
            groups.append(
                freeze_together(values, (entry.shape for entry in linked.values()), self.references)
            )
            for system, name in linked:
                self.systems[system].unsettle(name)
        return tuple(groups)

    def restore(self, captured: CapturedAttributes, only: Collection[str] | None = None) -> None:
        """Put back what `capture` returned, and reset the caches."""
        self.finish_setting_up()
        if captured is not self._last or not all(map(SystemAttributes.is_unchanged, self.systems.values())):
            # A snapshot from another world may come from different code, so take only the attributes that it
            # changed.
            own = captured.first is self._first
            self._put(Attributes(captured.groups) if own else captured.attributes(), only, complete=True)
        self._reset_caches(only)

    def install(self, saved: Attributes) -> None:
        """Like `restore`, for a save. An attribute that `start` made is kept if the save does
        not mention it.
        """
        self.finish_setting_up()
        self._put(saved, None, complete=False)
        self._reset_caches(None)

    def _put(self, saved: Attributes, only: Collection[str] | None, *, complete: bool) -> None:
        """Thaw saved attributes onto the systems, and reset the rest. Raises CellEngineError before changing
        anything.
        """
        values: dict[Key, Any] = {}
        alone: set[Key] = set()
        for group in saved.groups:
            keys = [
                key for key in group.trees if (owner := self._tracked(key[0])) and owner.rules.tracks(key[1])
            ]
            values |= self._thawed(group, keys)
            alone.update(() if group.shared else keys)
            for key in saved.initial.intersection(keys):  # It follows an edit to game.yaml or `__init__`.
                if key not in self._first or self._first[key].digest(key) != group.digest(key):
                    del values[key]
        resets: dict[Frozen, list[Key]] = {}
        for owner in self._chosen(only):
            for name in {*owner.first, *filter(owner.rules.tracks, owner.attributes())}:
                key = owner.key, name
                if key in values or not (
                    complete or key in saved.initial or name not in owner.rules.used_by_start
                ):
                    continue
                if name in owner.first:
                    resets.setdefault(self._resets[key], []).append(key)
                elif name not in owner.remade:
                    values[key] = ABSENT
        for group, keys in resets.items():
            values |= self._thawed(group, keys)
            alone.update(() if group.shared else keys)
        for key, value in values.items():
            owner = self.systems[key[0]]
            if not (key in alone and owner.refill(key[1], value)):
                owner.put(key[1], value)

    def _thawed(self, group: Frozen, keys: list[Key]) -> dict[Key, Any]:
        values = {}
        for key in keys:
            owner = self.systems[key[0]]
            entry = owner.entries.get(key[1])
            if entry and owner.is_settled(key[1]) and _is_same(entry.frozen, group, key):
                values[key] = entry.value
            elif isinstance(group.trees[key], dict) and group.trees[key].keys() == DELETED.keys():
                values[key] = ABSENT
        return values | thaw(group, [key for key in keys if key not in values], self.references)

    def _reset_caches(self, only: Collection[str] | None) -> None:
        """Put each cache back as `start` left it, since it may describe the state that was replaced."""
        for owner in self._chosen(only):
            for name in owner.rules.caches:
                entry = owner.caches.get(name)
                if entry is None:
                    owner.put(name, ABSENT)
                elif entry.settled:
                    owner.put(name, entry.value)
                else:
                    owner.put(name, *thaw(entry.frozen, entry.frozen.trees, self.references).values())


_MADE = re.compile(r'\{"\$made":("[^"]*")\}')
_ATOMS = frozenset((int, float, str, bool, type(None), SortedSet))


def _savable(owner: SystemAttributes, names: Iterable[str]) -> dict[str, FrozenAttribute]:
    """Freeze these attributes, and skip those that cannot be: they raise only when the world is saved."""
    entries = {}
    for name in sorted(names):
        with suppress(CellEngineError):
            entries[name] = owner.entry(name, owner.attributes()[name])
    return entries


def _is_same(own: Frozen, other: Frozen, key: Key) -> bool:
    return own is other or (not other.shared and own.digest(key) == other.digest(key))


def _is_remade(tree: Any) -> bool:
    return isinstance(tree, dict) and len(tree) == 1 and ("$made" in tree or "$query" in tree)


def _refreeze_after_start(owner: SystemAttributes) -> dict[str, FrozenAttribute]:
    """Renew the entries of the attributes that `start` may have set or changed, and return those."""
    rules, old = owner.rules, owner.entries
    stale = {
        name
        for name, value in owner.attributes().items()
        if rules.tracks(name)
        and (not owner.is_settled(name) or rules.may_change(name, value, old[name].shape, after_start=False))
    }
    owner.forget()
    renewed = _savable(owner, stale)
    owner.entries = {name: old[name] for name in old if name not in stale} | renewed
    return renewed


def _is_determined_by_code(owner: SystemAttributes, name: str, entry: FrozenAttribute) -> bool:
    """Whether `start` would give an attribute this value in any world, so that no save need hold it."""
    if not owner.rules.used_by_start.get(name):
        return False
    tree = entry.frozen.trees[owner.key, name]
    return _is_remade(tree) or owner.rules.is_constant_of_start(name, entry.value, entry.shape)
