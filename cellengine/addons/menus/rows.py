"""The rows of the menus' lists: settings, controls and save slots, as the player reads them."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from cellengine.addons.input.bindings import PAD
from cellengine.addons.settings.settings import VOLUME
from cellengine.core.schema.message import tr
from cellengine.draw.player_side import PlayerSide


def label(side: PlayerSide, key: str, name: str) -> str:
    """The translation with this key if the game has one, and otherwise the name made readable."""
    plain = name.replace("_", " ").replace(".", " ")
    return tr(key) if key in side.world.translations else plain[:1].upper() + plain[1:]


class SettingRow(MutableMapping[str, Any]):
    """What a widget needs of one setting. Writing its "value" changes the setting."""

    def __init__(self, side: PlayerSide, name: str) -> None:
        self._settings, self._name = side.world.settings, name
        setting = self._settings.describe(name)
        if name == "language":
            options = {code: side.world.translations.name(code) for code in setting.options}
        else:
            options = {each: label(side, f"settings.{name}.{each}", each) for each in setting.options}
        text = label(side, f"settings.{name}", name.removeprefix(VOLUME))
        self._facts = setting._asdict() | {"name": name, "text": text, "options": options}

    def __getitem__(self, key: str) -> Any:
        return self._settings[self._name] if key == "value" else self._facts[key]

    def __setitem__(self, key: str, value: Any) -> None:
        if step := self._facts["step"]:
            low, high = self._facts["min"], self._facts["max"]
            value = min(max(round(low + round((value - low) / step) * step, 12), low), high)
        self._settings[self._name] = value

    def __delitem__(self, key: str) -> None:
        del self._settings[self._name]

    def __iter__(self) -> Iterator[str]:
        return iter((*self._facts, "value"))

    def __len__(self) -> int:
        return len(self._facts) + 1


def setting_rows(side: PlayerSide) -> list[SettingRow]:
    """The volumes come first. The menus' own clicks have none, being too quiet to need one."""
    names = [name for name in side.world.settings if name != f"{VOLUME}ui"]
    return [SettingRow(side, name) for name in sorted(names, key=lambda name: not name.startswith(VOLUME))]


def control_rows(side: PlayerSide) -> list[dict[str, str]]:
    def first(buttons: tuple[str, ...], *, pad: bool) -> str:
        if (button := next((each for each in buttons if (each in PAD) == pad), None)) is None:
            return "-"
        printed = side.window.key_label(button).upper() if side.window else ""
        return printed.strip() or label(side, f"keys.{button}", button.removeprefix("pad_"))

    def text(name: str) -> str:
        player, _, control = name.partition(".")
        if not player.isdecimal() or f"controls.{name}" in side.world.translations:
            return label(side, f"controls.{name}", name)
        return f"{label(side, f'controls.{control}', control)} ({player})"

    return [
        {
            "name": name,
            "text": text(name),
            "key": first(buttons, pad=False),
            "pad": first(buttons, pad=True),
        }
        for name, buttons in side.world.settings.controls.items()
    ]


def slot_rows(saved: list[Any], count: int) -> list[dict[str, Any]]:
    """The numbered slots, used or not, and then any other saves, such as a quick save."""
    found = {slot.name: slot for slot in saved}
    numbered = {f"slot{number}": tr("menu.slot", number=number) for number in range(1, count + 1)}
    rows = []
    for name, text in (
        numbered | {name: name.capitalize() for name in found if name not in numbered}
    ).items():
        row = {"name": name, "text": text, "numbered": name in numbered, "used": name in found}
        if slot := found.get(name):
            when = f"{slot.time:%Y-%m-%d %H:%M}"
            row |= {"summary": slot.summary, "time": when, "seconds": slot.seconds, "picture": slot.picture}
        rows.append(row)
    return rows
