"""Static values for the determinism check: the live objects that an expression's names refer to."""

import inspect
import sys
import sysconfig
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice
from pathlib import Path
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType
from typing import Any

import numpy as np

from cellengine.core.plugin.code import is_game_code

SOMETHING: Any = object()
"""Stands for an unknown part of a shared object."""

_MOST_ITEMS = 256
_SEQUENCES = (list, tuple, deque, set, frozenset)


@dataclass(frozen=True, eq=False)
class Shared:
    """An object that outlives the call and belongs to no world. `label` is its name in the code."""

    value: Any
    label: str


@dataclass(frozen=True)
class KnownObject:
    """An instance of a class: the system, or an object that it made. `after` is the class in a super()."""

    cls: type
    after: type | None = None


@dataclass(frozen=True)
class BoundMethod:
    """A method, and what its `self` is."""

    function: FunctionType
    receiver: "Known"


@dataclass(frozen=True)
class Each:
    """A new collection, such as `TABLE.values()`, whose items are known."""

    item: "Known"


@dataclass(frozen=True)
class KnownParts:
    """A new tuple, or the choices of a conditional expression."""

    parts: tuple["Known", ...]


Known = Shared | KnownObject | BoundMethod | Each | KnownParts | None


@cache
def _is_installed(file: str) -> bool:
    # Packages also come from outside this environment: the user's own folder, or the system's.
    if not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts):
        return True
    paths = sysconfig.get_paths()
    folders = (Path(paths[kind]).resolve() for kind in ("stdlib", "platstdlib", "purelib", "platlib"))
    return any(map(Path(file).resolve().is_relative_to, folders))


def is_users(definition: FunctionType | type) -> bool:
    """Whether the game's author wrote it, in the game's folder, in a listed plugin or beside them."""
    if isinstance(definition, FunctionType):
        names = definition.__globals__
    else:
        names = getattr(sys.modules.get(definition.__module__), "__dict__", {})
    file, package = names.get("__file__"), str(names.get("__name__")).partition(".")[0]
    return is_game_code(definition) or bool(file and package != "cellengine" and not _is_installed(file))


def attribute(owner: Known, name: str) -> Known:
    """`owner.name`, found without running the game's code. For a property it is the getter."""
    if isinstance(owner, KnownObject):
        if name == "__class__":
            return Shared(owner.cls, owner.cls.__name__)
        bases = owner.cls.__mro__
        bases = bases[bases.index(owner.after) + 1 :] if owner.after in bases else bases
        member = next((vars(base)[name] for base in bases if name in vars(base)), None)
        return _method(member, owner, owner.cls)
    if not isinstance(owner, Shared):
        return None
    value, label = owner.value, f"{owner.label}.{name}"
    if value is SOMETHING:
        return Shared(SOMETHING, label)
    if isinstance(value, ModuleType | np.ufunc) or (isinstance(value, type) and not is_users(value)):
        return Shared(getattr(value, name, SOMETHING), label)
    found = inspect.getattr_static(value, name, SOMETHING)
    if isinstance(value, type):
        method = _method(found, None, value) if isinstance(found, staticmethod | classmethod) else None
        return method or Shared(found, label)
    on_class = found is inspect.getattr_static(type(value), name, None)
    if on_class and (method := _method(found, owner, type(value))):
        return method
    is_slot = isinstance(found, MemberDescriptorType)
    return Shared(getattr(value, name, SOMETHING) if is_slot else found, label)


def _method(member: Any, receiver: Known, cls: type) -> Known:
    if isinstance(member, staticmethod):
        return Shared(member.__func__, getattr(member, "__name__", cls.__name__))
    if isinstance(member, classmethod):
        member, receiver = member.__func__, Shared(cls, cls.__name__)
    elif isinstance(member, property):
        member = member.fget
    elif not isinstance(member, FunctionType | MethodType) and hasattr(type(member), "__get__"):
        member = getattr(member, "__wrapped__", None) or getattr(member, "func", None)  # A cached one.
    return BoundMethod(member, receiver) if isinstance(member, FunctionType) else None


def contents(value: Any) -> list[Any] | None:
    """Some of a container's values. None if it is no container."""
    items: Iterable[Any] = value.values() if isinstance(value, dict) else value
    return list(islice(items, _MOST_ITEMS)) if isinstance(value, (dict, *_SEQUENCES)) else None


def item(owner: Known, key: Any = SOMETHING) -> Known:
    """`owner[key]`. Where the key is unknown, one item stands for all, if they are of one type."""
    if isinstance(owner, Each):
        return owner.item
    if not isinstance(owner, Shared):
        return None
    value, items = owner.value, contents(owner.value)
    if isinstance(value, np.ndarray):
        # An index that is not written out may be an array, which gives a copy.
        is_view = value.ndim and (key is slice or (type(key) is int and value.ndim > 1))
        return owner if is_view else None
    if key is slice:
        return Each(item(owner))
    if items is None:
        return owner if value is SOMETHING else None
    if isinstance(value, Mapping) and key in value:
        return Shared(value[key], owner.label)
    if isinstance(value, list | tuple) and type(key) is int and -len(value) <= key < len(value):
        return Shared(value[key], owner.label)
    return Shared(items[0] if len(set(map(type, items))) == 1 else SOMETHING, owner.label)


def looped_over(owner: Known) -> Known:
    """The value of the loop variable in a `for` over `owner`."""
    is_dict = isinstance(owner, Shared) and isinstance(owner.value, dict)
    if isinstance(owner, KnownParts):
        return next(filter(None, owner.parts), None)
    return None if is_dict else item(owner)
