"""Attaches game states."""

from collections.abc import Iterator, Sequence

from cellengine.addons.states.misspelt import misspelt_states
from cellengine.addons.states.states import States, state_cell
from cellengine.core.errors import Problem
from cellengine.core.game.data import GameData
from cellengine.core.game.game import BaseGame
from cellengine.core.parsing.python_source import class_location
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.schedule.definition import STATE_HOOKS, Definition
from cellengine.core.world.world import BaseWorld


class StatesPlugin(Plugin):
    states: tuple[str, ...] = ()

    def finish(self, draft: GameDraft) -> None:
        config = draft.config
        entries = (*config.systems, *config.draw, *config.every_system)
        self.states = config.states or tuple(dict.fromkeys(name for each in entries for name in each.states))
        if self.states:
            draft.add_cells([state_cell(self.states)], "states")

    def check_systems(self, game: GameData, definitions: Sequence[Definition]) -> Iterator[Problem]:
        for definition in () if self.states else definitions:
            for hook in filter(definition.methods.__contains__, STATE_HOOKS):
                yield Problem(
                    "the game has no states, so this hook would never run",
                    'List them under "states" in game.yaml.',
                    *class_location(definition.system, hook),
                    f"{definition.name}.{hook}",
                )
        if not game.config.states:
            yield from misspelt_states(game, self.states)

    def attach(self, world: BaseWorld) -> None:
        if self.states:
            world.hooks.add(States(world.store, world.schedule.runners))


def states_of(game: BaseGame) -> tuple[str, ...]:
    """Those that game.yaml lists, or else those that its entries name."""
    return game.plugins.of(StatesPlugin).states
