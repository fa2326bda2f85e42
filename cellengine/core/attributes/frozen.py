"""Attributes as trees that never change, from which saves, hashes and snapshots are made.

A tree is JSON, but for arrays' bytes and `PlainTuples`. What JSON lacks is an object whose one key is
a tag, such as `{"$tuple": [1, 2]}`. docs/core/state.md lists the tags.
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
    """Processors disagree on the sign and payload of a NaN, so all are written alike."""
    if array.dtype.kind == "f" and (nans := np.isnan(array)).any():
        array = np.where(nans, array.dtype.type("nan"), array)
    return base64.b64encode(array.tobytes()).decode()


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
        """Equal for equal values. Whether two places hold one object or two equal ones does not count."""
        if key not in self._digests:
            text = text_of(self.trees[key])
            self._digests[key] = hashlib.sha256(
                (self._expanded(text) if self.shared else text).encode()
            ).digest()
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
    """A world's attributes at one moment. One that is in no group has the value that `__init__` gave it.

    `initial` lists attributes that still have that value, although `start` uses them, so that a load need not
    run `start` for them. One of those is also in a group if it shares an object with an attribute that has
    changed.
    """

    groups: tuple[Frozen, ...] = ()
    initial: frozenset[Key] = frozenset()
    unnamed: frozenset[Key] = frozenset()
    """Those that the game's code does not name, so that no edit to that code can have removed them."""
    systems: frozenset[str] = frozenset()
    """The game's own tick systems, with or without attributes, by which a new one can be told."""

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
    """What `start` may have set, and no save has to be told of otherwise."""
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
