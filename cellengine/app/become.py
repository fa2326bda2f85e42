"""Loads a save into a world that is running."""

from cellengine.core.save.state import State, install
from cellengine.standard.api import World


def become(world: World, state: State, *, keep_input: bool) -> None:
    """Take on a loaded save, or raise and stay as before."""
    before, put_back = world.snapshot(), world.input.remember_controls()
    world.hooks.before_replace()
    try:
        install(world.store, state)
        world.hooks.check_loaded()
    except BaseException:
        world.roll_back(before)
        raise
    if keep_input:
        put_back()
    world.hooks.resume()
    world.hooks.after_replace()
