"""The moments in a world's life at which plugins and tools are called."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show

_Ids = NDArray[np.int64]
Refusals = bool | NDArray[np.bool_]
"""For each entity, whether it is refused. One bool answers for all of them."""


class CommandKind(NamedTuple):
    """One line of a compiled system that changes structure."""

    action: str
    """One of spawn, despawn, add and remove."""
    prefab: str | None
    """What a spawn makes."""
    cells: tuple[str, ...]
    """The cells that the line names."""


@dataclass(frozen=True)
class RecordedCommands:
    """The structural changes that a compiled loop has asked for, in order."""

    kinds: Mapping[int, CommandKind]
    """The kinds that occur, by number."""
    numbers: _Ids
    """For each command, the number of its kind."""
    subjects: _Ids
    """For each command, its entity. For a spawn, the index of its root in `reserved`."""
    reserved: _Ids
    """The ids that the spawns will get, in order of slot."""


class Hooks:
    """Override the methods that you need, and pass an object to `world.hooks.add`.

    Hooks run in the order in which they were added. One that changes the world must depend on nothing but the
    world's state, or replays and rollback will differ. An exception from `begin_tick` to `after_systems`
    leaves the world `interrupted`.
    """

    # A tick

    def before_tick(self) -> None:
        """A tick is about to begin. The world is still as it was between ticks, and must not be changed."""

    def begin_tick(self) -> None:
        """The tick has begun. Input takes effect here."""

    def before_systems(self) -> None:
        """Input has taken effect, and no system has run yet."""

    def after_systems(self) -> None:
        """The last system has run, and the tick has not been counted yet."""

    def after_tick(self) -> None:
        """The tick is complete, so the world can be saved or hashed."""

    def around_call(self, runner: Any) -> AbstractContextManager[object]:
        """Return a context in which to call a system's `start` or one of its `on_` methods.

        `runner.system` is the system's object. Its `update` is never wrapped.
        """
        return nullcontext()

    # A new world

    def before_start(self) -> None:
        """A new world is about to get its `start` prefab. A loaded one is not told."""

    def after_start(self) -> None:
        """A new world's `start` prefab and its systems' `start` hooks are done."""

    # The state as a whole

    def before_replace(self) -> None:
        """A snapshot or an edit is about to replace the state. If that fails, only `resume` follows."""

    def resume(self) -> None:
        """Rebuild whatever is derived from the state. This follows every load, restore and rollback."""

    def after_replace(self) -> None:
        """The state has been replaced, and `resume` has been called."""

    def after_reset(self) -> None:
        """`World.reset` has started the world over. It follows `after_replace`."""

    def check_state(self) -> None:
        """The world is about to be stepped, saved or copied. Raise CellEngineError to refuse."""

    def check_loaded(self) -> None:
        """The state has come from a file or an edit. Raise CellEngineError to refuse it."""

    def end_preview(self, world: Any) -> None:
        """This world stood in for a scene that `switch_scene` had queued, and `world` now has that scene."""

    # Structural changes. These are called as each change is applied, whoever asked for it, with an array of
    # distinct ids in order of slot. It is never empty. Changes that they ask for wait until the next round.
    # Loading and restoring call none of them: see `resume`.

    watched_cell: str | None = None
    """Limits the structural hooks to entities that have this cell, and to adds and removes of this cell."""

    def refuse_spawn(self, entities: _Ids) -> Refusals:
        """Return which of these new entities must go again, unheard of, with all that is below them.

        Their cells can be read. The hook that was added last is asked first.
        """
        return False

    def after_spawn(self, entities: _Ids) -> None:
        """These entities have come to life, and no system's `on_enter` has run for them yet."""

    def refuse_despawn(self, entities: _Ids) -> Refusals:
        """Return which of these entities must stay. One that stays still goes if an ancestor does."""
        return False

    def before_despawn(self, entities: _Ids) -> None:
        """These entities, children included, are about to go. Their `on_exit` hooks have run."""

    def after_add(self, entities: _Ids, cell: str) -> None:
        """`add` has given these entities the cell, or new values for its fields."""

    def before_remove(self, entities: _Ids, cell: str) -> None:
        """These entities are about to lose the cell."""

    def after_changes(self) -> None:
        """A round of changes is complete: those of one system, of one call, or of the last round's hooks."""

    def discard_changes(self) -> None:
        """An exception has dropped the rest of a round, so `after_changes` will not be called for it."""

    def allows_bulk(self, commands: RecordedCommands) -> bool:
        """Return True to let a compiled loop's changes be grouped: spawns, adds and removes, despawns.

        That is far faster. Otherwise those that concern this hook are applied one by one, so that it gets the
        same calls as from a system that runs as Python. `commands` starts at the first that any hook may see.
        """
        return False


