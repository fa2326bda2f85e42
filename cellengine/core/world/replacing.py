"""Puts a snapshot or a save in the place of a running world's state."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from cellengine.core.save.snapshot import Snapshot, restore
from cellengine.core.save.state import State, install

if TYPE_CHECKING:
    from cellengine.core.world.world import World


def replace_state(world: "World", change: Callable[[], None]) -> None:
    """Call `change`, and tell everything that follows the world."""
    for observer in world._observers:
        observer.replacing()
    change()
    world.schedule.resume()
    world._scene._last_tick.forget()
    for observer in world._observers:
        observer.replaced()


def roll_back(world: "World", snapshot: Snapshot) -> None:
    """Undo a tick that nothing outside the world has seen, so that no observer need be told."""
    restore(world.store, world.game.save_schema, snapshot)
    world.schedule.resume()


def become(world: "World", state: State, *, keep_input: bool) -> None:
    """Take on a loaded save, or raise and stay as before."""
    before, put_back = world.snapshot(), world.input._keep()

    def change() -> None:
        try:
            install(world.store, state)
            world._layers.check()
        except BaseException:
            restore(world.store, world.game.save_schema, before)
            raise
        if keep_input:
            put_back()

    replace_state(world, change)
