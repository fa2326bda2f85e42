"""Freezes the values of system attributes into immutable, JSON-like trees. See `frozen`."""

import array
import base64
import dataclasses
import datetime
import itertools
import math
import queue
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.lib.format import dtype_to_descr
from numpy.typing import NDArray

from cellengine.core.attributes.frozen import RESULT_MARK, Frozen, Key, PlainTuples
from cellengine.core.attributes.sets import attributes_of
from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.color import Color
from cellengine.core.store.held_arrays import is_field_array
from cellengine.core.store.json_containers import JsonDict, JsonList
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.sorted_set import SortedFrozenSet, SortedSet, in_order

ATOMS = frozenset((int, str, bool, type(None)))
AS_TEXT = {Fraction: "$fraction", Decimal: "$decimal", complex: "$complex"}
FACTORIES: dict[Any, str] = {
    kind: kind.__name__ for kind in (int, float, bool, str, list, tuple, dict, set, deque, Counter)
}
"""The built-in types that a defaultdict may make."""
DATES: dict[Any, str] = {datetime.date: "$date", datetime.time: "$time", datetime.datetime: "$datetime"}
QUEUES = {queue.Queue: "$queue", queue.LifoQueue: "$lifoqueue", queue.PriorityQueue: "$priorityqueue"}
_INLINE = 24
"""A list, dict or object deeper than this goes to `shared`, so that long chains need no recursion."""
_DEEPEST = 64


class References(Protocol):
    """Knows what is saved by name rather than by value."""

    def tree_for(self, value: Any, key: Key) -> Any:
        """The tree that refers to a value that cannot be copied. Raises CellEngineError if it cannot be saved
        at all.
        """

    def named(self, value: Any) -> Any:
        """The tree for a value that must be saved by name although it could be copied. None for any other
        value.
        """

    def class_name(self, kind: type) -> str | None:
        """The name under which a class is saved, or None if its instances cannot be saved as their
        attributes.
        """

    def method_parts(self, value: Any) -> tuple[Any, str] | None:
        """For a bound method of the game's, its object and its name."""

    def changes_when_read(self, kind: type) -> bool: ...

    def is_settled(self, value: Any) -> bool:
        """Whether `tree_for` gives the same for this object at any later time."""


@dataclass
class Shape:
    """What freezing found out about a value."""

    depth: float = 0
    """How many levels of subscripts can be changed in place: 0 for a tuple of numbers, 1 for a
    list of them.
    """
    objects: set[int] = field(default_factory=set)
    """The `id` of each mutable part."""
    repeated: set[int] = field(default_factory=set)
    changes_when_read: bool = False
    """Whether any use of it may change it, as with a defaultdict or a random generator."""
    volatile: bool = False
    """Whether it can change without the game's code touching it, as a list in a json field can."""
    foreign: bool = False
    """Whether it holds an object that only `__init__` or `start` can make again."""


def freeze_one(key: Key, value: Any, references: References) -> tuple[Frozen, Shape]:
    """Freeze one attribute, and describe its value. Raises CellEngineError if it cannot be saved."""
    freezer = _Freezer(references, set())
    try:
        frozen, shape = freezer.run({key: value}), freezer.shape
    except CellEngineError as failure:
        raise error(failure.problems[0].cause, failure.problems[0].fix, field=".".join(key)) from None
    if shape.repeated:
        frozen, shape.depth = _Freezer(references, shape.repeated).run({key: value}), math.inf
    return frozen, shape


def freeze_together(values: Mapping[Key, Any], shapes: Iterable[Shape], references: References) -> Frozen:
    """Freeze several attributes as one group, which preserves the objects that they share."""
    seen, repeated = set[int](), set[int]()
    for shape in shapes:
        repeated |= shape.repeated | (seen & shape.objects)
        seen |= shape.objects
    return _Freezer(references, repeated).run(values)


