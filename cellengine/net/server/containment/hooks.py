"""Makes a change that must happen, such as despawning a leaver's avatar, even if hooks raise."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import TypeVar

from cellengine.app.savepoint import Savepoint
from cellengine.core.commands.observers import MatchObserver
from cellengine.core.hooks import Hooks
from cellengine.net.server.containment.report import ErrorLog
from cellengine.net.server.containment.trials import needed
from cellengine.standard.api import World

T = TypeVar("T")


@contextmanager
def muting(world: World, muted: Collection[object]) -> Iterator[None]:
    """Do not call these hooks during the block. Afterwards all hooks are back in their old order."""
    hooks = world.hooks.of(Hooks)
    world.hooks.remove(*(each for each in hooks if each in muted))
    try:
        yield
    finally:
        added = [each for each in world.hooks.of(Hooks) if each not in hooks]
        world.hooks.remove(*hooks, *added)
        world.hooks.add(*hooks, *added)


def despite_hooks(world: World, change: Callable[[], T], errors: ErrorLog) -> T:
    """Run `change` without the hooks that raise.

    It may be undone and rerun, so it must change only the world.
    """
    observers = world.structure.observers
    everybody: list[MatchObserver | Hooks] = [*observers, *world.hooks.structural]
    if not everybody:
        return change()
    savepoint, all_observers = Savepoint(world), list(observers)

    def without(muted: list[MatchObserver | Hooks]) -> T:
        savepoint.restore()
        observers[:] = [each for each in all_observers if each not in muted]
        try:
            with muting(world, muted):
                return change()
        finally:
            observers[:] = all_observers

    def works(muted: list[MatchObserver | Hooks]) -> bool:
        try:
            without(muted)
        except Exception:
            return False
        return True

    try:
        return change()
    except Exception as failure:
        if not works(everybody):
            savepoint.restore()
            raise
        errors.report("hook", failure, "a player came or went without the hook that failed")
    result = without(needed(everybody, works))
    world.hooks.resume()  # A plugin's hook may have missed the change.
    return result
