"""Runs an `update` over its matches: natively where it can, and otherwise as Python."""

import os
import sys
from collections.abc import Callable
from itertools import repeat
from operator import getitem
from typing import Any, Protocol

from cellengine.compiler.programs import CompiledLoop, Missing, OnlyPython, Programs, Recorded, Unsupported
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.hand_backs import HandBacks
from cellengine.core.schedule.recorded import apply_recorded
from cellengine.core.schedule.system import BaseSystem, SystemHost
from cellengine.core.store import random
from cellengine.core.store.buffers import Slots, address
from cellengine.core.store.members import ONLY_ROW, Members

QUICK_COMPILES = 8
"""A system whose inputs keep changing their kind is compiled at once this often. After that it waits in
Python, twice as many runs each time."""
STEADY_RUNS = 600
"""A loop that lasts so many runs has settled, and the count of compiles starts again."""
_ORDER_STREAM = -1
"""Where an entity's stream has its id."""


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

    @property
    def runs(self) -> int: ...
    def caller(self, method: str) -> Callable[[int], None]: ...
    def maker(self, name: str) -> Callable[[int, int], Any]: ...
    def random_key(self) -> int: ...
    def with_random(self, function: Callable[..., None], *arguments: Any) -> None: ...


class EntityLoop:
    """Runs one system's `update`. `compiled` is its native loop, if it has one."""

    def __init__(self, runner: LoopHost, programs: Programs) -> None:
        self._runner, self._programs, self._store = runner, programs, runner.store
        self._call = runner.caller("update")
        self.compiled: CompiledLoop | None = None
        self.hand_backs = HandBacks()
        self._compiles = self._compiled_at = 0
        self._outdated = False
        """Whether the loop has needed something that did not exist when it was compiled."""
        self._refusal = switched_off(runner.definition)
        self._next_try: int | None = None if self._refusal else 0
        """While there is no loop, the run at which to look for one, or None for never."""
        self._order: Slots | None = None if runner.definition.per_entity else ONLY_ROW.slots
        """This run's slots, unless they are the members in ascending order."""
        self._order_address = address(ONLY_ROW.slots)
        self._shuffled = runner.definition.shuffled

    @property
    def reason(self) -> Problem | None:
        """Why it runs as Python, or None while it runs compiled."""
        return self._refusal or self.hand_backs.reason()

    def prepare(self) -> None:
        """Find or make the native loop for the system object as it is now."""
        runner, programs, before = self._runner, self._programs, self.compiled
        if self._next_try is None:
            return
        self.compiled, self._refusal = programs.find(runner.store, runner.system), None
        self._outdated = False
        if runner.runs - self._compiled_at > STEADY_RUNS and before:
            self._compiles = 1
        try:
            if not self.compiled:
                if before and self._compiles >= QUICK_COMPILES and not runner.definition.system.compiled:
                    cause = f"{before.stale} keeps changing, and not merely from one number to another"
                    self._refusal = refusal(runner.definition, Unsupported(cause))
                    self._next_try = runner.runs + (32 << self._compiles - QUICK_COMPILES)
                    return
                self._compiles, self._compiled_at = self._compiles + 1, runner.runs
                self.compiled = programs.new_loop(runner.store, runner.system)
            self.hand_backs.expect(self.compiled.translation.hand_back_sites)
        except Unsupported as failure:
            self._refusal = refusal(runner.definition, failure)
            self.hand_backs.expect(failure.sites if isinstance(failure, OnlyPython) else ())
            # What is missing may be set before the first entity matches, or later. And what has changed once
            # may change back.
            missing, first = isinstance(failure, Missing), self._compiles == 1
            if runner.definition.system.compiled:
                if not (missing and first):
                    raise CellEngineError(self._refusal) from None
            elif missing or self._compiled_at:
                self._next_try = 0 if missing and first else runner.runs + (1 << 2 * self._compiles)
            else:
                self._next_try = None

    def run(self, members: Members = ONLY_ROW) -> None:
        if not members.count:
            return
        if self._shuffled:
            self._shuffle(members)
        if self._store.unsettled:
            self._store.share_with_native_code()
        compiled = self.compiled
        if compiled is None:
            if self._next_try is not None and self._runner.runs >= self._next_try:
                self.prepare()
        elif self._outdated and self._runner.runs >= self._compiled_at + (1 << 2 * self._compiles) - 4:
            self.compiled = None
            self.prepare()
        elif self.hand_backs.resting < members.count and not compiled.ready():
            self.prepare()
        if self.compiled:
            self.carry_on(self.compiled, members)
        else:
            self.hand_backs.all_stopped(members.count)
            self._runner.with_random(self._as_python, self._slots(members, 0, members.count))

    def _shuffle(self, members: Members) -> None:
        from cellengine.core.schedule.order import shuffled

        self._order = shuffled(members.slots, random.derive(self._runner.random_key(), _ORDER_STREAM))
        self._order_address = address(self._order)

    def aim(self, compiled: CompiledLoop, members: Members, done: int = 0) -> tuple[int, int]:
        """Set the native loop to run the members after the first `done`. Returns its start and stop."""
        if self._order is not None or members.sparse:
            listed = members.slots_address if self._order is None else self._order_address
            compiled.aim(listed, done, members.count, True)
            return done, members.count
        start = self._slot(members, done) if done else members.first
        compiled.aim(members.address, start, members.stop, False)
        return start, members.stop

    def carry_on(self, compiled: CompiledLoop, members: Members, status: int | None = None) -> None:
        """Run a loop that is ready, or one that has started and stopped with `status`, to its end."""
        store, hand_backs, runner, done, count = self._store, self.hand_backs, self._runner, 0, members.count
        while True:
            if hand_backs.resting and status is None:
                taken = min(hand_backs.resting, count - done)
                hand_backs.resting -= taken
                hand_backs.total += taken
                runner.with_random(self._as_python, self._slots(members, done, done + taken))
                done += taken
            else:
                if status is None:
                    self.aim(compiled, members, done)
                finished, status = compiled.run(self._deliver, status), None
                if store.unsettled:
                    store.share_with_native_code()
                if finished:
                    hand_backs.passed(count - done, compiled.translation.saving)
                    return
                passed, site = compiled.last_stop()
                hand_backs.passed(passed, compiled.translation.saving)
                hand_backs.stopped(site, count)
                if site[:2] in compiled.translation.missing:
                    self._outdated = True
                runner.with_random(self._call, self._slot(members, done + passed))
                done += passed + 1
            if done == count:
                return
            if store.unsettled:
                store.share_with_native_code()
            # That Python may have changed what the code was made for. The next run sees to that.
            if not hand_backs.resting and not compiled.ready():
                hand_backs.total += count - done
                runner.with_random(self._as_python, self._slots(members, done, count))
                return

    def _slot(self, members: Members, number: int) -> int:
        index = members.index if self._order is None else self._order
        return members.first + number if isinstance(index, slice) else index.item(number)

    def _slots(self, members: Members, start: int, stop: int) -> range | list[int]:
        index = members.index if self._order is None else self._order
        if isinstance(index, slice):
            return range(members.first + start, members.first + stop)
        slots: list[int] = index[start:stop].tolist()
        return slots

    def _deliver(self, recorded: Recorded) -> None:
        structure = self._runner.structure
        structure.submit(apply_recorded, structure, recorded)

    def _as_python(self, slots: range | list[int]) -> None:
        runner, tables = self._runner, self._runner.store.tables
        rewritten = None if self._order is ONLY_ROW.slots else self._programs.rewritten(runner.system)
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
