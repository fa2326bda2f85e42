"""Piles and stacks beside pymunk, whose bodies may not spin. Both have the same step, gravity and friction.

Both let bodies sleep after the same time. pymunk has its default of 10 iterations, which favours its speed:
it leaves far more overlap than we do, and still does with 50 or 100.
"""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pymunk
from scipy.spatial import cKDTree

import cellengine
from benchmarks.harness import GAMES, Row, faster, require

GRAVITY, FRICTION, DT, DROWSY = 980.0, 0.6, 1 / 60, 0.25
TICKS, TURN = 500, 20
"""A run lasts TICKS. The two sides take turns, so that a noisy moment hits both."""


class Heap(NamedTuple):
    """Bodies of one size, which are balls or crates, and walls as rows of x, y, width and height.

    `drift` is their speed along x. `settling` is about how many ticks pass before ours sleep.
    """

    name: str
    places: Any
    drift: Any
    size: float
    round: bool
    walls: list[tuple[float, float, float, float]]
    settling: int


def pile() -> Heap:
    """They tumble from a loose lattice into a pit, which they fill to a depth of about 55."""
    row, column = np.divmod(np.arange(5000), 71)
    luck = np.random.default_rng(1)
    x, drift = -490 + 14 * column + luck.uniform(-2, 2, 5000), luck.normal(0, 20, 5000)
    walls = [(0.0, 50.0, 1200.0, 100.0), (-550.0, -500.0, 100.0, 1200.0), (550.0, -500.0, 100.0, 1200.0)]
    return Heap("a pile of 5,000 balls", np.c_[x, -8 - 12 * row], drift, 10, True, walls, 300)


def stacks() -> Heap:
    """Each crate starts a little above the one below."""
    column, row = np.divmod(np.arange(1500), 30)
    x = 48 * column + np.random.default_rng(1).uniform(-1, 1, 1500)
    return Heap(
        "50 stacks of 30 crates", np.c_[x, -17 - 33 * row], 0 * x, 32, False, [(1200, 50, 2600, 100)], 40
    )


def ours(heap: Heap) -> tuple[Callable[[], Any], Callable[[], Any]]:
    """A function that steps, and one that gives the places."""
    world = cellengine.load(GAMES / "bodies").new_world()
    for x, y, width, height in heap.walls:
        wall = {"shape": "box", "width": width, "height": height, "response": "fixed"}
        world.spawn(transform={"x": x, "y": y}, collider=wall)
    collider = {"radius": heap.size / 2, "width": heap.size, "height": heap.size, "response": "push"}
    ids = world.spawn_many(
        None,
        len(heap.places),
        transform={"x": heap.places[:, 0], "y": heap.places[:, 1]},
        velocity={"x": heap.drift},
        rigid_body={"gravity_y": GRAVITY, "friction": FRICTION},
        collider=collider | {"shape": "circle" if heap.round else "box"},
    )
    return world.step, lambda: np.c_[world.transforms(ids).x, world.transforms(ids).y]


def theirs(heap: Heap) -> tuple[Callable[[], Any], Callable[[], Any]]:
    space, bodies = pymunk.Space(), []
    space.gravity, space.sleep_time_threshold = (0, GRAVITY), DROWSY
    for x, y, width, height in heap.walls:
        body = pymunk.Body(body_type=pymunk.Body.STATIC)
        body.position = x, y
        wall = pymunk.Poly.create_box(body, (width, height))
        wall.friction = math.sqrt(FRICTION)  # pymunk multiplies the two.
        space.add(body, wall)
    for x, y, drift in np.c_[heap.places, heap.drift].tolist():
        bodies.append(body := pymunk.Body(1, math.inf))
        body.position, body.velocity, size = (x, y), (drift, 0), heap.size
        shape = pymunk.Circle(body, size / 2) if heap.round else pymunk.Poly.create_box(body, (size, size))
        shape.friction = math.sqrt(FRICTION)
        space.add(body, shape)
    return lambda: space.step(DT), lambda: np.array([body.position for body in bodies])


def overlap(heap: Heap, places: Any) -> float:
    """The mean depth of the overlaps between bodies, in percent of their size."""
    a, b = (
        cKDTree(places).query_pairs(heap.size * 1.001, p=2 if heap.round else np.inf, output_type="ndarray").T
    )
    apart = np.linalg.norm(places[a] - places[b], 2 if heap.round else np.inf, axis=1)
    return float((1 - apart / heap.size).clip(0).mean() * 100)


def take_turns(steps: list[Callable[[], Any]], ticks: int) -> list[float]:
    """Each side's mean milliseconds for a tick."""
    spent = [0.0] * len(steps)
    for _ in range(ticks // TURN):
        for side, step in enumerate(steps):
            started = time.perf_counter()
            for _ in range(TURN):
                step()
            spent[side] += time.perf_counter() - started
    return [1000 * seconds / ticks for seconds in spent]


def rows() -> Iterator[Row]:
    for heap in pile(), stacks():
        warm, _ = ours(heap)
        take_turns([warm], 3 * TURN)
        (step, places), (peer_step, peer_places) = ours(heap), theirs(heap)
        early, late = (
            take_turns([step, peer_step], ticks) for ticks in (heap.settling, TICKS - heap.settling)
        )
        mean, peer_mean = np.average([early, late], 0, [heap.settling, TICKS - heap.settling]).tolist()
        yield faster(f"{heap.name}, a tick of the whole run", mean, peer_mean, "pymunk", 2)
        yield faster(f"{heap.name}, a tick while settling", early[0], early[1], "pymunk", 2)
        yield Row(f"{heap.name}, a tick after that", late[0], late[1], "pymunk", "ms")
        errors = overlap(heap, places()), overlap(heap, peer_places())
        require(places()[:, 1].max() < 0 and peer_places()[:, 1].max() < 0, "nothing fell through the floor")
        yield Row(f"{heap.name}, mean overlap at rest", errors[0], errors[1], "pymunk", "%")
