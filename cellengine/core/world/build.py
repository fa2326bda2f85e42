"""Builds worlds. New, loaded, reloaded and client worlds all go through here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.game.game import BaseGame
from cellengine.core.hooks import Observer
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.save.state import State, install
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.store import Store
from cellengine.core.world.rerun_start import rerun_start
from cellengine.core.world.starting import Resources, begin, configured, first_store, run_start
from cellengine.core.world.world import BaseWorld

W = TypeVar("W", bound=BaseWorld)


def blank_world(
    kind: type[W],
    game: BaseGame,
    seed: int,
    services: Mapping[str, Any] | None = None,
    resources: Resources | None = None,
    systems: Systems | None = None,
    parameters: Any = None,
) -> W:
    """A world with its plugins and system objects, and no entities. Next, call `begin` or `resume_from`."""
    world = object.__new__(kind)
    make_blank(world, game, seed, services, resources, systems, parameters)
    return world


def make_blank(
    world: BaseWorld,
    game: BaseGame,
    seed: int,
    services: Mapping[str, Any] | None,
    resources: Resources | None,
    systems: Systems | None,
    parameters: Any,
) -> None:
    """`blank_world`, for an object that exists already."""
    store = first_store(game, seed, resources or {})
    systems, store.parameters = configured(game.definitions if systems is None else systems, parameters)
    type(world).__init__(world, game, store, systems, services or {})


def new_world(
    kind: type[W],
    game: BaseGame,
    seed: int,
    services: Mapping[str, Any] | None,
    resources: Resources,
    parameters: Any,
) -> W:
    """A world at tick 0. See `Game.new_world`."""
    if not isinstance(resources, Mapping):
        raise error(f"resources={show(resources)} is not a dict", 'Write resources={"name": {"field": 1}}.')
    world = blank_world(kind, game, seed, services, {**game.config.resources, **resources}, None, parameters)
    world.first_resources = {
        name: {field: _own_copy(value) for field, value in fields.items()}
        for name, fields in resources.items()
    }
    begin(world, game.config.start)
    world.schedule.prepare()
    return world


def _own_copy(value: Any) -> Any:
    """A field's value, which the caller may go on to change."""
    if isinstance(value, Mapping):
        return {key: _own_copy(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_own_copy, value))
    return np.array(value) if isinstance(value, np.ndarray) else value


def copy_into(
    world: BaseWorld, game: BaseGame, snapshot: Snapshot, services: Mapping[str, Any], resources: Resources
) -> None:
    """Make a bare object into the world that `snapshot` was taken of. `resources` are that one's first."""
    data, first = snapshot.data, {**game.config.resources, **resources}
    make_blank(world, game, data.seed, services, first, None, data.parameters.given)
    world.first_resources = resources
    if data.attributes and world.schedule.needs_start(data.attributes.attributes()):
        begin(world, game.config.start)
    world.roll_back(snapshot)
    world.schedule.prepare()


@contextmanager
def rebuilding(
    world: W, game: BaseGame, seed: int, services: Mapping[str, Any], kept: Mapping[str, Any]
) -> Iterator[W]:
    """Turn a running world into a blank world of `game`, and yield a shallow copy that keeps the old parts.

    If the block raises, the old parts are put back. Otherwise observers and subscribers move to the new
    parts, and the old store is closed. Plugins' hooks and services are made anew, except for the `kept`
    services.
    """
    old = object.__new__(type(world))
    vars(old).update(vars(world))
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


def check_saved_parameters(game: BaseGame, state: State) -> None:
    """Raises CellEngineError if a parameter in a save no longer fits the game."""
    try:
        configured(game.definitions, state.parameters.given)
    except CellEngineError as failure:
        fix = 'The world was given it by new_world. To let it go, add "System.name" to dropped in game.yaml.'
        problems = (replace(each, fix=f"{each.fix} {fix}") for each in failure.problems)
        raise CellEngineError(*problems) from None


def resume_from(
    world: W,
    state: State,
    blame: AbstractContextManager[None] | None = None,
    adjust: Callable[[], None] = lambda: None,
) -> W:
    """Give a blank world a saved state. `blame` is a context that adds the file's name to errors."""
    if not world.is_set_up_with(state.parameters):
        world.restarter().adopt(state.parameters, state.seed, None)
    rerun_start(
        world,
        state,
        lambda each: run_start(each, world.game.config.start),
        lambda: blank_world(
            type(world), world.game, state.seed, world.services.given, parameters=state.parameters.given
        ),
    )
    with blame or nullcontext():
        install(world.store, state)
        world.hooks.resume()
        adjust()
        world.hooks.check_loaded()
    world.schedule.prepare()
    return world
