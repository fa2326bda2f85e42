"""Changes a running world's state between ticks, all or nothing: by a load, an undo or an edit."""

from collections.abc import Iterator
from contextlib import contextmanager

from cellengine.core.save.snapshot import Snapshot
from cellengine.core.save.state import State, install
from cellengine.standard.api import World


@contextmanager
def replacing(world: World) -> Iterator[Snapshot]:
    """Yields the world as it was, and goes back to that if the block raises.

    Observers are told of the change, so a recording stores the new state and still replays.
    """
    before = world.snapshot()
    world.hooks.before_replace()
    try:
        yield before
    except BaseException:
        world.roll_back(before)
        raise
    world.hooks.after_replace()


def load_into(world: World, state: State, *, keep_input: bool) -> None:
    """Give a running world the state of a save. With `keep_input`, keys that are held stay held."""
    with replacing(world):
        put_back = world.input.remember_controls()
        if not world.is_set_up_with(state.parameters):
            world.restarter().adopt(state.parameters, state.seed, state.attributes)
        install(world.store, state)
        world.hooks.check_loaded()
        if keep_input:
            put_back()
        world.hooks.resume()
