"""A loaded game: its data, with its systems checked and compiled."""

import dataclasses
import warnings
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from types import MappingProxyType
from typing import Self, TypeVar, cast

from cellengine.core.errors import CellEngineWarning, Problem, error, show, suggest
from cellengine.core.game.data import GameData, read_data
from cellengine.core.game.migrations import find_steps
from cellengine.core.game.systems import compile_system, define_for_each
from cellengine.core.plugin.code import failure_of
from cellengine.core.plugin.plugin import Plugins
from cellengine.core.save.schema import MigrationStep, SaveSchema, SystemFacts
from cellengine.core.schedule.lint import lint
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.store import Store

G = TypeVar("G", bound="BaseGame")


class BaseGame:
    """The part of a `Game` that knows no plugin."""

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
        self.tick_rate = data.config.tick_rate
        self.cells = MappingProxyType(data.cells)
        self.prefabs = MappingProxyType(data.prefabs)
        self.plugins = data.plugins
        self.settings = MappingProxyType(data.plugins.settings)
        """The sections of game.yaml that plugins add, by key."""
        self.services = {name: make for plugin in self.plugins for name, make in plugin.services().items()}
        self.warnings = data.warnings
        self.latent_problems = latent_problems
        """Mistakes in systems, such as a misspelt field, that raise once their line runs."""
        self.definitions = systems
        self.migrations = steps
        self.variants: dict[str | None, Self] = {data.config.variant: cast(Self, self)}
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
            [partial(plugin.migrate, data) for plugin in self.plugins],
        )

    def only(self, *systems: str) -> Self:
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
        return type(self)(data, chosen, self.latent_problems, self.migrations)

    def __repr__(self) -> str:
        counts = f"{len(self.cells)} cells, {len(self.prefabs)} prefabs, {len(self.definitions)} systems"
        return f"<Game {self.name}: {counts}>"


def load_game(kind: type[G], folder: Path, plugins: Plugins) -> G:
    """Raises CellEngineError with every problem found."""
    problems: list[Problem] = []
    data = read_data(folder, plugins, problems)
    doubts = list(data.warnings)
    steps = find_steps(data.folder, data.config.version, problems, doubts)
    data = dataclasses.replace(data, warnings=tuple(doubts))
    variants = [data, *(_as_variant(data, name) for name in data.config.variants)]
    defined = define_for_each(variants, problems)
    definitions = [definition for each in defined for definition in each]
    # A name in a system may be right although the file that defines it could not be read.
    prefabs = (
        None
        if any(
            Path(p.file or "").is_relative_to(data.folder / content)
            for p in problems
            for content in ("prefabs", "assets")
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
        warnings.warn(str(warning), CellEngineWarning, stacklevel=3)
    games = {
        variant.config.variant: kind(variant, each, tuple(dict.fromkeys(latent)), steps)
        for variant, each in zip(variants, systems, strict=True)
    }
    for game in games.values():
        game.variants = games
    return games[None]


def _as_variant(data: GameData, name: str) -> GameData:
    config = dataclasses.replace(data.config, variant=name, **vars(data.config.variants[name]))
    return dataclasses.replace(data, config=config)
