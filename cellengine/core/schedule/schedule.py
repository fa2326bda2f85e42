"""A world's systems, in order."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from cellengine.compiler.programs import Programs
from cellengine.core.attributes.frozen import Attributes
from cellengine.core.attributes.game_code import NO_CODE
from cellengine.core.attributes.references import Handles
from cellengine.core.attributes.world_attributes import WorldAttributes
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import TimedEnums
from cellengine.core.errors import CellEngineError, Problem, error, how_to_get, show, suggest
from cellengine.core.hooks import WorldHooks
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.runner import Runner

if TYPE_CHECKING:
    from cellengine.core.schedule.chains import Chain

LINKING_INTERVAL = 32
"""In ticks."""
Systems = Sequence[tuple[Definition, Programs | None]]
"""A game's systems, each with the native code that all its worlds share."""


class Schedule:
    """`world.schedule`. It runs ticks and frames."""

    def __init__(self, structure: Structure, hooks: WorldHooks) -> None:
        self._structure, self._store, self._hooks = structure, structure.store, hooks
        self.timed_enums = timed if (timed := TimedEnums(self._store)).columns else None
        self.runners: list[Runner] = []
        """All systems, in order. It stays the same list when they change."""
        self.ticking: list[Runner] = []
        """The systems that a tick runs. A plugin may take some out, and pass them to `run_systems` itself."""
        self.drawing: list[Runner] = []
        self.probe: Callable[[Runner | None], None] | None = None
        """A profiling callback. It gets each tick system's runner after that has run, and None after the
        engine's own work.
        """
        self.rest_of_tick: list[Runner] | None = None
        """The systems that have yet to run in a paused tick, or None if no tick is paused."""
        self.ticks_left = 1
        """How many ticks the running `step` has yet to finish, the current one included."""
        self._linked: list[Runner] = []
        self._steps: list[Runner | Chain] = []
        """The systems of `_linked`, some of them in chains."""
        self._links: list[Any] = []
        self._until_linking = LINKING_INTERVAL

    def add_systems(self, systems: Systems, world: Any, handles: Handles) -> None:
        """Make the objects of a new world's systems. Raises if one lists an unknown service."""
        self._world, services = world, world.services
        missing = [
            Problem(
                f"service {show(name)} is unknown",
                how_to_get(name, "services")
                or f"{suggest(name, services, 'services')} Pass your own with new_world(services=...).",
                *class_location(definition.system, "services"),
                f"{definition.name}.services",
            )
            for definition, _ in systems
            for name in definition.services
            if name not in services
        ]
        if missing:
            raise CellEngineError(*missing)
        self._track_attributes([definition for definition, _ in systems], handles)
        self.set_order([self._new_runner(*system) for system in systems])

    def set_up_again(self, definitions: Sequence[Definition], handles: Handles) -> None:
        """Make the systems' objects as `add_systems` left them. The definitions may have other parameters."""
        by_key = {each.key: each for each in (*(runner.definition for runner in self.runners), *definitions)}
        for runner in self.runners:
            runner.close()
        self._track_attributes([*by_key.values()], handles)
        for runner in self.runners:
            runner.reopen(by_key[runner.definition.key], self._world, self.attributes)

    def _track_attributes(self, definitions: Sequence[Definition], handles: Handles) -> None:
        codes = (definition.attribute_rules.code for definition in definitions)
        code = next((code for code in codes if code is not NO_CODE), NO_CODE)
        self.attributes = self._store.attributes = WorldAttributes(code, handles)

    def _new_runner(self, definition: Definition, programs: Programs | None) -> Runner:
        return Runner(definition, programs, self._world, self._structure, self.attributes)

    def add_system(self, definition: Definition, programs: Programs | None) -> Runner:
        """Add a system at the end, between ticks. Next, call the runner's `start`, and then `prepare`."""
        self.set_order([*self.runners, runner := self._new_runner(definition, programs)])
        return runner

    def remove_system(self, runner: Runner) -> None:
        """Take a system out between ticks, with its attributes and unread events. No hook of it runs."""
        self.set_order([each for each in self.runners if each is not runner])
        self.attributes.remove(runner.definition.key)
        runner.close()

    def set_order(self, runners: list[Runner]) -> None:
        """Run the systems in this order from now on."""
        self.runners[:] = runners
        self.ticking = [runner for runner in runners if runner.definition.phase == "tick"]
        self.drawing = [runner for runner in runners if runner.definition.phase == "draw"]

    def needs_start(self, saved: Attributes) -> bool:
        """Whether a `start` hook sets up something on its system object that a save does not hold."""
        return self.attributes.needs_start(saved) or any(
            runner.definition.attribute_rules.start_sets_up(runner.system)
            for runner in self.runners
            if runner.definition.key not in self.attributes.systems
        )

    def start(self) -> None:
        """Run every system's `start`."""
        for runner in self.runners:
            runner.start()
        self.attributes.finish_setting_up()

    def prepare(self) -> None:
        """Compile what could not be compiled before the system objects were set up."""
        self.attributes.finish_setting_up()
        for runner in self.runners:
            if runner.loop:
                runner.loop.prepare()

    def require_idle(self, action: str) -> None:
        """Raise if a system is running. Otherwise finish any paused tick, unless the action is "draw"."""
        if self._store.busy:
            raise error(f"a system cannot {action} its own world", "Do it between ticks, outside any system.")
        if self.rest_of_tick is not None and action != "draw":
            self.finish_tick()

    def finish_tick(self) -> None:
        """Run the rest of a paused tick, if there is one."""
        if self.rest_of_tick is not None:
            self.tick()

    def require_savable(self, action: str) -> None:
        """Raises unless the world is between two whole ticks."""
        if self._store.busy or self.rest_of_tick is not None:
            self.require_idle(action)
        if self._store.interrupted_by:
            self._store.require_whole()
        for check in self._hooks.check_state:
            check()

    def step(self, ticks: int, stop: Sequence[bool] = ()) -> None:
        """Run ticks. It stops between two ticks as soon as `stop` is not empty."""
        store = self._store
        if store.busy or store.interrupted_by or self.rest_of_tick is not None or self._hooks.check_state:
            self.require_savable("step")
        try:
            while ticks and not stop:
                self.ticks_left = ticks
                self.tick()
                ticks -= 1
        finally:
            self.ticks_left = 1

    def tick(self, pauses: Callable[[Runner], bool] | None = None) -> None:
        """Run a tick, or the rest of a paused one. It pauses before a system that `pauses` accepts."""
        store, hooks, runners = self._store, self._hooks, self.rest_of_tick
        if runners is None and hooks.before_tick:
            hooks.before_tick()
        try:
            if runners is None:
                runners = self.ticking
                if hooks.begin_tick:
                    for hook in hooks.begin_tick:
                        hook()
                if self.attributes.watches_sets:
                    self.attributes.sort_sets()
                if hooks.before_systems:
                    for hook in hooks.before_systems:
                        hook()
                if self.probe is not None:
                    self.probe(None)
            else:
                self.rest_of_tick = None
            if runners is self.ticking and pauses is None and self.probe is None:
                self._run_chained()
            elif runners and not self.run_systems(runners, pauses):
                return
            if hooks.after_systems:
                for hook in hooks.after_systems:
                    hook()
            if self.timed_enums:
                self.timed_enums.restart_changed()
            if self.probe is not None:
                self.probe(None)
            if store.out_of_range:
                store.refuse_out_of_range()
            store.tick += 1
            store.tidy()
        except BaseException as failure:
            store.interrupted_by = type(failure).__name__
            raise
        if hooks.after_tick:
            hooks.after_tick()
        if store.event_bus.subscribers:
            store.event_bus.notify_subscribers()

    def _run_chained(self) -> None:
        self._until_linking -= 1
        if not self._until_linking or self._linked != self.ticking:
            self._link()
        tick, timed_enums = self._store.tick, self.timed_enums
        for step in self._steps:
            if step.active and (step.every == 1 or not tick % step.every):
                if timed_enums:
                    timed_enums.restart_changed()
                step.run()

    def _link(self) -> None:
        """Find out which neighbours can run in one native call. A world's first ticks do without."""
        if self._linked != self.ticking:
            self._linked, self._steps, self._links = [*self.ticking], [*self.ticking], []
        else:
            from cellengine.core.schedule import chains

            if (links := list(map(chains.link_of, self._linked))) != self._links:
                self._steps, self._links = (
                    chains.with_chains(self._linked, self._store, self.run_systems),
                    links,
                )
        self._until_linking = LINKING_INTERVAL

    def run_systems(self, runners: list[Runner], pauses: Callable[[Runner], bool] | None = None) -> bool:
        """Run the given systems that are due in this tick. Returns False if the tick was paused."""
        tick, plain = self._store.tick, self.timed_enums is None and pauses is None and self.probe is None
        for runner in runners:
            if runner.active and (runner.every == 1 or not tick % runner.every):
                if plain:
                    runner.run()
                    continue
                if pauses is not None and pauses(runner):
                    self.rest_of_tick = runners[runners.index(runner) :]
                    return False
                if self.timed_enums:
                    self.timed_enums.restart_changed()
                    if self.probe is not None:
                        self.probe(None)
                runner.run()
                if self.probe is not None:
                    self.probe(runner)
        return True

    def draw(self, alpha: float) -> None:
        """Run the draw systems, with the store read-only."""
        self._store.read_only = True
        try:
            for runner in self.drawing:
                if runner.active:
                    runner.system.alpha = alpha
                    runner.run()
        finally:
            self._store.read_only = False
