"""Four simulations, written the way that one first writes them, beside the same rules in plain C.

Both sides start from the same numbers. The time is that of making the world and playing all its ticks.
"""

import ctypes
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

import cellengine
from benchmarks.harness import GAMES, Row, Timed, race, require, within
from benchmarks.peers.sides import Unavailable, built
from cellengine import World

PEER = "the C loop"
Numbers = NDArray[Any]


@dataclass(frozen=True)
class Simulation:
    """The sides' totals must agree to within the share `tolerance`, after `checked_ticks`."""

    title: str
    target: float
    ticks: int
    start: Callable[[np.random.Generator], Numbers]
    fill: Callable[[World, Numbers], None]
    totals: Callable[[World], list[float]]
    checked_ticks: int
    tolerance: float


def birds(rng: np.random.Generator) -> Numbers:
    return np.concatenate([rng.uniform(0, 150, (2, 400)), rng.uniform(-1, 1, (2, 400))])


def add_birds(world: World, start: Numbers) -> None:
    x, y, vx, vy = start
    world.spawn_many(
        None, len(x), transform={"x": x, "y": y}, bird={"vx": vx, "vy": vy}, collider={"radius": 0}
    )


def bird_totals(world: World) -> list[float]:
    flock = world.query("bird", "transform")
    return [flock.transform.x.sum(), flock.bird.vy.sum()]


def _add_horde(world: World, start: Numbers) -> None:
    for prefab, (x, y) in zip(("enemy", "shot"), np.split(start, [10_000], axis=1), strict=True):
        world.spawn_many(prefab, len(x), transform={"x": x, "y": y})


def _forest(rng: np.random.Generator) -> Numbers:
    trees = (rng.random((500, 500)) < 0.9).astype(np.uint8)
    trees[0] = 2
    return trees


def _plant(world: World, start: Numbers) -> None:
    world.resource("forest").trees = start


def _pasture(rng: np.random.Generator) -> Numbers:
    """The x, y and energy of 1,000 sheep and 500 wolves, and then how long each square's grass needs."""
    energy = rng.integers(1, np.repeat([11, 27], [1000, 500]))
    wait = rng.integers(1, 11, 10_000) * (rng.random(10_000) < 0.5)
    return np.concatenate([rng.integers(0, 100, 3000), energy, wait], dtype=float)


def _add_animals(world: World, start: Numbers) -> None:
    kinds = np.split(start[:4500].reshape(3, -1), [1000], axis=1)
    for prefab, (x, y, energy) in zip(("sheep", "wolf"), kinds, strict=True):
        world.spawn_many(prefab, len(x), transform={"x": x, "y": y}, animal={"energy": energy})
    world.resource("meadow").wait = start[4500:].reshape(100, 100).astype(int)


def animal_totals(world: World) -> list[float]:
    return [len(world.query("sheep")), len(world.query("wolf"))]


SIMULATIONS = {
    # Neighbours are summed in another order, and flocking magnifies the last bits in the long run.
    "flocking": Simulation("flocking, 400 birds", 3, 100, birds, add_birds, bird_totals, 20, 1e-9),
    # In these two the sides draw other random numbers.
    "survivors": Simulation(
        "survivors, 10,000 enemies and 500 shots",
        3,
        30,
        lambda rng: rng.uniform(-1000, 1000, (2, 10_500)),
        _add_horde,
        lambda world: [world.resource("player").kills],
        30,
        0.15,
    ),
    "wolfsheep": Simulation(
        "wolves and sheep, 1,500 at first", 5, 100, _pasture, _add_animals, animal_totals, 100, 0.15
    ),
    "forestfire": Simulation(
        "forest fire, 250,000 squares",
        3,
        100,
        _forest,
        _plant,
        lambda world: [int((world.resource("forest").trees == 3).sum())],
        100,
        0,
    ),
}


def _row(key: str, simulation: Simulation) -> Row:
    game, start = cellengine.load(GAMES / key), simulation.start(np.random.default_rng(1))

    def play(ticks: int = simulation.ticks) -> World:
        world = game.new_world(seed=1)
        simulation.fill(world, start)
        world.step(ticks)
        return world

    name, ours = simulation.title, simulation.totals(play(simulation.checked_ticks))
    try:
        library = ctypes.CDLL(str(built("cc", "limit.c", "-shared", "-fPIC", "-ffp-contract=off")))
    except Unavailable as reason:
        return Row(name, race(Timed(play))[0], None, PEER, "ms", note=str(reason))
    theirs = np.zeros(len(ours))

    def play_in_c(ticks: int = simulation.ticks) -> None:
        library[key](start.ctypes, ticks, theirs.ctypes)

    play_in_c(simulation.checked_ticks)
    same = np.allclose(ours, theirs, rtol=simulation.tolerance, atol=0)
    require(same, f"{key} has the totals {ours}, and in C {theirs}")
    our_time, their_time = race(Timed(play), Timed(play_in_c))
    return within(name, our_time, their_time, PEER, simulation.target)


def rows() -> Iterator[Row]:
    for key, simulation in SIMULATIONS.items():
        yield _row(key, simulation)
