"""Every reader sees every event once, in order, also across saves and rollback."""

import json

import numpy as np
import pytest

from cellengine import CellEngineError, CellEngineWarning
from cellengine.app.diff import diff

pytestmark = pytest.mark.usefixtures("either_way")

PING = {
    "$kind": "event",
    "n": {"type": "i64"},
    "mood": {"type": "enum", "values": ["calm", "cross"]},
    "note": "none",
    "tint": {"type": "color"},
    "pair": {"type": "f32", "shape": [2]},
    "extra": {"type": "json"},
}
SOURCE = """
class Write(System):
    cells, compiled = ["health"], True
    def update(self, health):
        health.hp += 1
        if self.eid % 2:
            self.emit("ping", n=health.hp, mood="cross")
        else:
            self.emit("ping", n=-health.hp, note="even")
            self.add("frozen")
class Read(System):
    resources = ["log"]
    name: str = ""
    def update_all(self):
        self.log.lines += [[self.name, e.tick, e.n, e.mood, e.note] for e in self.read("ping")]
"""
SYSTEMS = "[{system: Read, with: {name: before}}, Write, Read, {system: Read, every: 4, with: {name: slow}}]"


@pytest.fixture
def game_of(game_with):
    return lambda ping=PING, systems=SYSTEMS, source=SOURCE: game_with(
        systems, source, **{"cells/ping.json": ping}
    )


def started(game, ticks):
    world = game.new_world()
    world.spawn_many(None, 3, health={"hp": 0})
    world.step(ticks)
    return world


def test_each_reader_sees_each_event_once(game_of):
    world = started(game_of(), 9)
    sent = [
        [tick, *((tick + 1, "cross", "none") if entity % 2 else (-tick - 1, "calm", "even"))]
        for tick in range(9)
        for entity in (1, 2, 3)
    ]
    lines = world.resource("log").lines
    for name, count in (("before", 24), ("", 27), ("slow", 27)):
        assert [line[1:] for line in lines if line[0] == name] == sent[:count]
    assert list(world.query("frozen")) == [2]


def test_waiting_events_survive_a_save_and_a_rollback(game_of, tmp_path):
    game = game_of()
    world = started(game, 6)
    without = game.new_world()
    without.restore(world.snapshot())
    world.emit("ping", n=[7, 8], tint="#123", pair=[1.5, np.nan], extra={"a": 1}, note=["x", "y"])
    assert world.hash() != without.hash()
    assert [(each.kind, each.system) for each in diff(world, without)] == [
        ("events", f"Read{n}") for n in ("", "#2", "#3")
    ]
    world.save(tmp_path / "a.json")
    snapshot, loaded = world.snapshot(), game.load_world(tmp_path / "a.json")
    assert (loaded.hash(), diff(loaded, world)) == (world.hash(), [])
    world.step(5)
    expected = world.hash()
    world.restore(snapshot)
    for each in (world, loaded):
        each.step(5)
        assert each.hash() == expected


def test_waiting_events_migrate_or_are_dropped_with_a_warning(game_of, tmp_path):
    started(game_of(), 2).save(tmp_path / "a.json")
    world = game_of(
        {**PING, "mood": {"type": "enum", "values": ["cross", "glad", "calm"]}, "more": 1}
    ).load_world(tmp_path / "a.json")
    world.step(3)
    assert ["slow", 1, 2, "cross", "none"] in world.resource("log").lines
    with pytest.warns(CellEngineWarning, match='3 "ping" events that Read#3 had yet to read'):
        game_of(systems="[Read, Write]").load_world(tmp_path / "a.json")


@pytest.mark.parametrize("ticks", [[1, 1], [1, 0, 1], [1, 1, 9], [], [-1, 1, 1]])
def test_damaged_waiting_events_are_refused(game_of, tmp_path, ticks):
    game, file = game_of(), tmp_path / "a.json"
    started(game, 2).save(file)
    saved = json.loads(file.read_text())
    saved["events"]["Read"]["ping"]["ticks"] = ticks
    file.write_text(json.dumps(saved))
    with pytest.raises(CellEngineError, match=r"events\.Read"):
        game.load_world(file)


