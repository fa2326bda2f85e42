"""The immutable form of system attributes, from which saves, hashes and snapshots are made.

A value is held as a *tree*: JSON data, except that it may contain numpy arrays and `PlainTuples`. Types that
JSON lacks are objects whose one key is a tag, such as `{"$tuple": [1, 2]}`. docs/core/state.md lists the
tags.
"""

import base64
import graphlib
import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Key = tuple[str, str]
"""A system's name in saves, and an attribute of it."""

DELETED = {"$deleted": None}
RESULT_MARK = {"$result": True}
"""Ends the tree of a `ResultArray`. Hashes leave it out, so the array has the hash of an ordinary one."""
_REFERENCE = re.compile(r'\{"\$ref":"([^"\\]*(?:\\.[^"\\]*)*)"\}')
_MOST_EXPANDED = 2**26


@dataclass(frozen=True, eq=False)
class PlainTuples:
    """Stands for a list of `$tuple` trees. Tuples of numbers and texts never change, so they need no copy."""

    tuples: list[tuple[Any, ...]]


def text_of(tree: Any) -> str:
    return json.dumps(tree, separators=(",", ":"), allow_nan=False, default=_written)


def _written(part: PlainTuples | NDArray[Any]) -> Any:
    return [{"$tuple": each} for each in part.tuples] if isinstance(part, PlainTuples) else _base64(part)


def _base64(array: NDArray[Any]) -> str:
    """An array's bytes in base64. All NaNs get one bit pattern, since processors produce different ones."""
    if any(np.isnan(floats).any() for floats in _floats_in(array)):
        array = np.frombuffer(bytearray(array.tobytes()), array.dtype)
        for floats in _floats_in(array):
            floats[np.isnan(floats)] = np.nan
    return base64.b64encode(array.tobytes()).decode()


def _floats_in(array: NDArray[Any]) -> Iterator[NDArray[Any]]:
    """Views of all the floats in an array, which may be of complex numbers or of records."""
    if array.dtype.kind == "f":
        yield array
    elif array.dtype.kind == "c":
        yield from (array.real, array.imag)
    for name in array.dtype.names or ():
        yield from _floats_in(array[name])


@dataclass(frozen=True, eq=False)
class Frozen:
    """Some attributes' trees. An object that they hold twice is in `shared`, under its `$ref` label."""

    trees: Mapping[Key, Any]
    shared: Mapping[str, Any] = field(default_factory=dict)
    _digests: dict[Key, bytes] = field(default_factory=dict)

    @cached_property
    def text(self) -> str:
        """The JSON of `[list of the trees, shared]`. Raises if JSON cannot hold them."""
        return text_of([list(self.trees.values()), self.shared])

    def digest(self, key: Key) -> bytes:
        """A hash of one attribute's value. It is the same whether two places share an object or hold equal
        copies.
        """
        if key not in self._digests:
            text = text_of(self.trees[key])
            text = (self._expanded(text) if self.shared else text).replace(',{"$result":true}', "")
            self._digests[key] = hashlib.sha256(text.encode()).digest()
        return self._digests[key]

    def _expanded(self, text: str) -> str:
        texts, parts, labels = {}, {}, list(dict.fromkeys(_REFERENCE.findall(text)))
        found = set(labels)
        for label in labels:
            texts[label] = text_of(self.shared[json.loads(f'"{label}"')])
            parts[label] = _REFERENCE.findall(texts[label])
            labels += [part for part in dict.fromkeys(parts[label]) if part not in found]
            found.update(parts[label])
        try:
            order = list(graphlib.TopologicalSorter(parts).static_order())
        except graphlib.CycleError:
            order = []
        sizes: dict[str, int] = {}
        for label in order:
            sizes[label] = len(texts[label]) + sum(map(sizes.__getitem__, parts[label]))
        if not order or sum(map(sizes.__getitem__, _REFERENCE.findall(text))) > _MOST_EXPANDED:
            numbers = {label: f"#{number}" for number, label in enumerate(labels)}
            return _REFERENCE.sub(lambda match: numbers[match[1]], "\n".join([text, *texts.values()]))
        for label in order:
            texts[label] = _REFERENCE.sub(lambda match: texts[match[1]], texts[label])
        return _REFERENCE.sub(lambda match: texts[match[1]], text)


@dataclass(frozen=True, eq=False)
class Attributes:
    """A world's system attributes at one moment. An attribute that is in no group has its value from
    `__init__`.

    `initial` lists attributes that `start` uses but that still have that value, so that a load need not run
    `start` for them. Such an attribute is also in a group if it shares an object with one that has changed.
    """

    groups: tuple[Frozen, ...] = ()
    initial: frozenset[Key] = frozenset()
    unnamed: frozenset[Key] = frozenset()
    """Attributes that the game's code never mentions by name. They are kept on load, as no edit can have
    removed them.
    """
    systems: frozenset[str] = frozenset()
    """All the game's own tick systems, with or without attributes, so that a load can tell which are new."""

    def __bool__(self) -> bool:
        return bool(self.groups or self.initial)

    def changed(self) -> dict[Key, Frozen]:
        return {key: group for key, group in sorted_items(self.groups) if key not in self.initial}

    def as_one(self) -> Frozen:
        trees = {key: group.trees[key] for key, group in sorted_items(self.groups)}
        return Frozen(trees, {label: tree for group in self.groups for label, tree in group.shared.items()})


def sorted_items(groups: Iterable[Frozen]) -> Iterator[tuple[Key, Frozen]]:
    by_key = {key: group for group in groups for key in group.trees}
    return ((key, by_key[key]) for key in sorted(by_key))


@dataclass(frozen=True, eq=False)
class CapturedAttributes:
    """The attributes in a snapshot. Which of them have changed is worked out only by `attributes`."""

    groups: tuple[Frozen, ...]
    first: Mapping[Key, Frozen]
    """The attributes as `__init__` left them."""
    started: frozenset[Key]
    """The attributes that `start` may have set. If unchanged, a save lists them as `initial`."""
    named: frozenset[str]
    systems: frozenset[str]

    def attributes(self) -> Attributes:
        groups, initial = [], set(self.started)
        for group in self.groups:
            same = [key for key in group.trees if self._is_first(key, group)]
            if len(same) < len(group.trees):
                groups.append(group)
                initial.difference_update(group.trees)
                initial.update(same)
        unnamed = (key for group in groups for key in group.trees if key[1] not in self.named)
        return Attributes(tuple(groups), frozenset(initial), frozenset(unnamed), self.systems)

    def _is_first(self, key: Key, group: Frozen) -> bool:
        first = self.first.get(key)
        return first is group or (first is not None and first.digest(key) == group.digest(key))
