"""A loaded game, and the making of its worlds."""

import dataclasses
import operator
import os
import warnings
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from types import MappingProxyType
from typing import Any

from cellengine.addons.networking.instances import kind_of
from cellengine.addons.networking.sides import noting_client_spawns
from cellengine.core.errors import CellEngineWarning, Problem, error, show, suggest
from cellengine.core.game.code import failure_of
from cellengine.core.game.data import GameData, load_data
from cellengine.core.game.migrations import find_steps
from cellengine.core.game.restart import restart
from cellengine.core.game.systems import compile_system, define_for_each
from cellengine.core.save.disk import as_path
from cellengine.core.save.load import load_state, loading
from cellengine.core.save.schema import MigrationStep, SaveSchema, SystemFacts
from cellengine.core.save.state import State, install
from cellengine.core.schedule.lint import lint
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.store import Store
from cellengine.core.world.world import World
from cellengine.draw.renderer import Renderer, open_renderer

FIRST_RESOURCES = "first_resources"
"""The key, in a store's notes, of the `resources` that `new_world` was given."""


class Game:
    """A game's definitions, which never change. Get one from `load`."""

    def __init__(
        self,
        data: GameData,
        systems: Systems,
        latent_problems: tuple[Problem, ...],
        steps: Sequence[MigrationStep],
    ) -> None:
        self.data = data
        self.folder = data.folder
        self.config = data.config
        self.name, self.version = data.config.name, data.config.version
        self.tick_rate, self.view = data.config.tick_rate, data.config.view
        self.cells = MappingProxyType(data.cells)
        self.prefabs = MappingProxyType(data.prefabs)
        self.assets = data.assets
        self.warnings = data.warnings
        self.latent_problems = latent_problems
        """Mistakes in systems, such as a misspelt field, that raise once their line runs."""
        self.definitions = systems
        self.migrations = steps
        self.variants: dict[str | None, Game] = {data.config.instance: self}
        """The game itself under None, and each of its instances. They all share this dict."""
        watched = {
            definition.key: definition.terms.changed
            for definition, _ in systems
            if definition.phase == "tick" and definition.terms.changed
        }
        dropped = frozenset(data.config.dropped)
        readers = {definition.key: definition.events for definition, _ in systems if definition.events}
        facts = {
            each.key: SystemFacts(
                each.former_keys, each.caches, each.attribute_rules.knows, each.attribute_rules.uses
            )
            for each, _ in systems
            if each.phase == "tick"
        }
        self.save_schema = SaveSchema(
            self.name,
            self.version,
            self.cells,
            watched,
            dropped,
            data.config.was,
            readers,
            data.standard,
            facts,
            data.prefabs,
        )

    def new_world(
        self,
        seed: int | None = None,
        *,
        resources: Mapping[str, Mapping[str, Any]] | None = None,
        services: Mapping[str, Any] | None = None,
    ) -> World:
        """A world at tick 0, with the `start` prefab spawned and each system's `start` run.

        `resources` gives resources their first values, and `services` adds to or replaces the engine's.
        """
        seed = self.config.seed if seed is None else seed
        if not hasattr(seed, "__index__") or not 0 <= seed < 2**64:
            raise error(f"{show(seed)} is not a seed", "Pass a whole number from 0 to 2**64 - 1.")
        store = Store(self.cells, operator.index(seed))
        if not isinstance(resources or {}, Mapping):
            raise error(
                f"resources={show(resources)} is not a dict", 'Write resources={"name": {"field": 1}}.'
            )
        own = {"this_instance": {"name": self.config.instance}} if self.config.instance else {}
        for name, fields in {**own, **(resources or {})}.items():
            for column, value in store.resource(name).encode(fields).items():
                column.cells[0] = value
        if resources:
            store.notes[FIRST_RESOURCES] = {name: dict(fields) for name, fields in resources.items()}
        world = World(self, store, self.definitions, services or {})
        world.schedule.choose_first_state()
        # A tool can attach only once the world is made, too late to see these spawns.
        store.tracks_origins = True
        with noting_client_spawns(world.structure, world.schedule.runners):
            self._start(world)
            world.schedule.enter_first_state()
        store.tracks_origins = False
        world.schedule.prepare()
        return world

    def _start(self, world: World) -> None:
        if self.config.start is not None:
            world.spawn(self.config.start)
        world.schedule.start()

    def load_world(self, path: str | os.PathLike[str], *, services: Mapping[str, Any] | None = None) -> World:
        """The world that `World.save` wrote, migrated if the game has changed since.

        Raises CellEngineError if the file is damaged or data would be lost. The file is never changed.
        """
        file = as_path(path)
        state = load_state(file, self.save_schema, self.migrations)
        return self._world_of(state, services, loading(file))

    def _world_of(
        self, state: State, services: Mapping[str, Any] | None, naming: AbstractContextManager[None]
    ) -> World:
        """`naming` says which file is at fault, if the state is."""
        world = self._blank_world(state.seed, services or {})
        self._restart(world, state, services or {})
        with naming:
            install(world.store, state)
            world._layers.check()
            world.structure.pools.check()
        world.schedule.resume()
        world.schedule.prepare()
        return world

    def _blank_world(self, seed: int, services: Mapping[str, Any]) -> World:
        return World(self, Store(self.cells, seed), self.definitions, services)

    def _restart(self, world: World, state: State, services: Mapping[str, Any]) -> None:
        """Set up a blank world's system objects for taking on a state."""
        restart(world, state, self._start, lambda: self._blank_world(state.seed, services))

    def instance(self, name: str) -> "Game":
        """This game with the start prefab, tick rate and systems of one of its `instances`."""
        if not isinstance(name, str) or kind_of(name) not in self.variants:
            known = self.config.instances
            fix = suggest(name, known, "instances") if known else "Declare it under instances in game.yaml."
            raise error(f"instance {show(name)} is not in this game", fix)
        return self.variants[kind_of(name)]

    def only(self, *systems: str) -> "Game":
        """For tests: this game with no `start` prefab and only these tick systems, which run in any state."""
        ticking = {
            definition.key: (dataclasses.replace(definition, states=()), programs)
            for definition, programs in self.definitions
            if definition.phase == "tick"
        }
        for name in systems:
            if not isinstance(name, str) or name not in ticking:
                raise error(f"system {show(name)} is not in this game", suggest(name, ticking, "systems"))
        chosen = [ticking[name] for name in dict.fromkeys(systems)]
        chosen += [system for system in self.definitions if system[0].phase == "draw"]
        dropped = (*self.config.dropped, *(key for key in ticking if key not in systems))
        config = dataclasses.replace(self.config, start=None, dropped=dropped)
        data = dataclasses.replace(self.data, config=config)
        return Game(data, chosen, self.latent_problems, self.migrations)

    def open_renderer(
        self, name: str = "gl", *, window: bool = False, fullscreen: bool = False, vsync: bool = True
    ) -> Renderer:
        """A renderer for this game's worlds, off screen or in a window. Use it in `with`, or close it.

        Raises CellEngineError if the back end is unknown, or cannot run on this machine.
        """
        return open_renderer(
            name, self.view, self.assets, window=window, title=self.name, fullscreen=fullscreen, vsync=vsync
        )

    def __repr__(self) -> str:
        counts = f"{len(self.cells)} cells, {len(self.prefabs)} prefabs, {len(self.definitions)} systems"
        return f"<Game {self.name}: {counts}>"


