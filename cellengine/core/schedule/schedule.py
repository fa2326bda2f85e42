"""A world's systems, in order."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from cellengine.addons.states.states import States
from cellengine.core.attributes.frozen import Attributes
from cellengine.core.attributes.game_code import NO_CODE
from cellengine.core.attributes.keeper import Keeper
from cellengine.core.attributes.references import Handles
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import Machines
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.strays import refuse_strays

if TYPE_CHECKING:
    from cellengine.compiler.systems.program import Programs
    from cellengine.core.world.world import World

Systems = Sequence[tuple[Definition, "Programs | None"]]
"""A game's systems, each with the native code that all its worlds share."""


class Schedule:
    def __init__(
        self,
        systems: Systems,
        world: "World",
        structure: Structure,
        services: Mapping[str, Any],
        handles: Handles,
    ) -> None:
        missing = [
            Problem(
                f"service {show(name)} is unknown",
                f"{suggest(name, services, 'services')} Pass your own with new_world(services=...).",
                *class_location(definition.system, "services"),
                f"{definition.name}.services",
            )
            for definition, _ in systems
            for name in definition.services
            if name not in services
        ]
        if missing:
            raise CellEngineError(*missing)
        self._store = structure.store
        self._drawn = False
        codes = (definition.attribute_rules.code for definition, _ in systems)
        code = next((code for code in codes if code is not NO_CODE), NO_CODE)
        self.attributes = self._store.attributes = Keeper(code, handles, services)
        self.runners = [Runner(*system, world, structure, services) for system in systems]
        self._ticking = [runner for runner in self.runners if runner.definition.phase == "tick"]
        self._drawing = [runner for runner in self.runners if runner.definition.phase == "draw"]
        self._states = States(self._store, self.runners) if world.game.config.states else None
        self._machines = Machines(self._store) or None
        self.probe: Callable[[Runner | None], None] | None = None
        """Called after each tick system, and with None after the engine's own work before and after them."""
        self.part_run: Iterator[Runner] | None = None
        """The rest of a tick that is being taken a system at a time."""

    def needs_start(self, saved: Attributes) -> bool:
        """Whether a `start` hook sets up something on its system object that a save does not hold."""
        return self.attributes.needs_start(saved) or any(
            runner.definition.start_may_change(runner.system)
            for runner in self.runners
            if runner.definition.key not in self.attributes.holders
        )

    def choose_first_state(self) -> None:
        if self._states:
            self._states.choose_first()

    def start(self) -> None:
        try:
            for runner in self.runners:
                if "start" in runner.definition.methods:
                    self._store.read_only = runner.definition.phase == "draw"
                    runner.call("start", runner.system.start)  # type: ignore[attr-defined]
        finally:
            self._store.read_only = False
        self.attributes.finish_setting_up()

    def enter_first_state(self) -> None:
        if self._states:
            self._states.start()

    def resume(self) -> None:
        """Follow a state that has been overwritten wholesale."""
        if self._states:
            self._states.resume()

    def prepare(self) -> None:
        """Compile what could not be compiled before the system objects were set up."""
        self.attributes.finish_setting_up()
        for runner in self.runners:
            if runner.loop:
                runner.loop.prepare()

    def require_idle(self, action: str) -> None:
        """Only drawing may see a tick that is part run. For anything else it is finished first."""
        if self._store.busy:
            raise error(f"a system cannot {action} its own world", "Do it between ticks, outside any system.")
        if self.part_run is not None and action != "draw":
            self.finish_tick()

    def finish_tick(self) -> None:
        rest, self.part_run = self.part_run, None
        for _ in rest or ():
            pass

    def require_savable(self, action: str) -> None:
        """Raises unless the world is between two whole ticks."""
        self.require_idle(action)
        if self._store.interrupted_by:
            self._store.require_whole()
        if self._states:  # A copy could not tell that `game_state.current` had been written by hand.
            self._states.check()

    def step(
        self,
        ticks: int,
        before_last: Callable[[], None],
        after: Callable[[], None] | None = None,
        stop: Sequence[bool] = (),
    ) -> None:
        """`before_last` is part of the last tick. A tick is whole by the time that `after` is called.

        No further tick begins once there is anything in `stop`.
        """
        store, states, machines = self._store, self._states, self._machines
        if store.busy or store.interrupted_by or states or self.part_run:
            self.require_savable("step")
        for left in range(ticks, 0, -1):
            if stop:
                break
            if self.probe is not None:
                self.part_run = self.stages(after, before_last if left == 1 else None)
                self.finish_tick()
                continue
            try:
                if left == 1:
                    before_last()
                if self.attributes.watches_sets:
                    self.attributes.sort_sets()
                if states:
                    states.settle()
                for runner in self._ticking:
                    if runner.active and (runner.every == 1 or not store.tick % runner.every):
                        if machines:
                            machines.notice()
                        runner.run()
                if states:
                    states.end_tick()
                if machines:
                    machines.notice()
                if store.strays:
                    refuse_strays(store.strays)
                store.tick += 1
                store.tidy()
            except BaseException as failure:
                store.interrupted_by = type(failure).__name__
                raise
            if after is not None:
                after()
            if store.mail.subscribers:
                store.mail.tell_subscribers()

    def stages(
        self, after: Callable[[], None] | None, before: Callable[[], None] | None = None
    ) -> Iterator[Runner]:
        """One tick, exactly as `step` runs it, stopping before each system that is due."""
        store, states, machines = self._store, self._states, self._machines
        try:
            if before is not None:
                before()
            if self.attributes.watches_sets:
                self.attributes.sort_sets()
            if states:
                states.settle()
            self._tell_probe(None)
            for runner in self._ticking:
                if runner.active and not store.tick % runner.every:
                    yield runner
                    if machines:
                        machines.notice()
                        self._tell_probe(None)
                    runner.run()
                    self._tell_probe(runner)
            if states:
                states.end_tick()
            if machines:
                machines.notice()
            self._tell_probe(None)
            refuse_strays(store.strays)
            store.tick += 1
            store.tidy()
        except GeneratorExit:  # Whoever drops the rest of a tick replaces the state.
            raise
        except BaseException as failure:
            store.interrupted_by = type(failure).__name__
            raise
        if after is not None:
            after()
        if store.mail.subscribers:
            store.mail.tell_subscribers()

    def _tell_probe(self, runner: Runner | None) -> None:
        if self.probe is not None:
            self.probe(runner)

    def draw(self, alpha: float) -> None:
        if not self._drawn:
            self._drawn = True
            self._store.hierarchy.warm_up()
        self._store.read_only = True
        try:
            for runner in self._drawing:
                if runner.active:
                    runner.system.alpha = alpha
                    runner.run()
        finally:
            self._store.read_only = False
