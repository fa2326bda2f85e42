"""The accumulator, pause, time scale, headless runs and metrics."""

import math
from fractions import Fraction
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellengine.app.loop.timestep import Timestep
from cellengine.core.errors import CellEngineError


@pytest.mark.parametrize("tick_rate", [0.5, 1, 3, 30, 49, 59.94, 60, 98, 144, 1000])
def test_each_frame_of_one_tick_runs_one_tick(make_loop, tick_rate):
    loop = make_loop(tick_rate=tick_rate)
    assert {loop.advance(1 / tick_rate) for _ in range(5000)} == {1}
    assert loop.world.tick == 5000
    assert loop.alpha == pytest.approx(0, abs=1e-9)


def test_an_hour_of_short_frames_does_not_drift():
    timestep = Timestep(60, 0.25)
    assert sum(timestep.add(1 / 144, 1.0) for _ in range(144 * 3600)) == 60 * 3600


@given(st.lists(st.integers(0, 250), max_size=60), st.integers(1, 240), st.sampled_from([0.25, 1.0, 3.0]))
def test_ticks_and_alpha_equal_exact_arithmetic(milliseconds, tick_rate, scale):
    timestep, ticks, exact = Timestep(tick_rate, 0.25), 0, Fraction(0)
    for frame in milliseconds:
        ticks += timestep.add(frame / 1000, scale)
        exact += Fraction(frame, 1000) * Fraction(scale) * tick_rate
        assert ticks == math.floor(exact)
        assert 0 <= timestep.fraction < 1
        assert timestep.fraction == pytest.approx(float(exact % 1), abs=1e-6)


def test_a_long_frame_is_clamped_and_not_made_up_later(make_loop):
    loop = make_loop()
    assert [loop.advance(30), loop.advance(0), loop.advance(1 / 60)] == [15, 0, 1]


def test_the_clamp_is_on_real_time_so_fast_forward_is_not_cut(make_loop):
    loop = make_loop()
    loop.time_scale = 10
    assert loop.advance(0.1) == 60


def test_paused_time_is_not_owed_and_step_still_works(make_loop):
    loop = make_loop()
    loop.advance(0.5 / 60)
    loop.paused = True
    assert (loop.advance(0.2), loop.alpha) == (0, 1.0)
    loop.step()
    assert repr(loop) == "<Loop of 'fake' at tick 1, paused>"
    loop.paused = False
    assert (loop.advance(0), loop.alpha) == (0, 0.5)


def test_pausing_after_a_tick_holds_the_rest_of_the_frame(make_loop):
    loop = make_loop(after_tick=lambda: setattr(loop, "paused", loop.world.tick == 3))
    assert loop.advance(0.2) == 3


@pytest.mark.parametrize("bad", [-1, math.nan, math.inf, "2", None])
def test_bad_amounts_are_refused_and_change_nothing(make_loop, bad):
    loop = make_loop()
    with pytest.raises(CellEngineError, match="time_scale is"):
        loop.time_scale = bad
    with pytest.raises(CellEngineError, match="seconds is"):
        loop.advance(bad)
    assert loop.advance(0.1) == 6


@pytest.mark.parametrize("bad", [-1, 1.5, "2"])
def test_a_bad_tick_count_is_refused(make_loop, bad):
    with pytest.raises(CellEngineError, match="ticks is"):
        make_loop().run(bad)


def test_run_adds_exactly_the_ticks_asked_and_never_sleeps(make_loop, clock):
    seen = []
    loop = make_loop(after_tick=lambda: seen.append(loop.world.tick))
    for ticks in (2, 0, 3):
        loop.run(ticks)
    assert (seen, clock.slept) == ([1, 2, 3, 4, 5], 0)


def test_stop_ends_one_run_only(make_loop):
    loop = make_loop(after_tick=lambda: loop.world.tick == 7 and loop.stop())
    loop.run()
    assert loop.world.tick == 7
    loop.run(2)
    assert loop.world.tick == 9


def test_a_stop_just_before_a_run_is_not_lost(make_loop):
    loop = make_loop()
    loop.stop()
    loop.run(5)
    assert loop.world.tick == 0


def test_metrics_follow_the_recent_past(make_loop):
    loop = make_loop(tick_cost=0.004)
    assert (loop.metrics.fps, loop.metrics.tick_seconds) == (0, 0)
    for _ in range(100):
        loop.advance(1 / 20)
    assert (loop.metrics.fps, loop.metrics.tick_seconds) == pytest.approx((20, 0.004))
    loop.world.tick_cost = 0.001
    for _ in range(110):
        loop.advance(1 / 100)
    assert (loop.metrics.fps, loop.metrics.tick_seconds) == pytest.approx((100, 0.001))


def test_metrics_give_each_system_its_time_per_run(make_loop):
    loop = make_loop()
    rows = [("Move", 10, 1.0), ("Think", 4, 8.0), ("Render", 0, 0.0)]
    loop.world.systems = [SimpleNamespace(name=n, runs=runs, seconds=s) for n, runs, s in rows]
    assert loop.metrics.system_seconds == {"Move": 0.1, "Think": 2.0, "Render": 0.0}
