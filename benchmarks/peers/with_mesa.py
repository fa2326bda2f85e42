"""Mesa's own example models, in a process of their own. For each line "NAME SEED TICKS" it prints the
milliseconds that making and running the model took, and then the model's totals.
"""

import gc
import sys
import time
from collections.abc import Callable
from typing import Any
from unittest import mock

import numpy as np
from mesa import DataCollector
from mesa.examples.advanced.wolf_sheep.agents import Sheep, Wolf
from mesa.examples.advanced.wolf_sheep.model import WolfSheep, WolfSheepScenario
from mesa.examples.basic.boid_flockers.model import BoidFlockers, BoidsScenario
from mesa.examples.basic.schelling.model import Schelling, SchellingScenario


def boids(seed: int) -> Any:
    space = {"width": 150, "height": 150}
    return BoidFlockers(BoidsScenario(rng=seed, population_size=400, vision=15, separation=1, **space))


def schelling(seed: int) -> Any:
    return Schelling(SchellingScenario(rng=seed, width=100, height=100, radius=2))


def wolves(seed: int) -> Any:
    sheep = {"initial_sheep": 1000, "sheep_reproduce": 0.4, "sheep_gain_from_food": 5}
    pack = {"initial_wolves": 500, "wolf_reproduce": 0.2, "wolf_gain_from_food": 13}
    field = {"width": 100, "height": 100, "grass_regrowth_time": 10}
    return WolfSheep(WolfSheepScenario(rng=seed, **sheep, **pack, **field))


def neighbours(model: Any) -> list[float]:
    return [np.mean([len(bird.get_neighbors_in_radius(bird.vision)[0]) for bird in model.agents]).item()]


MODELS: dict[str, tuple[Callable[[int], Any], Callable[[Any], list[float]]]] = {
    "boids": (boids, neighbours),
    "schelling": (schelling, lambda model: [len(model.agents), model.happy]),
    "wolves": (wolves, lambda model: [len(model.agents_by_type[kind]) for kind in (Sheep, Wolf)]),
}


def serve() -> None:
    for line in sys.stdin:
        name, seed, ticks = line.split()
        make, totals = MODELS[name]
        gc.collect()
        started = time.perf_counter()
        model = make(int(seed))
        counts = []
        for _ in range(int(ticks)):
            model.step()
            if name == "wolves":  # Their numbers swing, so they are averaged over the run.
                counts.append(totals(model))
        spent = (time.perf_counter() - started) * 1000
        print(spent, *np.mean(counts or [totals(model)], axis=0), flush=True)


def skip(*arguments: Any) -> None:
    """Takes the place of what the examples gather for their charts, which is no part of the rules."""


if __name__ == "__main__":
    gc.disable()
    with (
        mock.patch.object(DataCollector, "collect", skip),
        mock.patch.multiple(BoidFlockers, update_average_heading=skip, calculate_angles=skip),
    ):
        serve()
