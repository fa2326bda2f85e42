"""A system that steers with sin, cos and atan2, beside a C loop that calls the C library's."""

import ctypes
from collections.abc import Iterator

import numpy as np

import cellengine
from benchmarks.harness import GAMES, Row, Timed, race, require, within
from benchmarks.peers.sides import Unavailable, built

COUNT = 100_000


def rows() -> Iterator[Row]:
    name = f"steering with sin, cos and atan2, {COUNT:,} entities"
    ranges = {"x": (0, 1000), "y": (0, 1000), "rotation": (-3, 3)}
    rng = np.random.default_rng(1)
    start = {field: rng.uniform(*ends, COUNT).astype(np.float32) for field, ends in ranges.items()}
    world = cellengine.load(GAMES / "steering").new_world()
    world.spawn_many(None, COUNT, transform=start)
    world.step()
    try:
        library = built("cc", "steering.c", "-shared", "-fPIC")
    except Unavailable as reason:
        yield Row(name, race(Timed(world.step, 3))[0], None, "the C loop", "ms", note=str(reason))
        return
    steer, columns = ctypes.CDLL(str(library)).steer, [each.ctypes for each in start.values()]
    steer(COUNT, *columns)
    ours, peer = race(Timed(world.step, 3), Timed(lambda: steer(COUNT, *columns), 3))
    at = world.query("transform").transform
    gaps = np.hypot(at.x - start["x"], at.y - start["y"])
    require(gaps.max() < 0.01, "both sides steer every entity to the same place")
    yield within(name, ours, peer, "the C loop", 0.5)
