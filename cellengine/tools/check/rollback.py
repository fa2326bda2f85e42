"""Finds state that a plugin keeps outside the world, by running the same ticks twice."""

from typing import Any

from cellengine.core.hooks import Hooks
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.code import is_game_code

_TICKS = 67
"""Just over a second, and prime, so that a counter is unlikely to be back where it began."""


def check_rollback(check: Check) -> None:
    """Steps the game's new world, but only if a listed plugin has a `plugin.py`."""
    world = check.worlds[None]
    holders = (*world.game.plugins, *world.hooks.of(Hooks), *world.services.made.values())
    if not (own := [each for each in holders if is_game_code(each)]):
        return
    start, before = world.snapshot(), _attributes(own)
    world.step(_TICKS)
    expected = world.hash()
    world.restore(start)
    changed = [name for name, value in _attributes(own).items() if before.get(name) != value]
    world.step(_TICKS)
    if world.hash() != expected:
        cause = f"the first {_TICKS} ticks end differently after a rollback, so saves and replays will too"
        cause += f". A rollback does not restore {', '.join(changed)}" if changed else ""
        fix = "Keep a plugin's state in cells or resources, or rebuild it in the hook resume. Read no clock."
        check.error(cause, fix, "plugins")


def _attributes(objects: list[Any]) -> dict[str, str]:
    return {
        f"{type(each).__name__}.{name}": repr(value)
        for each in objects
        for name, value in getattr(each, "__dict__", {}).items()
    }
