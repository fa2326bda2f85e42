"""Finds what a tick system takes from outside its world: globals that it changes, the clock, and entropy."""

import array
import ast
import bisect
import datetime
import heapq
import os
import random
import re
import secrets
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import Any

import numpy as np

from cellengine.core.errors import Problem
from cellengine.standard.api import Game
from cellengine.tools.check.known import SOMETHING, Shared
from cellengine.tools.check.reach import THROUGH_SELF, Use, uses_of

_KEEP_IT = (
    "Keep it on self, where plain data is world state. "
    'If it can be made again, also list its name in the class: caches = ["paths"].'
)
_COPY_IT = "Give the attribute a copy of its own, from copy.deepcopy()."
_GAME_TIME = "Use self.tick and self.dt: the game's time in seconds is self.tick / self.world.game.tick_rate."
_WORLDS_STREAM = "Call random.random() and the like, which in a system draw from the world's streams."


def _ids(module: Any, names: str) -> frozenset[int]:
    return frozenset(id(getattr(module, name)) for name in names.split() if hasattr(module, name))


_TIMERS = "time monotonic perf_counter process_time thread_time clock_gettime"
_CLOCKS = _ids(time, _TIMERS) | _ids(time, _TIMERS.replace(" ", "_ns ") + "_ns") | _ids(os, "times")
_OTHER_CLOCKS = {("pygame.time", "get_ticks"), ("glfw", "get_time")}
# These read the clock unless they are given a time, which is their first argument, or strftime's second.
_NOW_BY_DEFAULT = dict.fromkeys(_ids(time, "asctime ctime gmtime localtime"), 1) | {id(time.strftime): 2}
_ENTROPY = (
    _ids(os, "urandom getrandom") | _ids(uuid, "uuid1 uuid4 uuid6 uuid7") | _ids(random, "SystemRandom")
) | _ids(secrets, "randbelow token_bytes token_hex token_urlsafe")
_GENERATORS = (random.Random, np.random.Generator, np.random.RandomState, np.random.BitGenerator)
_MAKES_GENERATOR = _ids(random, "Random") | _ids(
    np.random, "default_rng RandomState SeedSequence MT19937 PCG64 PCG64DXSM Philox SFC64"
)
_REAL_FUNCTIONS = (_ids(random, " ".join(random.__all__)) - _MAKES_GENERATOR) | frozenset(
    id(value)
    for value in map(vars(np.random).get, np.random.__all__)
    if not isinstance(value, type) and value is not np.random.default_rng
)

_CONTAINERS = (list, dict, set, deque, bytearray, array.array, np.ndarray)
_CHANGING_METHODS = re.compile(
    "add|append(left)?|clear|discard|extend(left)?|fill|insert|move_to_end|pop(item|left)?|put"
    "|remove|resize|reverse|rotate|setdefault|sort|subtract|(.*_)?update|__(set|del)item__"
)
_CHANGES_ITS_ARGUMENT = (
    _ids(heapq, "heapify heappop heappush heappushpop heapreplace")
    | _ids(bisect, "insort insort_left insort_right")
    | _ids(np, "copyto fill_diagonal place put put_along_axis putmask")
    | {id(setattr), id(delattr)}
)


def unrepeatable(game: Game) -> Iterator[Problem]:
    return tick_problems(game, lambda use: _changed_global(use) or _clock(use) or _randomness(use))


def tick_problems(game: Game, fault_of: Callable[[Use], tuple[str, str] | None]) -> Iterator[Problem]:
    """One problem for each line and cause, in the game and in its instances."""
    definitions = (definition for variant in game.variants.values() for definition, _ in variant.definitions)
    reported = set()
    ticking = {each.system: each.methods for each in definitions if each.phase == "tick"}
    for system, methods in ticking.items():
        for method, use in uses_of(system, list(methods)):
            if fault := fault_of(use):
                place = use.function.__code__.co_filename, getattr(use.node, "lineno", None)
                if (*place, fault[1]) not in reported:
                    reported.add((*place, fault[1]))
                    yield Problem(*fault, *place, f"{system.__name__}.{method}")


