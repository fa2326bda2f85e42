"""The steps by which an empty world becomes a new one."""

import operator
from collections.abc import Mapping
from typing import Any

from cellengine.core.errors import error, show
from cellengine.core.game.game import BaseGame
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.parameters import NO_PARAMETERS, WorldParameters
from cellengine.core.store.store import Store

Resources = Mapping[str, Mapping[str, Any]]


def as_seed(seed: Any) -> int:
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
        raise error(f"{show(seed)} is not a seed", "Pass a whole number from 0 to 2**64 - 1.")
    return operator.index(seed)


def first_store(game: BaseGame, seed: int, resources: Resources) -> Store:
    """A store with no entities, whose resources have these values."""
    store = Store(game.cells, as_seed(seed))
    for name, fields in resources.items():
        for column, value in store.resource(name).encode(fields).items():
            column.cells[0] = value
    return store


def configured(systems: Systems, parameters: Any) -> tuple[Systems, WorldParameters]:
    """`with_parameters`, which is imported only if there are some."""
    if parameters is None or (type(parameters) is dict and not parameters):
        return systems, NO_PARAMETERS
    from cellengine.core.schedule.parameters import with_parameters

    return with_parameters(systems, parameters)


def begin(world: Any, start: str | None) -> None:
    """Start a blank world as a new game at tick 0. Next, call `schedule.prepare`."""
    # Record where the start prefab's entities come from: a tool that attaches later would miss these spawns.
    world.store.tracks_origins = True
    try:
        world.hooks.before_start()
        run_start(world, start)
        world.hooks.after_start()
    finally:
        world.store.tracks_origins = False


def run_start(world: Any, start: str | None) -> None:
    """Spawn the start prefab, and run the systems' `start` hooks."""
    subscribers = world.store.event_bus.subscribers
    before = set(subscribers)
    if start is not None:
        world.spawn(start)
    world.schedule.start()
    for inbox in subscribers.keys() - before:
        inbox.from_start = True