def load(folder: str | os.PathLike[str]) -> Game:
    """Read and check a game's folder, import its systems and compile them.

    Raises CellEngineError with every problem found. Importing runs the game's Python; data files run nothing.
    """
    problems: list[Problem] = []
    data = load_data(as_path(folder), problems)
    doubts = list(data.warnings)
    steps = find_steps(data.folder, data.config.version, problems, doubts)
    data = dataclasses.replace(data, warnings=tuple(doubts))
    variants = [data, *(_as_instance(data, name) for name in data.config.instances)]
    defined = define_for_each(variants, problems)
    definitions = [definition for each in defined for definition in each]
    # A name in a system may be right although the file that defines it could not be read.
    prefabs = (
        None
        if any(
            Path(p.file or "").is_relative_to(data.folder / kind)
            for p in problems
            for kind in ("prefabs", "assets")
        )
        else data.prefabs
    )
    latent = [
        problem for each in definitions for problem in lint(each, data.cells, data.broken_cells, prefabs)
    ]
    systems: list[Systems] = []
    if not problems:
        store = Store(data.cells)
        systems = [
            [(definition, compile_system(definition, variant, store, problems)) for definition in each]
            for variant, each in zip(variants, defined, strict=True)
        ]
        if any(len(prefab.nodes) > 1 for prefab in data.prefabs.values()):
            store.hierarchy.warm_up()
    if problems:
        raise failure_of([*dict.fromkeys(problems + latent)])
    for warning in dict.fromkeys((*data.warnings, *latent)):
        warnings.warn(str(warning), CellEngineWarning, stacklevel=2)
    games = {
        variant.config.instance: Game(variant, each, tuple(dict.fromkeys(latent)), steps)
        for variant, each in zip(variants, systems, strict=True)
    }
    for game in games.values():
        game.variants = games
    return games[None]


def _as_instance(data: GameData, name: str) -> GameData:
    own = data.config.instances[name]
    config = dataclasses.replace(
        data.config, instance=name, start=own.start, tick_rate=own.tick_rate, systems=own.systems
    )
    return dataclasses.replace(data, config=config)
