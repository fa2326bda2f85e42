import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError, History


def test_restore_then_step_equals_the_first_run_any_number_of_times(busy, future):
    snapshot = busy.snapshot()
    first = future(busy)
    for extra in (0, 5000, 0):
        busy.spawn_many("pair", extra // 100)
        busy.spawn_many(None, extra, sprite={"texture": "x"})
        busy.despawn(busy.query().ids[::3])
        busy.restore(snapshot)
        assert len(busy.query("sprite")) == 0
        assert future(busy) == first


def test_snapshots_that_share_their_ids_notice_a_spawn_that_came_to_nothing(busy):
    world = busy
    world.despawn(world.spawn_many(None, 17_000)[:3])
    snapshots, before = [world.snapshot() for _ in range(3)], world.hash()
    world.store.allocator.reserve(2)  # As a system does that spawns and then raises.
    world.store.cancel_reservations()
    later, after = world.snapshot(), world.hash()
    assert after != before
    for snapshot, expected in (snapshots[2], before), (later, after):
        world.restore(snapshot)
        assert world.hash() == expected


def test_a_large_world_comes_back_from_one_allocation(busy):
    ids = busy.spawn_many(None, 17_001, transform={"x": np.arange(17_001)})
    busy.add(ids[-999::2], "every", label="last")
    busy.add(ids[::100], "velocity", x=3)
    snapshots, before = [busy.snapshot(), busy.snapshot()], busy.hash()
    for snapshot in snapshots:
        busy.query("transform").transform.x = 0
        busy.despawn(ids[::7])
        busy.restore(snapshot)
        assert busy.hash() == before


def test_into_other_worlds_of_the_game(game, busy, future, format_1):
    snapshot = busy.snapshot()
    crowded = game.new_world(seed=3)
    crowded.spawn_many(None, 3000, every={"label": "other"}, frozen={})
    others = [game.new_world(), crowded, cellengine.load(format_1 / "game").new_world()]
    expected = future(busy)
    for other in others:
        other.restore(snapshot)
        assert future(other) == expected


def test_not_into_another_game(game_with):
    world = game_with({"c": {"v": 0}}).new_world()
    world.spawn(c={})
    before = world.hash()
    with pytest.raises(CellEngineError, match="definitions are not this world's"):
        world.restore(game_with({"c": {"v": {"type": "i32"}}}).new_world().snapshot())
    with pytest.raises(CellEngineError, match="is not a snapshot"):
        world.restore("a.json")
    assert world.hash() == before


def test_queries_rows_and_the_hierarchy_follow(still):
    query, row, tally = still.query("health"), still.get(4, "transform"), still.resource("tally")
    first = still.find("first")
    snapshot = still.snapshot()
    still.despawn(first)
    newcomer = still.get(still.spawn_many(None, 2000, health={})[-1], "health")
    tally.noticed = 50
    still.restore(snapshot)
    assert (query.health.hp.tolist(), row.x, tally.noticed) == ([120, 10], 1.5, 2)
    assert (still.children(first).tolist(), len(still)) == ([4], 4)
    with pytest.raises(CellEngineError, match="not alive"):
        newcomer.hp  # noqa: B018
    assert repr(snapshot) == "<Snapshot of menagerie at tick 3: 4 entities>"


def test_it_holds_transient_fields_and_its_own_copy_of_json(still):
    every = still.get(2, "every")
    every.scratch, every.bag = 8, {"list": [1]}
    inner = every.bag["list"]
    snapshot = still.snapshot()
    for _ in range(2):
        inner.append(2)
        every.bag["list"].append(3)
        every.scratch = 0
        still.restore(snapshot)
        assert (every.scratch, every.bag) == (8, {"list": [1]})


def test_text_survives_the_store_renumbering_it(still):
    snapshot, every = still.snapshot(), still.get(2, "every")
    label, table = every.label, still.store.strings
    for number in range(3000):
        every.label = str(number)
    assert still.store.strings is not table
    later = still.snapshot()
    still.restore(snapshot)
    assert every.label == label
    still.restore(later)
    assert every.label == "2999"


@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 5), st.integers(1, 40)), max_size=20))
def test_each_recording_comes_back_whatever_happened_between(game, actions):
    world = game.new_world()
    history, hashes = History(world, 3), {}
    for action, size in actions:
        ids = world.query().ids
        match action:
            case 0:
                world.spawn_many("pair", size)
            case 1:
                world.despawn(ids[::size])
            case 2:
                world.add(ids[::size], "arrays", labels=str(size), grid=size)
            case 3:
                world.remove(ids[::size], "health")
            case 4 if history.ticks:
                history.restore(tick := history.ticks[size % len(history.ticks)])
                assert world.hash() == hashes[tick]
        world.step()
        history.record()
        hashes[world.tick] = world.hash()
    for tick in history.ticks:
        history.restore(tick)
        assert (world.tick, world.hash()) == (tick, hashes[tick])


def test_the_ring_keeps_the_last_ticks_and_forgets_an_abandoned_future(busy):
    history = History(busy, 4)
    with pytest.raises(CellEngineError, match="Call record"):
        history.restore(5)
    for _ in range(10):
        busy.step()
        history.record()
    assert history.ticks == (12, 13, 14, 15)
    with pytest.raises(CellEngineError, match=r"tick 11 is not in the history\. The oldest is 12"):
        history.restore(11)
    history.restore(12)
    assert history.ticks == (12, 13, 14, 15)
    busy.step()
    history.record()
    history.record()
    assert repr(history) == "<History: 2 of 4 recorded, ticks 12 to 13>"


@pytest.mark.parametrize("ticks", [0, -1, 1.5, None])
def test_a_ring_needs_a_size(busy, ticks):
    with pytest.raises(CellEngineError, match="ticks cannot be"):
        History(busy, ticks)


def test_a_full_ring_allocates_no_columns(game):
    world = game.new_world()
    ids = world.spawn_many(None, 100_000, transform={"x": np.arange(100_000)}, velocity={"x": 1})
    world.add(ids[::5], "collider")
    history, peaks = History(world, 3), []
    for _ in range(6):
        world.step()
        tracemalloc.start()
        history.record()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert min(peaks[:3]) > 4_000_000
    assert max(peaks[3:]) < 20_000
