"""Files that a release has written must load for ever. Never regenerate those under formats/."""

import json
import math

import numpy as np

from cellengine.core.save.writer import FORMAT_VERSION

FIRST = 2**32 + 1


def test_each_format_version_has_a_fixture(format_1):
    for version in range(1, FORMAT_VERSION + 1):
        saved = json.loads((format_1.parent / str(version) / "save.json").read_bytes())
        assert saved["format_version"] == version


def test_format_1_has_these_values(still):
    assert (still.tick, still.query().ids.tolist()) == (3, [FIRST, 2, 3, 4])
    one, other, arrays = still.get(2, "every"), still.get(3, "every"), still.get(3, "arrays")
    assert (one.flag, other.flag) == (True, False)
    assert (one.i8, one.i16, one.i32, one.i64, other.i64) == (-128, -(2**15), -(2**31), -(2**63), 2**63 - 1)
    assert (one.u8, one.u16, one.u32, one.u64) == (255, 2**16 - 1, 2**32 - 1, 2**64 - 1)
    assert (one.f32, one.f64, other.f64) == (float(np.float32(0.1)), 0.1, -math.inf)
    assert math.isnan(other.f32)
    assert (one.mood, one.label, one.tint) == ("no", 'é "☃"\n😀', (1, 2, 3, 4))
    assert (one.friend, other.friend, still.alive(other.friend)) == (FIRST, 1, False)
    assert repr(one.bag) == "{'z': [1, 1.0, -0.0, None, True], 'a': 18446744073709551615}"
    assert (other.bag, one.scratch) == (None, 5)
    assert np.array(arrays.grid, "f4").view("u4").tolist() == [[0x80000000, 0x7F800000], [1, 0x15AE43FD]]
    assert [list(arrays.flags), list(arrays.moods)] == [[True, False], ["cross", "calm"]]
    assert [list(arrays.labels), list(arrays.friends)] == [["x", ""], [2, 0]]
    assert list(arrays.tints) == ["#ff0000", "#00000000"]
    assert (still.get(FIRST, "health").hp, still.has(4, "frozen"), still.has(3, "frozen")) == (
        120,
        True,
        False,
    )
    assert (still.find("first/child"), still.get(4, "transform").x) == (4, 1.5)
    tally = still.resource("tally")
    assert (tally.noticed, tally.log, list(tally.rows)) == (2, [], [1, 2, 3])


def test_format_1_goes_on_as_it_would_have(still, game):
    assert still.hash() == "ce595082376d7d221b8be8688129a2e7758d9c15dd37cab2799a9fdd2ce50b1a"
    assert still.spawn_many(None, 2).tolist() == [2**32 + 5, 7], "slot 5 is free, and slot 6 retired"
    assert still.random() == game.new_world(seed=2**64 - 1).random(3)[2]
    still.step()
    assert still.resource("tally").noticed == 3, "only one of the two had changed since it was seen"


def test_the_writer_still_writes_format_1(still, format_1, path):
    still.save(path)
    old, new = (json.loads(file.read_bytes()) for file in (format_1 / "save.json", path))
    for saved in (old, new):
        saved["engine"] = None
        saved["cells"] = {name: saved["cells"][name] for name in ("arrays", "every", "frozen", "health")}
    assert json.dumps(new) == json.dumps(old)


def test_an_export_of_format_1_imports(game, format_1):
    world = game.new_world()
    first, other = world.import_(json.loads((format_1 / "export.json").read_bytes()))
    assert (len(world), world.get(first, "health").hp, world.get(other, "every").i64) == (3, 120, 2**63 - 1)
    assert world.get(world.find("child", under=first), "transform").x == 1.5