class _Freezer:
    """One pass over some values. A first pass finds the `repeated` objects, and a second shares them."""

    def __init__(self, references: References, repeated: set[int]) -> None:
        self.shape = Shape()
        self._references, self._repeated = references, repeated
        self._labels: dict[int, str] = {}
        self._waiting: deque[tuple[str, Any, int]] = deque()
        self._key: Key = "", ""

    def run(self, values: Mapping[Key, Any]) -> Frozen:
        trees, shared = {}, {}
        for self._key in sorted(values):
            trees[self._key] = self._tree(values[self._key], 0, 0)
            while self._waiting:
                label, value, level = self._waiting.popleft()
                shared[label] = self._contents(value, level + 1, 1)
        return Frozen(trees, shared)

    def _tree(self, value: Any, level: int, nested: int) -> Any:
        """Freeze one value. `level` is its depth in the attribute, and `nested` its depth in the tree being
        written.
        """
        kind = type(value)
        if kind in ATOMS:
            return value
        if kind is float:
            return value if math.isfinite(value) else {"$float": repr(value)}
        if nested > _DEEPEST:
            cause = f"it has tuples nested more than {_DEEPEST} deep"
            raise error(cause, "Use lists, or flatten it.")
        if kind is tuple:
            return {"$tuple": self._items(value, level + 1, nested + 1)}
        if (tree := self._references.named(value)) is not None:
            return self._reference(value, tree)
        if is_changeable(value) or (
            not isinstance(value, tuple) and self._references.class_name(kind) and not _is_frozen(kind)
        ):
            return self._changeable(value, level, nested)
        return self._unchangeable(value, level + 1, nested + 1)

    def _items(self, items: Any, level: int, nested: int) -> list[Any] | PlainTuples:
        if _are_plain(items):
            return list(items)
        if (
            set(map(type, items)) == {tuple}
            and nested < _DEEPEST
            and _are_plain(list(itertools.chain.from_iterable(items)))
        ):
            return PlainTuples(list(items))
        return [self._tree(item, level, nested) for item in items]

    def _pairs(self, pairs: Mapping[Any, Any], level: int, nested: int) -> list[Any]:
        return [self._items(pairs.keys(), level, nested), self._items(pairs.values(), level, nested)]

    def _fields(self, fields: Mapping[str, Any], level: int, nested: int) -> dict[str, Any]:
        if _are_plain(fields.values()):
            return dict(fields)
        return {name: self._tree(value, level, nested) for name, value in fields.items()}

    def _changeable(self, value: Any, level: int, nested: int) -> Any:
        shape, identity = self.shape, id(value)
        shape.depth = max(shape.depth, level + (_axes(value) if isinstance(value, np.ndarray) else 1))
        if identity in self._labels:
            shape.repeated.add(identity)
        elif identity in self._repeated or nested >= _INLINE:
            self._labels[identity] = f"{'.'.join(self._key)}#{len(self._labels)}"
            self._waiting.append((self._labels[identity], value, level))
        elif identity in shape.objects:
            shape.repeated.add(identity)
            return None
        else:
            shape.objects.add(identity)
            return self._contents(value, level + 1, nested + 1)
        shape.objects.add(identity)
        return {"$ref": self._labels[identity]}

    def _contents(self, value: Any, *inside: int) -> Any:
        kind = type(value)
        if kind in (list, JsonList):
            self.shape.volatile |= kind is JsonList
            return self._items(value, *inside)
        if kind in (dict, JsonDict):
            self.shape.volatile |= kind is JsonDict
            if set(map(type, value)) <= {str} and (len(value) != 1 or not next(iter(value)).startswith("$")):
                return self._fields(value, *inside)
            return {"$dict": self._pairs(value, *inside)}
        if kind in (set, SortedSet):
            return {"$set": self._items(in_order(value) if kind is set else list(value), *inside)}
        if kind is deque:
            return {"$deque": [value.maxlen, self._items(value, *inside)]}
        if kind in QUEUES:
            self.shape.changes_when_read = True
            return {QUEUES[kind]: [value.maxsize, self._items(value.queue, *inside)]}
        if kind is defaultdict:
            self.shape.changes_when_read = True
            return {
                "$defaultdict": [self._tree(value.default_factory, *inside), *self._pairs(value, *inside)]
            }
        if kind in (Counter, OrderedDict):
            return {f"${kind.__name__.lower()}": self._pairs(value, *inside)}
        if isinstance(value, np.ndarray):
            return self._array(value, *inside)
        if kind is bytearray:
            return {"$bytearray": np.frombuffer(bytes(value), np.uint8)}
        if kind is array.array:
            return {"$typed": [value.typecode, self._items(value, *inside)]}
        if kind is SimpleNamespace:
            return {"$namespace": self._fields(vars(value), *inside)}
        if is_changeable(value):
            self.shape.changes_when_read = True
            return self._generator(value, *inside)
        return self._object(value, *inside)

    def _generator(self, value: Any, *inside: int) -> Any:
        if isinstance(value, itertools.count):
            return {"$count": repr(value).removeprefix("count(").removesuffix(")")}
        if isinstance(value, random.Random):
            version, words, spare = value.getstate()
            return {"$random": [version, np.array(words, "<u4"), spare]}
        if isinstance(value, np.random.RandomState):
            state, tag = value.get_state(legacy=False), "$randomstate"
        else:
            state, tag = value.bit_generator.state, "$generator"
        return {tag: _Freezer(self._references, set()).run({self._key: state}).trees[self._key]}

    def _array(self, value: NDArray[Any], *inside: int) -> Any:
        if value.dtype.hasobject or value.dtype.kind == "T":
            self.shape.depth = math.inf
            return {"$objects": [list(value.shape), self._items(list(value.flat), *inside)]}
        base, mark = value, [RESULT_MARK] if type(value) is ResultArray else []
        while isinstance(base.base, np.ndarray):
            base = base.base
        if base is not value and base.flags.c_contiguous and value.size:
            # Save a view as a view if its base array, or another view of that, is saved too.
            if id(base) in self._repeated:
                offset = value.__array_interface__["data"][0] - base.__array_interface__["data"][0]
                form = dtype_to_descr(value.dtype), list(value.shape), offset, list(value.strides)
                return {"$view": [self._changeable(base, *inside), *form, *mark]}
            (self.shape.repeated if id(base) in self.shape.objects else self.shape.objects).add(id(base))
        return {"$array": [dtype_to_descr(value.dtype), list(value.shape), np.array(value, order="C"), *mark]}

    def _object(self, value: Any, *inside: int) -> Any:
        kind = type(value)
        self.shape.changes_when_read |= self._references.changes_when_read(kind)
        parts: list[Any] = [self._references.class_name(kind), self._fields(attributes_of(value), *inside)]
        if isinstance(value, dict):
            parts.append({"$dict": self._pairs(dict(dict.items(value)), *inside)})
        elif isinstance(value, list):
            parts.append(self._items(list.copy(value), *inside))
        return {"$object": parts}

    def _unchangeable(self, value: Any, *inside: int) -> Any:
        kind = type(value)
        if kind is Color:
            return {"$color": list(value)}
        if kind in (frozenset, SortedFrozenSet):
            return {"$frozenset": self._items(in_order(value), *inside)}
        if kind is bytes:
            return {"$bytes": base64.b64encode(value).decode()}
        if kind is range:
            return {"$range": [value.start, value.stop, value.step]}
        if kind in AS_TEXT:
            return {AS_TEXT[kind]: str(value)}
        if kind in DATES and isinstance(getattr(value, "tzinfo", None), datetime.timezone | None):
            return {DATES[kind]: value.isoformat()}
        if kind is datetime.timedelta:
            return {"$timedelta": [value.days, value.seconds, value.microseconds]}
        if isinstance(value, np.generic) and not value.dtype.hasobject:
            return {"$scalar": [dtype_to_descr(value.dtype), np.array(value)]}
        if isinstance(value, type) and value in FACTORIES:
            return {"$type": FACTORIES[value]}
        if isinstance(value, tuple) and hasattr(kind, "_fields"):
            fields = dict(zip(kind._fields, value, strict=True))
            return {
                "$record": [self._references.class_name(kind) or kind.__name__, self._fields(fields, *inside)]
            }
        if not isinstance(value, tuple) and self._references.class_name(kind):
            return self._object(value, *inside)
        if parts := self._references.method_parts(value):
            return {"$method": [self._tree(parts[0], *inside), parts[1]]}
        return self._reference(value, self._references.tree_for(value, self._key))

    def _reference(self, value: Any, tree: Any) -> Any:
        self.shape.volatile |= not self._references.is_settled(value)
        self.shape.foreign |= "$made" in tree
        return tree


