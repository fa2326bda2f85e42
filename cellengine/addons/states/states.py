"""Game states: which systems run, and the change from one state to the next."""

from collections.abc import Sequence
from functools import partial

from cellengine.core.errors import error
from cellengine.core.hooks import Hooks
from cellengine.core.schedule.runner import Runner
from cellengine.core.schema.cell import STATE, Cell
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.store.store import Store

MAX_CHANGES = 100
"""How often hooks may answer a change of state with another."""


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
    """The resource is the truth, and each runner's `active` is derived from it."""

    def __init__(self, store: Store, runners: Sequence[Runner]) -> None:
        self._runners = runners
        self._state = store.resource(STATE).row(0, NO_ENTITY)
        self._first = store.cells[STATE].fields["current"].default
        self._current = self._state.current

    def resume(self) -> None:
        """Adopt the resource as it is, with no hooks."""
        self._current = current = self._state.current
        for runner in self._runners:
            runner.active = runner.definition.runs_in(current)
            runner.about_to_run = partial(self._runs_next, runner)

    def _runs_next(self, runner: Runner) -> bool:
        return runner.definition.runs_in(self._state.next)

    def before_start(self) -> None:
        """A new world may have been given its first state, in either field."""
        state = self._state
        state.current = state.next = state.previous = (
            state.current if state.next == self._first else state.next
        )
        self.resume()

    def after_start(self) -> None:
        self._tell("on_state_enter")
        self.before_systems()

    def after_systems(self) -> None:
        self._state.ticks += 1
        self.before_systems()

    def check_state(self) -> None:
        """Raises, and puts it back, if someone else has written the current state."""
        if (written := self._state.current) != self._current:
            self._state.current = self._current
            fix = f'Write {STATE}.next = "{written}" instead.'
            raise error("only the engine may write it", fix, field=f"{STATE}.current")

    def before_systems(self) -> None:
        """Make the change that was asked for, and any that its hooks ask for."""
        state = self._state
        for _ in range(MAX_CHANGES):
            self.check_state()
            if (wanted := state.next) == self._current:
                return
            self._tell("on_state_exit")
            state.previous, state.current, state.ticks = self._current, wanted, 0
            self.resume()
            self._tell("on_state_enter")
        raise error(
            f"hooks have changed the game's state {MAX_CHANGES} times in a row",
            f"Look for an on_state_enter that always writes {STATE}.next.",
        )

    def _tell(self, hook: str) -> None:
        for runner in self._runners:
            if runner.active and (parameters := runner.definition.methods.get(hook)) is not None:
                runner.call(hook, partial(getattr(runner.system, hook), *[self._current] * len(parameters)))
