"""A client shows what it does not own between the server's packets."""

import math

import numpy as np
import pytest

from ..predicted import Match, shooter

SPIN = """
from cellengine import System

class Spin(System):
    cells = ["puff", "transform"]

    def update(self, transform):
        transform.rotation = (transform.rotation + 0.3) % 6.283185307
"""


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(shooter({"systems/spin.py": SPIN}, systems=["Steer", "Movement", "Spin"]))


def runner(match, **cells):
    entity = match.world.spawn(transform={}, velocity={"x": 120}, **cells)
    match.run(45)
    return entity


def test_motion_is_even_between_packets(game):
    match = Match(game, latency=0.1)
    entity = runner(match)
    x = np.array(match.watch(entity, 30))[:, 0]
    assert np.diff(x) == pytest.approx(2, abs=1e-3)
    assert (match.true(entity)[0] - x[-1]) / 120 == pytest.approx(0.2, abs=0.03)


def test_jitter_leaves_it_nearly_even(game):
    match = Match(game, latency=0.05, jitter=0.08, seed=4)
    assert np.diff(np.array(match.watch(runner(match), 120))[:, 0]) == pytest.approx(2, abs=1.3)


def test_angles_go_the_short_way_and_children_go_round(game):
    match = Match(game, latency=0.05)
    hub = match.world.spawn(transform={}, puff={})
    child = match.world.spawn(transform={"x": 100}, node={"parent": hub})
    match.run(30)
    x, y = np.array(match.watch(child, 45)).T
    assert np.hypot(x, y) == pytest.approx(100, abs=1e-3)
    assert np.diff(np.arctan2(y, x)) % math.tau == pytest.approx(0.3, abs=1e-3)


@pytest.mark.parametrize("jump", ["teleport", "respawn", "reparent"])
def test_a_jump_is_never_shown_on_the_way(game, jump):
    match = Match(game, latency=0.1)
    world = match.world
    entity, far = world.spawn(transform={}, puff={}), world.spawn(transform={"x": 900})
    match.run(30)
    if jump == "teleport":
        world.get(entity, "transform").x = 900
        world.teleport(entity)
    elif jump == "respawn":
        world.despawn(entity)
        world.spawn(transform={"x": 900}, puff={})
    else:
        world.get(entity, "transform").x = -100
        world.get(far, "transform").x = 1000
        world.teleport(far)
        world.set_parent(entity, far)
    seen = set()
    for _ in range(30):
        match.run()
        seen.update(match.replica.transforms(match.replica.query("net_remote").ids).x.tolist())
    assert seen == ({0, 900, 1000} if jump == "reparent" else {0, 900})


def test_extrapolation_is_capped_and_comes_back(game):
    match = Match(game)
    entity = runner(match)
    link = match.client._session.home.link
    link.receive, receive = list, link.receive
    last = 2 * (45 - 45 % 3)
    x = np.array(match.watch(entity, 40))[:, 0]
    assert x[-1] == pytest.approx(last, abs=6) and x.max() - x[-1] == pytest.approx(120 * 0.1, abs=2)
    link.receive = receive
    assert match.watch(entity, 30)[-1][0] == pytest.approx(match.true(entity)[0] - 12, abs=4)


def test_a_stopped_entity_settles_on_its_true_position(game):
    match = Match(game, latency=0.05, jitter=0.05, stall=0.3, stall_chance=0.05, seed=2)
    entity = runner(match)
    match.world.get(entity, "velocity").x = 0
    assert set(match.watch(entity, 120)[-30:]) == {match.true(entity)}