_CHANGEABLE = frozenset(
    (
        *(list, dict, set, JsonList, JsonDict, SortedSet, deque, defaultdict, Counter, OrderedDict),
        *(bytearray, array.array, SimpleNamespace, itertools.count, *QUEUES),
    )
)


def is_changeable(value: Any) -> bool:
    if type(value) in _CHANGEABLE:
        return True
    if isinstance(value, np.ndarray):
        return not is_field_array(value) and not hasattr(value, "mask")
    if isinstance(value, random.Random):
        return not isinstance(value, random.SystemRandom)
    return type(value).__module__.startswith(("numpy.random", "cellengine.math")) and isinstance(
        value, np.random.Generator | np.random.RandomState
    )


def _are_plain(items: Any) -> bool:
    """Whether all items are JSON scalars, which need no conversion."""
    kinds = set(map(type, items))
    if float not in kinds:
        return kinds <= ATOMS
    floats = items if len(kinds) == 1 else (item for item in items if type(item) is float)
    return kinds - {float} <= ATOMS and math.isfinite(sum(floats))


def _axes(values: NDArray[Any]) -> float:
    """How many subscripts of an array give a scalar and not a view. Infinite for a structured array."""
    return math.inf if values.dtype.names else max(values.ndim, 1)


def _is_frozen(kind: type) -> bool:
    return dataclasses.is_dataclass(kind) and kind.__dataclass_params__.frozen  # type: ignore[attr-defined]
