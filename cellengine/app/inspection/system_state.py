"""What tick systems keep on `self`, as plain data and as text that can be edited."""

import ast
import inspect
import json
import math
import reprlib
import sys
from collections.abc import Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from cellengine.app.inspection.values import Plain
from cellengine.core.attributes.frozen import DELETED, Frozen, Key, sorted_items, text_of
from cellengine.core.attributes.system_attributes import ABSENT, SystemAttributes
from cellengine.core.attributes.thawing import thaw
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.parsing.python_source import own_classes
from cellengine.core.save.snapshot import SnapshotData
from cellengine.core.schedule.system import BaseSystem
from cellengine.standard.api import World

_SCALARS = (bool, int, float, str, type(None))
_MOST_ITEMS, _MOST_BYTES = 200, 1000


def _changed(world: World) -> dict[Key, Frozen]:
    """A system that keeps something which cannot be saved is left out, as looking must not fail."""
    tracked = world.schedule.attributes
    with suppress(CellEngineError):
        return tracked.capture().attributes().changed()
    found: dict[Key, Frozen] = {}
    for system in tracked.systems:
        with suppress(CellEngineError):
            found |= tracked.capture([system]).attributes().changed()
    return found


def saved_state(world: World) -> Plain:
    """By system, each attribute that has left its first value, as a save spells it."""
    found: Plain = {}
    for (system, name), group in _changed(world).items():
        own = found.setdefault(system, {})
        own[name] = json.loads(text_of(group.trees[system, name]))
        if group.shared:
            own["$shared"] = own.get("$shared", {}) | json.loads(text_of(group.shared))
    return found


def shown_state(world: World) -> Plain:
    """By system and attribute, a `text`, and whether it is `locked` for not being a short Python literal.

    Numbers and text other than `dt` are listed even while they have their first values, as parameters do.
    """
    tracked, changed, found = world.schedule.attributes, _changed(world), dict[str, Plain]()
    for system, own in tracked.systems.items():
        for name, value in _values(own).items():
            plain = type(value) in _SCALARS and name != "dt" and own.rules.tracks(name)
            if plain or (system, name) in changed:
                text = _literal(value)
                found.setdefault(system, {})[name] = {"text": text or _summary(value), "locked": not text}
    return found


def _values(own: SystemAttributes) -> dict[str, Any]:
    """The object's attributes, and the parameters that still have their class's defaults."""
    kind = type(own.system)
    declared = (name for base in reversed(own_classes(kind)) for name in inspect.get_annotations(base))
    defaults = {
        name: getattr(kind, name)
        for name in declared
        if hasattr(kind, name) and not hasattr(BaseSystem, name)
    }
    return {**defaults, **own.attributes()}


def _literal(value: Any) -> str:
    """Empty unless the value is small, and `ast.literal_eval` would give it back."""
    parts = [value := value.item() if isinstance(value, np.generic) else value]
    for part in parts:
        if type(part) in (list, tuple, dict) and len(parts) + len(part) <= _MOST_ITEMS:
            parts += [*part, *part.values()] if type(part) is dict else part
        elif (
            type(part) not in _SCALARS
            or sys.getsizeof(part) > _MOST_BYTES
            or (type(part) is float and not math.isfinite(part))
        ):
            return ""
    return repr(value)


def _summary(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{list(value.shape)} {np.array2string(value, threshold=8, precision=4)}"
    return reprlib.repr(value)


def attribute_text(world: World, system: str, name: str) -> str:
    """Raises CellEngineError unless it can be edited."""
    shown = shown_state(world).get(system, {}).get(name)
    if shown is None or shown["locked"]:
        raise error("it is not a number, text or a short list or dict", field=f"{system}.{name}")
    return str(shown["text"])


def set_attribute(world: World, system: str, name: str, text: str) -> None:
    """A number stays a number, and a float a float."""
    attribute_text(world, system, name)
    own, path = _attributes_of(world, system), f"{system}.{name}"
    old = _values(own)[name]
    try:
        value = ast.literal_eval(text.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        raise error(f"{show(text)} is not a Python literal", "Put text in quotes.", field=path) from None
    if isinstance(old, Real) and not isinstance(value, Real):
        raise error(f"{show(value)} is not a number", "Give one, in digits.", field=path)
    own.put(name, type(old)(value) if isinstance(old, float | np.floating) else value)


def _attributes_of(world: World, system: str) -> SystemAttributes:
    if system not in world.schedule.attributes.systems:
        raise error(f"the game no longer has the system {show(system)}")
    return world.schedule.attributes.systems[system]


def differing(old: SnapshotData, new: SnapshotData) -> dict[Key, Frozen]:
    """The attributes that differ, as they are in `new`."""
    if old.attributes is None or new.attributes is None or old.attributes is new.attributes:
        return {}
    was, now = (dict(sorted_items(each.groups)) for each in (old.attributes, new.attributes))
    now = {key: Frozen({key: DELETED}) for key in was} | now
    return {
        key: each for key, each in now.items() if key not in was or was[key].digest(key) != each.digest(key)
    }


def put_back(world: World, attributes: Mapping[Key, Frozen]) -> None:
    """Give the systems what `differing` found."""
    for key, group in attributes.items():
        own = _attributes_of(world, key[0])
        gone = isinstance(group.trees[key], dict) and group.trees[key].keys() == DELETED.keys()
        own.put(key[1], ABSENT if gone else thaw(group, [key], world.schedule.attributes.references)[key])
