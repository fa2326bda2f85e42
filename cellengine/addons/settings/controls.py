"""A player's own keys and buttons, in place of those that game.yaml binds."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cellengine.addons.input.bindings import BUTTONS, PAD, SIDES, InputMap
from cellengine.core.errors import error, show, suggest

Buttons = tuple[str, ...]


def listed_controls(declared: InputMap) -> dict[str, Buttons]:
    """The buttons of each action, and of each side of an axis, by names such as "jump" and "2.move.left".

    A later player is not listed if they have just the first one's gamepad buttons. They follow the first.
    """
    found: dict[str, Buttons] = {}
    for player, bindings in enumerate(declared.bindings):
        if not _follows(declared, player):
            for control, sides in bindings.items():
                found |= dict(zip(_names(declared, player, control), sides, strict=True))
    return found


def with_controls(declared: InputMap, chosen: Mapping[str, Buttons]) -> InputMap:
    """The map with these buttons."""

    followers = [_follows(declared, player) for player in range(len(declared.bindings))]

    def buttons(player: int, control: str) -> tuple[Buttons, ...]:
        follows, own = followers[player], declared.bindings[player][control]
        names = _names(declared, 0 if follows else player, control)
        sides = (chosen.get(name, side) for name, side in zip(names, own, strict=True))
        return tuple(tuple(each for each in side if not follows or each in PAD) for side in sides)

    bindings = ({name: buttons(player, name) for name in own} for player, own in enumerate(declared.bindings))
    return replace(declared, bindings=tuple(bindings))


def rebound(controls: Mapping[str, Buttons], name: str, button: str) -> dict[str, Buttons]:
    """The controls, with `button` in place of one control's first key, or first button of a gamepad.

    A control that had `button` gets the one that it replaces, so that none is left without.
    """
    if name not in controls:
        raise error(f"the control {show(name)} is unknown", suggest(name, controls, "controls"))
    if button not in BUTTONS:
        raise error(f"{show(button)} is not a key or a button", suggest(button, BUTTONS, "keys and buttons"))
    old = next((each for each in controls[name] if (each in PAD) == (button in PAD)), None)
    changed = dict(controls)
    if button in controls[name]:  # No other control is concerned, even one that shares the button.
        return changed | {name: tuple(dict.fromkeys((button, *controls[name])))}
    for other, buttons in controls.items():
        # Each player has a gamepad of their own, and all share the keyboard.
        if other != name and (button not in PAD or _player(other) == _player(name)):
            changed[other] = tuple(
                dict.fromkeys(filter(None, (old if each == button else each for each in buttons)))
            )
    changed[name] = (button, *(each for each in controls[name] if each != old))
    return changed


def is_buttons(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) and each in BUTTONS for each in value)


def _follows(declared: InputMap, player: int) -> bool:
    return player > 0 and all(
        set(own) == set(first).intersection(PAD)
        for control, sides in declared.bindings[player].items()
        for own, first in zip(sides, declared.bindings[0][control], strict=True)
    )


def _names(declared: InputMap, player: int, control: str) -> list[str]:
    name = f"{player + 1}.{control}" if player else control
    return [f"{name}.{side}" for side in SIDES.get(declared.controls[control], ())] or [name]


def _player(name: str) -> str:
    first = name.partition(".")[0]
    return first if first.isdecimal() else "1"
