"""`snapshot`, `restore`, `reset` and the ring of recent ticks, beside plain copies of the live columns."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

import cellengine
from benchmarks import workload
from benchmarks.harness import GAMES, Row, Timed, race, require, within

COUNT = 100_000
RING = 8


def live_columns(world: cellengine.World) -> dict[str, Any]:
    """A view of each field of transform and velocity."""
    query = world.query("transform", "velocity")
    fields = (field for cell in ("transform", "velocity") for field in world.game.cells[cell].fields.values())
    return {field.path: getattr(query[field.cell], field.name) for field in fields}


def _copy(targets: list[Any], sources: list[Any]) -> None:
    for target, source in zip(targets, sources, strict=True):
        np.copyto(target, source)


def state_rows() -> Iterator[Row]:
    """Each snapshot follows a tick, which has changed the systems' attributes."""

    def after_a_tick(system: str) -> Timed:
        world = game.only(system).new_world()
        return Timed(lambda _: world.snapshot(), 20, world.step)

    game, visits = cellengine.load(GAMES / "state"), [0] * 10_000
    sides = [*map(after_a_tick, ("Plain", "Tables", "Changing")), Timed(lambda: copy.deepcopy(visits))]
    plain, tables, changing, copied = race(*sides)
    yield within("snapshot, a system with 1,100,000 constants", tables, plain, "one with a timer alone", 1.5)
    yield Row("snapshot, a system that changes a list of 10,000", changing, copied, "copy.deepcopy", "ms")


def reset_rows() -> Iterator[Row]:
    """Each reset and restore follows a tick, and each reset has another seed."""
    game, seeds = cellengine.load(GAMES / "episodes"), itertools.count(1)

    def rows_of(count: int) -> Iterator[Row]:
        fixed, scattered = ({"Populate": {"count": count, "scatter": each}} for each in (False, True))
        world = game.new_world(parameters=fixed)
        start = world.snapshot()
        world.reset()
        reset = Timed(lambda _: world.reset(next(seeds)), 20, world.step)
        ours, theirs = race(reset, Timed(lambda _: world.restore(start), 20, world.step))
        yield within(f"reset, {count:,} entities", ours, theirs, "restore", 1.5)

        world.reset(parameters=scattered)
        ours, theirs = race(reset, Timed(lambda: game.new_world(next(seeds), parameters=scattered), 20))
        yield within(f"reset with a random start, {count:,} entities", ours, theirs, "new_world", 1)
        for parameters in (scattered, fixed, None):
            world.reset(7, parameters=parameters)
            require(
                world.hash() == game.new_world(7, parameters=world.parameters).hash(), "a reset world is new"
            )

    yield from rows_of(100)
    yield from rows_of(COUNT)


def rows() -> Iterator[Row]:
    world = workload.full_world(COUNT)
    columns = list(live_columns(world).values())
    name, peer = f"{COUNT:,} entities", "copying the columns"
    ours, theirs = race(Timed(world.snapshot, 20), Timed(lambda: [column.copy() for column in columns], 20))
    yield within(f"snapshot, {name}", ours, theirs, peer, 2)

    snapshot, copies, before = world.snapshot(), [column.copy() for column in columns], world.hash()
    world.step()
    ours, theirs = race(Timed(lambda: world.restore(snapshot), 20), Timed(lambda: _copy(columns, copies), 20))
    require(world.hash() == before, "restore brings the state back")
    yield within(f"restore, {name}", ours, theirs, peer, 2)

    history, ring = (
        cellengine.History(world, RING),
        [[column.copy() for column in columns] for _ in range(RING)],
    )
    ours, theirs = race(
        Timed(lambda _: history.record(), 20, world.step),
        Timed(lambda _: _copy(ring[world.tick % RING], columns), 20, world.step),
    )
    yield within(f"record into a ring of {RING} ticks, {name}", ours, theirs, peer, 2)
    yield from reset_rows()
    yield from state_rows()
