"""A game's settings, and how they are read from game.yaml."""

import re
from collections.abc import Collection, Mapping
from dataclasses import field
from typing import Annotated, Any, Literal, get_origin

import pydantic

from cellengine.core.errors import CellEngineError, how_to_get, show
from cellengine.core.parsing.names import check_cell_name, check_field_name, normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import lost_color
from cellengine.core.parsing.tree import MappingNode, Node, Scalar
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schema.option_value import Name, read_options
from cellengine.core.schema.quick_dataclass import dataclass

_Count = Annotated[int, pydantic.Field(ge=1, lt=2**31)]
Rate = Annotated[
    float,
    pydantic.Field(ge=0.001, le=1e6),
    pydantic.AfterValidator(lambda rate: int(rate) if rate.is_integer() else rate),
]
GAME_KEYS = {
    "name": Name,
    "was": tuple[Name, ...] | None,
    "version": _Count,
    "tick_rate": Rate,
    "seed": Annotated[int, pydantic.Field(ge=0, lt=2**64)],
    "start": str | None,
    "plugins": Node,
    "systems": Node,
    "draw": Node,
    "dropped": tuple[Name, ...] | None,
}
ENTRY_KEYS = {"system": Name, "every": _Count, "order": Literal["random", "fixed"], "with": Node}


@dataclass(frozen=True)
class Variant:
    """A version of a game with its own start, tick rate, systems and first values of resources."""

    start: str | None
    tick_rate: float
    systems: tuple[SystemEntry, ...]
    resources: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)


@dataclass(frozen=True)
class GameConfig:
    """What game.yaml says, with the defaults for what it leaves out."""

    name: str
    """The game's name, which saves record."""
    version: int = 1
    """The version of the game's saves."""
    tick_rate: float = 60
    """Ticks in a second of game time."""
    seed: int = 0
    """The seed of a new world, unless `new_world` is given one."""
    start: str | None = None
    """The prefab that is spawned into each new world."""
    systems: tuple[SystemEntry, ...] = ()
    """The tick systems, in order."""
    draw: tuple[SystemEntry, ...] = (SystemEntry("Render"),)
    """The draw systems, in order."""
    dropped: tuple[str, ...] = ()
    """The saved data that may be discarded on loading."""
    was: tuple[str, ...] = ()
    """The game's names in older saves."""
    file: str = field(default="", compare=False)
    """The path of game.yaml."""
    variants: Mapping[str, Variant] = field(default_factory=dict)
    """Other versions of the game that a plugin has declared, such as a server's instances."""
    variant: str | None = None
    """The key of `variants` whose settings these are. None for the game's own."""
    resources: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """The first values of resources in a new world."""

    @property
    def every_system(self) -> tuple[SystemEntry, ...]:
        """The tick systems that the game or any of its variants lists."""
        return (*self.systems, *(entry for each in self.variants.values() for entry in each.systems))

    @property
    def starts(self) -> list[str]:
        """The start prefabs of the game and its variants."""
        return [*filter(None, (self.start, *(each.start for each in self.variants.values())))]


def read_config(
    table: MappingNode,
    fallback_name: str,
    sections: Collection[str],
    entry_keys: Mapping[str, Any],
    catalog: Catalog,
    cells: Collection[str],
    report: Report,
) -> GameConfig:
    """The core's own settings in game.yaml. One that is wrong is reported, and has its default."""
    table = table.listing("was", "dropped")
    known = GAME_KEYS | dict.fromkeys(sections, Node)
    for key in [key for key in table.entries if key not in known]:
        if fix := how_to_get(key, "sections"):
            report.add(table.lines[key], f"key {show(key)} is unknown", fix)
            table = table.without({key})
    keys = read_options(table, known, report)
    settings = {
        key: keys[key] for key in GAME_KEYS if keys.get(key) is not None and not is_nothing(keys[key])
    }
    if "start" in settings:
        try:
            settings["start"] = catalog.find(settings["start"], report)
        except CellEngineError as failure:
            report.absorb(failure, table.entries["start"].line, "start")
            del settings["start"]
    for phase in ("systems", "draw"):
        if phase in settings:
            settings[phase] = read_entries(settings[phase], phase, entry_keys, report)
    if "dropped" in settings:
        settings["dropped"] = tuple(map(normal, settings["dropped"]))
        for entry, node in zip(settings["dropped"], report.items(table.entries["dropped"], ""), strict=True):
            _check_dropped(entry, node.line, cells, report)
    settings.pop("plugins", None)
    return GameConfig(**{"name": fallback_name, **settings}, file=report.file)


