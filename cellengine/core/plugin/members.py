"""Finds the members of a plugin's classes that the engine could not use, or would never call."""

import difflib
import inspect
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

from cellengine.core.errors import Problem
from cellengine.core.hooks import Hooks
from cellengine.core.parsing.python_source import class_location, own_classes

_NEAR_MISS = 0.85
_FAR_MISS = 0.5
"""Close enough in a class that overrides nothing, since it must have been meant to."""


def accepts(function: Any, parameters: Sequence[str]) -> bool:
    """Whether it can be called with one argument for each of these."""
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        return False
    except ValueError:  # Some built-in functions do not say.
        pass
    return True


def subclasses_in(modules: Mapping[str, Path], base: type) -> list[type]:
    """The subclasses of `base` that those of a plugin's modules which have been imported define."""
    values = (each for name in modules if name in sys.modules for each in vars(sys.modules[name]).values())
    found = (each for each in values if isinstance(each, type) and issubclass(each, base))
    return [each for each in dict.fromkeys(found) if each.__module__ in modules]


def unusable(kind: type, base: type) -> Iterator[Problem]:
    """The members of a subclass of `Plugin` or of `Hooks` that have the wrong shape."""
    for member in _own_members(kind):
        value, usual = inspect.getattr_static(kind, member), getattr(base, member, None)
        if isinstance(usual, FunctionType):
            parameters = list(inspect.signature(usual).parameters)
            fix = f"Write def {member}({', '.join(parameters)})."
            if not callable(getattr(kind, member)):
                yield _problem(kind, member, "it must be a method", fix)
            elif isinstance(value, FunctionType) and not accepts(value, parameters):
                yield _problem(kind, member, "it has the wrong parameters", fix)
        elif isinstance(usual, Mapping) and not isinstance(value, Mapping):
            yield _problem(kind, member, "it must be a dict", f'Write {member} = {{"name": ...}}.')
        elif isinstance(usual, tuple) and not (
            isinstance(value, str | list | tuple) and all(isinstance(each, str) for each in value)
        ):
            yield _problem(kind, member, "it must be a list of names", f'Write {member} = ["weather"].')
        elif member in vars(Hooks) and not issubclass(kind, Hooks):
            fix = "Move it to a subclass of Hooks, and add that in attach with world.hooks.add()."
            yield _problem(kind, member, "a plugin's own method of this name is never called", fix)
    if base is not Hooks and not accepts(kind, ()):
        fix = "Take only self. The settings are in self.settings from configure on."
        yield _problem(kind, "__init__", "it has the wrong parameters", fix)


def misspelt(kind: type, base: type, modules: Mapping[str, Path]) -> Iterator[Problem]:
    """The members that are much like one of `base`'s, and that the plugin's own code never uses."""
    own = _own_members(kind)
    offered = {name for name in vars(base) if not name.startswith("_")}
    cutoff = _FAR_MISS if offered.isdisjoint(own) else _NEAR_MISS
    for member in (name for name in own if name not in offered):
        if close := difflib.get_close_matches(member, sorted(offered.difference(own)), 1, cutoff):
            use = re.compile(rf"\.{member}\b".encode())
            if not any(use.search(file.read_bytes()) for file in modules.values()):
                fix = f'Did you mean "{close[0]}"?'
                yield _problem(kind, member, "the engine has no use for a member of this name", fix)


def _own_members(kind: type) -> list[str]:
    return sorted({name for each in own_classes(kind) for name in vars(each) if not name.startswith("_")})


def _problem(kind: type, member: str, cause: str, fix: str) -> Problem:
    return Problem(cause, fix, *class_location(kind, member), f"{kind.__name__}.{member}")
