"""An index of a game's Python modules, so that saved attributes can refer to its classes, functions and
constants.
"""

import dataclasses
import sys
from collections.abc import Iterator
from enum import Enum
from functools import cached_property
from types import FunctionType, ModuleType
from typing import Any

from cellengine.core.attributes.remembered import RememberedUsage
from cellengine.core.parsing.python_source import own_classes

_PACKAGE = "_cellengine_game_"
MAY_DRAW = "__cellengine_may_draw__"
"""Among the built-in names of a module whose text could import `random` or `numpy`."""
_KEPT_AS = "_cellengine_code"
_HARMLESS_BASES = ("object", "ABC", "Generic", "Protocol", "list", "dict")
_READERS = ("__call__", "__contains__", "__getattr__", "__getitem__", "__iter__", "__missing__", "__next__")
_LARGEST_TABLE = 10_000


def code_of(system: type) -> "GameCode":
    """The code of the game that defines a system, or NO_CODE for one of the engine's."""
    package = system.__module__.partition(".")[0]
    if not package.startswith(_PACKAGE) or package not in sys.modules:
        return NO_CODE
    if _KEPT_AS not in vars(sys.modules[package]):
        modules = {
            name.partition(".")[2]: module
            for name, module in sorted(sys.modules.copy().items())
            if name.partition(".")[0] == package
        }
        vars(sys.modules[package])[_KEPT_AS] = GameCode(package, modules)
    code: GameCode = vars(sys.modules[package])[_KEPT_AS]
    return code


class GameCode:
    """Names a game's classes, functions and constants, such as `waves:Wave` or `items:KINDS['sword']`."""

    def __init__(self, package: str, modules: dict[str, ModuleType]) -> None:
        self._package, self._modules = package, modules
        self._objects: dict[str, Any] = {}
        self.names: dict[int, str] = {}
        """By `id`, the classes, functions and hashable objects that the modules hold."""
        self.globals: set[int] = set()
        """The `id` of each value of a module or a class."""
        self.imports_random = any(MAY_DRAW in vars(each).get("__builtins__", ()) for each in modules.values())
        """Whether a module has been given the `import` that hands out the engine's `random` and `numpy`."""
        self._copyable: dict[type, str | None] = {}
        self._changes_when_read: dict[type, bool] = {}
        level = [(f"{name}:{key}", value) for name in modules for key, value in _members(modules[name])]
        for _ in range(3):
            level = [inner for name, value in level for inner in self._index(name, value)]

    def _index(self, name: str, value: Any) -> Iterator[tuple[str, Any]]:
        """Index one object under `name`, and yield the named objects inside it."""
        value = value.__func__ if isinstance(value, staticmethod | classmethod) else value
        in_class = "." in name.partition(":")[2]  # An object there may be what its system changes.
        if "[" not in name:
            self.globals.add(id(value))
        if self._has_a_name(value) and not (in_class and self.defines(type(value))):
            self._objects[name], new = value, id(value) not in self.names
            self.names.setdefault(id(value), name)
            if new and isinstance(value, type) and self.defines(value) and not issubclass(value, Enum):
                yield from ((f"{name}.{key}", each) for key, each in _members(value))
        elif type(value) in (dict, list, tuple) and len(value) <= _LARGEST_TABLE:
            for key, each in value.items() if isinstance(value, dict) else enumerate(value):
                if type(each) not in (int, float, str) and isinstance(key, int | str | Enum):
                    yield f"{name}[{key!r}]", each
        elif isinstance(value, ModuleType) and not value.__name__.startswith((_PACKAGE, "numpy")):
            yield from ((f"{name}.{key}", each) for key, each in _members(value) if _is_data_class(each))

    def _has_a_name(self, value: Any) -> bool:
        if isinstance(value, type):
            return self.defines(value) or _is_data_class(value)
        if isinstance(value, FunctionType):
            return self.defines(value)
        # Name hashable instances too: they are likely to be compared with `is` or used as keys, which a copy
        # would break.
        own = self.defines(type(value)) and not isinstance(value, tuple | Enum) and type(value).__hash__
        return type(value) is object or bool(own)

    def defines(self, thing: Any) -> bool:
        """Whether a class or a function is the game's own."""
        return str(getattr(thing, "__module__", "")).partition(".")[0] == self._package

    def find(self, name: str) -> Any:
        """The object with this name, or None. It is also found if it has moved to another module."""
        if name in self._objects:
            return self._objects[name]
        ending = ":" + name.partition(":")[2]
        moved = {id(value): value for other, value in self._objects.items() if other.endswith(ending)}
        return next(iter(moved.values())) if len(moved) == 1 else None

    def uncopied(self) -> dict[int, Any]:
        """A memo for `copy.deepcopy` that keeps every named object from being copied."""
        return {id(value): value for value in self._objects.values()}

    def class_name(self, kind: type) -> str | None:
        """The name under which a class is saved, or None if its instances hold more than attributes and
        items.
        """
        if kind not in self._copyable:
            plain = issubclass(kind, tuple) or all(
                (self.defines(base) or dataclasses.is_dataclass(base) or base.__name__ in _HARMLESS_BASES)
                for base in kind.__mro__
            )
            self._copyable[kind] = self.names.get(id(kind)) if plain and not issubclass(kind, Enum) else None
        return self._copyable[kind]

    def changes_when_read(self, kind: type) -> bool:
        """Whether reading an instance may change it, through code that `Usage` cannot follow: special methods
        such as `__getitem__`, or methods from another package.
        """
        if kind not in self._changes_when_read:
            self._changes_when_read[kind] = any(
                name in _READERS
                or (not self.defines(base) and _is_code(member) and not name.startswith("__"))
                for base in kind.__mro__[:-1]
                for name, member in vars(base).items()
            )
        return self._changes_when_read[kind]

    @cached_property
    def usage(self) -> RememberedUsage:
        classes = [each for each in self._objects.values() if isinstance(each, type)]
        systems = {base for each in classes if _is_system(each) for base in own_classes(each)}
        outside = (sys.modules.get(base.__module__) for base in systems if not self.defines(base))
        files = {getattr(module, "__file__", None) for module in (*self._modules.values(), *outside)}
        return RememberedUsage([file for file in files if file], {base.__name__ for base in systems})


NO_CODE = GameCode("", {})


def _members(owner: Any) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(owner).items() if not name.startswith("__")]


def _is_code(member: Any) -> bool:
    return callable(member) or isinstance(member, property | cached_property)


def _is_system(kind: type) -> bool:
    return any(base.__module__ == "cellengine.core.schedule.system" for base in kind.__mro__)


def _is_data_class(kind: Any) -> bool:
    """Whether a class is an enum, a named tuple or a dataclass. These can be saved even if another package
    defines them.
    """
    if not isinstance(kind, type):
        return False
    named_tuple = issubclass(kind, tuple) and hasattr(kind, "_fields")
    return named_tuple or issubclass(kind, Enum) or dataclasses.is_dataclass(kind)
