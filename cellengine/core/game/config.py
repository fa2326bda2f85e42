"""A game's settings, and how they are read from game.yaml."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

import pydantic

from cellengine.addons.input.bindings import InputMap
from cellengine.addons.input.config import read_input
from cellengine.addons.networking.config import NetConfig
from cellengine.addons.networking.instances import InstanceConfig, Rate, read_instances
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, show
from cellengine.core.parsing.names import check_cell_name, check_field_name, normal
from cellengine.core.parsing.report import Report, without_anchor_holders
from cellengine.core.parsing.scalars import lost_color
from cellengine.core.parsing.tree import MappingNode, Node, Scalar, is_null
from cellengine.core.prefab.catalog import Catalog
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schema.cell import INPUT
from cellengine.core.schema.color import Color
from cellengine.core.schema.option_value import Name, read_options
from cellengine.draw.view import Projection, View

_Count = Annotated[int, pydantic.Field(ge=1, lt=2**31)]
_Pixels = Annotated[float, pydantic.Field(gt=0, le=1e6)]
GAME_KEYS = {
    "name": Name,
    "was": tuple[Name, ...] | None,
    "version": _Count,
    "tick_rate": Rate,
    "seed": Annotated[int, pydantic.Field(ge=0, lt=2**64)],
    "start": str | None,
    "states": tuple[Name, ...] | None,
    "systems": Node,
    "draw": Node,
    "view": Node,
    "input": Node,
    "net": Node,
    "instances": Node,
    "dropped": tuple[Name, ...] | None,
}
_Side = Annotated[int, pydantic.Field(ge=1, le=limits.VIEW_PIXELS)]
_Scale = Annotated[float, pydantic.Field(ge=-1e6, le=1e6)]
VIEW_KEYS = {
    "projection": Projection,
    "size": tuple[_Side, _Side],
    "tile": tuple[_Pixels, _Pixels],
    "z_scale": _Scale | None,
    "background": Color,
    "matrix": tuple[tuple[_Scale, _Scale, _Scale], tuple[_Scale, _Scale, _Scale]],
    "y_sort": bool,
    "teleport_distance": Annotated[float, pydantic.Field(ge=0, le=1e18)] | None,
}
ENTRY_KEYS = {
    "system": Name,
    "every": _Count,
    "states": tuple[Name, ...],
    "side": Literal["server", "client", "shared"],
    "with": Node,
}


@dataclass(frozen=True)
class GameConfig:
    """What game.yaml says, with the defaults for what it leaves out."""

    name: str
    version: int = 1
    tick_rate: float = 60
    seed: int = 0
    start: str | None = None
    systems: tuple[SystemEntry, ...] = ()
    draw: tuple[SystemEntry, ...] = (SystemEntry("Render"),)
    view: View = field(default_factory=View)
    dropped: tuple[str, ...] = ()
    was: tuple[str, ...] = ()
    input: InputMap | None = None
    states: tuple[str, ...] = ()
    states_listed: bool = False
    """Otherwise `states` are those that entries name."""
    net: NetConfig | None = None
    instances: Mapping[str, InstanceConfig] = field(default_factory=dict)
    instance: str | None = None
    """The key of `instances` whose start, tick rate and systems these are. None for the game's own."""

    @property
    def entry(self) -> str | None:
        """The instance that new players go to."""
        return next((name for name, each in self.instances.items() if each.entry), None)

    @property
    def every_system(self) -> tuple[SystemEntry, ...]:
        """The tick systems that the game or any of its instances lists."""
        return (*self.systems, *(entry for each in self.instances.values() for entry in each.systems))


