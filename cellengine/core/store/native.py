"""Compiles the engine's own hand-written kernels, and says so on a terminal, since that is slow."""

import sys
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event

_WIDTH = 70


def kernel(function: Callable[..., Any], **options: Any) -> Any:
    """Compile on first call. The result is cached on disk, unless there is nowhere to write."""
    try:
        return numba.njit(cache=True, no_cfunc_wrapper=True, **options)(function)
    except RuntimeError:
        return numba.njit(no_cfunc_wrapper=True, **options)(function)


class _Progress(event.Listener):  # type: ignore[misc]
    """Keeps one line up to date, and wipes it afterwards. Numba reports nothing that comes from its cache."""

    def __init__(self) -> None:
        self._begun = self._finished = 0

    def on_start(self, happening: Any) -> None:
        if _is_ours(happening):
            self._begun += 1
            _show(f"Compiling the engine's native loops, once only: {self._finished} done")

    def on_end(self, happening: Any) -> None:
        if _is_ours(happening):
            self._finished += 1
            if self._finished == self._begun:  # A kernel's callees are compiled in the middle of it.
                _show("")


def _is_ours(happening: Any) -> bool:
    return str(happening.data["dispatcher"].py_func.__module__).startswith("cellengine.")


def _show(line: str) -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print(f"\r{line:{_WIDTH}}\r", end="", file=sys.stderr, flush=True)


event.register("numba:compile", _Progress())
