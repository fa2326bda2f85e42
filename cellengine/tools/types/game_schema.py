"""The JSON Schema of game.yaml, with a game's own systems and their parameters."""

import inspect
import typing
from collections.abc import Iterable, Mapping

from cellengine.addons.input import config as input_config
from cellengine.addons.input.bindings import BUTTONS, SIDES
from cellengine.addons.networking import Side
from cellengine.addons.networking import instances as config_instances
from cellengine.core import config
from cellengine.core.parsing.python_source import own_classes
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.schema.cell import Cell
from cellengine.draw.plugin import VIEW_KEYS
from cellengine.tools.types.json_schema import (
    NULL,
    TEXT,
    Schema,
    annotated,
    choice,
    document,
    listed,
    mapping,
    one_or_listed,
    options,
    reference,
    with_anchor_holders,
)
from cellengine.tools.types.net_schema import net_schema


def game_schema(
    systems: Mapping[str, type[BaseSystem]], cells: Mapping[str, Cell], prefabs: Iterable[str]
) -> Schema:
    instance = options(
        config_instances.INSTANCE_KEYS,
        start=reference("prefab"),
        systems=listed(reference("entry")),
        without=one_or_listed(choice(sorted(systems))),
        arrive=TEXT,
        fallback=TEXT,
    )
    game = options(
        config.GAME_KEYS | dict.fromkeys(("view", "input", "net", "instances", "states")),
        name=TEXT,
        was=one_or_listed(TEXT),
        plugins=one_or_listed(TEXT),
        start=reference("prefab"),
        states=one_or_listed(TEXT),
        systems=listed(reference("entry")),
        draw=listed(reference("entry")),
        view=options(VIEW_KEYS),
        input=_input(),
        net=net_schema(cells, reference("prefab")),
        instances=mapping({}, instance),
        dropped=one_or_listed(TEXT),
    )
    return document(
        "A cellengine game",
        {**with_anchor_holders(game), "type": "object", "required": ["name"]},
        entry=_entry(systems),
        prefab={"anyOf": [choice(prefabs), NULL]},
        buttons=one_or_listed(choice(sorted(BUTTONS))),
    )


def _entry(systems: Mapping[str, type[BaseSystem]]) -> Schema:
    names = choice(sorted(systems))
    entry = options(
        config.ENTRY_KEYS | {"states": None, "side": Side}, system=names, states=one_or_listed(TEXT)
    )
    parameters = [
        {
            "if": {"properties": {"system": {"const": name}}, "required": ["system"]},
            "then": {"properties": {"with": _parameters(system)}},
        }
        for name, system in sorted(systems.items())
    ]
    return {
        "if": {"type": "object"},
        "then": {**entry, "required": ["system"], "allOf": parameters},
        "else": names,
    }


def _parameters(system: type[BaseSystem]) -> Schema:
    declared = {*BaseSystem.__annotations__, *system.resources, *system.services}
    found: dict[str, Schema] = {}
    for base in reversed(system.__mro__):
        if base not in own_classes(system):
            continue
        try:
            annotations = inspect.get_annotations(base, eval_str=True)
        except Exception:  # An annotation is the game's own code, and may name what only a checker imports.
            annotations = dict.fromkeys(inspect.get_annotations(base), typing.Any)
        for name, annotation in annotations.items():
            fixed = typing.ClassVar in (annotation, typing.get_origin(annotation))
            if not (fixed or name in declared or name.startswith("_")):
                found[name] = annotated(annotation)
    return mapping(found)


def _input() -> Schema:
    sides = {side: reference("buttons") for kind in ("axis", "direction") for side in SIDES[kind]}
    bindings = {
        "actions": mapping({}, reference("buttons")),
        "axes": mapping({}, options(input_config.AXIS_KEYS, **sides)),
    }
    players = {"anyOf": [annotated(input_config.PLAYER_COUNT["players"]), listed(mapping(bindings))]}
    return options(input_config.INPUT_KEYS, players=players, **bindings)
