"""List fields in saves: written as plain lists, and migrated with nothing lost in silence."""

import json
import math

import pytest

from cellengine import CellEngineError, CellEngineWarning
from cellengine.app.diff import diff

PAIR, GEAR = {"type": "i16", "shape": [2]}, {"type": "enum", "values": ["rope", "key"]}
WATCH = """
from cellengine import System

class Watch(System):
    changed = ["bag"]

    def update_all(self):
        self.emit("found", words=["a", "b"], path=[(1, 2)])

class Later(System):
    events = ["found"]

    def update_all(self):
        pass
"""


def listing(of, capacity=3):
    return {"type": "list", "of": of, "capacity": capacity}


def test_a_save_holds_plain_lists_and_capacity_changes_no_hash(make_game, tmp_path):
    values = {
        "path": [[1, 2], [3, 4]],
        "gear": ["key"],
        "tints": ["#01020304"],
        "words": ["é"],
        "real": [-0.0, 0.1],
    }
    worlds = []
    for capacity in (3, 9):
        kinds = zip(values, (PAIR, GEAR, "color", "str", "f32"), strict=True)
        fields = {name: listing(of, capacity) for name, of in kinds}
        files = {
            "cells/bag.json": fields,
            "cells/found.json": {"$kind": "event", **fields},
            "systems/all.py": WATCH,
        }
        worlds.append(
            world := make_game({**files, "game.yaml": "name: t\nsystems: [Later, Watch]"}).new_world()
        )
        world.spawn(bag=values), world.spawn(bag={"real": [math.nan]})
        world.step()
    small, large = worlds
    small.save(path := tmp_path / "save.json")
    saved = json.loads(path.read_text())["cells"]["bag"]["fields"]
    assert {name: each["data"][0] for name, each in saved.items()} == values
    assert {small.game.load_world(path).hash(), large.hash()} == {small.hash()}
    assert diff(small, large) == []
    large.get(1, "bag").path[1] = (3, 5)
    (found,) = diff(small, large)
    assert found.examples == ((1, [[1, 2], [3, 4]], [[1, 2], [3, 5]]),)

    for damaged, cause in (("7", "expected a list"), ('["axe"]', "among the enum")):
        (bad := tmp_path / "bad.json").write_text(path.read_text().replace('["key"]', damaged, 1))
        with pytest.raises(CellEngineError, match=rf"bag\.gear: entity 1: .*{cause}"):
            small.game.load_world(bad)


KEPT = [
    (listing("u8"), [1, 2], listing("f32", 2)),
    (listing(GEAR), ["key"], listing("str", 9)),
    ({"type": "json"}, [[1, 2]], listing(PAIR)),
    ({"type": "i32", "shape": [2, 2]}, [[1, 2], [3, 4]], listing(PAIR)),
    (listing(PAIR), [[1, 2]], {"type": "json"}),
]
LOST = [
    (listing("u8"), [1, 2, 3], listing("u8", 2), "entity 2: the list was saved with 3 items", [1, 2]),
    (listing("i32"), [1, 300], listing("u8"), "entity 2: 300 does not fit u8", [1, 0]),
    (listing("str"), ["axe", "key"], listing(GEAR), '"axe" is no longer one', ["rope", "key"]),
    ({"type": "json"}, {"a": 1}, listing("str"), "is not a list", []),
    (listing("u8"), [1], {"type": "u8"}, "saved as list of u8, and is now u8", 0),
]


@pytest.fixture
def migrated(make_game, tmp_path):
    """Each case is a field: as it was, its value, and as it is now."""

    def load(cases, files=None):
        old, values, new = ({f"f{at}": case[part] for at, case in enumerate(cases)} for part in range(3))
        world = make_game({"cells/bag.json": old}).new_world()
        world.spawn(bag={}), world.spawn(bag=values)
        world.save(tmp_path / "save.json")
        world = make_game({"cells/bag.json": new, **(files or {})}).load_world(tmp_path / "save.json")
        return [getattr(world.get(2, "bag"), name) for name in new]

    return load


def test_what_fits_is_kept(migrated):
    assert migrated(KEPT) == [value for _, value, _ in KEPT]


def test_a_loss_is_refused_until_it_is_dropped(migrated):
    with pytest.raises(CellEngineError) as failure:
        migrated(LOST)
    for at, (problem, case) in enumerate(zip(failure.value.problems, LOST, strict=True)):
        assert problem.field == f"bag.f{at}" and case[3] in problem.cause
    settings = {"name": "test", "dropped": [each.field for each in failure.value.problems]}
    with pytest.warns(CellEngineWarning, match="1 of bag.f0"):
        assert migrated(LOST, {"game.yaml": settings}) == [case[4] for case in LOST]


def test_a_step_sees_plain_lists(migrated):
    step = """
        def migrate(save):
            for items in save["bag"]["f0"]:
                items[:] = [[each, 0] for each in items if each]
            save.add(save.spawn(1), "bag")
    """
    files = {"game.yaml": "name: test\nversion: 2", "migrations/2.py": step}
    assert migrated([(listing("u8"), [4, 0, 5], listing(PAIR, 2))], files) == [[(4, 0), (5, 0)]]
