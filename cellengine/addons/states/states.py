"""Game states: which systems run, and the change from one state to the next."""

from functools import partial

from cellengine.addons.states import STATE
from cellengine.core.errors import error
from cellengine.core.hooks import Hooks
from cellengine.core.schedule.runner import Runner
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.world.world import BaseWorld

MAX_CHANGES = 100
"""How many times in a row the state hooks may themselves change the state."""


def state_cell(states: tuple[str, ...]) -> Cell:
    """The resource that a game has if it has states."""
    fields = [
        Field(STATE, "current", "enum", values=states, doc="The state in force. Only the engine writes it."),
        Field(STATE, "next", "enum", values=states, doc="Write this to change the state."),
        Field(STATE, "previous", "enum", values=states, doc="The state before the current one."),
        Field(STATE, "ticks", "i64", doc="How many ticks have finished in the current state."),
    ]
    return Cell(STATE, {field.name: field for field in fields}, "resource", doc="Decides which systems run.")


class States(Hooks):
    """Turns systems on and off to match the `game_state` resource, and calls their state hooks."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, store = world, world.store
        self._state = store.resource(STATE).row(0, NO_ENTITY)
        self._first = store.cells[STATE].fields["current"].default
        self.current = self._state.current

    def resume(self) -> None:
        """Take the state from the resource, without calling any system's hook."""
        self.current = current = self._state.current
        for runner in self._world.schedule.runners:
            runner.active = _runs_in(runner, current)
            runner.about_to_run = partial(self._runs_next, runner)

    def _runs_next(self, runner: Runner) -> bool:
        return _runs_in(runner, self._state.next)

    def before_start(self) -> None:
        """A new world may have been given its first state, in either field."""
        state = self._state
        state.current = state.next = state.previous = (
            state.current if state.next == self._first else state.next
        )
        self.resume()

    def after_start(self) -> None:
        self._world.call_systems("on_state_enter", self.current)
        self.before_systems()

    def after_systems(self) -> None:
        self._state.ticks += 1
        self.before_systems()

    def check_state(self) -> None:
        """If anything but the engine has written `current`, undo that and raise CellEngineError."""
        if (written := self._state.current) != self.current:
            self._state.current = self.current
            fix = f'Write {STATE}.next = "{written}" instead.'
            raise error("only the engine may write it", fix, field=f"{STATE}.current")

    def before_systems(self) -> None:
        """Make the change that was asked for, and any that its hooks ask for."""
        state = self._state
        for _ in range(MAX_CHANGES):
            self.check_state()
            if (wanted := state.next) == self.current:
                return
            self._world.call_systems("on_state_exit", self.current)
            state.previous, state.current, state.ticks = self.current, wanted, 0
            self.resume()
            self._world.call_systems("on_state_enter", self.current)
        raise error(
            f"hooks have changed the game's state {MAX_CHANGES} times in a row",
            f"Look for an on_state_enter that always writes {STATE}.next.",
        )


def _runs_in(runner: Runner, state: str) -> bool:
    states = runner.definition.options.get("states")
    return not states or state in states
