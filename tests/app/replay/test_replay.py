"""Recording and replaying, and what is made of a damaged file."""

import base64
import random
import shutil
import zlib
from pathlib import Path

import orjson
import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning, Recording, replay
from cellengine.app.replay.file import line_of
from cellengine.core import limits

FORMAT_1 = Path(__file__).parent / "formats/1"


def records(path):
    return [orjson.loads(line.rpartition(b" ")[0]) for line in path.read_bytes().splitlines()]


def write(path, listed):
    lines, checksum = [], 0
    for record in listed:
        line, checksum = line_of(record, checksum)
        lines.append(line)
    path.write_bytes(b"".join(lines))
    return path


@pytest.fixture
def recorded(pilot, fly, tmp_path):
    world = pilot.new_world()
    with Recording(world, tmp_path / "a", new=True):
        fly(world, tmp_path / "saves")
    return tmp_path / "a"


@pytest.mark.parametrize("name", ["new.replay", "loaded.replay"])
def test_format_1_still_replays(pilot, name):
    result = replay(pilot, FORMAT_1 / name)
    assert (result.ending, result.ticks, result.differs_at) == ("end", 14, None)


@pytest.mark.parametrize("every", [1, 4])
@pytest.mark.parametrize("new", [True, False])
def test_a_run_with_a_quick_load_needs_no_other_file(pilot, fly, tmp_path, new, every):
    world = pilot.new_world(seed=2**64 - 1)
    world.step(0 if new else 3)
    with Recording(world, tmp_path / "a", new=new, hash_every=every):
        fly(world, tmp_path / "saves")
    shutil.rmtree(tmp_path / "saves")
    result = replay(pilot, tmp_path / "a")
    assert (result.ending, result.ticks, result.world.hash()) == ("end", 14, world.hash())
    assert result.hashes == (16 if every == 1 else 7) and world.tick == (9 if new else 12)


def test_any_commands_and_restores_replay(pilot, tmp_path):
    rolls, world = random.Random(1), pilot.new_world()
    snapshot = world.snapshot()
    moves = [
        *(lambda way=way: way("fire") for way in (world.input.press, world.input.release, world.input.tap)),
        lambda: world.input.set("zoom", rolls.choice([-1, 0, 0, 1]), tick=world.tick + rolls.randrange(3)),
        lambda: world.input.set("move", rolls.choice([0, rolls.random()]), -0.0),
        lambda: world.input.point(rolls.randrange(3), 0),
        lambda: world.step(rolls.randrange(3)),
        lambda: rolls.random() < 0.1 and world.restore(snapshot),
    ]
    with Recording(world, tmp_path / "a"):
        for _ in range(1000):
            rolls.choice(moves)()
    result = replay(pilot, tmp_path / "a")
    assert (result.ending, result.world.hash()) == ("end", world.hash())


def test_the_first_tick_that_differs_is_named(pilot, tmp_path):
    world = pilot.new_world()
    with Recording(world, tmp_path / "a"):
        world.step(12)
    listed = records(tmp_path / "a")
    listed.insert(-7, ["input", 6, [[0, "fire", 1]]])
    result = replay(pilot, write(tmp_path / "b", listed))
    assert (result.matched_at, result.differs_at, result.world.tick) == (6, 7, 7)


def test_what_a_script_changes_is_replayed(pilot, tmp_path):
    world = pilot.new_world()
    with Recording(world, tmp_path / "a"):
        world.input.press("fire")
        world.step(3)
        extra = world.spawn(pilot={}, transform={})
        world.input.tap("fire")
        cellengine.Loop(world, after_tick=lambda: world.scatter_add(extra, "transform", "x", 1)).run(3)
        world.step(3)
        world.despawn(extra)
    result = replay(pilot, tmp_path / "a")
    assert (result.ending, result.ticks, result.world.hash()) == ("end", 9, world.hash())
    assert [record[1] for record in records(tmp_path / "a")[1:] if record[0] == "load"] == [3, 4, 5, 6, 9]


def test_transient_fields_are_replayed(make_game, tmp_path):
    def transient(kind, **more):
        return {"type": kind, "transient": True, **more}

    fields = {
        "heat": transient("f32", shape=[2]),
        "word": transient("str"),
        "log": transient("json", default=[]),
    }
    game = make_game(
        {
            "game.yaml": "name: a\nsystems: [Warm]",
            "cells/stove.json": {"total": {"type": "f64"}, **fields},
            "cells/room.json": {"$kind": "resource", "turns": transient("i32")},
            "systems/warm.py": """
                from cellengine import System

                class Warm(System):
                    cells = ["stove"]
                    resources = ["room"]

                    def update(self, stove):
                        stove.heat[1] += 0.1
                        stove.word += "a"
                        stove.log.append(1)
                        self.room.turns += 1
                        stove.total += stove.heat[1] + len(stove.word) + len(stove.log) + self.room.turns
            """,
        }
    )
    world = game.new_world()
    stove = world.spawn(stove={})
    world.step(3)
    snapshot = world.snapshot()
    with Recording(world, tmp_path / "a"):
        world.step(2)
        world.restore(snapshot)
        world.step(2)
        world.get(stove, "stove").word = "a script's"
        world.step(2)
    result = replay(game, tmp_path / "a")
    assert (result.ending, result.world.hash()) == ("end", world.hash())