def _check_dropped(entry: str, line: int, cells: Collection[str], report: Report) -> None:
    cell, *rest = entry.split(".", 2)
    forms = "cell, cell.field or cell.field.enum_value"
    try:
        check_cell_name(cell)
        if rest:
            check_field_name(rest[0])
    except CellEngineError:
        sound = False
    else:
        sound = all(rest)
    if not sound:
        report.add(line, f"{show(entry)} is not {forms}", "Write [health.hp, shield], with dots.", "dropped")
    elif (
        not rest
        and cell not in cells
        and (parts := re.fullmatch(r"(.+?)[\s:,\\]+(\w+)", cell))
        and parts[1] in cells
    ):
        # A cell's name may have a space, so this could also be one that was removed.
        cause = f"{show(entry)} is taken as the name of one cell"
        report.warn(line, cause, f"For a field, write {parts[1]}.{parts[2]}.", "dropped")


def is_nothing(value: object) -> bool:
    """Whether a key has nothing after its colon, which means the same as leaving it out."""
    return isinstance(value, Scalar) and value.null and not lost_color(value)


def with_lists(table: MappingNode, annotations: Mapping[str, Any]) -> MappingNode:
    """Where a key takes a list, a single value stands for a list of one."""
    return table.listing(*(key for key, kind in annotations.items() if get_origin(kind) in (list, tuple)))


def read_entries(node: Node, phase: str, added: Mapping[str, Any], report: Report) -> tuple[SystemEntry, ...]:
    """A list of systems. `added` has the keys that plugins add to an entry, with their annotations."""
    nodes = report.items(node, "[Movement, Bounce], or each after a dash", phase)
    return tuple(filter(None, (_read_entry(each, phase, added, report) for each in nodes)))


def _read_entry(node: Node, phase: str, added: Mapping[str, Any], report: Report) -> SystemEntry | None:
    if isinstance(node, Scalar):
        node = MappingNode(node.line, {"system": node}, {"system": node.line})
    if not isinstance(node, MappingNode):
        report.add(
            node.line, "expected a system, but found a list", "Remove the inner brackets or dash.", phase
        )
        return None
    if len(node.entries) == 1 and (name := next(iter(node.entries)))[:1].isupper():
        fix = f"Write {name[:60]} with no colon, or {{system: {name[:60]}, every: 2, with: {{...}}}}."
        report.add(node.line, "a system's name is not a key", fix, phase)
        return None
    known = {**ENTRY_KEYS, **added}
    keys = read_options(with_lists(node, added), known, report, phase)
    report.require(node, "system", known, "the entry names no system", "Add system: ClassName.", phase)
    if "every" in keys and phase == "draw":
        report.add(
            node.lines["every"], 'a draw system runs each frame, so it takes no "every"', "Remove it.", phase
        )
    parameters = report.table(keys.get("with"), "{parameter: value}", f"{phase}.with")
    if "system" not in keys:
        return None
    name, line = normal(keys["system"]), node.entries["system"].line
    options = {key: keys[key] for key in added if key in keys}
    every, order = keys.get("every", 1), None if "order" in added else keys.get("order")
    return SystemEntry(name, every, report.file, line, parameters, options, node.lines, order)
