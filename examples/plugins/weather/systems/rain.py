import random
from typing import Any

from cellengine import System

from ..plugin import Shower, Weather


class Soak(System):
    """Rain makes things wet, and then they dry."""

    cells = ["wet"]
    resources = ["sky"]

    def update(self, wet: Any, sky: Any) -> None:
        wet.amount = min(max(wet.amount + (sky.rain - wet.drying) * self.dt, 0), 1)


class Lean(System):
    """Things lean with the gusts that pass over them, and further when they are wet."""

    cells = ["transform", "wet"]
    services = ["weather"]
    weather: Weather
    compiled = True

    def update(self, transform: Any, wet: Any) -> None:
        transform.rotation = self.weather.gust_at(transform.x - self.tick) * (1 + wet.amount) / 400


class Clouds(System):
    """Each shower brings a cloud, which the wind carries off."""

    services = ["weather"]
    weather: Weather
    prefab: str = "cloud"

    def __init__(self) -> None:
        self.showers: list[Shower] = []

    def on_rain(self, strength: float) -> None:
        self.showers = [*self.showers[-9:], Shower(self.tick, strength)]
        place = {"x": random.uniform(-300, 100), "y": random.uniform(-220, -140)}
        self.spawn(self.prefab, transform=place, velocity={"x": self.weather.wind})