def _changed_global(use: Use) -> tuple[str, str] | None:
    lost = "which belongs to no world, so it is not saved, rolled back or replayed"
    if use.kind == "global":
        in_closure = use.target.label in use.function.__code__.co_freevars
        where = "a closure's variable" if in_closure else "the global"
        return f"a tick system assigns to {where} {use.target.label}, {lost}", _KEEP_IT
    if changed := _changed(use):
        if THROUGH_SELF in changed.label:
            return f"a tick system changes a global, {changed.label}, {lost}", _COPY_IT
        is_attribute = use.kind == "store" and isinstance(use.node, ast.Attribute)
        label = f"{changed.label}.{getattr(use.node, 'attr', '')}" if is_attribute else changed.label
        return f"a tick system changes {label}, {lost}", _KEEP_IT
    return None


def _changed(use: Use) -> Shared | None:
    """The shared object that a use mutates, if any."""
    value = use.target.value
    if use.kind == "store" or (use.kind == "update" and isinstance(value, _CONTAINERS)):
        return use.target
    if use.kind != "call":
        return None
    first = use.arguments[0] if use.arguments else None
    if use.method == "__next__":
        return use.target if isinstance(value, Iterator) else None
    if _CHANGING_METHODS.fullmatch(use.method) and (value is SOMETHING or isinstance(value, _CONTAINERS)):
        return use.target
    if value is next:
        return first if isinstance(first, Shared) and isinstance(first.value, Iterator) else None
    shuffles = isinstance(use.node, ast.Call) and ast.unparse(use.node.func).rpartition(".")[2] == "shuffle"
    in_place = id(value) in _CHANGES_ITS_ARGUMENT or (isinstance(value, np.ufunc) and use.method == "at")
    if isinstance(first, Shared) and (in_place or (shuffles and isinstance(first.value, _CONTAINERS))):
        return first
    out = dict(use.keywords).get("out")
    return out if isinstance(out, Shared) and isinstance(out.value, np.ndarray) else None


def _clock(use: Use) -> tuple[str, str] | None:
    value, reads = use.target.value, False
    if use.kind == "read":
        owner = value.__self__ if isinstance(value, BuiltinFunctionType | MethodType) else None
        is_date = isinstance(owner, type) and issubclass(owner, datetime.date)
        reads = id(value) in _CLOCKS or (is_date and value.__name__ in ("now", "today", "utcnow"))
        if isinstance(value, FunctionType | BuiltinFunctionType):
            reads |= (value.__module__, value.__name__) in _OTHER_CLOCKS
    elif use.kind == "call" and not use.method and isinstance(use.node, ast.Call):
        texts = [each.value for each in use.node.args[:1] if isinstance(each, ast.Constant)]
        reads = len(use.arguments) < _NOW_BY_DEFAULT.get(id(value), 0)
        reads |= value is np.datetime64 and texts in (["now"], ["today"])
    cause = f"a tick system reads the clock with {use.target.label}, so no two runs of it are alike"
    return (cause, _GAME_TIME) if reads else None


def _randomness(use: Use) -> tuple[str, str] | None:
    value, label = use.target.value, use.target.label
    unseeded = use.kind == "call" and not (use.method or use.arguments or use.keywords)
    if use.kind != "read" and not unseeded:
        return None
    owner = value.__self__ if isinstance(value, BuiltinFunctionType | MethodType) else value
    if id(value) in _ENTROPY or isinstance(owner, random.SystemRandom):
        return (
            f"a tick system draws from the operating system with {label}, so it cannot replay",
            _WORLDS_STREAM,
        )
    if id(value) in _REAL_FUNCTIONS or (unseeded and id(value) in _MAKES_GENERATOR):
        cause = (
            f"{label} is the program's own here, and not the world's, so a tick that calls it cannot replay"
        )
        fix = "Import random or numpy in a file in the game's systems folder, and move this code there."
        return cause, fix
    if isinstance(owner, _GENERATORS):
        cause = f"a tick system draws from {label}, a generator that belongs to no world, so it cannot replay"
        return cause, f"{_WORLDS_STREAM} Or make the generator in __init__, and keep it on self."
    return None
