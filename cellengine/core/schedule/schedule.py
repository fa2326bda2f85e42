"""A world's systems, in order."""

from collections.abc import Callable, Sequence
from typing import Any

from cellengine.compiler.program import Programs
from cellengine.core.attributes.frozen import Attributes
from cellengine.core.attributes.game_code import NO_CODE
from cellengine.core.attributes.references import Handles
from cellengine.core.attributes.world_attributes import WorldAttributes
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import TimedEnums
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.hooks import WorldHooks
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.runner import Runner
from cellengine.core.services import Services

Systems = Sequence[tuple[Definition, Programs | None]]
"""A game's systems, each with the native code that all its worlds share."""


class Schedule:
    def __init__(self, structure: Structure, hooks: WorldHooks) -> None:
        self._structure, self._store, self._hooks = structure, structure.store, hooks
        self._drawn = False
        self.timed_enums = TimedEnums(self._store) or None
        self.runners: list[Runner] = []
        self.probe: Callable[[Runner | None], None] | None = None
        """Called after each tick system, and with None after the engine's own work before and after them."""
        self.part_run: list[Runner] | None = None
        """The systems that are left of a tick that has been paused."""
        self.ticks_left = 1
        """How many ticks the running `step` has yet to finish, the current one included."""

    def add_systems(self, systems: Systems, world: Any, services: Services, handles: Handles) -> None:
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
        codes = (definition.attribute_rules.code for definition, _ in systems)
        code = next((code for code in codes if code is not NO_CODE), NO_CODE)
        self.attributes = self._store.attributes = WorldAttributes(code, handles)
        self.set_runners([Runner(*system, world, self._structure, self.attributes) for system in systems])

    def set_runners(self, runners: list[Runner]) -> None:
        self.runners[:] = runners
        self.ticking = [runner for runner in runners if runner.definition.phase == "tick"]
        self.drawing = [runner for runner in runners if runner.definition.phase == "draw"]

    def needs_start(self, saved: Attributes) -> bool:
        """Whether a `start` hook sets up something on its system object that a save does not hold."""
        return self.attributes.needs_start(saved) or any(
            runner.definition.start_may_change(runner.system)
            for runner in self.runners
            if runner.definition.key not in self.attributes.systems
        )

    def start(self) -> None:
        try:
            for runner in self.runners:
                if "start" in runner.definition.methods:
                    self._store.read_only = runner.definition.phase == "draw"
                    runner.call("start", runner.system.start)  # type: ignore[attr-defined]
        finally:
            self._store.read_only = False
        self.attributes.finish_setting_up()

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
        if self.part_run is not None:
            self.tick()

    def require_savable(self, action: str) -> None:
        """Raises unless the world is between two whole ticks."""
        if self._store.busy or self.part_run is not None:
            self.require_idle(action)
        if self._store.interrupted_by:
            self._store.require_whole()
        for check in self._hooks.check_state:
            check()

    def step(self, ticks: int, stop: Sequence[bool] = ()) -> None:
        """No further tick begins once there is anything in `stop`."""
        self.require_savable("step")
        while ticks and not stop:
            self.ticks_left = ticks
            self.tick()
            ticks -= 1

    def tick(self, pauses: Callable[[Runner], bool] | None = None) -> None:
        """Run a tick, or the rest of a paused one. It pauses before a system that `pauses` accepts."""
        store, hooks, machines = self._store, self._hooks, self.timed_enums
        runners, self.part_run = self.part_run, None
        try:
            if runners is None:
                runners = self.ticking
                for hook in hooks.before_tick:
                    hook()
                for hook in hooks.begin_tick:
                    hook()
                if self.attributes.watches_sets:
                    self.attributes.sort_sets()
                for hook in hooks.before_systems:
                    hook()
                if self.probe is not None:
                    self.probe(None)
            watched = machines or pauses or self.probe
            for runner in runners:
                if runner.active and (runner.every == 1 or not store.tick % runner.every):
                    if not watched:
                        runner.run()
                    elif pauses is not None and pauses(runner):
                        self.part_run = runners[runners.index(runner) :]
                        return
                    else:
                        self._run_watched(runner)
            for hook in hooks.after_systems:
                hook()
            if machines:
                machines.notice()
            if self.probe is not None:
                self.probe(None)
            if store.out_of_range:
                store.refuse_out_of_range()
            store.tick += 1
            store.tidy()
        except BaseException as failure:
            store.interrupted_by = type(failure).__name__
            raise
        for hook in hooks.after_tick:
            hook()
        if store.event_bus.subscribers:
            store.event_bus.notify_subscribers()

    def _run_watched(self, runner: Runner) -> None:
        if self.timed_enums:
            self.timed_enums.notice()
            if self.probe is not None:
                self.probe(None)
        runner.run()
        if self.probe is not None:
            self.probe(runner)

    def draw(self, alpha: float) -> None:
        if not self._drawn:
            self._drawn = True
            self._store.hierarchy.warm_up()
        self._store.read_only = True
        try:
            for runner in self.drawing:
                if runner.active:
                    runner.system.alpha = alpha
                    runner.run()
        finally:
            self._store.read_only = False
