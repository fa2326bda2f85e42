"""Saves by name what an attribute refers to but does not own: the game's code, engine objects
and services.
"""

import inspect
import io
from collections import Counter
from collections.abc import Iterator
from enum import Enum, Flag
from types import FunctionType, MethodType
from typing import Any, Protocol

import numpy as np

from cellengine.core.attributes.frozen import Key
from cellengine.core.attributes.game_code import GameCode
from cellengine.core.errors import CellEngineError, error, show

CACHE_FIX = 'If it can be made again at any time, list it in the class as caches = ["{}"].'


class Handles(Protocol):
    """A world's own objects, such as its queries and its entities' cells."""

    def tree_for(self, value: Any) -> Any:
        """The saved form of one of the world's objects, or None for any other value. Raises CellEngineError
        if it cannot be saved.
        """

    def may_include(self, kind: type) -> bool:
        """False if `tree_for` would give None for every object of this class."""

    def service_tree(self, value: Any) -> Any:
        """Like `tree_for`, but only for the services that systems list."""

    def resolve(self, tag: str, payload: Any) -> Any: ...

    def is_settled(self, value: Any) -> bool: ...


class WorldReferences:
    """Names the objects that are saved by reference, and finds them again.

    While `setting_up`, any object can be named, because `__init__` or `start` makes it again in a loaded
    world.
    """

    def __init__(self, code: GameCode, handles: Handles | None) -> None:
        self._code, self._handles = code, handles
        self.class_name, self.changes_when_read = code.class_name, code.changes_when_read
        self.setting_up = True
        self._objects: dict[tuple[str, str], Any] = {}
        self._trees: dict[int, Any] = {}
        self._made = Counter[Key]()
        self.handle_kinds: dict[type, bool] = {}
        """Caches `Handles.may_include` by class. Clear it before freezing, since services can be added and
        removed.
        """

    def add(self, tag: str, name: str, value: Any) -> Any:
        """Have an object saved as `{tag: name}`."""
        self._objects[tag, name], self._trees[id(value)] = value, {tag: name}
        return self._trees[id(value)]

    def named(self, value: Any) -> Any:
        if (tree := self._trees.get(id(value))) is not None:
            return tree
        if (name := self._code.names.get(id(value))) is not None:
            return {"$global": name}
        if (kind := type(value)) not in self.handle_kinds:
            self.handle_kinds[kind] = self._handles is not None and self._handles.may_include(kind)
        return self._handles.tree_for(value) if self.handle_kinds[kind] and self._handles else None

    def is_settled(self, value: Any) -> bool:
        return self._handles is None or self._handles.is_settled(value)

    def method_parts(self, value: Any) -> tuple[Any, str] | None:
        if isinstance(value, MethodType) and self._function(value.__self__, value.__name__) is value.__func__:
            return value.__self__, value.__name__
        return None

    def method(self, receiver: Any, name: str) -> Any:
        if (function := self._function(receiver, name)) is None:
            raise no_longer_there(f"{type(receiver).__name__}.{name}")
        return MethodType(function, receiver)

    def _function(self, receiver: Any, name: str) -> Any:
        function = inspect.getattr_static(type(receiver), name, None)
        return function if isinstance(function, FunctionType) and self._code.defines(function) else None

    def knows(self, tag: str, name: str) -> bool:
        return (tag, name) in self._objects

    def is_known(self, value: Any) -> bool:
        """Whether it is a service, a system or something else that is saved by name."""
        return id(value) in self._trees or bool(self._handles and self._handles.service_tree(value))

    def tree_for(self, value: Any, key: Key) -> Any:
        if isinstance(value, Enum) and (name := self._code.names.get(id(type(value)))):
            return {"$member": [name, value.value if isinstance(value, Flag) else value.name]}
        if self.setting_up and (not isinstance(value, Iterator) or isinstance(value, io.IOBase)):
            self._made[key] += 1
            return self.add("$made", f"{'.'.join(key)}#{self._made[key]}", value)
        raise _unsavable(value, key)

    def class_named(
        self, name: str, fields: tuple[str, ...] | None = None, base: type = object
    ) -> type | None:
        kind = self._code.find(name)
        return kind if isinstance(kind, type) and self._code.class_name(kind) else None

    def resolve(self, tag: str, payload: Any) -> Any:
        if tag in ("$made", "$system"):
            if (tag, payload) not in self._objects:
                raise no_longer_there(payload)
            return self._objects[tag, payload]
        if tag == "$global":
            if (found := self._code.find(payload)) is None:
                raise no_longer_there(payload.partition(":")[2])
            return found
        if tag == "$member":
            kind, member = self._code.find(payload[0]), payload[1]
            if isinstance(kind, type) and issubclass(kind, Flag):
                return kind(member)
            if isinstance(kind, type) and issubclass(kind, Enum) and member in kind.__members__:
                return kind[member]
            raise no_longer_there(f"{payload[0].partition(':')[2]}.{member}")
        if self._handles is None:
            raise LookupError(tag)
        return self._handles.resolve(tag, payload)


def no_longer_there(name: str) -> CellEngineError:
    cause = f"the save refers to {show(name)}, which the game no longer has"
    return error(cause, "Put it back, list the attribute in dropped, or convert it in a step.")


def _unsavable(value: Any, key: Key) -> CellEngineError:
    kind = type(value).__name__
    if isinstance(value, Iterator):
        what, fix = f"a {kind}, whose place in its run", "Keep a list and an index, or a count of ticks."
    elif callable(value):
        what, fix = "a function made while the game runs, which", "Keep a method, or the data that it needs."
    elif isinstance(value, np.ndarray) or type(value).__module__.startswith("cellengine.core.store"):
        what, fix = "a view of the world's own data, which", "Keep a copy, from .copy() or list(), or ids."
    else:
        what, fix = f"a {kind} made while the game runs, which", "Make it in __init__, or keep plain data."
    cause = f"it holds {what} cannot be saved, hashed or rolled back"
    return error(cause, f"{fix} {CACHE_FIX.format(key[1])}")
