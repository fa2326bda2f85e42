"""Runs a per-entity `update` over its matches: natively where it can, and otherwise as Python."""

import os
import sys
from collections.abc import Callable
from itertools import repeat
from operator import getitem
from typing import Any, Protocol

from cellengine.compiler.programs import CompiledLoop, Missing, Programs, Recorded, Unsupported
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.recorded import apply_recorded
from cellengine.core.schedule.system import BaseSystem, SystemHost
from cellengine.core.store.members import Members

MAX_RECOMPILES = 8
"""A system whose inputs change their kind more often than this stays in Python."""


def switched_off(definition: Definition) -> Problem | None:
    """Why compiling is switched off for this system, or None if it is not."""
    if os.environ.get("CELLENGINE_JIT", "").strip().lower() in ("0", "false", "no", "off"):
        return Problem("CELLENGINE_JIT turns the compiler off")
    if definition.system.compiled is not None and not definition.system.compiled:
        return Problem("it sets compiled = False", "", *class_location(definition.system, "compiled"))
    return None


def refusal(definition: Definition, failure: Unsupported) -> Problem:
    """The Problem that explains why a system cannot be compiled. With `compiled = True` it is raised as an
    error.
    """
    file, line = (failure.file, failure.line) if failure.file else class_location(definition.system, "update")
    if not definition.system.compiled:
        return Problem(failure.cause, "", file, line)
    fix = "Keep to the subset that compiles, or remove compiled = True."
    return Problem(failure.cause, fix, file, line, f"{definition.name}.update")


def _debugging() -> bool:
    monitoring = getattr(sys, "monitoring", None)
    return bool(sys.gettrace() or (monitoring and monitoring.get_tool(monitoring.DEBUGGER_ID)))


class LoopHost(SystemHost, Protocol):
    """What a loop needs of the runner that owns it."""

    definition: Definition
    system: BaseSystem

    def caller(self, method: str) -> Callable[[int], None]: ...
    def maker(self, name: str) -> Callable[[int, int], Any]: ...
    def random_key(self) -> int: ...
    def with_random(self, function: Callable[..., None], *arguments: Any) -> None: ...


class EntityLoop:
    """Runs one system's `update`. `reason` says why it runs as Python, and is None while it is compiled."""

    def __init__(self, runner: LoopHost, programs: Programs) -> None:
        self._runner, self._programs = runner, programs
        self._call = runner.caller("update")
        self._compiled: CompiledLoop | None = None
        self._compiles = 0
        self._waiting = False
        self.reason = switched_off(runner.definition)
        self.handed_back = 0

    def prepare(self) -> None:
        """Find or make the native loop for the system object as it is now."""
        runner, programs = self._runner, self._programs
        if self.reason and not self._waiting:
            return
        stale, self._waiting = self._compiled and self._compiled.stale, False
        self._compiled, self.reason = programs.find(runner.store, runner.system), None
        try:
            if not self._compiled:
                self._compiles += 1
                if stale and self._compiles > MAX_RECOMPILES:
                    raise Unsupported(f"{stale} keeps changing, and not merely from one number to another")
                self._compiled = programs.compile(runner.store, runner.system)
        except Unsupported as failure:
            self.reason = refusal(runner.definition, failure)
            # An attribute that is missing when the world is made may be set before the first entity matches,
            # so try again then.
            self._waiting = isinstance(failure, Missing) and self._compiles == 1
            if runner.definition.system.compiled:
                self._waiting = True
                if self._compiles > 1 or not isinstance(failure, Missing):
                    raise CellEngineError(self.reason) from None

    def run(self, members: Members) -> None:
        if not members.count:
            return
        if self._waiting or (self._compiled and not self._compiled.ready()):
            self.prepare()
        compiled, start, store = self._compiled, members.first, self._runner.store
        if compiled:
            if compiled.translation.uses_random:
                compiled.seed(self._runner.random_key())
            # Native code hands an entity back to Python when it cannot go on. Re-entering it costs as much as
            # several entities in Python, so after many hand-backs the rest run as Python.
            for _ in range(16 + members.count // 16):
                if store.unsettled:
                    store.share_with_native_code()
                start = compiled.run(members, start, self._deliver)
                if store.unsettled:
                    store.share_with_native_code()
                if not start:
                    return
                self.handed_back += 1
                self._runner.with_random(self._call, start)
                start += 1
                if not compiled.ready():  # That Python may have run lines which the compiler never reached.
                    break
            self.handed_back += len(members.each(start))
        self._runner.with_random(self._as_python, members.each(start))

    def _deliver(self, recorded: Recorded) -> None:
        structure = self._runner.structure
        structure.submit(apply_recorded, structure, recorded)

    def _as_python(self, slots: range | list[int]) -> None:
        runner, tables = self._runner, self._runner.store.tables
        rewritten = self._programs.rewritten(runner.system)
        if rewritten is None or _debugging():
            for slot in slots:
                self._call(slot)
            return
        columns = {field: tables[field.cell].columns[field.name] for field in rewritten.fields}
        # These iterators are lazy, so each entity sees what earlier entities wrote.
        mirrors = [
            cells[slots.start : slots.stop]
            if isinstance(slots, range)
            else map(getitem, repeat(cells), slots)
            for cells in (columns[field].cells for field in rewritten.mirrored)
        ]
        arrays = [part for each in columns.values() for part in (each, each.cells, each.read, each.write)]
        turns, ids = zip(slots, *mirrors, strict=False) if mirrors else slots, runner.store.allocator.cells
        rewritten.loop(runner.system, turns, runner, ids, *arrays, *map(runner.maker, rewritten.rows))
