"""One system's object: which of its attributes are state, and which of those can change in place."""

import copy
import inspect
import operator
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from enum import Enum
from functools import cached_property, partial
from types import FunctionType, NoneType
from typing import Any

import numpy as np

from cellengine.core.attributes.freezing import Shape, freeze_one, is_changeable
from cellengine.core.attributes.frozen import DELETED, Frozen
from cellengine.core.attributes.game_code import GameCode, code_of
from cellengine.core.attributes.references import WorldReferences
from cellengine.core.attributes.remembered import attributes_used
from cellengine.core.attributes.sets import attributes_of
from cellengine.core.attributes.start_constants import start_constants
from cellengine.core.attributes.usage import UNTOUCHED
from cellengine.core.errors import CellEngineError
from cellengine.core.parsing.python_source import is_standard, own_classes
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.sorted_set import SortedSet

ABSENT: Any = object()
_IMMUTABLE = (int, float, str, tuple, frozenset, Enum, NoneType, FunctionType, staticmethod, classmethod)


class AttributeRules:
    """Decides which attributes of a system class are state. `given` names the attributes that the engine
    sets.
    """

    def __init__(self, system: type, given: Collection[str], caches: Collection[str]) -> None:
        self._system, self._classes = system, own_classes(system)
        self.code: GameCode = code_of(system)
        self.caches = frozenset(caches)
        self.standard = is_standard(system)
        self._given = frozenset(given)
        self._private_to_engine = any(is_standard(base) for base in self._classes)
        self.slotted = any(vars(base).get("__slots__") for base in self._classes)

    def tracks(self, name: str) -> bool:
        """Whether an attribute is state. Caches are not, nor is anything set by the engine or a standard base
        class.
        """
        if name in self._given or name in self.caches:
            return False
        return not (self._private_to_engine and name.startswith("_") and name not in self._own_names)

    def knows(self, name: str) -> bool:
        """Whether the game's code has a use for an attribute of this name."""
        return self.standard or name in self.code.usage.named or hasattr(self._system, name)

    def uses(self, name: str) -> bool:
        """Whether this class's own code uses an attribute of this name."""
        return name in self._own_names or hasattr(self._system, name)

    @cached_property
    def _own_names(self) -> set[str]:
        own = (base for base in self._classes if not is_standard(base))
        functions = (each for base in own for each in vars(base).values() if hasattr(each, "__code__"))
        return {name for function in functions for name in function.__code__.co_names}

    @cached_property
    def used_by_start(self) -> dict[str, bool]:
        """The attributes that `start` uses, and whether it assigns each."""
        used = attributes_used(self._system, "start")
        return {name: assigned for name, assigned in used.items() if name not in self._given}

    def left_by_start(self, is_mutable: Callable[[str], object]) -> Iterator[str]:
        """The attributes that `start` assigns, and those that it uses and could change in place."""
        return (name for name, assigned in self.used_by_start.items() if assigned or is_mutable(name))

    def start_sets_up(self, system: object) -> bool:
        """Whether `start` leaves anything on an object whose attributes are not saved."""
        own = partial(inspect.getattr_static, system, default=None)
        return any(self.left_by_start(lambda name: not isinstance(own(name), _IMMUTABLE)))

    def is_constant_of_start(self, name: str, value: Any, shape: Shape) -> bool:
        """Whether `start` sets an attribute once, from the code and parameters alone. A load then recomputes
        it.
        """
        return (
            name in self._start_constants
            and self.code.usage.assignments(name) == 1
            and not self.may_change(name, value, shape, after_start=False)
        )

    @cached_property
    def _start_constants(self) -> set[str]:
        usage = self.code.usage
        parameters = {name for name in self.used_by_start if not usage.assignments(name)} | {"dt"}
        methods = {
            name for name in parameters if hasattr(inspect.getattr_static(self._system, name, 0), "__get__")
        }
        return start_constants(self._system, parameters - methods)

    def may_change(self, name: str, value: Any, shape: Shape, *, after_start: bool = True) -> bool:
        """Whether the game's code may change this value in place."""
        if not shape.depth:
            return False
        usage = self.code.usage
        hidden = any(base.__name__ in usage.open_classes for base in self._classes)
        if hidden or (shape.changes_when_read and usage.is_read(name, after_start=after_start)):
            return True
        reach = usage.reach(name, after_start=after_start)
        depth = reach.array if isinstance(value, np.ndarray) else reach.container
        return reach != UNTOUCHED and depth < shape.depth

    @cached_property
    def _changeable_in_class(self) -> dict[str, Any]:
        members = {name: value for base in reversed(self._classes) for name, value in vars(base).items()}
        found = {}
        for name, value in members.items():
            plain = is_changeable(value) or (self.code.class_name(type(value)) and not callable(value))
            if plain and not name.startswith("__") and name not in self._given:
                try:
                    shape = freeze_one(("", name), value, WorldReferences(self.code, None))[1]
                except CellEngineError:
                    continue
                if self.may_change(name, value, shape, after_start=False):
                    found[name] = value
        return found

    def own_copies(self) -> dict[str, Any]:
        """Copies of the class's lists and dicts that the code changes, as worlds must not share those."""
        if self.standard or not self._changeable_in_class:
            return {}
        usage, memo = self.code.usage, self.code.uncopied()
        return {
            name: value if usage.is_reached_through_its_class(name) else _copied(value, memo)
            for name, value in self._changeable_in_class.items()
        }