def test_a_subscriber_gets_arrays_and_plain_values_after_the_tick(game_of):
    world, heard = game_of().new_world(), []
    stop = world.subscribe("ping", heard.append)
    numbers = np.array([1, 2])
    world.emit("ping", n=numbers, tint=["#f00", "#0f0"], pair=[3, 4])
    world.emit("ping", extra=[1], mood="cross")
    world.emit("ping", n=[])
    numbers[:] = 0
    assert heard == []
    world.step(2)
    stop()
    world.emit("ping")
    world.step()
    (events,) = heard
    assert (len(events), events.n.tolist(), events.tick.tolist()) == (3, [1, 2, 0], [0, 0, 0])
    assert (events.tint[:, 0].tolist(), (events.mood == "cross").tolist()) == (
        [255, 0, 255],
        [False, False, True],
    )
    assert list(events)[1:] == [
        (0, 2, "calm", "none", "#0f0", [3, 4], None),
        (0, 0, "cross", "none", "#fff", [0, 0], [1]),
    ]
    with pytest.raises(ValueError, match="read-only"):
        events.n[0] = 5


def test_events_wait_until_read_and_overflow_is_loud(game_of):
    source = SOURCE.replace("        self.log.lines +=", "        if self.tick == 2: self.log.lines +=")
    world = started(game_of({**PING, "$limit": 10}, "[Write, Read]", source), 6)
    assert len(world.resource("log").lines) == 9
    with pytest.raises(CellEngineError, match='more than 10 "ping" events are waiting for Read'):
        world.step()


def test_events_that_nobody_can_read_are_not_kept(game_of):
    source = (
        SOURCE
        + "class Idle(System):\n    cells = ['velocity']\n    def update(self, velocity): self.read('ping')"
    )
    world = started(game_of({**PING, "$limit": 5}, "[Write, Idle]", source), 50)
    assert world.store.event_bus.waiting() == {}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("emit('pong')", 'Did you mean "ping"'),
        ("emit('health')", "is a cell, not an event"),
        ("emit('ping', m=1)", 'no field "m"'),
        ("emit('ping', n=0.5)", "not a whole number"),
        ("emit('ping', n=[1, 2], note=['a'])", "1 values were given for 2"),
        ("spawn(ping={})", "is an event, not a cell"),
        ("subscribe('ping', 3)", "not a function"),
    ],
)
def test_mistakes(game_of, call, message):
    with pytest.raises(CellEngineError, match=message):
        eval(f"world.{call}", {"world": game_of().new_world()})


def test_an_event_goes_along_with_a_change_of_state_to_a_mixin(game_of):
    source = """
        class Reading:
            def update_all(self):
                self.log.lines += self.read("ping").n.tolist()
        class Late(System, Reading):
            resources = ["log"]
    """
    world = game_of(
        systems="[{system: Movement, states: [menu]}, {system: Late, states: [play]}]", source=source
    ).new_world()
    world.emit("ping", n=1)
    world.resource("game_state").next = "play"
    world.emit("ping", n=2)
    world.step()
    assert world.resource("log").lines == [2]


def test_a_name_that_is_not_written_out_must_be_declared(game_of):
    source = "class S(System):\n    name = 'ping'\n    def update(self): self.read(self.name)"
    with pytest.raises(CellEngineError, match=r'Add events = \["ping"\]'):
        game_of(systems="[S]", source=source).new_world().step()
    world = game_of(systems="[S]", source=source + "\n    events = ['ping']").new_world()
    world.emit("ping")
    assert world.store.event_bus.waiting()
    world.step()
    assert not world.store.event_bus.waiting()