def read_config(
    root: Node | None, fallback_name: str, catalog: Catalog, cells: Collection[str], report: Report
) -> GameConfig:
    """The settings in game.yaml. One that is wrong is reported, and has its default.

    Of `net` it notes only whether it is there: what that lists cannot be read until all cells are known.
    """
    if root is None:
        return GameConfig(fallback_name, draw=())
    table = without_anchor_holders(report.table(root, "name: mygame"), GAME_KEYS).listing(
        "was", "dropped", "states"
    )
    keys = read_options(table, GAME_KEYS, report)
    if isinstance(root, MappingNode) or is_null(root):
        report.require(table, "name", GAME_KEYS, "the game has no name", "Add a line such as name: mygame.")
    # A key with nothing after its colon says no more than a key that is left out.
    settings = {key: value for key, value in keys.items() if value is not None and not _is_nothing(value)}
    if "start" in settings:
        try:
            settings["start"] = catalog.find(settings["start"], report)
        except CellEngineError as failure:
            report.absorb(failure, table.entries["start"].line, "start")
            del settings["start"]
    states = tuple(map(normal, settings.get("states", ())))
    if repeated := [state for state, count in Counter(states).items() if count > 1]:
        report.add(table.lines["states"], f"{show(repeated[0])} is listed twice", "Remove one.", "states")
    for phase in ("systems", "draw"):
        if phase in settings:
            settings[phase] = _read_entries(settings[phase], phase, states, report)
    if "instances" in settings:
        if "net" not in settings:
            fix = "Add net: {replicate: {transform: [x, y]}}."
            report.add(table.lines["instances"], "only a networked game has instances", fix, "instances")
        rate = settings.get("tick_rate", GameConfig.tick_rate)
        settings["instances"] = read_instances(
            settings["instances"],
            InstanceConfig(settings.get("start"), rate, settings.get("systems", ())),
            catalog,
            lambda node: _read_entries(node, "systems", states, report),
            report,
        )
    entries = (*settings.get("systems", ()), *settings.get("draw", ()))
    entries += tuple(entry for each in settings.get("instances", {}).values() for entry in each.systems)
    settings["states_listed"] = bool(states)
    settings["states"] = tuple(dict.fromkeys(states or (name for entry in entries for name in entry.states)))
    if "view" in settings:
        view = report.table(settings["view"], "{projection: isometric}", "view")
        settings["view"] = _read_view(view, report)
    if "input" in settings:
        settings["input"] = read_input(settings["input"], report)
        if INPUT in cells:
            cause = f'this makes a resource called "{INPUT}", and the game has a cell of that name'
            report.add(table.lines["input"], cause, f"Rename cells/{INPUT}.json.", "input")
    if "net" in settings:
        settings["net"] = NetConfig()
    if "dropped" in settings:
        settings["dropped"] = tuple(map(normal, settings["dropped"]))
        for entry, node in zip(settings["dropped"], report.items(table.entries["dropped"], ""), strict=True):
            _check_dropped(entry, node.line, cells, report)
    return GameConfig(**{"name": fallback_name, **settings})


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


def _read_view(table: MappingNode, report: Report) -> View:
    options = read_options(table, VIEW_KEYS, report, "view")
    try:
        return View(**options)
    except CellEngineError as failure:
        # If either key is itself wrong, that is reported already, and is the cause of this.
        if all(key in options or key not in table.entries for key in ("projection", "matrix")):
            report.absorb(failure, table.lines.get("matrix") or table.lines["projection"], "view.matrix")
        return View()


def _is_nothing(value: object) -> bool:
    return isinstance(value, Scalar) and value.null and not lost_color(value)


def _read_entries(node: Node, phase: str, states: tuple[str, ...], report: Report) -> tuple[SystemEntry, ...]:
    nodes = report.items(node, "[Movement, Bounce], or each after a dash", phase)
    return tuple(filter(None, (_read_entry(each, phase, states, report) for each in nodes)))


def _read_entry(node: Node, phase: str, declared: tuple[str, ...], report: Report) -> SystemEntry | None:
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
    keys = read_options(node.listing("states"), ENTRY_KEYS, report, phase)
    report.require(node, "system", ENTRY_KEYS, "the entry names no system", "Add system: ClassName.", phase)
    states = tuple(map(normal, keys.get("states", ())))
    if "states" in keys and not states:
        fix = 'Name some, or remove "states" to run it in all.'
        report.add(node.lines["states"], "the system would run in no state", fix, f"{phase}.states")
    for state in states if declared else ():
        if state not in declared:
            fix = report.suggest(state, declared, "states")
            report.add(node.lines["states"], f"state {show(state)} is unknown", fix, f"{phase}.states")
    if "every" in keys and phase == "draw":
        report.add(
            node.lines["every"], 'a draw system runs each frame, so it takes no "every"', "Remove it.", phase
        )
    parameters = report.table(keys.get("with"), "{parameter: value}", f"{phase}.with")
    if "system" not in keys:
        return None
    name, line = normal(keys["system"]), node.entries["system"].line
    side = {"side": keys["side"]} if "side" in keys else {}
    return SystemEntry(name, keys.get("every", 1), report.file, line, parameters, states, **side)
