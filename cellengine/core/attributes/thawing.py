"""Makes values from trees. A tree may come from a file, so no code that it names is ever called."""

import array
import ast
import base64
import dataclasses
import datetime
import itertools
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache
from types import SimpleNamespace
from typing import Any, Protocol

import numpy as np
from numpy.lib.format import descr_to_dtype
from numpy.typing import NDArray

from cellengine.core.attributes.freezing import AS_TEXT, ATOMS, DATES, FACTORIES, QUEUES
from cellengine.core.attributes.frozen import RESULT_MARK, Frozen, Key, PlainTuples
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.color import Color
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.sorted_set import SortedFrozenSet, SortedSet
from cellengine.math.distributions import PortableRandom

_PLAIN = ATOMS | {float}
_FROM_TEXT: dict[str, Callable[[str], Any]] = {tag: kind for kind, tag in AS_TEXT.items()}
_FROM_TEXT |= {tag: kind.fromisoformat for kind, tag in DATES.items()}
_QUEUES = {tag: kind for kind, tag in QUEUES.items()}
_TYPES = {name: kind for kind, name in FACTORIES.items()}
_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")
_AT_ONCE = 4
"""Shared objects are filled as they are met, so that they can be hashed, up to this depth."""


class Resolver(Protocol):
    def resolve(self, tag: str, payload: Any) -> Any:
        """The object that a reference's tag and payload stand for. Raises CellEngineError."""

    def class_named(
        self, name: str, fields: tuple[str, ...] | None = None, base: type = object
    ) -> type | None:
        """The class saved under `name`, or None. `fields` is given for a named tuple, and `base` for a list
        or dict subclass.
        """

    def method(self, receiver: Any, name: str) -> Any: ...


def thaw(frozen: Frozen, keys: Iterable[Key], resolver: Resolver) -> dict[Key, Any]:
    """New values for some of the attributes. Raises CellEngineError, which names the attribute."""
    thawer, values = _Thawer(frozen, resolver), {}
    for key in keys:
        try:
            values[key] = thawer.value(frozen.trees[key])
            while thawer.unfilled:
                thawer.unfilled.popleft()()
        except CellEngineError as failure:
            problem = failure.problems[0]
            raise error(problem.cause, problem.fix, field=".".join(key)) from None
        except MemoryError:
            raise
        except Exception as failure:  # Each constructor has its own ways to refuse what a damaged file gives.
            cause = f"the saved value is damaged ({type(failure).__name__}: {str(failure)[:100]})"
            raise error(cause, "Correct the file, or load an earlier save.", field=".".join(key)) from None
    return values


