"""Builds worlds. New, loaded, reloaded and client worlds all go through here."""

import copy
import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, TypeVar

from cellengine.core.errors import error, show
from cellengine.core.game.game import BaseGame
from cellengine.core.hooks import Observer
from cellengine.core.save.state import State, install
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.store import Store
from cellengine.core.world.rerun_start import rerun_start
from cellengine.core.world.world import BaseWorld

W = TypeVar("W", bound=BaseWorld)
Resources = Mapping[str, Mapping[str, Any]]
FIRST_RESOURCES = "first_resources"
"""The key, in a store's notes, of the `resources` that `new_world` was given."""


def blank_world(
    kind: type[W],
    game: BaseGame,
    seed: int,
    services: Mapping[str, Any] | None = None,
    resources: Resources | None = None,
    systems: Systems | None = None,
) -> W:
    """A world with its plugins and system objects, and no entities. Next, call `begin` or `resume_from`."""
    if not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
        raise error(f"{show(seed)} is not a seed", "Pass a whole number from 0 to 2**64 - 1.")
    store = Store(game.cells, operator.index(seed))
    for name, fields in (resources or {}).items():
        for column, value in store.resource(name).encode(fields).items():
            column.cells[0] = value
    return kind(game, store, game.definitions if systems is None else systems, services or {})


def new_world(
    kind: type[W], game: BaseGame, seed: int, services: Mapping[str, Any] | None, resources: Resources
) -> W:
    """A world at tick 0. See `Game.new_world`."""
    if not isinstance(resources, Mapping):
        raise error(f"resources={show(resources)} is not a dict", 'Write resources={"name": {"field": 1}}.')
    world = blank_world(kind, game, seed, services, {**game.config.resources, **resources})
    if resources:
        world.store.notes[FIRST_RESOURCES] = {name: dict(fields) for name, fields in resources.items()}
    # Record where the start prefab's entities come from: a tool that attaches later would miss these spawns.
    world.store.tracks_origins = True
    begin(world, game.config.start)
    world.store.tracks_origins = False
    return world


@contextmanager
def rebuilding(
    world: W, game: BaseGame, seed: int, services: Mapping[str, Any], kept: Mapping[str, Any]
) -> Iterator[W]:
    """Turn a running world into a blank world of `game`, and yield a shallow copy that keeps the old parts.

    If the block raises, the old parts are put back. Otherwise observers and subscribers move to the new
    parts, and the old store is closed. Plugins' hooks and services are made anew, except for the `kept`
    services.
    """
    old = copy.copy(world)
    world.hooks.before_replace()
    try:
        _remove_service_attributes(world)
        world.assemble(game, Store(game.cells, seed), game.definitions, services, kept)
        yield old
    except BaseException:
        _remove_service_attributes(world)
        world.take_parts(old)
        for name in _service_attributes(old):
            setattr(world, name, getattr(old, name))
        world.hooks.resume()
        raise
    world.hooks.add(*old.hooks.of(Observer))
    world.store.event_bus.take_subscribers(old.store.event_bus)
    old.store.close()
    world.hooks.after_replace()


def _service_attributes(world: BaseWorld) -> list[str]:
    """The attributes that a world has for its listed plugins' services."""
    services = {**world.services.made, **world.services.given}
    return [name for name, value in vars(world).items() if name in services and services[name] is value]


def _remove_service_attributes(world: BaseWorld) -> None:
    for name in _service_attributes(world):
        delattr(world, name)


def begin(world: BaseWorld, start: str | None) -> None:
    """Start a blank world as a new game at tick 0."""
    world.hooks.before_start()
    run_start(world, start)
    world.hooks.after_start()
    world.schedule.prepare()


def run_start(world: BaseWorld, start: str | None) -> None:
    """Spawn the start prefab, and run the systems' `start` hooks."""
    if start is not None:
        world.spawn(start)
    world.schedule.start()


def resume_from(
    world: W,
    state: State,
    blame: AbstractContextManager[None] | None = None,
    adjust: Callable[[], None] = lambda: None,
) -> W:
    """Give a blank world a saved state. `blame` is a context that adds the file's name to errors."""
    rerun_start(
        world,
        state,
        lambda each: run_start(each, world.game.config.start),
        lambda: blank_world(type(world), world.game, state.seed, world.services.given),
    )
    with blame or nullcontext():
        install(world.store, state)
        world.hooks.resume()
        adjust()
        world.hooks.check_loaded()
    world.schedule.prepare()
    return world
