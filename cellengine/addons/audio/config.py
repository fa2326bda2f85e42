"""The `audio` section of game.yaml."""

from typing import Annotated, Any

import pydantic

from cellengine.addons.states import STATE
from cellengine.core.schema.option_value import Name

MASTER, EFFECTS, MUSIC, UI = "master", "effects", "music", "ui"
_PAUSE_NAMES = ("paused", "pause")
_Volume = Annotated[float, pydantic.Field(ge=0, le=100)]


class Bus(pydantic.BaseModel, extra="forbid", frozen=True):
    """A group of sounds."""

    volume: _Volume = 1
    pauses: bool = True
    """Whether its sounds wait while the game is paused."""
    placed: bool = True
    """Whether its sounds are panned, and fade with distance."""


_PLAIN = Bus()
_STANDARD = {MASTER: _PLAIN, EFFECTS: _PLAIN, MUSIC: Bus(placed=False), UI: Bus(pauses=False, placed=False)}


class AudioSettings(pydantic.BaseModel, extra="forbid"):
    buses: dict[Name, Bus | _Volume] = {}
    """Each bus, or only its volume."""
    voices: int = pydantic.Field(default=64, ge=1, le=512)
    """The most sounds that play at once."""
    paused_in: tuple[Name, ...] | None = None
    """The game states that count as a pause. By default, one that is called paused or pause."""


class AudioConfig:
    """The settings, with the standard buses filled in."""

    def __init__(self, settings: AudioSettings, states: tuple[str, ...]) -> None:
        self.voices, self.buses = settings.voices, dict(_STANDARD)
        usual = tuple(state for state in states if state.lower() in _PAUSE_NAMES)
        self.paused_in = usual if settings.paused_in is None else settings.paused_in
        for name, bus in settings.buses.items():
            given = bus.model_dump(exclude_unset=True) if isinstance(bus, Bus) else {"volume": bus}
            self.buses[name] = self.bus(name).model_copy(update=given)

    def bus(self, name: str) -> Bus:
        """A bus that game.yaml does not list is like `effects` as it is by default."""
        return self.buses.get(name, _PLAIN)

    def in_pause_state(self, world: Any) -> bool:
        return bool(self.paused_in) and world.resource(STATE).current in self.paused_in


def config_of(world: Any) -> AudioConfig:
    config: AudioConfig = world.game.plugins.named("audio").config
    return config
