"""Runs one system in one world: finds its matches, calls it, and keeps its timings."""

from array import array
from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any, Literal

from cellengine.compiler.programs import ENTITIES, NANOSECONDS, RUNS, Programs
from cellengine.core.attributes.sets import attributes_of
from cellengine.core.attributes.world_attributes import WorldAttributes
from cellengine.core.commands.observers import MatchObserver
from cellengine.core.commands.structure import Structure
from cellengine.core.errors import CellEngineError, Problem, blame_game_code, error
from cellengine.core.parsing.python_source import is_standard
from cellengine.core.schedule.arguments import ENTITY
from cellengine.core.schedule.definition import Definition, Phase
from cellengine.core.schedule.entity_loop import EntityLoop
from cellengine.core.schedule.hand_backs import PythonLine
from cellengine.core.schedule.random_source import RandomSource, current_source
from cellengine.core.schedule.system import attach_host
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store import random
from cellengine.core.store.baseline import Baseline, changed_since, take_baseline, watched_columns
from cellengine.core.store.batch import Batch
from cellengine.core.store.buffers import Slots
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.events import Events
from cellengine.core.store.match import match_for
from cellengine.core.store.members import Members
from cellengine.core.store.query import Terms


@dataclass(frozen=True)
class SystemReport:
    """How a system runs, and what it has cost so far. `World.systems` has one for each."""

    name: str
    """Its class's name, followed by `#2` and so on if game.yaml lists it again."""
    phase: Phase
    """Whether it is listed under `systems` or under `draw`."""
    mode: Literal["compiled", "python", "columns", "hooks"]
    """How it runs: `update` compiled or as Python, `update_all` on columns, or only through hooks."""
    reason: Problem | None
    """Why an `update` runs as Python, with the line at fault. Otherwise None."""
    matches: int | None
    """How many entities it matches now. None for a system that declares no cells."""
    runs: int
    """How many times it has run in this world."""
    seconds: float
    """The time that those runs took, with the structural changes that they asked for."""
    handed_back: int
    """How many times the compiled loop left an entity to Python."""
    python_lines: tuple[PythonLine, ...] = ()
    """Each line of `update` and its helpers that cannot be compiled, and how often it was reached."""


