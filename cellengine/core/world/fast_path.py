"""Methods that native code takes over once they have been called often."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from cellengine.compiler.native.built_in import c_call_of, with_c_call
from cellengine.core.store.row_finder import CALLS_BEFORE_NATIVE

Method = TypeVar("Method", bound=Callable[..., Any])


class FastPath:
    """A method of a class. Python calls its C function if it has one, and until then `__call__`."""

    __slots__ = ("__dict__", "_record")
    __wrapped__: Callable[..., Any]
    __qualname__: str

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._calls = 0
        _methods.append(self)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        self._calls += 1
        if self._calls == CALLS_BEFORE_NATIVE:
            load_fast_paths()
        return self.__wrapped__(*arguments, **keywords)

    def __reduce__(self) -> str:
        """It is pickled and copied by name, as a function is."""
        return self.__qualname__

    def __repr__(self) -> str:
        return repr(self.__wrapped__)

    def go_native(self, record: object, address: int) -> None:
        if not c_call_of(self):
            self._record = record
            c_call_of(self).value = address


_methods: list[FastPath] = []


def with_fast_path(function: Method) -> Method:
    """Marks a method of the world for which `native_methods` has a function of the same name."""
    return with_c_call(FastPath, method=True)(function)  # type: ignore[no-any-return]


def load_fast_paths() -> None:
    """Compile or load the native code now, so that it does not hold up a later call."""
    from cellengine.core.world.native_methods import describe_method, load_methods  # Loads LLVM.

    addresses = load_methods()
    for method in _methods:
        method.go_native(describe_method(method.__wrapped__), addresses[method.__wrapped__.__name__])
