"""Attaches game states: the `states` section and entry key, and the two hooks of systems."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import pydantic

from cellengine.core.errors import Problem, show
from cellengine.core.game.data import GameData
from cellengine.core.game.game import BaseGame
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.python_source import class_location
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.schedule.definition import Definition
from cellengine.core.schema.option_value import Name
from cellengine.core.world.world import BaseWorld

_States = tuple[Annotated[Name, pydantic.AfterValidator(normal)], ...]


class StatesPlugin(Plugin):
    sections = entry_keys = {"states": _States}
    system_hooks = {"on_state_enter": ["state"], "on_state_exit": ["state"]}
    states: tuple[str, ...] = ()
    """The states that the section lists, or else those that the entries of systems name."""

    def finish(self, draft: GameDraft) -> None:
        config, report, named = draft.config, draft.report, list[str]()
        declared = self.settings.get("states", ())
        if repeated := [state for state, count in Counter(declared).items() if count > 1]:
            cause = f"{show(repeated[0])} is listed twice"
            report.add(draft.document.lines["states"], cause, "Remove one.", "states")
        for phase, entries in (
            ("systems", config.systems),
            ("draw", config.draw),
            ("systems", config.every_system),
        ):
            for entry in (each for each in entries if "states" in each.options):
                states, line, place = entry.options["states"], entry.lines["states"], f"{phase}.states"
                named += states
                if not states:
                    fix = 'Name some, or remove "states" to run it in all.'
                    report.add(line, "the system would run in no state", fix, place)
                for state in (each for each in states if declared and each not in declared):
                    fix = report.suggest(state, declared, "states")
                    report.add(line, f"state {show(state)} is unknown", fix, place)
        self.states = tuple(dict.fromkeys(declared or named))
        if self.states:
            from cellengine.addons.states.states import state_cell

            draft.add_cells([state_cell(self.states)], "states")

    def check_systems(self, game: GameData, definitions: Sequence[Definition]) -> Iterator[Problem]:
        for definition in () if self.states else definitions:
            for hook in filter(definition.methods.__contains__, self.system_hooks):
                yield Problem(
                    "the game has no states, so this hook would never run",
                    'List them under "states" in game.yaml.',
                    *class_location(definition.system, hook),
                    f"{definition.name}.{hook}",
                )
        if self.states and not self.settings.get("states"):
            from cellengine.addons.states.misspelt import misspelt_states

            yield from misspelt_states(game, self.states)

    def schemas(self, game: GameData) -> Mapping[str, dict[str, Any]]:
        from cellengine.core.plugin.json_schema import TEXT, one_or_listed

        return dict.fromkeys(("states", "systems.states"), one_or_listed(TEXT))

    def attach(self, world: BaseWorld) -> None:
        if self.states:
            from cellengine.addons.states.states import States

            world.hooks.add(States(world))


def states_of(game: BaseGame) -> tuple[str, ...]:
    """The game's states: those that game.yaml lists, or else those that its entries name."""
    return game.plugins.of(StatesPlugin).states
