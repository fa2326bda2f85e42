"""Wind and rain. This uses each part of the plugin contract once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from cellengine import Array, Assets, CellEngineError, Hooks, Plugin, Problem, World, f64, native
from cellengine.plugin import Check


class Settings(pydantic.BaseModel):
    """The `weather` section of game.yaml."""

    wind: float = pydantic.Field(default=20, ge=-500, le=500, description="Pixels a second, to the right.")
    forecast: str = pydantic.Field(default="spring", description="A .forecast file under assets/.")
    ticks_per_day: int = pydantic.Field(default=120, ge=1)


@dataclass
class Shower:
    """One spell of rain. A system may keep these on `self`, and they are then saved."""

    began: int
    strength: float


def read_forecast(assets: Assets, path: Path) -> list[float]:
    """A .forecast file has a line for each day, with how hard it rains."""
    days = []
    for number, line in enumerate(path.read_text("utf-8-sig", "replace").splitlines(), 1):
        try:
            days += map(float, line.split())
        except ValueError:
            problem = Problem("this is not a number", "Write one such as 0.5.", str(path), number)
            raise CellEngineError(problem) from None
    return days or [0.0]


@native
def wrapped(values: Array[f64], index: int) -> float:
    return float(values[index % len(values)])


class Weather(Hooks):
    """`world.weather`. It keeps no state of its own: that is in the `sky` resource, which is saved."""

    def __init__(self, world: World, settings: Settings) -> None:
        self._world, self._settings = world, settings
        self.wind = settings.wind
        self.gusts = settings.wind * np.array([0.5, 0.75, 1, 1.5, 1, 0.75])

    def gust_at(self, x: float) -> float:
        """The wind at a place. This uses numpy, so compiled systems run what `WeatherPlugin.calls` gives."""
        return float(self.gusts.take(int(x // 64), mode="wrap"))

    def rain_at(self, tick: int) -> float:
        days: list[float] = self._world.game.assets.read(self._settings.forecast, ".forecast")
        return days[tick // self._settings.ticks_per_day % len(days)]

    def before_systems(self) -> None:
        sky = self._world.resource("sky")
        before, sky.rain = sky.rain, self.rain_at(self._world.tick)
        if sky.rain and not before:
            self._world.call_systems("on_rain", sky.rain)


class WeatherPlugin(Plugin):
    sections = {"weather": Settings}
    system_hooks = {"on_rain": ["strength"]}

    def asset_readers(self) -> Mapping[str, Callable[[Assets, Path], Any]]:
        return {".forecast": read_forecast}

    def services(self) -> Mapping[str, Callable[[World], Any]]:
        return {"weather": lambda world: Weather(world, self.settings["weather"])}

    def calls(self) -> Mapping[Any, Any]:
        return {Weather.gust_at: lambda weather, x: wrapped(weather.gusts, int(x // 64))}

    def attach(self, world: World) -> None:
        world.hooks.add(world.services["weather"])

    def check(self, check: Check) -> None:
        for node in check.nodes("wet"):
            check.needs("Soak", "it will never get wet", "wet", node)
        if check.game:
            with check.catching("weather.forecast"):
                check.game.assets.read(self.settings["weather"].forecast, ".forecast")
