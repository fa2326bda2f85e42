"""The loop in a window: pacing, the tick limit, keys and the title."""

import pytest

from cellengine.compiler.native.warming import WarmUp
from cellengine.draw.view import View


@pytest.mark.parametrize("ticks", [0, 1, 7, 100])
@pytest.mark.parametrize("present_cost", [0.0, 0.1])
def test_exactly_the_ticks_asked_run_and_the_last_is_drawn(make_loop, make_window, ticks, present_cost):
    loop, window = make_loop(), make_window(present_cost=present_cost)
    loop.run_in_real_time(ticks, window)
    assert loop.world.tick == window.frames[-1][0] == ticks


def test_without_vsync_the_loop_sleeps_out_each_frame(make_loop, make_window, clock):
    loop = make_loop(tick_cost=0.001)
    loop.run_in_real_time(600, make_window(present_cost=0.002))
    assert clock.slept == pytest.approx(10 - 600 * 0.003, abs=0.01)
    assert loop.metrics.fps == pytest.approx(60)


def test_with_vsync_the_loop_adds_no_wait(make_loop, make_window, clock):
    make_loop().run_in_real_time(600, make_window(present_cost=1 / 60))
    assert clock.slept == pytest.approx(1 / 60)


def test_frames_between_ticks_are_drawn_with_their_alpha(make_loop, make_window):
    window = make_window(polls=5)
    make_loop(tick_rate=15).run_in_real_time(None, window)
    assert [tick for tick, _ in window.frames] == [0, 0, 0, 0, 1, 1]
    assert [alpha for _, alpha in window.frames] == pytest.approx([0, 0.25, 0.5, 0.75, 0, 0.25], abs=1e-6)


def test_a_game_too_slow_for_its_rate_still_draws_and_polls(make_loop, make_window):
    loop, window = make_loop(tick_cost=0.1), make_window(polls=10)
    loop.time_scale = 16
    loop.run_in_real_time(None, window)
    assert [tick for tick, _ in window.frames] == list(range(0, 33, 3))


def test_stop_cuts_a_frame_of_many_ticks_short(make_loop, make_window):
    loop = make_loop(after_tick=lambda: loop.world.tick == 4 and loop.stop())
    loop.time_scale = 16
    loop.run_in_real_time(None, make_window())
    assert loop.world.tick == 4


def test_pause_step_and_resume_keys(make_loop, make_window):
    window = make_window(polls=7, keys={2: ["f6"], 4: ["f7", "f7", "space"], 6: ["f6"]})
    make_loop().run_in_real_time(None, window)
    assert [tick for tick, _ in window.frames] == [0, 1, 1, 1, 3, 3, 4, 5]
    assert window.titles[-2:] == [
        "fake | 60 fps | 0.00 ms per tick | paused at tick 3",
        "fake | 60 fps | 0.00 ms per tick",
    ]


def test_single_steps_count_towards_the_tick_limit(make_loop, make_window):
    loop = make_loop()
    loop.run_in_real_time(3, make_window(keys={1: ["f7"] * 5}))
    assert loop.world.tick == 3


@pytest.mark.parametrize(
    ("keys", "scale"),
    [(["f4"], 2), (["f2", "f2"], 0.25), (["f4"] * 9, 16), (["f2"] * 9, 1 / 16), (["f4", "f3"], 1)],
)
def test_time_scale_keys(make_loop, make_window, keys, scale):
    loop, window = make_loop(), make_window(polls=64, keys={1: keys})
    loop.run_in_real_time(None, window)
    assert loop.world.tick == 64 * scale
    assert window.titles[-1].endswith("per tick" if scale == 1 else f"| x{scale:g}")


def test_f11_switches_full_screen(make_loop, make_window):
    for presses in (1, 2):
        window = make_window(polls=3, keys={1: ["f11"] * presses})
        make_loop().run_in_real_time(None, window)
        assert window.fullscreen == (presses == 1)


def test_a_faster_display_gets_more_frames_and_no_more_ticks(make_loop, make_window):
    loop, window = make_loop(), make_window(polls=144)
    window.refresh_rate = 144
    loop.run_in_real_time(None, window)
    assert loop.world.tick == 60


@pytest.mark.parametrize(
    ("seconds", "polls", "notices", "ticks"), [(0.1, 99, 0, 2), (1, 99, 3, 2), (1, 1, 1, 0)]
)
def test_a_long_start_shows_a_notice_and_may_be_closed(
    make_loop, make_window, clock, seconds, polls, notices, ticks
):
    loop, window, shown = make_loop(), make_window(polls=polls), []

    def warm_up(*_):
        for _ in range(4):
            clock.now += seconds
            WarmUp.pause()

    loop.world.game.plugins.warm_up, loop.world.game.view = warm_up, View()
    window.keep_alive, window.redraw = window.poll, shown.append
    loop.run_in_real_time(2, window)
    assert (len(shown), loop.ticks_run) == (notices, ticks)
