"""Attaches input: the `input` section and resource, and each world's queue of commands."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from cellengine.addons.input import INPUT, INPUT_MARK
from cellengine.core.errors import Problem
from cellengine.core.game.data import GameData
from cellengine.core.game.game import BaseGame
from cellengine.core.hooks import Hooks, Observer
from cellengine.core.parsing.python_source import attribute_reads
from cellengine.core.parsing.tree import Node
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.save.digest import form
from cellengine.core.save.state import State
from cellengine.core.schedule.definition import Definition
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld

if TYPE_CHECKING:
    from cellengine.addons.input.bindings import InputMap


class InputPlugin(Plugin):
    requires = ["draw"]
    sections = {"input": Node}

    def configure(self, draft: GameDraft) -> None:
        if "input" not in self.settings:
            return
        from cellengine.addons.input.config import read_input

        controls = self.settings["input"] = read_input(self.settings["input"], draft.report)
        if INPUT in draft.cells:
            cause = f'this makes a resource called "{INPUT}", and the game has a cell of that name'
            draft.report.add(draft.document.lines["input"], cause, f"Rename cells/{INPUT}.json.", "input")
        else:
            draft.add_cells([controls.cell(draft.report.file)], "input")

    def check_systems(self, game: GameData, definitions: Sequence[Definition]) -> Iterator[Problem]:
        controls = declared.controls if (declared := input_map(game)) else {}
        actions = [name for name, kind in controls.items() if kind == "action"]
        edges = {action + edge for action in actions for edge in ("_pressed", "_released")}
        for each in definitions:
            if each.phase == "tick" and each.every > 1 and INPUT in each.resources:
                for edge, file, line in attribute_reads(each.system, edges):
                    cause = f"{edge} lasts one tick, and {each.name} has every: {each.every}"
                    cause += ", so it would miss some"
                    fix = (
                        'Remove "every", or emit an event from a system that runs every tick, and read that.'
                    )
                    yield Problem(cause, fix, file, line)

    def schemas(self, game: GameData) -> Mapping[str, dict[str, Any]]:
        from cellengine.addons.input.bindings import BUTTONS
        from cellengine.addons.input.config import AXIS_KEYS, INPUT_KEYS, PLAYER_COUNT
        from cellengine.core.plugin.json_schema import (
            annotated,
            choice,
            listed,
            mapping,
            one_or_listed,
            options,
        )

        buttons = {"$ref": "#/properties/input/definitions/buttons"}
        sides = {side: buttons for side, kind in AXIS_KEYS.items() if kind is Node}
        bindings = {"actions": mapping({}, buttons), "axes": mapping({}, options(AXIS_KEYS, **sides))}
        players = {"anyOf": [annotated(PLAYER_COUNT["players"]), listed(mapping(bindings))]}
        definitions = {"buttons": one_or_listed(choice(sorted(BUTTONS)))}
        return {"input": options(INPUT_KEYS, players=players, **bindings) | {"definitions": definitions}}

    def services(self) -> Mapping[str, Factory]:
        return {"input": _new_input}

    def attach(self, world: BaseWorld) -> None:
        is_waiting = len(world.services.made.get("input", ()))  # A reload keeps the queue.
        if ("input" in self.settings or is_waiting) and not world.is_replica:
            world.hooks.add(InputHooks(world))

    def frontend(self, side: Any) -> Any:
        if "input" not in self.settings:
            return None
        from cellengine.addons.input.devices import Devices

        return Devices(side)

    def before_migrate(self, game: GameData, state: State) -> None:
        """If the controls have changed, what the players were holding is not worth refusing a save for."""
        if INPUT in state.cells and INPUT_MARK in (columns := state.cells[INPUT].columns):
            fields = game.cells[INPUT].fields if INPUT in game.cells else {}
            forms = {name: (field.type, field.shape) for name, field in fields.items()}
            changed = [name for name, column in columns.items() if form(column) != forms.get(name)]
            state.discard_fields(INPUT, [INPUT_MARK, *changed])


def input_map(game: BaseGame | GameData) -> "InputMap | None":
    """What game.yaml's `input` declares, if it has that section."""
    declared: InputMap | None = game.plugins.settings.get("input")
    return declared


class InputHooks(Hooks):
    def __init__(self, world: BaseWorld) -> None:
        self._services = world.services

    def begin_tick(self) -> None:
        self._services.own("input").apply_due()


def _new_input(world: BaseWorld) -> object:
    from cellengine.addons.input.queue import Input

    queue = Input(world.store, input_map(world.game))
    if not world.is_replica:
        queue.on_event = partial(_start_applying, world)
    return queue


def _start_applying(world: BaseWorld) -> None:
    """A game without controls has no hook until it is sent an event. A recording's must come after it."""
    if not world.hooks.of(InputHooks):
        observers = world.hooks.of(Observer)
        world.hooks.remove(*observers)
        world.hooks.add(InputHooks(world), *observers)
