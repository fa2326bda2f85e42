"""Stepping, scrubbing and tracing, and that looking changes nothing."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError, Loop, Recording, Reloader, inspect
from cellengine.app.history import RecentTicks
from cellengine.app.inspection import browse, figures, tree
from cellengine.app.inspection.editor import Editor
from cellengine.app.inspection.overlays import KINDS, overlays
from cellengine.tools.inspector.timeline import Timeline


@pytest.fixture
def loop(world):
    return Loop(world)


@pytest.fixture
def timeline(loop):
    timeline = Timeline(loop)
    timeline.watching = True
    return timeline


@pytest.fixture(scope="module")
def hashes(busy):
    """Of a world that nobody looks at, tick by tick."""
    world, found = busy.new_world(), []
    for _ in range(40):
        found.append(world.hash())
        world.step()
    return found


def changes(answer):
    assert answer["known"]
    return [(each["system"], each["from"], each["to"]) for each in answer["writes"]]


def test_a_tick_by_systems_is_a_plain_tick(world, hero, loop, timeline, hashes):
    timeline.step_system()
    assert (world.tick, world.get(hero, "transform").x) == (0, 3)
    assert timeline.status()["part"] == {"done": ["Push"], "next": "Pull"}
    steps = 1
    while world.tick < 4:
        timeline.step_system()
        steps += 1
    assert steps == 7 + 6 + 6 + 7
    assert (world.hash(), loop.ticks_run, timeline.status()["part"]) == (hashes[4], 4, None)


@pytest.mark.parametrize("how", ["save", "snapshot", "record", "edit", "step", "close"])
def test_a_part_run_tick_is_finished_first(busy, world, hero, loop, timeline, hashes, how, tmp_path):
    timeline.step_system()
    {
        "save": lambda: world.save(tmp_path / "a.json"),
        "snapshot": world.snapshot,
        "record": lambda: Recording(world, tmp_path / "a.replay").close(),
        "edit": lambda: Editor(world).set_fields(hero, "mover", {"hp": 5}),
        "step": timeline.step,
        "close": timeline.close,
    }[how]()
    assert world.hash() == hashes[1]
    if how == "save":
        assert busy.load_world(tmp_path / "a.json").hash() == hashes[1]
    loop.advance(0)
    assert (loop.ticks_run, world.interrupted, world.hash()) == (1, False, hashes[1])


def test_a_world_stepped_directly_finishes_its_part_run_tick_first(world, timeline, hashes):
    timeline.step_system()
    world.step()
    assert world.hash() == hashes[2]


def test_scrubbing_both_ways_and_resuming(world, loop, timeline, hashes):
    loop.run(20)
    for tick in (5, 20, 0, 12):
        timeline.scrub(tick)
        assert (world.hash(), loop.paused, timeline.status()["newest"]) == (hashes[tick], True, 20)
    loop.paused = False
    loop.advance(2.5 / 60)
    assert (world.hash(), timeline.status()["newest"]) == (hashes[14], 14)


def test_an_edit_in_the_past_starts_another_future(world, hero, loop, timeline):
    loop.run(10)
    timeline.scrub(4)
    Editor(world).set_fields(hero, "transform", {"x": 100})
    assert timeline.status()["newest"] == 4
    timeline.step()
    timeline.scrub(4)
    assert world.get(hero, "transform").x == 100


def test_unwatched_it_keeps_a_tick_a_second_and_measures_nothing(world, loop):
    timeline = Timeline(loop)
    timeline.watching = True
    timeline.watching = False
    loop.run(130)
    assert (timeline.status()["kept"], timeline.times()["samples"], timeline.events()) == (3, [], [])
    assert (world.schedule.probe, world.store.event_bus.has_readers("flood")) == (None, False)
    timeline.scrub(70)
    assert world.tick == 60
    timeline.scrub(10**9)
    assert world.tick == 130


def test_memory_is_bounded_and_reused(busy, world, loop):
    world.spawn_many(None, 1000, velocity={})
    timeline = Timeline(loop, RecentTicks(600, most_bytes=300_000))
    timeline.watching = True
    loop.run(30)
    status = timeline.status()
    assert 200_000 < status["bytes"] <= 300_000
    assert 1 < status["kept"] == 31 - status["oldest"] <= 300_000 // (1000 * (12 + 8))
    plain = busy.new_world()
    plain.spawn_many(None, 1000, velocity={})
    plain.step(status["oldest"])
    timeline.scrub(0)
    assert world.hash() == plain.hash()


def test_a_recording_replays_through_edits_scrubs_and_single_systems(
    busy, world, hero, loop, timeline, tmp_path
):
    with Recording(world, tmp_path / "a.replay"):
        world.input.press("boost", tick=2)
        loop.run(6)
        Editor(world).set_fields(hero, "transform", {"x": -5})
        loop.run(2)
        timeline.scrub(3)
        world.input.release("boost")
        timeline.step_system()
        timeline.step()
        Editor(world).spawn("spark")
        loop.run(2)
    replayed = cellengine.replay(busy, tmp_path / "a.replay")
    assert (replayed.ending, replayed.differs_at) == ("end", None)
    assert replayed.world.hash() == world.hash()


def test_with_a_window_a_key_that_was_down_in_the_past_is_not_stuck(world, loop, timeline):
    world.input.press("boost", tick=0)
    world.input.release("boost", tick=3)
    loop.run(6)
    loop.window = SimpleNamespace(has_controls=True)
    timeline.scrub(2)
    assert world.resource("input").boost
    timeline.step()
    assert not world.resource("input").boost


def test_both_writers_of_a_field_are_named(hero, loop, timeline):
    assert not timeline.writes(hero, "transform", "x")["known"]
    loop.run(2)
    assert changes(timeline.writes(hero, "transform", "x")) == [("Push", 2, 5), ("Pull", 5, 4)]
    timeline.step_system()
    assert changes(timeline.writes(hero, "transform", "x")) == [("Push", 4, 7)]


def test_a_field_chosen_late_is_traced_in_a_copy(world, hero, loop, timeline):
    world.input.press("boost", tick=2)
    loop.run(5)
    timeline.scrub(3)
    digest, runs = world.hash(), [each.runs for each in world.systems]
    assert changes(timeline.writes(hero, "transform", "x")) == [("Push", 4, 34), ("Pull", 34, 33)]
    assert changes(timeline.writes(0, "input", "boost")) == [("(input)", False, True)]
    assert changes(timeline.writes(0, "game_state", "ticks")) == [("(engine)", 2, 3)]
    assert (world.hash(), [each.runs for each in world.systems]) == (digest, runs)
    timeline.step_system()
    assert changes(timeline.writes(hero, "transform", "x")) == [("Push", 33, 63)]
    timeline.step()
    assert changes(timeline.writes(hero, "transform", "x")) == [("Push", 33, 63), ("Pull", 63, 62)]


def test_a_tick_that_cannot_be_run_again_is_unknown_and_not_guessed(world, hero, loop, timeline):
    timeline.step()
    world.get(hero, "transform").x = 50
    timeline.step()
    assert not timeline.writes(hero, "transform", "x")["known"]
    with pytest.raises(CellEngineError, match="no field"):
        timeline.writes(hero, "transform", "xx")


def test_a_despawn_is_a_write(world, loop, timeline):
    loop.run(9)
    oldest = int(world.query("pool_member").ids[0])
    timeline.writes(oldest, "transform", "y")
    loop.run(1)
    assert changes(timeline.writes(oldest, "transform", "y")) == [("Breed", 0, None)]


def test_times_and_events(loop, timeline):
    loop.run(3)
    times = timeline.times()
    breed = times["systems"].index("Breed")
    assert [(each["tick"], each["ms"][breed] > 0) for each in times["samples"]] == [(1, 1), (2, 0), (3, 0)]
    assert timeline.times(times["samples"][1]["n"])["samples"] == times["samples"][2:]
    flood, ping = timeline.events(times["samples"][2]["n"])
    assert (flood["count"], len(flood["items"])) == (20, 8)
    assert (ping["tick"], ping["event"], ping["items"]) == (3, "ping", [{"n": 2, "why": "rolled"}])


def test_a_reload_may_remove_an_event_and_starts_the_history_again(make_game):
    events = {f"cells/{name}.json": {"$kind": "event", "n": 0} for name in ("kept", "gone")}
    game = make_game({"game.yaml": "{name: a, systems: [Movement]}", **events})
    loop = Loop(world := game.new_world())
    entity, timeline = world.spawn(transform={}, velocity={"x": 60}), Timeline(loop)
    timeline.watching = True
    timeline.writes(entity, "transform", "x")
    loop.run(3)
    timeline.step_system()
    (game.folder / "cells/gone.json").unlink()
    Reloader(loop).reload()
    assert (timeline.status()["oldest"], timeline.status()["kept"]) == (4, 1)
    world.emit("kept", n=2)
    timeline.step_system()
    assert [each["items"] for each in timeline.events()] == [[{"n": 2}]]
    assert changes(timeline.writes(entity, "transform", "x")) == [("Movement", 4, 5)]
    timeline.scrub(0)
    assert world.get(entity, "transform").x == 4


LOOKS = [
    lambda world, timeline: inspect(world),
    lambda world, timeline: [tree.window(world, [1, 2]), tree.window(world, name="h", cell="node")],
    lambda world, timeline: [browse.detail(world, 2), browse.resources(world), browse.scenes(world)],
    lambda world, timeline: [
        figures.systems(world, timeline.means()),
        figures.pools(world),
        figures.memory(world),
    ],
    lambda world, timeline: [timeline.status(), timeline.times(), timeline.events()],
    lambda world, timeline: timeline.writes(2, "transform", "y"),
    lambda world, timeline: timeline.writes(2, "mover", "bag"),
    lambda world, timeline: len(overlays(world, KINDS, alpha=0.25)),
    lambda world, timeline: setattr(timeline, "watching", not timeline.watching),
    lambda world, timeline: timeline.step_system(),
    lambda world, timeline: timeline.step(),
    lambda world, timeline: timeline.step(),
]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(LOOKS), min_size=8, max_size=25))
def test_looking_changes_nothing(busy, looks):
    """The hash covers the random stream, what `changed` systems have seen, and unread events."""
    plain, world = busy.new_world(), busy.new_world()
    asked = [each.query("transform", changed=["transform"]) for each in (plain, world)]
    plain.draw(), world.draw()
    timeline = Timeline(Loop(world))
    timeline.watching = True
    timeline.step()
    for look in looks:
        json.dumps(look(world, timeline), allow_nan=False)
    timeline.finish_tick()
    plain.step(world.tick)
    assert world.hash() == plain.hash()
    assert np.array_equal(asked[0].ids, asked[1].ids)
    frames = [
        each.draw(0.5).frame(busy.view, busy.assets).passes[0].runs[0].sprites for each in (plain, world)
    ]
    assert frames[0].x.tolist() == frames[1].x.tolist() == [10 + 2 * world.tick - 1]


def test_the_times_of_draw_systems_are_recent_means_too(world, loop, timeline):
    (render,) = world.schedule.drawing
    world.draw()
    render.seconds += 1000  # A slow first frame.
    for _ in range(61):
        loop.advance(0)
        world.draw()
    assert 0 < timeline.means()["Render"] < 1
