"""What a game's `input` declares: its controls, what each player has bound to them, and their fields."""

import string
from collections.abc import Iterator, Mapping
from dataclasses import field
from typing import Literal

from cellengine.addons.input import INPUT, INPUT_MARK
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass

Kind = Literal["action", "axis", "direction", "pointer"]
Binding = tuple[tuple[str, ...], ...]
"""The buttons of each of a control's `SIDES`."""

POINTER = "pointer"
SIDES: Mapping[Kind, tuple[str, ...]] = {
    "axis": ("minus", "plus"),
    "direction": ("left", "right", "up", "down"),
}
_LEFT_RIGHT = ("left", "right")
_PLAIN_KEYS = """
    space apostrophe comma minus period slash semicolon equal backslash grave_accent world_1 world_2 escape
    enter tab backspace insert delete right left down up page_up page_down home end caps_lock scroll_lock
    num_lock print_screen pause menu
"""
_KEYPAD = (*string.digits, "decimal", "divide", "multiply", "subtract", "add", "enter", "equal")
KEYS = (
    *string.ascii_lowercase,
    *string.digits,
    *_PLAIN_KEYS.split(),
    *(f"f{number}" for number in range(1, 26)),
    *(f"kp_{key}" for key in _KEYPAD),
    *(f"{side}_{key}" for side in _LEFT_RIGHT for key in ("bracket", "shift", "control", "alt", "super")),
)
MOUSE = ("mouse_left", "mouse_right", "mouse_middle", "mouse_4", "mouse_5", "wheel_up", "wheel_down")
PAD = (
    *(f"pad_{button}" for button in ("a", "b", "x", "y", "back", "start", "guide")),
    *(f"pad_dpad_{way}" for way in SIDES["direction"]),
    *(f"pad_{side}_{part}" for side in _LEFT_RIGHT for part in ("bumper", "thumb", "trigger")),
    *(f"pad_{side}_stick_{way}" for side in _LEFT_RIGHT for way in SIDES["direction"]),
)
BUTTONS = (*KEYS, *MOUSE, *PAD)


@dataclass(frozen=True)
class InputMap:
    """`bindings` has an entry for each player. With `per_player`, fields are arrays over the players."""

    controls: Mapping[str, Kind] = field(default_factory=dict)
    bindings: tuple[Mapping[str, Binding], ...] = ({},)
    per_player: bool = False
    dead_zone: float = 0.2

    @property
    def buttons(self) -> frozenset[str]:
        """Every button that is bound to anything."""
        return frozenset(
            button
            for player in self.bindings
            for sides in player.values()
            for side in sides
            for button in side
        )

    def cell(self, file: str) -> Cell:
        """The `input` resource."""
        players = len(self.bindings)
        fields = {INPUT_MARK: Field(INPUT, INPUT_MARK, "u16", players)}
        for control, kind in self.controls.items():
            for name, type_ in fields_of(control, kind):
                fields[name] = Field(INPUT, name, type_, shape=(players,) if self.per_player else ())
        return Cell(INPUT, fields, "resource", doc="What the players are doing in this tick.", file=file)


def fields_of(control: str, kind: Kind) -> Iterator[tuple[str, str]]:
    """The name and type of each field that a control has in the resource."""
    if kind == "action":
        yield from ((control + suffix, "bool") for suffix in ("", "_pressed", "_released"))
    elif kind == "axis":
        yield control, "f64"
    else:
        yield from ((control + suffix, "f64") for suffix in ("_x", "_y"))
    if kind == "pointer":
        yield f"{control}_entity", "entity"
