"""Reads the `input` key of game.yaml."""

from typing import Annotated, Any, Literal

import pydantic

from cellengine.addons.input import INPUT_MARK
from cellengine.addons.input.bindings import BUTTONS, PAD, POINTER, SIDES, Binding, InputMap, Kind, fields_of
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, show
from cellengine.core.parsing.names import check_field_name, normal
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.tree import Items, MappingNode, Node, Scalar, describe, is_null
from cellengine.core.schema.option_value import read_options

_PLAYER_KEYS: dict[str, Any] = {"actions": Node, "axes": Node}
INPUT_KEYS = _PLAYER_KEYS | {
    "pointer": bool,
    "dead_zone": Annotated[float, pydantic.Field(ge=0, lt=1)],
    "players": Node,
}
AXIS_KEYS: dict[str, Any] = {
    **dict.fromkeys((*SIDES["axis"], *SIDES["direction"]), Node),
    "stick": Literal["left", "right"],
}
PLAYER_COUNT = {"players": Annotated[int, pydantic.Field(ge=1, le=limits.INPUT_PLAYERS)]}
_AXIS_FORMS = "{minus: q, plus: e}, or {left: a, right: d, up: w, down: s}"
_NOUNS = {
    "action": "an action",
    "axis": "an axis with minus and plus",
    "direction": "an axis with four sides",
}


def read_input(node: Node, report: Report) -> InputMap:
    """What is wrong is reported, and left out."""
    table = report.table(node, "{actions: {fire: space}}", "input")
    keys = read_options(table, INPUT_KEYS, report, "input")
    reader = _BindingReader(report)
    if keys.get("pointer"):
        reader.declare(POINTER, "pointer", table.lines["pointer"], "input.pointer")
    shared = reader.bindings(keys, "input")
    # There is one keyboard and one mouse, but each player may have a gamepad.
    pads = {
        name: tuple(tuple(button for button in side if button in PAD) for side in sides)
        for name, sides in shared.items()
    }
    own = _players(table, reader)
    bindings = tuple((pads if number else shared) | each for number, each in enumerate(own or [{}]))
    return InputMap(reader.controls, bindings, bool(own), keys.get("dead_zone", InputMap.dead_zone))


def _players(table: MappingNode, reader: "_BindingReader") -> list[dict[str, Binding]]:
    node, report, place = table.entries.get("players"), reader.report, "input.players"
    if node is None or is_null(node):
        return []
    if isinstance(node, Scalar):
        only = MappingNode(node.line, {"players": node}, {"players": node.line})
        return [{}] * int(read_options(only, PLAYER_COUNT, report, "input").get("players", 1))
    items = report.items(node, "a number, or a list with each player's actions and axes", place)
    if isinstance(node, Items) and not 1 <= len(items) <= limits.INPUT_PLAYERS:
        report.add(
            node.line, f"there are {len(items):,} players", f"List 1 to {limits.INPUT_PLAYERS:,}.", place
        )
        return [{}]
    tables = (report.table(item, "{actions: {fire: space}}", place) for item in items)
    return [reader.bindings(read_options(each, _PLAYER_KEYS, report, place), place) for each in tables]


class _BindingReader:
    def __init__(self, report: Report) -> None:
        self.report = report
        self.controls: dict[str, Kind] = {}
        self._owners = {INPUT_MARK: "the engine", "eid": "the engine"}

    def declare(self, name: str, kind: Kind, line: int, place: str) -> bool:
        """Whether the control can be added, or is there already."""
        if self.controls.get(name) == kind:
            return True
        fields = [field for field, _ in fields_of(name, kind)]
        taken = next((field for field in fields if field in self._owners), None)
        if name in self.controls:
            cause = f"{show(name)} is already {_NOUNS.get(self.controls[name], 'the pointer')}"
            self.report.add(line, cause, "Rename one of the two.", place)
        elif taken:
            cause = f"it needs the field {show(taken)}, which belongs to {self._owners[taken]}"
            self.report.add(line, cause, "Rename it.", place)
        elif len(self.controls) >= limits.INPUT_CONTROLS:
            cause = f"there are more than {limits.INPUT_CONTROLS} actions and axes, which is the limit"
            self.report.add(line, cause, "Remove some.", place)
        else:
            try:
                for field in (name, *fields):
                    check_field_name(field)
            except CellEngineError as failure:
                self.report.absorb(failure, line, place)
                return False
            self.controls[name] = kind
            self._owners |= dict.fromkeys(fields, show(name))
            return True
        return False

    def bindings(self, keys: dict[str, Any], within: str) -> dict[str, Binding]:
        found = {}
        for section, example in (
            ("actions", "{fire: [space, pad_a]}"),
            ("axes", "{turn: {minus: q, plus: e}}"),
        ):
            table = self.report.table(keys.get(section), example, f"{within}.{section}")
            for name, node in table.entries.items():
                place = f"{within}.{section}.{name[:60]}"
                kind: Kind = "action"
                if section == "axes":
                    kind, sides = self._axis(node, place)
                else:
                    sides = (self._buttons(node, place),)
                if self.declare(normal(name), kind, table.lines[name], place):
                    found[normal(name)] = sides
        return found

    def _axis(self, node: Node, place: str) -> tuple[Kind, Binding]:
        table = self.report.table(node, _AXIS_FORMS, place)
        keys = read_options(table, AXIS_KEYS, self.report, place)
        kind: Kind = "axis" if keys.keys() & SIDES["axis"] else "direction"
        if kind == "axis" and keys.keys() - SIDES["axis"]:
            self.report.add(node.line, "an axis has two sides or four", f"Write {_AXIS_FORMS}.", place)
        elif not table.entries and (isinstance(node, MappingNode) or is_null(node)):
            self.report.add(node.line, "the axis has no sides", f"Write {_AXIS_FORMS}.", place)
        stick = [keys["stick"]] if "stick" in keys and kind == "direction" else []
        return kind, tuple(
            (*self._buttons(keys.get(side), place), *(f"pad_{hand}_stick_{side}" for hand in stick))
            for side in SIDES[kind]
        )

    def _buttons(self, node: Node | None, place: str) -> tuple[str, ...]:
        if node is None or is_null(node):
            return ()
        found = []
        for item in node.items if isinstance(node, Items) else [node]:
            if not isinstance(item, Scalar):
                cause = f"expected a key or a button, but found {describe(item)}"
                self.report.add(item.line, cause, "Write a name such as space, or a list of names.", place)
            elif item.text.lower() in BUTTONS:
                found.append(item.text.lower())
            else:
                fix = self.report.suggest(item.text, BUTTONS, "keys and buttons")
                self.report.add(item.line, f"{describe(item)} is not a key or a button", fix, place)
        return tuple(dict.fromkeys(found))
