"""Three agent-based models in random order, beside Mesa's own examples, with their rules.

The sizes are the large ones of JuliaDynamics/ABMFrameworksComparison. As there, the time is that of making
the model and running it. The sides draw other random numbers, so we compare the means of their totals.
"""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

import cellengine
from benchmarks.harness import GAMES, Row, Timed, faster, race, require
from benchmarks.natural import add_birds, animal_totals, birds
from benchmarks.peers.sides import Remote, Unavailable, python_with
from cellengine import World

SEEDS = range(1, 6)


@dataclass(frozen=True)
class AgentModel:
    """The sides' totals must agree to within the share `tolerance`.

    Totals that swing are `averaged` over all ticks, since those of the last differ widely from seed to seed.
    """

    title: str
    target: float
    ticks: int
    fill: Callable[[World, np.random.Generator], None]
    totals: Callable[[World], list[float]]
    tolerance: float
    averaged: bool = False


def _neighbours(world: World) -> list[float]:
    """How many others a bird sees, on average."""
    at = world.query("bird", "transform").transform
    dx, dy = ((np.subtract.outer(each, each) + 75) % 150 - 75 for each in (np.array(at.x), np.array(at.y)))
    return [float((np.hypot(dx, dy) <= 15).sum(axis=1).mean() - 1)]


def _settle(world: World, rng: np.random.Generator) -> None:
    groups = rng.integers(1, 3, (100, 100)) * (rng.random((100, 100)) < 0.8)
    x, y = groups.nonzero()
    world.resource("town").group = groups
    world.spawn_many(None, len(x), resident={"x": x, "y": y, "group": groups[x, y]})
    world.step()  # Nobody moves until all have been judged.


def _residents(world: World) -> list[float]:
    happy = world.query("resident").resident.happy
    return [len(happy), int(happy.sum())]


def _stock(world: World, rng: np.random.Generator) -> None:
    wait = rng.integers(0, 10, (100, 100)) * (rng.random((100, 100)) < 0.5)
    world.resource("meadow").grown_at = world.tick + wait
    for prefab, count, meal in ("sheep", 1000, 5), ("wolf", 500, 13):
        x, y = rng.integers(0, 100, (2, count))
        world.spawn_many(
            prefab, count, transform={"x": x, "y": y}, animal={"energy": rng.random(count) * 2 * meal}
        )


MODELS = {
    "boids": AgentModel(
        "flocking in random order",
        200,
        100,
        lambda world, rng: add_birds(world, birds(rng)),
        _neighbours,
        0.2,
    ),
    "schelling": AgentModel("Schelling's segregation in random order", 100, 20, _settle, _residents, 0.02),
    "wolves": AgentModel(
        "wolves and sheep in random order", 100, 100, _stock, animal_totals, 0.12, averaged=True
    ),
}


def _row(key: str, model: AgentModel, mesa: Remote | str) -> Row:
    game = cellengine.load(GAMES / f"mesa_{key}")

    def play(seed: int, ticks: int = model.ticks) -> World:
        world = game.new_world(seed=seed)
        model.fill(world, np.random.default_rng(seed))
        world.step(ticks)
        return world

    def totals(seed: int) -> list[float]:
        world = play(seed, 1 if model.averaged else model.ticks)
        counts = [model.totals(world)]
        for _ in range(model.ticks - 1 if model.averaged else 0):
            world.step()
            counts.append(model.totals(world))
        return list(np.mean(counts, axis=0))

    ours, theirs = [], []
    for seed in SEEDS:
        ours.append([*race(Timed(partial(play, seed)), rounds=3), *totals(seed)])
        if isinstance(mesa, str):
            return Row(model.title, ours[0][0], None, "Mesa", "ms", note=f"missing: {mesa}")
        theirs.append(mesa.ask(f"{key} {seed} {model.ticks}"))
    our_totals, their_totals = (np.mean(runs, axis=0)[1:] for runs in (ours, theirs))
    same = np.allclose(our_totals, their_totals, rtol=model.tolerance, atol=0)
    require(same, f"{key} has the totals {our_totals}, and in Mesa {their_totals}")
    our_time, their_time = (statistics.median(run[0] for run in runs) for runs in (ours, theirs))
    return faster(model.title, our_time, their_time, "Mesa", model.target)


def rows() -> Iterator[Row]:
    mesa: Remote | str
    try:
        mesa = Remote(python_with("mesa"), "-m", "benchmarks.peers.with_mesa", OPENBLAS_NUM_THREADS="1")
        mesa.start()
    except Unavailable as reason:
        mesa = str(reason)
    try:
        for key, model in MODELS.items():
            yield _row(key, model, mesa)
    finally:
        if isinstance(mesa, Remote):
            mesa.end()
