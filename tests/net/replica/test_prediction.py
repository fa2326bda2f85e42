"""A client predicts what it owns exactly, and mends its prediction when the server differs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine

from ..predicted import REPLICATE, SYSTEMS, Match, assert_agree, play, prefab, shooter

AXIS = st.floats(-1, 1)
CALLS = st.one_of(
    st.tuples(st.just("set"), st.just("move"), AXIS, AXIS),
    st.just(("set", "move", 0, 0)),
    st.tuples(st.sampled_from(["tap", "press", "release"]), st.just("dash")),
    st.tuples(st.just("point"), AXIS, AXIS),
)
SCRIPTS = st.lists(st.tuples(st.lists(CALLS, max_size=4), st.integers(1, 8)), min_size=3, max_size=10)


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(shooter())


@settings(max_examples=10)
@given(latency=st.floats(0, 0.25), jitter=st.floats(0, 0.06), seed=st.integers(0, 99), script=SCRIPTS)
def test_no_correction_when_nothing_interferes(game, latency, jitter, seed, script):
    match = Match(game, latency=latency, jitter=jitter, seed=seed)
    play(match, [([("set", "move", 1, -0.5)], 2), *script, ([("set", "move", 0, 0)], 90)])
    stats = match.client.prediction
    assert (stats.corrections, stats.worst_error) == (0, 0)
    assert match.true(match.avatar) != pytest.approx((0.3, 0.7))
    assert_agree(match)


@settings(max_examples=3)
@given(seed=st.integers(0, 99), script=SCRIPTS, push=st.floats(1, 40))
def test_it_converges_after_stalls_and_shoves(game, seed, script, push):
    match = Match(game, latency=0.05, jitter=0.03, stall=0.3, stall_chance=0.02, seed=seed)
    for step in script:
        match.world.get(match.avatar, "transform").x += push
        play(match, [step])
    play(match, [([("set", "move", 0, 0)], 150)])
    assert match.client.prediction.corrections
    assert_agree(match)


def test_input_shows_at_once_and_polling_gives_the_servers_values(game):
    match = Match(game, latency=0.2)
    match.input.set("move", 1, 0)
    match.run(6)
    assert match.shown(match.avatar)[0] > 5 and match.true(match.avatar)[0] == pytest.approx(0.3)
    match.server.step(3)
    match.client.poll()
    assert match.shown(match.avatar) == match.true(match.avatar)
    match.client.step()
    assert match.shown(match.avatar)[0] > 9


def test_a_correction_is_reported_and_fades_in(game):
    match = Match(game, latency=0.1)
    match.world.get(match.avatar, "transform").x += 30
    x = np.array(match.watch(match.avatar, 70))[:, 0]
    stats = match.client.prediction
    assert (stats.corrections, stats.error, stats.worst_error) == (1, pytest.approx(30), pytest.approx(30))
    assert np.diff(x).min() >= 0 and np.diff(x).max() < 8 and x[-1] == match.true(match.avatar)[0]


def test_a_teleport_is_not_smoothed(game):
    match = Match(game, latency=0.1)
    match.world.get(match.avatar, "transform").x = 300
    match.world.teleport(match.avatar)
    assert {round(x) for x, _ in match.watch(match.avatar, 30)} == {0, 300}
    assert (match.client.prediction.corrections, match.client.prediction.worst_error) == (1, 0)


def test_replays_repeat_no_press_event_spawn_or_client_system(game):
    match = Match(game, latency=0.15)
    heard = []
    match.replica.subscribe("dashed", lambda events: heard.append(len(events)))
    local = match.replica.spawn(transform={}, velocity={"x": 60})
    ears = match.replica.system("Ears")
    began = len(ears.ticks)
    for _ in range(5):
        match.input.tap("dash")
        match.input.tap("dash")
        match.world.get(match.avatar, "transform").y += 1
        match.run(7)
    match.run(70)
    assert match.client.prediction.replayed_ticks > 50
    assert (ears.presses, ears.dashes, sum(heard), len(match.world.query("puff"))) == (10,) * 4
    assert match.world.get(match.avatar, "hero").tired == 10 and not len(match.replica.query("puff"))
    assert len(set(ears.ticks)) == len(ears.ticks)
    assert match.replica.world_position(local)[0] == len(ears.ticks) - began
    assert_agree(match)


def test_two_players_each_predict_their_own(game):
    match = Match(game, latency=0.05)
    other = match.server.connect_local(latency=0.15, jitter=0.02)
    for tick in range(240):
        if tick in (90, 130):
            match.input.set("move", int(tick == 90), 0)
            other.world.input.set("move", 0, int(tick == 90))
        match.run()
        other.step()
    heroes = match.world.query("hero", "transform").transform
    assert (heroes.x > 50).tolist() == [True, False] and (heroes.y > 50).tolist() == [False, True]
    assert match.client.prediction.corrections == other.prediction.corrections == 0


def test_a_client_that_steps_seldom_or_often_is_still_exact(game):
    for every, times in ((3, 1), (1, 3)):
        match = Match(game, latency=0.08)
        for turn in range(150 // every):
            match.input.set("move", np.sin(turn), np.cos(turn))
            match.server.step(every)
            for _ in range(times):
                match.client.step()
        assert match.client.prediction.corrections == 0


RHYTHMS = """
from cellengine import System

