"""Describes what the translator saw of an object, in words that are the same in every process.

Within a process, a loop's inputs compare functions and classes by identity. From one process to the next,
these take its place. The values of numbers and texts are left out, since the inputs check or pass them.
"""

import sys
from enum import Enum
from itertools import islice
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from cellengine.compiler.native.definition import NativeDefinition, code_digest
from cellengine.compiler.native.registry import Intrinsic, registered, standard
from cellengine.compiler.runtime.answers import digest, source_digest
from cellengine.core.parsing.powers import MATRIX_PRODUCT

_SAMPLES, _DEPTH = 32, 3
"""How much of a container is looked at. Compiled code checks each item as it reads it."""
_LIBRARIES = sys.stdlib_module_names | {"numpy", "cellengine"}
_CONTENT = "cellengine.systems.", "cellengine.renderers."
_MADE_ON_DEMAND = "__slotnames__", "__annotations__", "__annotations_cache__"


def is_library(module: object) -> bool:
    """Whether the module's code is settled by the engine's digest, and the versions of Python and numpy."""
    return (
        isinstance(module, str) and module.partition(".")[0] in _LIBRARIES and not module.startswith(_CONTENT)
    )


def _module_name(module: object) -> str:
    """Each load of a game has a package of its own, whose name ends in a count."""
    package, dot, rest = str(module).partition(".")
    return (package.rstrip("0123456789") if package.startswith("_cellengine") else package) + dot + rest


def defining_module(value: Any) -> object:
    """The name of the module that has the code of a function, a native function or an intrinsic."""
    return getattr(getattr(value, "emit", None) or getattr(value, "function", value), "__module__", None)


def replacement(value: object) -> object:
    """What a game or a plugin has registered to be compiled in its place, or None."""
    known = registered(value)
    return None if known is None or is_library(defining_module(known)) else known


class Fingerprints:
    """Call it with an object. It remembers functions and classes, so none may change while it is in use."""

    def __init__(self) -> None:
        self._known: dict[int, tuple[object, str]] = {}

    def __call__(self, value: Any, depth: int = 0) -> str:
        kind = type(value)
        if kind in (bool, float, str, type(None)):
            return kind.__name__
        if kind is int:
            return "int" if value.bit_length() < 64 else "long"
        if kind is FunctionType or issubclass(kind, type):
            if id(value) not in self._known:
                self._known[id(value)] = value, value.__qualname__  # For a class that holds itself.
                found = self._function(value) if kind is FunctionType else self._class(value)
                self._known[id(value)] = value, found + self._replacement(value)
            return self._known[id(value)][1]
        return f"{self(kind)} {self._instance(value, kind, depth)}"

    def _replacement(self, value: object) -> str:
        known = replacement(value)
        return f" as {self(known)}" if known else ""

    def _function(self, function: Any) -> str:
        code, name = function.__code__, f"{_module_name(function.__module__)}.{function.__qualname__}"
        if is_library(function.__globals__.get("__name__")):
            return f"{name} {code.co_name} {code.co_firstlineno} {vars(function).get('compiles_as')}"
        source = source_digest(code.co_filename), code.co_firstlineno, MATRIX_PRODUCT in function.__builtins__
        return digest(f"{name} {code_digest(code)} {source}")

    def _class(self, kind: type) -> str:
        name = f"{_module_name(kind.__module__)}.{kind.__qualname__}"
        if is_library(kind.__module__) and named(kind.__module__, kind.__qualname__) is kind:
            return name
        parts = [name, *map(self, (type(kind), *kind.__bases__))]
        for key, member in vars(kind).items():
            if key in ("_fields", "__match_args__", "__slots__", "__dataclass_params__"):
                parts.append(f"{key} {member!r}")
            elif key == "__dataclass_fields__":
                parts += (
                    f"{n} {each.init} {each.compare} {self(each.default_factory)}"
                    for n, each in member.items()
                )
            elif key not in _MADE_ON_DEMAND:
                parts.append(f"{key} {self(member, _DEPTH)}")
        if issubclass(kind, Enum):
            for key, each in kind.__members__.items():  # Its own methods may spell a member from anything.
                parts.append(f"{key} {each.name} {self.exact(each.value)} {each} {each!s} {each!r}")
        return digest(repr(parts))

    def exact(self, value: Any) -> str:
        """With the values of numbers and texts, for what compiled code has built in and does not check."""
        if isinstance(value, tuple):
            return f"{self(type(value))}({', '.join(map(self.exact, value))})"
        plain = isinstance(value, int | float | str | np.generic) and not isinstance(value, Enum)
        return f"{self(value)} {value!r}" if plain else self(value)

    def _instance(self, value: Any, kind: type, depth: int) -> str:
        if issubclass(kind, Enum):
            return f"{value.name}"
        if issubclass(kind, np.ndarray):
            return f"{value.dtype!r} {value.ndim} {value.flags.c_contiguous}"
        if issubclass(kind, ModuleType):
            return _module_name(vars(value).get("__name__"))
        if kind in (MethodType, staticmethod, classmethod):
            return self(value.__func__, depth)
        if kind is property:
            return f"{self(value.fget, depth)} {self(value.fset, depth)}"
        if issubclass(kind, NativeDefinition | Intrinsic):
            return self(value.emit if isinstance(value, Intrinsic) else value.function)
        for base in (dict, list, tuple, set, frozenset):
            if issubclass(kind, base):
                return self._contents(value, base, depth)
        if is_library(kind.__module__) and callable(value):
            real = standard(value)
            names = [getattr(real, name, None) for name in ("__module__", "__qualname__", "__name__")]
            names += (real is value, getattr(value, "__dict__", {}).get("compiles_as"))
            return f"{names}{self._replacement(value)}"
        if 0 < depth < _DEPTH and not is_library(kind.__module__) and kind.__dictoffset__:
            attributes = object.__getattribute__(value, "__dict__")
            return str([f"{name} {self(each, depth + 1)}" for name, each in attributes.items()])
        return self._replacement(value)

    def _contents(self, container: Any, base: Any, depth: int) -> str:
        if depth >= _DEPTH:
            return ""
        items = list(islice(base.__iter__(container), _SAMPLES))
        items += islice(dict.values(container), _SAMPLES) if base is dict else ()
        return str(sorted({self(item, depth + 1) for item in items}))


def named(module: str, path: str) -> Any:
    """What a module that is imported has under a dotted path, or None."""
    found: Any = sys.modules.get(module)
    for name in path.split(".") if path else ():
        found = getattr(found, name, None)
    return found