def _copied(value: Any, memo: dict[int, Any]) -> Any:
    try:
        return copy.deepcopy(value, memo)
    except TypeError:  # It holds a file, a lock or the like.
        return copy.copy(value)


@dataclass(frozen=True, eq=False)
class FrozenAttribute:
    """An attribute as it was last frozen. If `settled`, it cannot change in place, so this is valid until it
    is assigned.
    """

    value: Any
    frozen: Frozen
    shape: Shape
    settled: bool


class SystemAttributes:
    """The attributes of one system's object. `open` is true once code outside the game has that object."""

    def __init__(self, key: str, system: object, rules: AttributeRules, references: WorldReferences) -> None:
        self.key, self.system, self.rules, self._references = key, system, rules, references
        self.open = False
        self.entries: dict[str, FrozenAttribute] = {}
        self.first: dict[str, FrozenAttribute] = {}
        """The attributes as `__init__` left them."""
        self.caches: dict[str, FrozenAttribute] = {}
        """The caches as `start` left them."""
        self.constants: dict[str, Any] = {}
        """The values that `__init__` or `start` made, and that no code changes in place."""
        self.remade: set[str] = set()
        """The attributes that only `__init__` or `start` can make, such as queries and other libraries'
        objects.
        """
        self._seen: tuple[list[str], list[Any]] | None = None

    def attributes(self) -> Mapping[str, Any]:
        return attributes_of(self.system) if self.rules.slotted else vars(self.system)

    def is_unchanged(self) -> bool:
        """Whether `entries` is certainly up to date."""
        if self._seen is None:
            return False
        now, (names, values) = self.attributes(), self._seen
        return all(map(operator.is_, now.values(), values)) and list(now) == names

    def forget(self) -> None:
        """Drop the frozen values, so that the next `refresh` freezes every attribute again."""
        self.entries, self._seen = {}, None

    def refresh(self) -> None:
        """Bring `entries` up to date. Raises CellEngineError."""
        now, old, self._seen = self.attributes(), self.entries, None
        self.entries = {
            name: entry
            if (entry := old.get(name)) and entry.settled and entry.value is value
            else self.entry(name, value)
            for name, value in sorted({**dict.fromkeys(self.first, ABSENT), **now}.items())
            if self.rules.tracks(name)
        }
        if all(entry.settled for entry in self.entries.values()):
            self._seen = list(now), list(now.values())

    def entry(self, name: str, value: Any) -> FrozenAttribute:
        if value is ABSENT:
            return FrozenAttribute(value, Frozen({(self.key, name): DELETED}), Shape(), True)
        self._references.handle_kinds.clear()
        frozen, shape = freeze_one((self.key, name), value, self._references)
        changes = shape.volatile or (shape.depth and (self.open or self.rules.may_change(name, value, shape)))
        return FrozenAttribute(value, frozen, shape, not changes)

    def is_settled(self, name: str) -> bool:
        """Whether the attribute is still just what its entry says."""
        entry = self.entries.get(name)
        return entry is not None and entry.settled and entry.value is self.attributes().get(name, ABSENT)

    def unsettle(self, name: str) -> None:
        """Freeze this attribute anew each time, as it shares an object with another attribute."""
        self._seen = None
        for entries in (self.first, self.entries):
            if name in entries:
                entries[name] = replace(entries[name], settled=False)

    def left_by_start(self) -> Iterator[str]:
        """The attributes that `start` assigns, or could change in place."""
        return self.rules.left_by_start(self._is_mutable)

    def _is_mutable(self, name: str) -> object:
        entry = self.first.get(name)
        return name in self.rules.caches or (entry and (entry.shape.foreign or entry.shape.depth))

    def put(self, name: str, value: Any) -> None:
        if value is ABSENT:
            if name in self.attributes():
                object.__delattr__(self.system, name)
        elif self.rules.slotted:
            object.__setattr__(self.system, name, value)
        else:
            vars(self.system)[name] = value

    def refill(self, name: str, value: Any) -> bool:
        """Copy `value` into the container that `__init__` made, since a callback may still refer to that.

        Returns False, with nothing changed, if that is not safe.
        """
        own, first = self.attributes().get(name), self.first.get(name)
        if first is None or first.settled or own is not first.value or own is value:
            return False
        if type(own) is not type(value) or type(own) not in (list, dict, SortedSet, deque):
            return False
        if (
            getattr(own, "maxlen", None) != getattr(value, "maxlen", None)
            or id(own) in self.rules.code.globals
        ):
            return False
        own.clear()
        (own.extend if isinstance(own, list | deque) else own.update)(value)
        return True
