"""Lets Python's signal handlers run during a long native loop, so that Ctrl-C can end it."""

import ctypes
from collections.abc import Iterator

TURNS = 2**21
"""A native loop calls back once in this many turns of its own loops."""


class SignalCheck:
    """`address` is that of a C function, which returns 1 if a handler has raised, and else 0."""

    def __init__(self) -> None:
        self._failures: list[BaseException] = []
        self._start()

    def _start(self) -> None:
        checks = _checks(self._failures)
        next(checks)
        self._function = ctypes.CFUNCTYPE(ctypes.c_int64)(checks.__next__)
        self.address = ctypes.cast(self._function, ctypes.c_void_p).value or 0

    def take_failure(self) -> BaseException | None:
        """What a handler raised, if anything. That changes `address`."""
        if not self._failures:
            return None
        self._start()
        return self._failures.pop()


def _checks(failures: list[BaseException]) -> Iterator[int]:
    """Python runs pending handlers as it enters a function, before any `try` in it, and ctypes would swallow
    their exception. A generator is resumed inside its `try`.
    """
    try:
        while True:
            yield 0
    except GeneratorExit:
        raise
    except BaseException as failure:
        failures.append(failure)
    while True:
        yield 1