class _Thawer:
    def __init__(self, frozen: Frozen, resolver: Resolver) -> None:
        self._trees, self._resolver = frozen.shared, resolver
        self._shared: dict[str, Any] = {}
        self._filling = 0
        self.unfilled: deque[Callable[[], object]] = deque()

    def value(self, tree: Any) -> Any:
        if type(tree) in _PLAIN:
            return tree
        made, fill = self._make(tree)
        if fill:
            fill()
        return made

    def _items(self, trees: Any) -> list[Any]:
        if isinstance(trees, PlainTuples):
            return trees.tuples[:]
        if not isinstance(trees, list):
            raise TypeError("a list is needed")
        return trees[:] if set(map(type, trees)) <= _PLAIN else [self.value(tree) for tree in trees]

    def _pairs(self, keys: Any, values: Any) -> Iterable[tuple[Any, Any]]:
        return zip(self._items(keys), self._items(values), strict=True)

    def _fields(self, trees: dict[str, Any]) -> dict[str, Any]:
        return dict(zip(trees, self._items(list(trees.values())), strict=True))

    def _reference(self, label: str) -> Any:
        if label not in self._shared:
            self._shared[label], fill = self._make(self._trees[label])
            if fill and self._filling < _AT_ONCE:
                self._filling += 1
                fill()
                self._filling -= 1
            elif fill:
                self.unfilled.append(fill)
        return self._shared[label]

    def _make(self, tree: Any) -> tuple[Any, Callable[[], object] | None]:
        """Create a tree's object. A container is returned empty, with a function that fills it, so that
        cycles work.
        """
        made: Any
        if isinstance(tree, list | PlainTuples):
            return (made := []), lambda: made.extend(self._items(tree))
        if len(tree) != 1 or not next(iter(tree)).startswith("$"):
            return (made := {}), lambda: made.update(self._fields(tree))
        ((tag, payload),) = tree.items()
        match tag:
            case "$dict" | "$counter":
                made = {} if tag == "$dict" else Counter()
                return made, lambda: dict.update(made, self._pairs(*payload))
            case "$ordereddict":
                return (made := OrderedDict()), lambda: made.update(self._pairs(*payload))
            case "$defaultdict":
                made = defaultdict(self.value(payload[0]))
                return made, lambda: made.update(self._pairs(*payload[1:]))
            case "$set":
                return (made := SortedSet()), lambda: made.update(self._items(payload))
            case "$deque":
                return (made := deque(maxlen=payload[0])), lambda: made.extend(self._items(payload[1]))
            case "$namespace":
                return (made := SimpleNamespace()), lambda: vars(made).update(self._fields(payload))
            case "$objects":
                flat = np.empty(_length(payload[1]), object)
                return flat.reshape(payload[0]), lambda: list(
                    map(flat.__setitem__, itertools.count(), self._items(payload[1]))
                )
            case "$object":
                return self._object(*payload)
        if tag in _QUEUES:
            made = _QUEUES[tag](int(payload[0]))
            made.unfinished_tasks = _length(payload[1])
            return made, lambda: made.queue.extend(self._items(payload[1]))
        return self._whole(tag, payload), None

    def _object(
        self, name: str, fields: dict[str, Any], contents: Any = None
    ) -> tuple[Any, Callable[[], None]]:
        base: Any = object if contents is None else dict if isinstance(contents, dict) else list
        kind: Any = self._resolver.class_named(name, base=base)
        if kind is None:
            cause = f"the save holds a {show(name.rpartition(':')[2])}, and the game no longer has that class"
            raise error(cause, "Put the class back, list the attribute in dropped, or convert it in a step.")
        made: Any = base.__new__(kind)

        def fill() -> None:
            values = _with_defaults(kind, self._fields(fields))
            for attribute, value in values.items():
                if isinstance(getattr(kind, attribute, None), property):
                    vars(made)[attribute] = value
                else:
                    object.__setattr__(made, attribute, value)
            if contents is not None:
                (dict.update if base is dict else list.extend)(made, self.value(contents))

        return made, fill

    def _whole(self, tag: str, payload: Any) -> Any:
        match tag:
            case "$ref":
                return self._reference(payload)
            case "$tuple":
                return tuple(self._items(payload))
            case "$frozenset":
                return SortedFrozenSet(self._items(payload))
            case "$float":
                return float(payload)
            case "$color":
                return Color(*bytes(self._items(payload)))
            case "$bytes":
                return base64.b64decode(payload, validate=True)
            case "$bytearray":
                return bytearray(_array("|u1", [-1], payload))
            case "$typed":
                return array.array(payload[0], self._items(payload[1]))
            case "$range":
                return range(*payload)
            case "$fraction":  # Its own parser would also work out 1e9999999.
                return Fraction(*map(int, payload.split("/")))
            case "$timedelta":
                return datetime.timedelta(*payload)
            case "$type":
                return _TYPES[payload]
            case "$array" | "$view" if isinstance(payload[-1], dict) and payload[-1] == RESULT_MARK:
                return self._whole(tag, payload[:-1]).view(ResultArray)
            case "$array":
                return _array(*payload)
            case "$scalar":
                return _array(payload[0], [], payload[1])[()]
            case "$view":
                base, kind, shape, offset, strides = payload
                return np.ndarray(shape, _dtype(kind), _without_objects(self.value(base)), offset, strides)
            case "$record":
                return self._record(*payload)
            case "$method":
                return self._resolver.method(self.value(payload[0]), payload[1])
            case "$count":
                return itertools.count(*ast.literal_eval(f"[{payload}]"))
            case "$random":
                generator = PortableRandom(0)
                generator.setstate((payload[0], tuple(_array("<u4", [-1], payload[1]).tolist()), payload[2]))
                return generator
            case "$generator" | "$randomstate":
                return _numpy_generator(self.value(payload), legacy=tag == "$randomstate")
        return _FROM_TEXT[tag](payload) if tag in _FROM_TEXT else self._resolver.resolve(tag, payload)

    def _record(self, name: str, trees: dict[str, Any]) -> Any:
        kind: Any = self._resolver.class_named(name, tuple(trees))
        kind = kind or _record_class(name.rpartition(":")[2].rpartition(".")[2], tuple(trees))
        values = {**kind._field_defaults, **self._fields(trees)}
        if values.keys() != set(kind._fields):
            cause = f"the save holds a {show(kind.__name__)} with the fields {', '.join(trees)[:200]}"
            raise error(cause, "Give a new field a default, or convert it in a step.")
        return tuple.__new__(kind, [values[field] for field in kind._fields])


@cache
def _record_class(name: str, fields: tuple[str, ...]) -> Any:
    """A stand-in class for a named tuple whose own class cannot be found by name, such as an event."""
    return namedtuple(name, fields, rename=True)


def _with_defaults(kind: type, values: dict[str, Any]) -> dict[str, Any]:
    """Fill in the defaults of the fields that a dataclass has gained since the save."""
    for each in dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ():
        if each.name not in values and each.default_factory is not dataclasses.MISSING:
            values[each.name] = each.default_factory()
        elif each.name not in values and each.default is not dataclasses.MISSING:
            values[each.name] = each.default
    return values


def _length(trees: list[Any] | PlainTuples) -> int:
    return len(trees.tuples if isinstance(trees, PlainTuples) else trees)


def _dtype(description: Any) -> np.dtype[Any]:
    return _without_objects(np.empty(0, descr_to_dtype(description))).dtype


def _without_objects(values: NDArray[Any]) -> NDArray[Any]:
    if values.dtype.hasobject:
        raise TypeError("an array of objects cannot be made from bytes")
    return values


def _array(kind: Any, shape: list[int], data: Any) -> NDArray[Any]:
    if isinstance(data, np.ndarray):
        return data.copy()
    return np.frombuffer(base64.b64decode(data, validate=True), _dtype(kind)).reshape(shape).copy()


def _numpy_generator(state: dict[str, Any], *, legacy: bool) -> Any:
    bits = getattr(np.random, _BIT_GENERATORS[_BIT_GENERATORS.index(state["bit_generator"])])(0)
    if not legacy:
        bits.state = state
        return np.random.Generator(bits)
    from cellengine.math.random_state import PortableRandomState

    generator = PortableRandomState(bits)
    generator.set_state(state)
    return generator
