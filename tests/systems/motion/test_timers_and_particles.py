"""When timers fire, and what emitters spawn."""

import math

import numpy as np
import pytest

from cellengine import CellEngineError


def test_a_timer_fires_once_until_it_is_started_anew(world, hear):
    heard, e = hear("timer_fired", "entity", "name"), world.spawn(event_timer={"name": "egg"})
    world.spawn(event_timer={"paused": True})
    timer = world.get(e, "event_timer")
    world.step(60)
    assert (timer.fired, timer.finished, timer.time) == (1, True, 1)
    world.step(10)
    assert (timer.fired, timer.finished) == (0, True)
    timer.time = 0
    world.step(100)
    assert heard == [(60, e, "egg"), (130, e, "egg")]


@pytest.mark.parametrize(("seconds", "count"), [(0.1, 100), (0.025, 400), (0.001, 10_000), (0, 600)])
def test_a_repeating_timer_does_not_drift(world, hear, seconds, count):
    heard = hear("timer_fired", "times")
    world.spawn(event_timer={"seconds": seconds, "repeat": True})
    world.step(600)
    assert sum(times for _, times in heard) == count and heard[-1][0] == 600


@pytest.mark.parametrize(
    ("emitter", "count", "stays"),
    [
        ({"rate": 7}, 14, True),
        ({"rate": 1000, "seconds": 0.51}, 510, False),
        ({"burst": 5}, 5, False),
        ({"rate": 180, "prefab": "rare"}, 8, True),
        ({"burst": 5, "burst_every": 0.5}, 20, True),
        ({"burst": 5, "burst_every": 0.5, "seconds": 1}, 10, False),
        ({"burst": 5, "rate": 9, "paused": True}, 0, True),
    ],
)
def test_how_many(world, emitter, count, stays):
    e = world.spawn(particle_emitter={"life": 9, "despawn": True, **emitter})
    world.step(120)
    assert (len(world.query("particle_life", "sprite")), world.alive(e)) == (count, stays)


def test_the_fan_starts_at_the_emitter_and_turns_with_it(world):
    ship = world.spawn(transform={"x": 50, "z": 2, "rotation": math.pi / 2})
    fan = {"direction": 0.5, "spread": 1, "radius": 3, "speed_spread": 20, "life_spread": 0.5}
    world.spawn(transform={"x": 10}, node={"parent": ship}, particle_emitter={"burst": 5000, **fan})
    world.step()
    q = world.query("particle_life", "transform", "velocity")
    for values, ends in [
        (np.arctan2(q.velocity.y, q.velocity.x) - math.pi / 2, (0, 1)),
        (np.hypot(q.velocity.x, q.velocity.y), (80, 120)),
        (np.hypot(q.transform.x - 50, q.transform.y - 10), (0, 3)),
        (q.particle_life.seconds, (0.5, 1.5)),
        (q.transform.z, (2, 2)),
    ]:
        assert (values.min(), values.max()) == pytest.approx(ends, abs=0.03 * (ends[1] - ends[0]))


def test_colour_and_size_over_life(world):
    looks = {"start_color": "#c8ffff", "end_color": "#0000ff01", "start_size": 3, "end_size": 0.5}
    world.spawn(particle_emitter={"prefab": "spark", "burst": 1, **looks})
    seen = []
    for ticks in (1, 30, 30):
        world.step(ticks)
        (e,) = world.query("particle_life")
        place = world.get(e, "transform")
        seen.append((world.get(e, "shape").color, place.scale_x, place.scale_y))
    assert seen == [((200, 128, 0, 255), 6, 3), ((100, 64, 0, 128), 3.5, 1.75), ((0, 0, 0, 1), 1, 0.5)]
    world.step()
    assert not world.alive(e)


def test_an_unknown_prefab_raises(world):
    world.spawn(particle_emitter={"prefab": "sparc", "burst": 1})
    with pytest.raises(CellEngineError, match='Did you mean "spark"'):
        world.step()


@pytest.mark.parametrize("cell", ["event_timer", "particle_emitter"])
@pytest.mark.parametrize("time", ["inf", "nan"])
def test_a_time_must_be_finite(world, cell, time):
    with pytest.raises(CellEngineError, match=f"{cell}.time"):
        world.spawn(**{cell: {"time": float(time)}})
