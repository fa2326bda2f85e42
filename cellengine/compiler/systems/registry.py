"""What a compiled `update` may call, beside Python functions that stay within the subset.

The registry maps each *twin*, which is what runs when the system is Python, to what compiled code runs in its
place. That is a `SystemIntrinsic`, a native function, or a Python function within the subset. A twin is a
function or a class, or a name such as "World.get" for a method of `System` or `World`. A function
may also be named by its module and its qualified name, so that registering it imports nothing.
"""

import inspect
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, TypeVar

from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.registry import registered, standard

_Value = TypeVar("_Value")


class SystemIntrinsic:
    """A call that is written in the intermediate form.

    `emit` takes the translation's `Context`, then a `Value` for each argument, and returns a `Value`. A
    method's object is its first argument.
    """

    def __init__(self, emit: Callable[..., Any]) -> None:
        self.emit = emit


class WrongArguments(Exception):
    """A call's arguments do not fit the parameters of what emits it."""


def call_checked(emit: Callable[..., _Value], /, *arguments: Any, **keywords: Any) -> _Value:
    """Call `emit`, or raise WrongArguments. Looking at its signature is slow, so that waits for a failure."""
    try:
        return emit(*arguments, **keywords)
    except TypeError:
        try:
            inspect.signature(emit).bind(*arguments, **keywords)
        except TypeError:
            raise WrongArguments from None
        raise


def is_implementation(value: object) -> bool:
    """Whether the registry can map a twin to this."""
    return isinstance(value, SystemIntrinsic | NativeDefinition | FunctionType)


class CallRegistry:
    """Some calls, and behind them those of another registry, or else what native functions may call."""

    def __init__(self, calls: Mapping[Any, Any], behind: "CallRegistry | None" = None) -> None:
        # A game's objects may define equality, so they are looked up by identity.
        self._known = {_key(twin): (twin, found) for twin, found in calls.items()}
        self._otherwise = behind.find if behind else registered

    def find(self, twin: object) -> Any:
        """The implementation, or None."""
        found = self._known.get(_key(twin)) or self._known.get(_key(standard(twin)))
        if not found and isinstance(twin, FunctionType):
            found = self._known.get(f"{twin.__module__}.{twin.__qualname__}")
        return found[1] if found else self._otherwise(twin)


def _key(twin: object) -> str | int:
    return twin if isinstance(twin, str) else id(twin)


def lazily(module: Callable[[], Any], name: str) -> SystemIntrinsic:
    """What emits a call with the function of this name, in a module that is imported when it is needed."""
    return SystemIntrinsic(lambda *given, **named: call_checked(getattr(module(), name), *given, **named))
