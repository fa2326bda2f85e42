"""The server answers spatial queries as a player saw the world."""

import numpy as np
import pytest

import cellengine
from cellengine.net.server.rewind import Rewind

from ..predicted import Match, shooter

TARGET = {"transform": {"x": -900, "y": 200}, "velocity": {"x": 600}, "collider": {"radius": 1.5}}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(shooter())


def fire_at(match, x, y):
    match.input.point(x, y)
    match.input.tap("fire")


@pytest.mark.parametrize(("latency", "jitter"), [(0, 0), (0.25, 0.05), (0.5, 0.03)])
def test_a_distant_player_hits_a_small_fast_target(game, latency, jitter):
    match = Match(game, latency=latency, jitter=jitter)
    target = match.world.spawn(**TARGET)
    match.run(60)
    for _ in range(8):
        fire_at(match, *match.shown(target))
        match.run(5)
    match.run(60)
    assert match.world.system("Shoot").shots == [(target, 0)] * 8


def test_what_was_drawn_between_ticks_is_what_is_hit(game):
    match = Match(game, latency=0.25)
    target = match.world.spawn(**TARGET)
    match.replica.draw()
    match.run(60)
    before, after = match.watch(target, 2)
    match.replica.draw(0.3)
    fire_at(match, before[0] + 0.3 * (after[0] - before[0]), 200)
    match.client.step()
    match.replica.draw(0.9)
    match.run(40)
    assert match.world.system("Shoot").shots == [(target, 0)]


def test_the_same_system_works_in_single_player(game):
    world = game.new_world()
    world.spawn("hero", net_owner={})
    target = world.spawn(**TARGET)
    world.input.point(-900, 200)
    world.input.tap("fire")
    world.step()
    assert world.system("Shoot").shots == [(target, target)]


class Past:
    """A world with a history, a target that goes 10 a tick, and a player whose view the test sets."""

    def __init__(self, game, round_trip=0.5):
        self.world = game.new_world()
        self.rewind = Rewind(self.world)
        self.rewind.measured(0, round_trip)
        self.target = self.world.spawn(**{**TARGET, "transform": {}})
        self.run(120)

    def run(self, ticks):
        for _ in range(ticks):
            self.world.step()
            if self.world.tick % 3 == 0:
                self.rewind.record()

    def seen(self, ago):
        self.rewind.claim(0, self.world.tick, self.world.tick - ago)
        return self.world.spatial.seen_by(0)

    def middle(self, ago):
        """The x of the first collider along y = 0."""
        return self.seen(ago).ray(-9000, 0, 9000, 0).x + 1.5


def test_every_form_of_query_is_rewound(game):
    past = Past(game)
    seen, target = past.seen(20.5), past.target
    assert seen.within(995, 0, 0.1).tolist() == seen.in_rectangle(994, -1, 996, 1).tolist() == [target]
    assert seen.nearest(995, 5, 4) == seen.ray(995, -9, 995, 9).entity == target
    x = np.arange(900, 1300, 5)
    assert (
        x[seen.ray(x, -9, x, 9).entity == target].tolist() == x[seen.within(x, 0, 1)[:, 0]].tolist() == [995]
    )
    assert not len(seen.within(1200, 0, 5)) and past.world.spatial.within(1200, 0, 5).tolist() == [target]
    assert past.world.spatial.seen_by(1).within(1200, 0, 5).tolist() == [target]
    assert repr(seen) == "<Spatial as player 0 sees tick 99.50>"


def test_a_query_changes_nothing(game):
    past = Past(game)
    before = past.world.hash()
    past.middle(20)
    assert past.world.hash() == before
    with pytest.raises(cellengine.CellEngineError, match="past cannot be changed"):
        past.seen(20).collide(1)
    with pytest.raises(cellengine.CellEngineError, match="not a player"):
        past.world.spatial.seen_by("me")


def test_a_claim_is_believed_only_as_far_as_latency_explains(game):
    past = Past(game, round_trip=0.05)
    assert past.middle(10) == pytest.approx(1100)
    assert past.middle(80) == pytest.approx(1200 - 10 * (3 + 6 + 11))
    assert past.middle(-50) == pytest.approx(1200)


def test_rewind_and_its_history_are_capped(make_game):
    past = Past(make_game(shooter(max_rewind=0.25)), round_trip=5)
    assert past.middle(100) == pytest.approx(1200 - 150)
    assert len(past.rewind._track._ticks) == 6


@pytest.mark.parametrize("wait", [0, 1, 3, 9])
def test_it_never_crosses_a_teleport(game, wait):
    past = Past(game)
    past.world.get(past.target, "transform").x = -5000
    past.world.teleport(past.target)
    past.run(wait)
    assert all(-5000 <= past.middle(ago) <= -5000 + 10 * wait for ago in np.arange(0, 30, 0.5))


@pytest.mark.parametrize("wait", [0, 3, 9])
def test_it_never_crosses_a_respawn_in_the_same_slot(game, wait):
    past = Past(game)
    past.world.despawn(past.target)
    heir = past.world.spawn(transform={"x": -5000}, collider={})
    assert heir & 0xFFFFFFFF == past.target & 0xFFFFFFFF
    past.run(wait)
    assert not any(len(past.seen(ago).in_rectangle(-4990, -9, 9000, 9)) for ago in np.arange(0, 30, 0.5))
    assert not len(past.seen(30).within(-5000, 0, 1))
    past.run(30)
    assert past.seen(30).within(-5000, 0, 1).tolist() == [heir]


def test_children_follow_their_rewound_parents_and_ones_own_stay_in_the_present(game):
    past = Past(game)
    world = past.world
    child = world.spawn(transform={"y": 50}, collider={}, node={"parent": past.target})
    past.run(30)
    assert past.seen(10).within(1400, 50, 0).tolist() == [child]
    world.add(past.target, "net_owner", player=0)
    assert past.seen(10).within(1500, 25, 30).tolist() == [past.target, child]


def test_a_restore_forgets_the_past(game):
    past = Past(game)
    snapshot = past.world.snapshot()
    past.run(30)
    past.world.restore(snapshot)
    assert past.middle(20) == pytest.approx(1200)


def test_positions_are_rounded_as_the_client_got_them(make_game):
    past = Past(make_game(shooter(replicate={"transform": {"x": {"type": "i16", "step": 100}}})))
    assert past.middle(3) == pytest.approx(1200) and past.middle(7.5) == pytest.approx(1100)


def test_a_closed_server_leaves_only_the_present(game):
    past = Past(game)
    past.rewind.close()
    assert past.middle(20) == pytest.approx(1200)
