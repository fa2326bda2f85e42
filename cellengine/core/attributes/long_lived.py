"""Finds the lists and dicts that outlast a system's run: those in globals, in caches, or on `self`.

A json field copies these when they are assigned to it, although it shares a local variable's. Otherwise
`ai.path = ROUTE` and `ai.path.pop(0)` would shorten the route of every later entity, in every world.
"""

import gc
import sys
from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass
from functools import cache
from types import FunctionType, MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple

from cellengine.core.attributes.game_code import GameCode
from cellengine.core.attributes.system_attributes import SystemAttributes

Parts = dict[int, tuple[Any, Any]]
"""By `id`, each object and the one that it was found in, or None for a root."""

_ATOMS = frozenset((str, int, float, bool, type(None)))
_CONTAINERS = (list, dict, tuple, SimpleNamespace, MappingProxyType)
_MEMOISED = type(cache(len))
_KEPT_AS = "__long_lived__"


class _Globals(NamedTuple):
    parts: Parts
    memoised: list[Any]
    """The functions with `functools.cache` or `lru_cache`."""


class LongLivedObjects:
    """The set of long-lived lists and dicts, for one run of a system. Building it walks every attribute that
    can change.
    """

    def __init__(self, systems: Iterable[SystemAttributes]) -> None:
        self._globals = _Globals({}, [])
        self._attributes: Parts = {}
        self._caches: list[tuple[Mapping[str, Any], str]] = []
        self._cached: dict[int, Any] = {}
        self._misses: dict[int, int] = {}
        for owner in systems:
            code, attributes, caches = owner.rules.code, owner.attributes(), owner.rules.caches
            if code.defines(type(owner.system)):
                self._globals = _globals_of(type(owner.system), code)
            self._caches += [(attributes, name) for name in caches]
            state = []
            for name, value in attributes.items():
                if owner.rules.tracks(name):
                    if not owner.is_settled(name):  # The game's code passes no settled one on.
                        state.append(value)
                elif name not in caches and isinstance(value, list | dict):
                    self._caches.append((attributes, name))  # A service, which may be as large.
            self._attributes |= _parts(state, code)

    def __contains__(self, item: object) -> bool:
        return id(item) in self._globals.parts or self._is_in_attribute(item) or self._is_cached(item)

    def _is_in_attribute(self, item: object) -> bool:
        while id(item) in self._attributes:
            parent = self._attributes[id(item)][1]
            if parent is None:
                return True
            if id(item) not in map(id, gc.get_referents(parent)):
                break  # It has been taken out during this run.
            item = parent
        return False

    def _is_cached(self, item: object) -> bool:
        """Whether an item is a cache or an entry of one. Entries are not searched, as caches may be large and
        still growing.
        """
        caches = [attributes.get(name) for attributes, name in self._caches]
        for function in self._globals.memoised:
            if self._misses.get(id(function)) != (misses := function.cache_info().misses):
                self._misses[id(function)] = misses
                caches += gc.get_referents(function)
        for each in caches:
            self._cached[id(each)] = each
            for entry in reversed(each.values()) if isinstance(each, dict) else ():
                if id(entry) in self._cached:
                    break
                self._cached[id(entry)] = entry
        return id(item) in self._cached


def _globals_of(system: type, code: GameCode) -> _Globals:
    """The objects reachable from a game's globals. The result is cached on its package, so a reload discards
    it.
    """
    package = system.__module__.partition(".")[0]
    kept: dict[str, _Globals] = vars(sys.modules[package]) if package in sys.modules else {}
    if _KEPT_AS not in kept:
        modules = (module for name, module in sys.modules.copy().items() if name.partition(".")[0] == package)
        roots = [value for module in modules for name, value in vars(module).items() if name[:2] != "__"]
        parts = _parts(roots, code)
        kept[_KEPT_AS] = _Globals(parts, [item for item, _ in parts.values() if type(item) is _MEMOISED])
    return kept[_KEPT_AS]


def _parts(roots: Iterable[Any], code: GameCode) -> Parts:
    parts: Parts = {}
    waiting: list[tuple[Iterable[Any], Any]] = [(roots, None)]
    while waiting:
        items, parent = waiting.pop()
        for item in items:
            if (
                type(item) not in _ATOMS
                and id(item) not in parts
                and (inner := _inside(item, code)) is not None
            ):
                parts[id(item)] = item, parent
                waiting.append((inner, item))
    return parts


def _inside(item: Any, code: GameCode) -> Iterable[Any] | None:
    """The objects directly inside `item`, or None if it is neither plain data nor defined by the game."""
    if isinstance(item, _CONTAINERS):
        return gc.get_referents(item)
    if isinstance(item, type):
        return vars(item).values() if code.defines(item) else None
    if type(item) is _MEMOISED:
        return ()
    if isinstance(item, FunctionType):
        return item.__defaults__ if code.defines(item) else None
    return gc.get_referents(item) if code.defines(type(item)) or is_dataclass(item) else None