def test_a_file_cut_anywhere_replays_as_far_as_it_goes(pilot, recorded):
    whole = recorded.read_bytes()
    start = whole.index(b'["hash"')
    for size in range(start, len(whole), len(whole) // 25):
        recorded.write_bytes(whole[:size])
        result = replay(pilot, recorded)
        finished = whole[: whole.rindex(b"\n", 0, size)]
        assert (result.ending, result.hashes) == ("cut", finished.count(b'["hash"'))


def test_changed_bytes_and_lines_are_damage_and_never_a_difference(pilot, recorded):
    rolls, whole = random.Random(2), recorded.read_bytes()
    for _ in range(400):
        pieces = whole.splitlines(keepends=True) if rolls.random() < 0.3 else [bytes([b]) for b in whole]
        at = rolls.randrange(len(pieces) - 2)
        pieces[at] = rolls.choice([b"", pieces[at] * 2, bytes([pieces[at][0] ^ 1 << rolls.randrange(8)])])
        recorded.write_bytes(b"".join(pieces))
        with pytest.raises(CellEngineError, match=r"damaged|not a cellengine replay|newer engine") as failure:
            replay(pilot, recorded)
        assert failure.value.problems[0].file == str(recorded)


@pytest.mark.filterwarnings("ignore::cellengine.CellEngineWarning")
def test_odd_values_with_sound_checksums_raise_only_clear_errors(pilot, recorded, tmp_path):
    rolls, refused = random.Random(3), 0
    odd = [None, True, -1, 0, 3, 2**63, 1e300, "", "é", "load", "end", "fire", [], {}, [[]], [[0, "fire"]]]
    for _ in range(250):
        listed = records(recorded)
        holder = rolls.choice(listed)
        while True:
            key = rolls.choice(list(holder) if isinstance(holder, dict) else range(len(holder)))
            if not isinstance(holder[key], list) or rolls.random() < 0.2:
                break
            holder = holder[key]
        holder[key] = rolls.choice(odd)
        try:
            replay(pilot, write(tmp_path / "b", listed))
        except CellEngineError as failure:
            refused += 1
            assert failure.problems[0].file == str(tmp_path / "b")
    assert refused > 200


@pytest.mark.parametrize(
    ("change", "words"),
    [({"game": "other"}, "another game"), ({"format_version": 2}, "newer engine"), ({"a": 1}, "damaged")],
)
def test_a_file_that_is_not_for_us_is_refused(pilot, recorded, change, words):
    head, *rest = records(recorded)
    with pytest.raises(CellEngineError, match=words):
        replay(pilot, write(recorded, [head | change, *rest]))


def test_limits(pilot, recorded, tmp_path, monkeypatch):
    head, start, *_ = records(recorded)
    with pytest.raises(CellEngineError, match="out of order"):
        replay(pilot, write(tmp_path / "b", [head, start, ["end", 2**50]]))
    monkeypatch.setattr(limits, "SAVE_BYTES", 2**20)
    bomb = base64.b64encode(zlib.compress(bytes(2**22))).decode()
    with pytest.raises(CellEngineError, match="larger than the limit"):
        replay(pilot, write(tmp_path / "b", [head, ["open", 0, bomb]]))
    monkeypatch.setattr(limits, "REPLAY_BYTES", 500)
    with pytest.raises(CellEngineError, match="larger than the limit"):
        replay(pilot, recorded)


def test_a_full_recording_stops_and_the_game_does_not(pilot, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "REPLAY_BYTES", 500)
    world = pilot.new_world()
    recording = Recording(world, tmp_path / "a", new=True)
    with pytest.warns(CellEngineWarning, match="recording stopped"):
        world.step(50)
    with pytest.raises(CellEngineError, match="recording stopped"):
        recording.close()
    assert world.tick == 50 and 0 < replay(pilot, tmp_path / "a").ticks < 50


def test_other_files_are_refused(pilot, tmp_path):
    pilot.new_world().save(tmp_path / "a.json")
    for name, words in (("a.json", "not a cellengine replay"), ("none", "cannot be read"), (".", "ordinary")):
        with pytest.raises(CellEngineError, match=words):
            cellengine.replay(pilot, tmp_path / name)


@pytest.mark.parametrize("blank", [b"\n", b"\r\n \n"])
def test_blank_lines_are_damage_only_before_a_record(pilot, recorded, blank):
    *lines, end = recorded.read_bytes().splitlines(keepends=True)
    for tail, ending in (([end, blank], "end"), ([blank], "cut")):
        recorded.write_bytes(b"".join(lines + tail))
        assert replay(pilot, recorded).ending == ending
    recorded.write_bytes(b"".join([*lines, blank, end]))
    with pytest.raises(CellEngineError, match="the line is blank"):
        replay(pilot, recorded)


def test_a_recording_replaces_only_a_replay_or_an_empty_file(pilot, tmp_path):
    world, path = pilot.new_world(), tmp_path / "a"
    path.touch()
    for _ in range(2):
        Recording(world, path).close()
    world.save(path)
    with pytest.raises(CellEngineError, match="not a replay"):
        Recording(world, path)
    assert pilot.load_world(path).hash() == world.hash()