class Rest(System):
    cells = ["pose", "net_owner"]
    resources = ["input"]

    def update(self, pose, net_owner, input):
        if input.dash[net_owner.player] and pose.mode == "up":
            pose.mode = "down"
        elif pose.mode == "down" and pose.mode_ticks > 4:
            pose.mode, pose.rests = "up", pose.rests + 1

class Count(System):
    changed = ["hero"]
    cells = ["transform"]

    def update(self, transform):
        transform.y += 1
"""


def test_every_changed_and_timed_fields_are_replayed_as_the_server_ran_them(make_game):
    files = {
        "systems/shared/rhythms.py": RHYTHMS,
        "cells/pose.json": {"mode": {"type": "enum", "values": ["up", "down"], "timed": True}, "rests": 0},
        "prefabs/hero.yaml": prefab(hero={}, transform={}, velocity={}, pose={}),
    }
    systems = [*SYSTEMS, {"system": "Rest", "every": 2}, "Count", "TimeInState"]
    game = make_game(shooter(files, systems=systems, replicate={**REPLICATE, "pose": "all"}))
    match = Match(game, latency=0.15)
    before = match.client.prediction.corrections
    play(match, [([("press", "dash")], 13)])
    match.world.get(match.avatar, "transform").x += 5
    play(match, [([], 40), ([("release", "dash")], 50)])
    assert match.world.get(match.avatar, "pose").rests > 3 and match.true(match.avatar)[1] > 9
    assert match.client.prediction.corrections == before + 1
    assert_agree(match)


def test_held_controls_outlast_a_reconnection(game):
    match = Match(game, latency=0.05)
    play(match, [([("set", "move", 1, 0)], 20)])
    match.client.reconnect()
    play(match, [([], 40)])
    assert match.world.get(match.avatar, "velocity").x == pytest.approx(93.7, abs=0.1)
    play(match, [([("set", "move", 0, 0)], 70)])
    assert_agree(match)


MOODS = """
from cellengine import System

class Charge(System):
    side = "shared"
    cells = ["mood", "net_owner"]
    resources = ["input"]

    def update(self, mood, net_owner, input):
        if input.fire_pressed[net_owner.player]:
            self.add("angry")
            mood.word += "!"
            mood.notes.append(self.tick)
        if input.fire_released[net_owner.player]:
            self.remove("angry")
        if input.dash_pressed[net_owner.player]:
            self.despawn()

class Glow(System):
    side = "client"
    cells = ["angry", "transform"]
    entered = 0

    def on_enter(self):
        self.entered += 1

    def update(self, transform):
        transform.scale_x += 1
