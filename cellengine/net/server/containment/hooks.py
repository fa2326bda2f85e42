"""Makes a change that must happen, such as despawning a leaver's avatar, even if systems' hooks raise."""

from collections.abc import Callable
from typing import TypeVar

from cellengine.app.savepoint import Savepoint
from cellengine.core.commands.observers import MatchObserver
from cellengine.net.server.containment.report import ErrorLog
from cellengine.net.server.containment.search import needed
from cellengine.standard.api import World

T = TypeVar("T")


def despite_hooks(world: World, change: Callable[[], T], errors: ErrorLog) -> T:
    """Run `change` without the hooks that raise.

    It may be undone and rerun, so it must change only the world.
    """
    if not (observers := world.structure.observers):
        return change()
    savepoint, everybody = Savepoint(world), list(observers)

    def without(muted: list[MatchObserver]) -> T:
        savepoint.restore()
        observers[:] = [each for each in everybody if each not in muted]
        try:
            return change()
        finally:
            observers[:] = everybody

    def works(muted: list[MatchObserver]) -> bool:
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
    return without(needed(everybody, works))
