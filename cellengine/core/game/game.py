"""A loaded game: its data, with its systems checked and compiled."""

import dataclasses
import itertools
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Self, TypeVar, cast

from cellengine.core.errors import CellEngineWarning, Problem
from cellengine.core.game.data import GameData
from cellengine.core.game.migrations import find_steps
from cellengine.core.game.source import GameSource
from cellengine.core.game.systems import compile_system, define_for_each
from cellengine.core.plugin.code import failure_of
from cellengine.core.save.schema import MigrationStep, SaveSchema, SystemFacts
from cellengine.core.schedule.lint import lint
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.store import Store

G = TypeVar("G", bound="BaseGame")


class BaseGame:
    """The part of a `Game` that knows no plugin."""

    source: GameSource
    """Internal: the files that it was loaded from."""

    def __init__(
        self,
        data: GameData,
        systems: Systems,
        latent_problems: tuple[Problem, ...],
        steps: Sequence[MigrationStep],
    ) -> None:
        self.data = data
        """Internal: the game without its systems."""
        self.folder = data.folder
        """The folder that holds game.yaml."""
        self.config = data.config
        """Internal: the core's own settings in game.yaml, with defaults for those that it leaves out."""
        self.name = data.config.name
        """The `name` in game.yaml, which saves record."""
        self.version = data.config.version
        """The `version` in game.yaml, which decides the migration steps that a save needs."""
        self.tick_rate = data.config.tick_rate
        """Ticks in a second of game time."""
        self.cells = MappingProxyType(data.cells)
        """The definition of every cell, resource and event, by name."""
        self.prefabs = MappingProxyType(data.prefabs)
        """The prefabs and maps, by name. The standard prefabs can be looked up, but are not listed."""
        self.plugins = data.plugins
        """The game's `Plugin` objects, in order. `plugins.named("weather")` finds one."""
        self.settings = MappingProxyType(data.plugins.settings)
        """The sections of game.yaml that plugins add, by key."""
        self.services = {name: make for plugin in self.plugins for name, make in plugin.services().items()}
        """Internal: what makes each service for a world."""
        self.warnings = data.warnings
        """What loading found that works, but is probably not what was meant."""
        self.latent_problems = latent_problems
        """Internal: mistakes in systems, such as a misspelt field, that raise once their line runs."""
        self.definitions = systems
        """Internal: each listed system, with its compiled code."""
        self.migrations = steps
        """Internal: the steps in the `migrations` folder."""
        self.variants: dict[str | None, Self] = {data.config.variant: cast(Self, self)}
        """Internal: the game itself under None, and each of its instances. They all share this dict."""
        watched = {
            definition.key: definition.terms.changed
            for definition, _ in systems
            if definition.phase == "tick" and definition.terms.changed
        }
        dropped = frozenset(data.config.dropped)
        readers = {definition.key: definition.events for definition, _ in systems if definition.events}
        readers |= {
            f"the plugin {each.name}": (*each.saved_events,) for each in data.plugins if each.saved_events
        }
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
            [partial(plugin.migrate, data) for plugin in self.plugins],
            [partial(plugin.before_migrate, data) for plugin in self.plugins],
            {
                each.name: self.plugins.defined_by(each, "cell", "field", "system")
                for each in self.plugins.listed
            },
        )
        """Internal: what a save is checked against and migrated to."""

    def __repr__(self) -> str:
        counts = f"{len(self.cells)} cells, {len(self.prefabs)} prefabs, {len(self.definitions)} systems"
        return f"<Game {self.name}: {counts}>"


def build_game(kind: type[G], data: GameData, problems: list[Problem]) -> G:
    """Import and compile a game's systems. `problems` has those of its data.

    Raises CellEngineError with every problem found, or the exception that the game's own Python raised.
    """
    problems, noted = list(problems), list(data.warnings)
    steps = find_steps(data.folder, data.config.version, problems, noted)
    data = dataclasses.replace(data, warnings=tuple(noted))
    variants = [data, *(_as_variant(data, name) for name in data.config.variants)]
    source = None if problems else GameSource(data)
    defined = define_for_each(variants, problems)
    # A prefab's name in a system may be right although the file that defines it could not be read.
    homes = [root / content for root in data.plugins.roots(data.folder) for content in ("prefabs", "assets")]
    unread = any(Path(each.file or "").is_relative_to(home) for each in problems for home in homes)
    latent = [
        problem
        for definition in itertools.chain(*defined)
        for problem in lint(definition, data.cells, data.broken_cells, None if unread else data.prefabs)
    ]
    systems: list[Systems] = []
    if not problems:
        store = Store(data.cells)
        systems = [
            [(definition, compile_system(definition, variant, store, problems)) for definition in each]
            for variant, each in zip(variants, defined, strict=True)
        ]
    if problems or source is None:
        raise failure_of([*dict.fromkeys(problems + latent)])
    for warning in dict.fromkeys((*data.warnings, *latent)):
        warnings.warn(str(warning), CellEngineWarning, stacklevel=3)
    games = {
        variant.config.variant: kind(variant, each, tuple(dict.fromkeys(latent)), steps)
        for variant, each in zip(variants, systems, strict=True)
    }
    for game in games.values():
        game.variants, game.source, source.games = games, source, games
    return games[None]


def _as_variant(data: GameData, name: str) -> GameData:
    config = dataclasses.replace(data.config, variant=name, **vars(data.config.variants[name]))
    return dataclasses.replace(data, config=config)
