"""The moments in a world's life at which plugins and tools are called."""

from collections.abc import Callable
from typing import Any, TypeVar


class Hooks:
    """Override the methods that you need, and pass an object to `world.hooks.add`.

    Hooks run in the order in which they were added. One that changes the world must depend on nothing but the
    world's state, or replays and rollback will differ. An exception in a tick leaves the world `interrupted`.
    """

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

    def before_start(self) -> None:
        """A new world is about to get its `start` prefab. A loaded one is not told."""

    def after_start(self) -> None:
        """A new world's `start` prefab and its systems' `start` hooks are done."""

    def before_replace(self) -> None:
        """A snapshot, a save or an edit is about to replace the world's state."""

    def resume(self) -> None:
        """Rebuild whatever is derived from the state. This follows every load, restore and rollback."""

    def after_replace(self) -> None:
        """The state has been replaced, and `resume` has been called."""

    def check_state(self) -> None:
        """The world is about to be stepped, saved or copied. Raise CellEngineError to refuse."""

    def check_loaded(self) -> None:
        """The state has come from a file or an edit. Raise CellEngineError to refuse it."""

    def end_preview(self, world: Any) -> None:
        """This world stood in for a scene that `switch_scene` had queued, and `world` now has that scene."""


class Observer(Hooks):
    """Hooks of something outside the game, such as a recording. They stay through a hot reload."""


class Listeners(tuple[Callable[..., None], ...]):
    """Everyone's method for one moment. Calling it calls them all."""

    def __call__(self, *arguments: Any) -> None:
        for listener in self:
            listener(*arguments)


H = TypeVar("H", bound=Hooks)
_MOMENTS = [name for name in vars(Hooks) if not name.startswith("_")]


class WorldHooks:
    """`world.hooks`. A moment for which nobody overrides the method costs nothing."""

    before_tick: Listeners
    begin_tick: Listeners
    before_systems: Listeners
    after_systems: Listeners
    after_tick: Listeners
    before_start: Listeners
    after_start: Listeners
    before_replace: Listeners
    resume: Listeners
    after_replace: Listeners
    check_state: Listeners
    check_loaded: Listeners
    end_preview: Listeners

    def __init__(self) -> None:
        self._set([])

    def add(self, *hooks: Hooks) -> None:
        """Call these from now on, after those that are there already."""
        self._set([*self._all, *hooks])

    def remove(self, *hooks: Hooks | None) -> None:
        """Stop calling these. One that is not there is skipped."""
        self._set([each for each in self._all if not any(each is other for other in hooks)])

    def of(self, kind: type[H]) -> list[H]:
        """Those that are instances of a class."""
        return [each for each in self._all if isinstance(each, kind)]

    def _set(self, hooks: list[Hooks]) -> None:
        self._all = hooks
        for name in _MOMENTS:
            overriding = (each for each in hooks if getattr(type(each), name) is not vars(Hooks)[name])
            setattr(self, name, Listeners(getattr(each, name) for each in overriding))

    def __repr__(self) -> str:
        return f"<hooks: {', '.join(type(each).__name__ for each in self._all) or 'none'}>"
