"""Turns the system lists of game.yaml into checked definitions, and compiles them."""

from collections import ChainMap, Counter
from collections.abc import Mapping, Sequence
from typing import Any

from cellengine.compiler.programs import Missing, Programs, Subject, Unsupported, is_implementation
from cellengine.core.errors import Problem, show, suggest
from cellengine.core.game.data import GameData
from cellengine.core.parsing.python_source import class_location
from cellengine.core.schedule.definition import METHODS, Definition, Phase, define
from cellengine.core.schedule.entity_loop import refusal, switched_off
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.store.store import Store

_MANY_SYSTEMS = 10


def define_for_each(variants: Sequence[GameData], problems: list[Problem]) -> list[list[Definition]]:
    """The definitions of a game and of each of its instances, which share one import of its code."""
    problems += _check_calls(variants[0])
    before = len(problems)
    classes = system_classes(variants[0], problems)
    all_imported = len(problems) == before
    return [_define(data, classes, all_imported, problems) for data in variants]


def _check_calls(data: GameData) -> list[Problem]:
    return [
        Problem(
            f"{getattr(twin, '__qualname__', twin)} is given {show(found)} to be compiled as",
            "Map each function to a native function, or to a Python function that compiles.",
            *class_location(type(plugin), "calls"),
        )
        for plugin in data.plugins
        for twin, found in plugin.calls().items()
        if not is_implementation(found)
    ]


def system_classes(data: GameData, problems: list[Problem]) -> Mapping[str, type[BaseSystem]]:
    """The plugins' systems and the game's own, which replace any of the same name."""
    plugins = data.plugins
    layers: list[Any] = [plugin.systems(problems) for plugin in plugins]
    for plugin, systems in zip(plugins, layers, strict=True):
        for name in systems:
            place = class_location(systems[name], "") if plugin.name in plugins.modules else ()
            plugins.claim(plugin, "system", name, problems, *place)
    return ChainMap(plugins.package.game_systems(data.folder / "systems", problems), *reversed(layers))


def _define(
    data: GameData, classes: Mapping[str, type[BaseSystem]], all_imported: bool, problems: list[Problem]
) -> list[Definition]:
    entries: list[tuple[Phase, SystemEntry]] = [("tick", entry) for entry in data.config.systems]
    entries += [("draw", entry) for entry in data.config.draw]
    definitions, listed = [], Counter[str]()
    hooks = data.plugins.collect("system hook", "system_hooks", problems, METHODS)
    for phase, entry in entries:
        name = entry.system
        listed[name] += 1
        if name in classes:
            key = name if listed[name] == 1 else f"{name}#{listed[name]}"
            definition = define(
                classes[name], entry, key, phase, data.cells, data.broken_cells, hooks, problems
            )
            for plugin in data.plugins:
                definition = plugin.define_system(data, definition, entry, problems)
            definitions.append(definition)
        elif all_imported:
            cause = f"system {show(name)} is neither in {data.folder / 'systems'} nor a standard one"
            cause += ", nor a listed plugin's" if data.plugins.listed else ""
            problems.append(Problem(cause, suggest(name, classes, "systems"), entry.file, entry.line))
    for plugin in data.plugins:
        problems += plugin.check_systems(data, definitions)
    return definitions


def compile_system(
    definition: Definition, data: GameData, store: Store, problems: list[Problem]
) -> Programs | None:
    """Compile `update` ahead of time. If it needs what `__init__` or `start` sets, a world does it later."""
    if "update" not in definition.methods:
        return None
    read_only, required = definition.phase == "draw", definition.terms.filter.cells
    # A standard service is closed to compiled code unless its plugin registers calls.
    open_plugins = [plugin for plugin in data.plugins if plugin in data.plugins.listed or plugin.calls()]
    services = frozenset(name for plugin in open_plugins for name in plugin.services())
    calls = {twin: found for plugin in data.plugins for twin, found in plugin.calls().items()}
    arguments = definition.methods["update"]
    subject = Subject(
        *(BaseSystem, arguments, required, read_only, data.cells, data.prefabs, services, calls, set()),
        has_entity=definition.per_entity,
        shuffled=definition.shuffled,
        strict=bool(definition.system.compiled),
        salt=definition.salt,
    )
    programs = Programs(subject, one_of_many=len(data.config.systems) >= _MANY_SYSTEMS)
    if not switched_off(definition):
        stand_in = definition.new_object(store, data.config.tick_rate)
        try:
            programs.prepare(store, stand_in)
        except Unsupported as failure:
            if definition.system.compiled and not isinstance(failure, Missing):
                problems.append(refusal(definition, failure))
    return programs
