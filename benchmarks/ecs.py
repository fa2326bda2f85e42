"""Systems and structural changes, at four sizes, beside EnTT, a C loop, esper, microecs and bitECS."""

import statistics
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.harness import Row, apart, require, within
from benchmarks.peers import with_cellengine
from benchmarks.peers.sides import Side, forms_of
from benchmarks.peers.trial import CALLS, Local, Start

SIZES = (100, 10_000, 100_000, 1_000_000)
ENTT, LOOP, ESPER, MICROECS, BITECS = "EnTT", "the C loop", "esper", "microecs", "bitECS"
ALL = (ENTT, LOOP, ESPER, MICROECS, BITECS)
LARGE = SIZES[2:]

ROUNDS = 9
TURN = 10
"""Milliseconds that a side runs for in a round, unless once through its steps takes longer."""
PATIENCE = 1000
"""Milliseconds after which a slow side sits the remaining rounds out."""


@dataclass(frozen=True)
class Workload:
    """`targets` gives, by peer, the most that our time may be of its time, and at which sizes."""

    steps: tuple[str, ...]
    peers: tuple[str, ...]
    targets: Mapping[str, tuple[float, Sequence[int]]] = field(default_factory=dict)
    slow: tuple[str, ...] = (ESPER, MICROECS)
    """Peers that take too long over 1,000,000 entities for an ordinary run."""
    calls: int = 0


WORKLOADS = {
    "bounce": Workload(("move and bounce",), ALL, {ENTT: (0.5, LARGE)}, slow=()),
    "half": Workload(("bounce, a random half matching",), ALL, {ENTT: (0.8, LARGE)}),
    "churn": Workload(("bounce, a random half after 1,000 rounds of churn",), ALL, {ENTT: (0.8, LARGE)}),
    "mixed": Workload(("seven mixed systems",), (ENTT, ESPER, MICROECS, BITECS), {ENTT: (1, [100_000])}),
    "bulk": Workload(
        ("bulk spawn", "bulk add", "bulk remove", "bulk despawn"),
        (ENTT, ESPER, MICROECS, BITECS),
        {ENTT: (1, [100_000])},
    ),
    "transforms": Workload(("world transforms, four deep",), ALL, {LOOP: (2, [100_000])}),
    "twenty": Workload(("twenty systems",), ALL, {ENTT: (8, [100])}),
    "single": Workload(
        ("one spawn", "one add", "one field read and written", "one despawn"),
        (ESPER, MICROECS),
        {ESPER: (4, SIZES)},
        slow=(MICROECS,),
        calls=CALLS,
    ),
    "uncompiled": Workload(("bounce as Python",), (ESPER,), {ESPER: (1.5, SIZES)}, slow=()),
}


def _check(sides: Mapping[Side, str], workload: Workload) -> dict[Side, float]:
    """Take the first steps on every side and compare the results. Returns the time of once through."""
    steps = len(workload.steps)
    stride = 3 if steps == 1 else 1
    taken = dict.fromkeys(sides, 0.0)
    for step in workload.steps:
        expected = None
        for side, name in sides.items():
            taken[side] += min(side.run(stride))
            sums = side.sums()
            expected = expected or sums
            # Only sines and cosines are inexact. In any other total, one entity's error is far above this.
            same = len(sums) == len(expected) and np.allclose(sums, expected, rtol=1e-12, atol=1e-5)
            require(same, f"after {step}, {name} has the totals {sums}, and cellengine {expected}")
    return taken


def _race(once: Mapping[Side, float], steps: int) -> dict[Side, list[float]]:
    """Each side's median milliseconds for each step. Sides take turns, and the first round is a warm-up."""
    samples: dict[Side, list[float]] = {side: [] for side in once}
    for turn in range(ROUNDS + 1):
        for side, times in samples.items():
            if not turn and once[side] < PATIENCE / 4:
                once = {**once, side: sum(side.run(steps * _repeats(once[side], 4 * TURN))[-steps:])}
            elif turn and sum(times) < PATIENCE:
                times += side.run(steps * _repeats(once[side], TURN))
    return {
        side: [statistics.median(times[step::steps]) for step in range(steps)]
        for side, times in samples.items()
    }


def _repeats(once: float, wanted: float) -> int:
    return int(min(wanted / max(once, 1e-3), 2000)) + 1


def _row(name: str, workload: Workload, count: int, peer: str, ours: float, theirs: float) -> Row:
    unit, scale = ("ns", 1e6 / workload.calls) if workload.calls else ("ms", 1)
    ours, theirs = ours * scale, theirs * scale
    times, sizes = workload.targets.get(peer, (0, ()))
    if count in sizes:
        return within(name, ours, theirs, peer, times, unit)
    if peer in (MICROECS, BITECS) and count >= 10_000:
        return Row(name, ours, theirs, peer, unit, "ahead of the peer", ours < theirs)
    return Row(name, ours, theirs, peer, unit)


def _rows_at(key: str, count: int, thorough: bool) -> Iterator[Row]:
    workload, ours = WORKLOADS[key], Local(with_cellengine.WORKLOADS)
    sides: dict[Side, str] = {ours: "cellengine"}
    absent = {}
    for peer in workload.peers:
        if peer in workload.slow and count >= SIZES[-1] and not thorough:
            absent[peer] = "left out for its slowness; --thorough runs it"
        elif isinstance(forms := forms_of(peer), str):
            absent[peer] = f"missing: {forms}"
        else:
            sides |= dict.fromkeys(forms, peer)
    with ExitStack() as stack:
        file = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "start"
        np.array(Start.of(count)).tofile(file)
        for side in sides:
            side.begin(key, count, str(file))
            stack.callback(side.end)
        times = _race(_check(sides, workload), len(workload.steps))
    for step, title in enumerate(workload.steps):
        name, own = f"{title}, {count:,} entities", times[ours][step]
        for peer in workload.peers:
            best = min((times[side][step] for side in sides if sides[side] == peer), default=0)
            row = _row(name, workload, count, peer, own, best)
            yield Row(name, row.ours, None, peer, row.unit, note=absent[peer]) if peer in absent else row


def rows(key: str, sizes: Sequence[int] = SIZES, thorough: bool = False) -> Iterator[Row]:
    for count in sizes:  # On a heap that larger sizes have scrambled, esper takes up to three times as long.
        yield from apart(_rows_at, key, count, thorough)