"""


@pytest.fixture(scope="module")
def moody(make_game):
    files = {
        "systems/moods.py": MOODS,
        "cells/angry.json": {},
        "cells/mood.json": {"word": "", "notes": {"type": "json", "default": []}},
        "prefabs/hero.yaml": prefab(hero={}, transform={}, velocity={}, mood={}),
    }
    replicate = {**REPLICATE, "mood": "all", "angry": []}
    return make_game(shooter(files, systems=["Charge", "Glow"], replicate=replicate))


def test_cells_text_and_json_are_predicted_and_client_systems_keep_their_own(moody):
    match = Match(moody, latency=0.2)
    me = match.client.avatar
    match.input.press("fire")
    match.world.get(match.avatar, "transform").x += 5
    first = match.replica.tick
    for _ in range(50):
        match.run()
        assert match.replica.has(me, "angry") and match.replica.get(me, "mood").word == "!"
    assert (
        list(match.replica.get(me, "mood").notes) == list(match.world.get(match.avatar, "mood").notes) != []
    )
    assert match.replica.get(me, "transform").scale_x == 1 + match.replica.tick - first
    match.input.release("fire")
    for _ in range(50):
        match.run()
        assert not match.replica.has(me, "angry")
    assert (match.replica.system("Glow").entered, match.client.prediction.corrections) == (1, 1)


def test_only_the_server_despawns_what_it_sent(moody):
    match = Match(moody, latency=0.2)
    me = match.client.avatar
    match.input.tap("dash")
    match.replica.despawn(me)
    match.run(5)
    assert match.replica.alive(me)
    match.run(40)
    assert not match.replica.alive(me) and not match.world.alive(match.avatar)


def test_a_game_that_shares_no_system_of_its_own_interpolates_the_avatar(make_game):
    match = Match(
        make_game(shooter(systems=[{"system": "Steer", "side": "server"}, "Movement"])), latency=0.1
    )
    match.input.set("move", 1, 0)
    x = np.array(match.watch(match.avatar, 70))[:, 0]
    assert x[10] == x[0] and np.diff(x[50:]) == pytest.approx(93.7 / 60, abs=1e-3)
    assert match.client.prediction.corrections == 0


def test_it_follows_a_server_that_goes_back_to_a_snapshot(game):
    match = Match(game, latency=0.05)
    snapshot = match.world.snapshot()
    play(match, [([("set", "move", 1, 0)], 30), ([("set", "move", 0, 0)], 200)])
    match.world.restore(snapshot)
    play(match, [([], 60), ([("set", "move", 0, 1)], 20), ([("set", "move", 0, 0)], 90)])
    assert match.true(match.avatar)[1] > 25 and 0 < match.replica.tick - match.world.tick < 10
    assert_agree(match)


def test_a_replica_is_stepped_only_by_its_client(game):
    with pytest.raises(cellengine.CellEngineError, match=r"client\.step\(\)"):
        Match(game, settle=3).replica.step()


COMBO = """
from cellengine import System

class Combo(System):
    cells = ["hero", "transform", "net_owner"]
    resources = ["input"]

    def __init__(self):
        self.presses, self.steps = [], set()

    def update(self, hero, transform, net_owner, input):
        if self.steps:
            transform.y += self.steps.pop() * len(self.steps)
        if input.dash_pressed[net_owner.player]:
            self.presses.append(self.tick)
            self.steps = {len(self.presses) + each for each in (17, 9, 1, 4)}
"""


@pytest.mark.parametrize("shove", [0, 5])
def test_what_a_shared_system_keeps_on_self_is_predicted_and_rewound(make_game, shove):
    match = Match(make_game(shooter({"systems/shared/combo.py": COMBO}, systems=["Combo"])), latency=0.1)
    for _ in range(3):
        match.world.get(match.avatar, "transform").x += shove
        play(match, [([("tap", "dash")], 30)])
    match.run(60)
    ours, theirs = (world.system("Combo").presses for world in (match.replica, match.world))
    assert ours == theirs and len(ours) == 3
    assert match.client.prediction.corrections == (3 if shove else 0)
    assert_agree(match)
