"""The entry point for systems: all that the rest of the engine needs to compile one and run it."""

from collections.abc import Callable
from contextlib import suppress
from types import CodeType
from typing import Any

from cellengine.compiler.fallback.rewrite import Rewritten, rewrite
from cellengine.compiler.subject import Subject
from cellengine.compiler.systems.chain import ENTITIES, NANOSECONDS, RUNS, NativeChain
from cellengine.compiler.systems.compiled_loop import STRETCH, CompiledLoop, Recorded
from cellengine.compiler.systems.engine_calls import RECORD_HEAD, Site
from cellengine.compiler.systems.errors import HandBackSite, Missing, Unsupported
from cellengine.compiler.systems.registry import is_implementation
from cellengine.compiler.systems.translate import OnlyPython, Translation, translate
from cellengine.core.store.store import Store

__all__ = [
    "ENTITIES",
    "NANOSECONDS",
    "RECORD_HEAD",
    "RUNS",
    "STRETCH",
    "CompiledLoop",
    "HandBackSite",
    "Missing",
    "NativeChain",
    "OnlyPython",
    "Programs",
    "Recorded",
    "Rewritten",
    "Site",
    "Subject",
    "Unsupported",
    "is_implementation",
]

MAX_KEPT = 16


class Programs:
    """The machine code of one system, which all of a game's worlds share.

    There is usually one program, and another for each time that an input changed its kind.
    """

    def __init__(self, subject: Subject) -> None:
        self.subject = subject
        self._known: list[tuple[Translation, Callable[[int], int]]] = []
        self._refused: OnlyPython | None = None
        self._rewritten: tuple[CodeType | None, Rewritten | None] = None, None

    def rewritten(self, system: Any) -> Rewritten | None:
        """The quick Python form of the system's present `update`, if it has one."""
        update = getattr(system.update, "__func__", None)
        code = getattr(update, "__code__", None)
        if self._rewritten[0] is not code:
            self._rewritten = code, rewrite(update, type(system), self.subject)
        return self._rewritten[1]

    def find(self, store: Store, system: object) -> CompiledLoop | None:
        """A loop that is ready for this system object as it is now, if one was compiled before."""
        loops = (CompiledLoop(*program, store, system) for program in self._known)
        return next((loop for loop in loops if loop.ready()), None)

    def known_refusal(self, store: Store, system: object) -> OnlyPython | None:
        """Why this system object has no loop, if that was found before and nothing has changed."""
        with suppress(AttributeError, LookupError, TypeError, ValueError):
            if self._refused and all(
                each.accepts(each.source.read(system), store) for each in self._refused.inputs
            ):
                return self._refused
        return None

    def compile(self, system: object, *, set_up: bool) -> tuple[Translation, Callable[[int], int]]:
        """A program for this system object as it is now. Raises Unsupported."""
        try:
            translation = translate(self.subject, system, set_up=set_up)
        except OnlyPython as failure:
            self._refused = OnlyPython(
                failure.sites, failure.inputs
            )  # With no traceback to keep a world alive.
            raise
        from cellengine.compiler.runtime.machine import native_function  # Loads LLVM.

        program = translation, native_function(translation.text)
        if not translation.missing:
            self._known = [program, *self._known[: MAX_KEPT - 1]]
        return program

    def new_loop(self, store: Store, system: object) -> CompiledLoop:
        """Compile, and return a loop that is ready. Raises Unsupported."""
        loop = CompiledLoop(*self.compile(system, set_up=True), store, system)
        if not loop.ready():
            raise Unsupported(f"{loop.stale} is different each time that it is read")
        return loop
