"""The JSON Schema of game.yaml, with a game's own systems and their parameters."""

import inspect
import typing
from collections.abc import Iterable, Mapping

from cellengine.core import config
from cellengine.core.game.data import GameData
from cellengine.core.parsing.python_source import own_classes
from cellengine.core.plugin.json_schema import (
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
from cellengine.core.schedule.system import BaseSystem


def game_schema(game: GameData, systems: Mapping[str, type[BaseSystem]], prefabs: Iterable[str]) -> Schema:
    given = {key: schema for plugin in game.plugins for key, schema in plugin.schemas(game).items()}
    keys = options(
        config.GAME_KEYS,
        name=TEXT,
        was=one_or_listed(TEXT),
        plugins=one_or_listed(TEXT),
        start=reference("prefab"),
        systems=listed(reference("entry")),
        draw=listed(reference("entry")),
        dropped=one_or_listed(TEXT),
    )
    entry = options(config.ENTRY_KEYS, system=reference("system"))
    for plugin in game.plugins:
        for key, kind in plugin.sections.items():
            keys["properties"][key] = given.get(key) or {"anyOf": [_option(kind), NULL]}
        for key, kind in plugin.entry_keys.items():
            entry["properties"][key] = given.get(f"systems.{key}") or _option(kind)
    return document(
        "A cellengine game",
        {**with_anchor_holders(keys), "type": "object", "required": ["name"]},
        entry=_entry(entry, systems),
        system=choice(sorted(systems)),
        prefab={"anyOf": [choice(prefabs), NULL]},
    )


def _option(kind: object) -> Schema:
    schema = annotated(kind)
    is_list = typing.get_origin(kind) in (list, tuple) and isinstance(schema.get("items"), dict)
    return one_or_listed(schema["items"]) if is_list else schema


def _entry(entry: Schema, systems: Mapping[str, type[BaseSystem]]) -> Schema:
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
        "else": reference("system"),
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
