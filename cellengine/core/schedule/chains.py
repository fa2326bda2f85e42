"""Runs neighbouring compiled systems in one native call.

No Python runs between the systems of a chain, so all that each would check before it runs can be checked
first. A system that changes structure, or a timed enum, is the last of its chain.
"""

from collections.abc import Callable
from functools import partial

from cellengine.compiler.programs import STRETCH, CompiledLoop, NativeChain
from cellengine.core.schedule.entity_loop import EntityLoop
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.members import ONLY_ROW, Members
from cellengine.core.store.store import Store

Link = tuple[Runner, EntityLoop, CompiledLoop]


def _yes() -> bool:
    return True


class Chain:
    """Takes the place of several runners in a tick."""

    active, every = True, 1

    def __init__(self, links: list[Link], store: Store, one_by_one: Callable[[list[Runner]], object]) -> None:
        self._links, self._store, self._one_by_one = links, store, one_by_one
        self._runners = [runner for runner, _, _ in links]
        self._native = NativeChain([(compiled, runner.tally) for runner, _, compiled in links])
        self._members: list[Members] = []
        self._due: list[tuple[Runner, int]] = []
        """Each runner with its `every`, or 0 if it is not to run."""
        self._ready: list[Callable[[], bool]] = []
        # Looking at the simple inputs of all the loops in one go saves a call for each.
        inputs = [(number, each[0].system, each[2].inputs) for number, each in enumerate(links)]
        simple = [each for each in inputs if each[2].is_simple]
        self._functions = [(n, system, *each) for n, system, found in simple for each in found.functions()]
        self._values = [(n, system, *each) for n, system, found in simple for each in found.values()]
        self._others = [number for number, _, found in inputs if not found.is_simple]
        self._logged: list[CompiledLoop] = []
        self._state: tuple[object, ...] = ()

    def _aim(self) -> bool:
        """Point each loop at its matches as they are now. False if one cannot be run so."""
        self._members, self._due, self._ready, self._state, store = [], [], [], (), self._store
        layout = store.layout
        for number, (runner, loop, compiled) in enumerate(self._links):
            every = 0 if runner.suspended or not runner.active else runner.every
            members = runner.match.members() if every and runner.per_entity else ONLY_ROW
            if every and not (loop.hand_backs.paid and members.stop <= STRETCH):
                return False
            self._native.set(number, every, *(loop.aim(compiled, members) if members.count else (0, 0)))
            self._members.append(members)
            self._due.append((runner, every))
            self._ready.append(compiled.ready if every and members.count else _yes)
        self._logged = [compiled for _, _, compiled in self._links if compiled.logs]
        self._state = store.version, layout, store.strings, store.seed
        return True

    def _is_ready(self) -> bool:
        store = self._store
        if self._state != (store.version, store.layout, store.strings, store.seed) and not self._aim():
            return False
        for runner, every in self._due:
            if (0 if runner.suspended or not runner.active else runner.every) != every:
                self._state = ()
                return False
        doubtful = self._others[:]
        try:
            for number, system, read, seen, function, code in self._functions:
                if read(system) != seen or function.__code__ is not code:
                    doubtful.append(number)
            for number, system, read, last, index in self._values:
                if read(system) is not last[index]:
                    doubtful.append(number)
        except (AttributeError, LookupError, TypeError, ValueError):
            return False
        for number in doubtful:
            if not self._ready[number]():
                return False
        return self._state[1] == store.layout

    def run(self) -> None:
        store = self._store
        if store.unsettled:
            store.settle()
            store.share_with_native_code()
        if not self._is_ready():
            self._one_by_one(self._runners)
            return
        for compiled in self._logged:
            for log in compiled.logs:
                log.add_all()
        store.busy = True
        try:
            finished = self._native.run(store.tick)
        finally:
            store.busy = False
            if store.unsettled:
                store.share_with_native_code()
        if finished < len(self._links):
            runner, loop, compiled = self._links[finished]
            if status := self._native.status:
                self._state = ()
            runner.run(partial(loop.carry_on, compiled, self._members[finished], status))
            self._one_by_one(self._runners[finished + 1 :])
        elif store.unsettled:
            store.settle()


def link_of(runner: Runner) -> Link | None:
    """None for a system that needs Python at each run."""
    loop, definition = runner.loop, runner.definition
    if loop is None or (compiled := loop.compiled) is None or not loop.hand_backs.paid:
        return None
    if definition.shuffled or definition.terms.changed or runner.inboxes or compiled.translation.layout.bound:
        return None
    return runner, loop, compiled


def with_chains(
    runners: list[Runner], store: Store, one_by_one: Callable[[list[Runner]], object]
) -> list[Runner | Chain]:
    """The runners, with a chain in place of each two or more neighbours that can share one."""
    steps: list[Runner | Chain] = []
    links: list[Link] = []

    def end_chain() -> None:
        steps.extend([Chain(links[:], store, one_by_one)] if len(links) > 1 else [each[0] for each in links])
        links.clear()

    for runner in runners:
        if link := link_of(runner):
            links.append(link)
            cells, translation = store.cells, link[2].translation
            if translation.sites or any(cells[cell].fields[name].timed for cell, name in translation.columns):
                end_chain()
        else:
            end_chain()
            steps.append(runner)
    end_chain()
    return steps