class Observer(Hooks):
    """Hooks of something outside the game, such as a recording. They stay through a hot reload."""


class Listeners(tuple[Callable[..., Any], ...]):
    """The methods that override one hook, in order. Calling it calls them all."""

    def __call__(self, *arguments: Any) -> None:
        for listener in self:
            listener(*arguments)


H = TypeVar("H", bound=Hooks)
_MOMENTS = [name for name, member in vars(Hooks).items() if callable(member) and not name.startswith("_")]
STRUCTURAL = _MOMENTS[_MOMENTS.index("refuse_spawn") : _MOMENTS.index("allows_bulk")]
_NOBODY = Listeners()


class WorldHooks:
    """`world.hooks`. A moment for which nobody overrides the method costs nothing."""

    __slots__ = (*_MOMENTS, "structural", "_all", "_listener")

    before_tick: Listeners
    begin_tick: Listeners
    before_systems: Listeners
    after_systems: Listeners
    after_tick: Listeners
    around_call: Listeners
    before_start: Listeners
    after_start: Listeners
    before_replace: Listeners
    resume: Listeners
    after_replace: Listeners
    after_reset: Listeners
    check_state: Listeners
    check_loaded: Listeners
    end_preview: Listeners
    refuse_spawn: Listeners
    after_spawn: Listeners
    refuse_despawn: Listeners
    before_despawn: Listeners
    after_add: Listeners
    before_remove: Listeners
    after_changes: Listeners
    discard_changes: Listeners
    structural: tuple[Hooks, ...]
    """Internal: the hooks that override a method for structural changes."""

    def __init__(self, listener: Callable[[Hooks, str], Callable[..., Any]] = getattr) -> None:
        """`listener` gives what to call for an object's method of a name."""
        self._listener = listener
        self._clear()

    def _clear(self) -> None:
        self._all: list[Hooks] = []
        self.structural = ()
        for name in _MOMENTS:
            setattr(self, name, _NOBODY)

    def add(self, *hooks: Hooks) -> None:
        """Call these from now on, after those that are there already. Raises unless each is a `Hooks`."""
        for each in hooks:
            if not isinstance(each, Hooks):
                raise error(f"{show(each)} is not a Hooks object", "Derive a class from Hooks, and pass one.")
            self._all.append(each)
            bases = type(each).__mro__
            overridden = set().union(*map(vars, bases[: bases.index(Hooks)])).intersection(_MOMENTS)
            for name in overridden:
                setattr(self, name, Listeners((*getattr(self, name), self._listener(each, name))))
            if not overridden.isdisjoint(STRUCTURAL):
                self.structural += (each,)

    def remove(self, *hooks: Hooks | None) -> None:
        """Stop calling these. One that is not there is skipped."""
        kept = [each for each in self._all if not any(each is other for other in hooks)]
        self._clear()
        self.add(*kept)

    def of(self, kind: type[H]) -> list[H]:
        """Those that are instances of a class."""
        return [each for each in self._all if isinstance(each, kind)]

    def __repr__(self) -> str:
        return f"<hooks: {', '.join(type(each).__name__ for each in self._all) or 'none'}>"
