"""What compiled code runs in place of a Python function. Plugins add to it."""

from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

from cellengine.compiler.native.definition import NativeDefinition


class Intrinsic:
    """A function that native code calls, and that is written in the intermediate form. Use it as a decorator.

    `emit` takes the caller's `FunctionCode` and a `Typed` for each argument, and returns a `Typed` or None.
    """

    def __init__(self, emit: Callable[..., Any]) -> None:
        assert isinstance(emit, FunctionType)
        self.emit = emit

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        raise TypeError(f"only native code can call {self.emit.__name__}")


_implementations: dict[int, tuple[object, NativeDefinition | Intrinsic]] = {}


STANDS_FOR: dict[Any, Any] = {}
"""The function of Python's or numpy's that each of the engine's replaces. Both compile to the same."""


def standard(function: Any) -> Any:
    may_be_ours = isinstance(function, BuiltinFunctionType) or type(function).__module__.startswith(
        "cellengine.math"
    )
    return STANDS_FOR.get(function, function) if may_be_ours else function


def register(twin: Callable[..., Any], implementation: Any) -> None:
    """Have compiled code that calls `twin` run `implementation`: a native function or an `Intrinsic`.

    The two must give the same results. Code that is already loaded is not affected.
    """
    if not isinstance(implementation, NativeDefinition | Intrinsic):
        raise TypeError(f"{implementation!r} is neither a native function nor an Intrinsic")
    _implementations[id(twin)] = twin, implementation


def registered(twin: object) -> NativeDefinition | Intrinsic | None:
    found = _implementations.get(id(twin))
    return found[1] if found else None