class Runner:
    """Runs one system in one world. `system` is the game's object. Made by `Schedule.add_system`."""

    def __init__(
        self,
        definition: Definition,
        programs: Programs | None,
        world: Any,
        structure: Structure,
        attributes: WorldAttributes,
    ) -> None:
        self.definition = definition
        self.every = definition.every
        self.structure = structure
        self.store = store = structure.store
        self.slot = 0
        """The slot of the entity that the system's Python code is working on, or 0."""
        self.active = True
        """False while the game's state leaves this system out."""
        self.about_to_run: Callable[[], bool] = lambda: False
        """Whether an inactive system is about to become active. If so, it already receives events."""
        self.suspended = False
        """While true its update is skipped, and its events wait."""
        self.filter_hooked: Callable[[Slots], Slots] = lambda slots: slots
        """Chooses, among the entities that enter or leave, those for which `on_enter` and `on_exit` run."""
        self._runs, self._seconds = 0, 0.0
        self.tally = array("q", [0, 0, 0])
        """What native code adds to those two, and how many entities it has run, in a chain."""
        self.match = match_for(store, definition.terms.filter)
        self._watched = watched_columns(store, definition.terms.changed)
        self._watching = bool(definition.terms.changed)
        self._drawn_baselines: dict[str, Baseline] = {}
        self._members: Members | None = None
        self._in_update = False
        self._stream = (0, 0)
        self._rolls = 0
        self._source = RandomSource(self.random, lambda: self.slot) if definition.phase == "tick" else None
        self._read: dict[str, Events] = {}
        self.inboxes = {
            name: Inbox(store.cells[name], definition.key, self._listening) for name in definition.events
        }
        hooks = [
            partial(self._run_hook, name) if name in definition.methods else None
            for name in ("on_enter", "on_exit")
        ]
        self._observer, self._observes = MatchObserver(self.match, *hooks), any(hooks)
        self.per_entity = definition.per_entity
        self.system = definition.new_object(store, world.game.tick_rate)
        self._set_up(world, attributes)
        self.loop = EntityLoop(self, programs) if programs else None
        self._body = None if self.loop else self._bind_update_all()

    def _set_up(self, world: Any, attributes: WorldAttributes) -> None:
        """Run the object's `__init__`, and begin to get events and hooks."""
        definition, system, store = self.definition, self.system, self.store
        for name, inbox in self.inboxes.items():
            store.event_bus.inboxes[definition.key, name] = store.event_bus.open(inbox)
        attach_host(system, world, self)
        for name in definition.services:
            setattr(system, name, world.services[name])
        rolls, given = store.rolls, {name: getattr(system, name) for name in ("dt", *definition.parameters)}
        try:
            self._call("__init__", system.__init__)  # type: ignore[misc]
        finally:
            if self._observes:
                self.structure.observers.append(self._observer)
        if definition.phase == "tick":
            kept = [name for name, value in given.items() if getattr(system, name, None) is value]
            attributes.add(
                definition.key, system, definition.attribute_rules, kept, random=store.rolls != rolls
            )

    def reopen(self, definition: Definition, world: Any, attributes: WorldAttributes) -> None:
        """After `close`: make the same object new again, with the parameters of `definition`."""
        self.definition, self.active, system = definition, True, self.system
        self._drawn_baselines.clear()
        for name in list(attributes_of(system)):
            object.__delattr__(system, name)
        for name, value in attributes_of(definition.new_object(self.store, world.game.tick_rate)).items():
            object.__setattr__(system, name, value)
        self._set_up(world, attributes)

    @property
    def runs(self) -> int:
        """How many times the system has run."""
        return self._runs + self.tally[RUNS]

    @property
    def seconds(self) -> float:
        """The time that those runs took."""
        return self._seconds + self.tally[NANOSECONDS] * 1e-9

    @seconds.setter
    def seconds(self, seconds: float) -> None:
        self._seconds, self.tally[NANOSECONDS] = seconds, 0

    def close(self) -> None:
        """Stop getting events and hooks, and drop what the store keeps for this system."""
        key, bus, observers = self.definition.key, self.store.event_bus, self.structure.observers
        observers[:] = [each for each in observers if each is not self._observer]
        self.store.baselines.pop(key, None)
        for event, inbox in self.inboxes.items():
            bus.inboxes.pop((key, event), None)
            bus.close(inbox)
            inbox.replace(None)

    def _bind_update_all(self) -> Callable[[], None] | None:
        """A function that calls `update_all`. Matches are looked up only when a field is used."""
        methods, readable = self.definition.methods, self.definition.terms.readable
        if "update_all" not in methods:
            return None
        arguments = [
            Batch(self.store.table(name), self._current_members, optional=readable[name])
            if name in readable
            else self.store.resource(name).row(0, NO_ENTITY)
            for name in methods["update_all"]
        ]
        system = self.system

        def body() -> None:
            system.update_all(*arguments)  # type: ignore[attr-defined]

        return (
            partial(self.with_random, body) if self.definition.attribute_rules.code.imports_random else body
        )

    def _current_members(self) -> Members:
        return self._members or self.match.members()

    def maker(self, name: str) -> Callable[[int, int], Any]:
        """A function from a slot and its id to the argument for one parameter."""
        if name == ENTITY:
            return lambda slot, entity: entity
        if name in self.store.resources:
            resource = self.store.resources[name].row(0, NO_ENTITY)
            return lambda slot, entity: resource
        table = self.store.table(name)
        return lambda slot, entity: table.row_of(entity)

    def caller(self, method: str) -> Callable[[int], None]:
        """A function that calls a per-entity method for one slot."""
        store, system = self.store, self.system
        arguments = list(map(self.maker, self.definition.methods[method]))

        def call(slot: int) -> None:
            self.slot, entity = slot, store.allocator.cells[slot]
            getattr(system, method)(*[make(slot, entity) for make in arguments])

        return call

    def run(self, rest: Callable[[], None] | None = None) -> None:
        """Run the system's update once, or the `rest` of it, then apply the structural changes asked for."""
        loop, body = self.loop, rest or self._body
        if self.suspended or (loop is None and body is None):
            return
        started, store, watching = perf_counter(), self.store, self._watching
        if store.unsettled:
            store.settle()
        if self.per_entity or watching:
            everyone = members = self._members = self.match.members()
        if watching:
            # A draw system keeps its baseline here and not in the store, since it is not simulation state.
            baselines, key = (
                self._drawn_baselines if store.read_only else store.baselines,
                self.definition.key,
            )
            members = self._members = changed_since(store, self._watched, everyone, baselines.get(key))
        self._stream = 0, 0
        store.busy = self._in_update = True
        try:
            if body is not None:
                body()
            elif loop is not None:
                loop.run(members) if self.per_entity else loop.run()
            if self.inboxes:
                self._finish_reading(idle=self.per_entity and not everyone.count)
            if watching:
                baselines[key] = take_baseline(store, self._watched, everyone)
            self._members, self._in_update, self.slot = None, False, 0
            if self.structure.queue:
                self.structure.flush()
            if store.unsettled:
                store.busy = True
                store.settle()
        except BaseException as failure:
            self._fail(failure, "")
            self.structure.discard()
            raise
        finally:
            store.busy = False
        self._runs += 1
        self._seconds += perf_counter() - started

    def start(self) -> None:
        """Run the system's `start`, if it has one."""
        if "start" in self.definition.methods:
            self.store.read_only = self.definition.phase == "draw"
            try:
                self.call("start", self.system.start)  # type: ignore[attr-defined]
            finally:
                self.store.read_only = False

    def call_for(self, name: str, slots: Slots) -> None:
        """Run `on_enter` or `on_exit`, if the system has it, for those of `slots` that it matches."""
        if name in self.definition.methods:
            self.call(name, partial(self._run_hook, name, slots[self.match.test(slots)]))

    def call(self, name: str, method: Callable[[], None]) -> None:
        """Call a method that has no entity, then apply its structural changes. `name` is for errors."""
        with self._around_call():
            self._call(name, method)

    def _around_call(self) -> ExitStack:
        with ExitStack() as contexts:
            for hook in self.structure.hooks.around_call:
                contexts.enter_context(hook(self))
            return contexts.pop_all()

    def _call(self, name: str, method: Callable[[], None]) -> None:
        self.store.settle()
        self.store.busy = True
        try:
            self.with_random(method)
            self.structure.flush()
            self.store.busy = True
            self.store.settle()
        except BaseException as failure:
            self._fail(failure, f".{name}")
            self.structure.discard()
            raise
        finally:
            self.store.busy = False

    def with_random(self, function: Callable[..., None], *arguments: Any) -> None:
        """Call the system's Python, in which `random` and `numpy.random` draw from `self.random`."""
        source = self._source
        if source is not None and source.seeded:
            source.seeded.clear()
        outer = current_source.set(source)
        try:
            function(*arguments)
        finally:
            current_source.reset(outer)

    def _run_hook(self, name: str, slots: Slots) -> None:
        if not len(slots) or not len(slots := self.filter_hooked(slots)):
            return
        call = self.caller(name)

        def call_each() -> None:
            for slot in slots.tolist():
                call(slot)

        try:
            with self._around_call() if self.structure.hooks.around_call else nullcontext():
                self.with_random(call_each)
        except BaseException as failure:
            self._fail(failure, f".{name}")
            raise
        self.slot = 0

    def _fail(self, failure: BaseException, method: str) -> None:
        self._read.clear()
        entity = f", entity {self.eid()}" if self.slot else ""
        place = f"in system {self.definition.name}{method}, tick {self.store.tick}{entity}"
        if isinstance(failure, CellEngineError) and is_standard(self.definition.system):
            failure.add_note(place)  # The mistake is in the game's data, and a traceback would not show it.
        else:
            blame_game_code(failure, place)
        self._members, self._in_update, self.slot = None, False, 0

    def _listening(self) -> bool:
        return self.active or self.about_to_run()

    def read(self, event: str) -> Events:
        table = self.store.event(event)
        if event not in self.inboxes:
            fix = f'Add events = ["{event}"] to the class, or write the name out in self.read().'
            raise error(f'{self.definition.name} is not known to read "{event}"', fix)
        if not self._in_update:
            raise error("events cannot be read in start or in a hook", "Read them in update or update_all.")
        if event not in self._read:
            self._read[event] = Events(table, self.inboxes[event].peek())
        return self._read[event]

    def _finish_reading(self, idle: bool) -> None:
        """Empty the inboxes that were read. If the update was `idle`, with no matches, empty all of them."""
        for event in self.inboxes if idle else self._read:
            self.inboxes[event].replace(None)
        self._read.clear()

    def eid(self) -> Any:
        if self.slot:
            return self.store.allocator.cells[self.slot]
        if not self._in_update or "update_all" not in self.definition.methods:
            return NO_ENTITY
        return Batch(self.store.everyone, self._current_members).eid

    def random_key(self) -> int:
        """The key of this run's random numbers. Each entity's stream is derived from it."""
        return random.derive(random.derive(self.store.seed, self.definition.salt), self.store.tick)

    def random(self, count: int | None) -> Any:
        """Draw random numbers: in an update, from the stream for this system, tick and entity; in a hook,
        from the world's.
        """
        if not self._in_update:
            return self.store.random(count)
        slot, key = self._stream
        if slot != self.slot or not key:
            key = random.derive(self.random_key(), self.eid() if self.slot else NO_ENTITY)
            self._stream, self._rolls = (self.slot, key), 0
        numbers, self._rolls = random.draw(key, self._rolls, count)
        return numbers

    def report(self) -> SystemReport:
        definition, loop = self.definition, self.loop
        mode: Any = "columns" if "update_all" in definition.methods else "hooks"
        reason = None
        if loop:
            mode, reason = "python" if loop.reason else "compiled", loop.reason
        matches = self.match.members().count if definition.terms != Terms() else None
        figures = matches, self.runs, self.seconds, loop.hand_backs.total if loop else 0
        lines = loop.hand_backs.lines(self.tally[ENTITIES]) if loop else ()
        return SystemReport(definition.key, definition.phase, mode, reason, *figures, lines)
