"""A system that steers with sin, cos and atan2, beside a C loop that calls the C library's."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import ExitStack
from unittest import mock

import llvmlite.binding as llvm
import numpy as np

import cellengine
from benchmarks.harness import GAMES, Row, Timed, apart, race, require, within
from benchmarks.peers.sides import Unavailable, built

COUNT = 100_000
_AVX2 = "x86-64-v3"


def rows() -> Iterator[Row]:
    yield from steering(False)
    if platform.machine() == "x86_64" and llvm.get_host_cpu_features().get("avx2"):
        yield from apart(steering, True)


def steering(only_avx2: bool) -> Iterator[Row]:
    name = f"steering with sin, cos and atan2, {COUNT:,} entities{', AVX2 only' if only_avx2 else ''}"
    ranges = {"x": (0, 1000), "y": (0, 1000), "rotation": (-3, 3)}
    rng = np.random.default_rng(1)
    start = {field: rng.uniform(*ends, COUNT).astype(np.float32) for field, ends in ranges.items()}
    with ExitStack() as stack:
        if only_avx2:  # The engine asks LLVM about the processor once, before it first compiles.
            stack.enter_context(mock.patch.object(llvm, "get_host_cpu_name", return_value=_AVX2))
            stack.enter_context(mock.patch.object(llvm, "get_host_cpu_features", llvm.FeatureMap))
        world = cellengine.load(GAMES / "steering").new_world()
        world.spawn_many(None, COUNT, transform=start)
        world.step()
    try:
        library = built("cc", "steering.c", "-shared", "-fPIC", *([f"-march={_AVX2}"] * only_avx2))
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
