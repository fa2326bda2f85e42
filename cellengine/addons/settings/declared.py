"""The `settings` section of game.yaml: the settings that a game adds to the standard ones."""

from numbers import Real
from typing import Any, NamedTuple

import pydantic

STANDARD = ("fullscreen", "language", "volume", "controls")


class NumberSetting(pydantic.BaseModel):
    """A number that is not from 0 to 1."""

    default: float
    min: float = 0.0
    max: float = 1.0
    step: float = pydantic.Field(default=0.0, ge=0)


class Setting(NamedTuple):
    """What one setting may hold. Its `kind` is "toggle", "slider" or "choice"."""

    kind: str
    default: Any
    options: tuple[str, ...] = ()
    min: float = 0.0
    max: float = 1.0
    step: float = 0.0

    def fits(self, value: object) -> bool:
        if self.kind == "slider":
            return (
                isinstance(value, Real)
                and not isinstance(value, bool)
                and self.min <= float(value) <= self.max
            )
        return isinstance(value, bool) if self.kind == "toggle" else value in self.options

    @property
    def wanted(self) -> str:
        """What to give in place of a value that does not fit."""
        if self.kind == "slider":
            return f"Give a number from {self.min:g} to {self.max:g}."
        return "Give true or false." if self.kind == "toggle" else f"Give one of: {', '.join(self.options)}."


def declare(written: bool | float | list[str] | NumberSetting) -> Setting:
    if isinstance(written, bool):
        return Setting("toggle", written)
    if isinstance(written, list):
        return Setting("choice", written[0], tuple(written))
    number = written if isinstance(written, NumberSetting) else NumberSetting(default=written)
    return Setting("slider", number.default, (), number.min, number.max, number.step)
