"""The client's clock settles so that input comes just before its tick, whatever the network does."""

import math
import random
from collections import deque

import numpy as np
import pytest

from cellengine.net.replica.clock import Clock

RATE = 60


def simulate(latency, *, drift=0.0, paused=range(0), ticks=1200):
    """For each input its lead in ticks, and for each tick how much newer the last packet is than the view."""
    clock, up, down, echo, newest = Clock(RATE, 0, delay=6), deque(), deque(), None, None
    server, predicted, leads, buffers = 5_000_000_000, 0, {}, {}

    def post(queue, moment, message):
        queue.append((max(moment + latency(moment), queue[-1][0] if queue else 0), message))

    for moment in range(ticks):
        if moment not in paused:
            while up and up[0][0] <= moment:
                echo = up.popleft()[1], server
                leads[moment] = echo[0] - server
            server += 1
            if server % 3 == 0:
                post(down, moment, (server, echo))
                echo = None
        now = 777.25 + moment * (1 + drift)
        while down and down[0][0] <= moment:
            newest, answer = down.popleft()[1]
            clock.heard(now, newest)
            if answer:
                clock.echoed(now, *answer)
        if newest and (due := math.floor(clock.due(now))) > predicted:
            predicted, buffers[moment] = due, newest - clock.view(due)
            clock.sent(now, due)
            post(up, moment, due)
    return leads, buffers


def since(moment, values):
    return np.array([value for when, value in values.items() if when >= moment])


@pytest.mark.parametrize("drift", [-0.01, 0, 0.01])
@pytest.mark.parametrize(("latency", "jitter"), [(0, 0), (3, 2), (30, 6)])
def test_input_comes_just_ahead_under_jitter_and_drift(latency, jitter, drift):
    chance = random.Random(1)
    leads, buffers = simulate(lambda _: latency + chance.random() * jitter, drift=drift)
    assert since(240, leads).min() >= 0 and since(240, leads).mean() < 5 + jitter
    assert since(240, buffers).min() > 0 and since(240, buffers).mean() < 9 + jitter


def test_a_stall_does_not_move_the_clock():
    leads, _ = simulate(lambda moment: 60 if moment == 400 else 4)
    assert set(since(475, leads)) <= {1, 2, 3}


@pytest.mark.parametrize(("before", "after"), [(2, 8), (8, 2), (2, 30), (30, 2)])
def test_it_follows_a_change_of_route(before, after):
    leads, buffers = simulate(lambda moment: before if moment < 400 else after)
    assert since(540, leads).min() >= 0 and set(since(800, leads)) <= {1, 2, 3}
    assert since(800, buffers).min() > 0 and since(800, buffers).max() < 9


def test_it_waits_for_a_server_that_paused():
    leads, buffers = simulate(lambda _: 4, paused=range(400, 490))
    assert set(since(700, leads)) <= {1, 2, 3} and since(700, buffers).min() > 0
