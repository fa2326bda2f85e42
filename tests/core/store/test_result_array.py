"""Arrays of ids and paths are true unless they are empty, in Python and in compiled code."""

import random

import numpy as np
import pytest

SYSTEMS = """
import random
from cellengine import System

class Look(System):
    cells = ["eye", "transform"]

    def start(self):
        self.kept = self.world.spawn_many(None, 3)

    def update(self, eye, transform):
        world, x = self.world, transform.x
        near = world.spatial.within(x, 0, eye.reach, ignore=self.eid)
        eye.seen = bool(near) + 2 * (not near[near > self.eid]) + 4 * bool(world.query("eye").ids[2:])
        eye.seen += 8 * bool(world.grid.path(0.5, 0.5, x + 0.5, 0.5)[1:])
        assert self.kept and not world.children(self.eid)
        random.shuffle(near)
        eye.chosen = random.choice(near or world.spatial.in_rectangle(-1, -1, 99, 1))
        if len(near) > 1:
            self.last = eye.chosen = max(random.sample(near, 2))
"""


@pytest.fixture(scope="module")
def game(make_game):
    eye = {"reach": 1, "seen": {"type": "i32"}, "chosen": {"type": "entity"}}
    files = {"cells/eye.json": eye, "systems/look.py": SYSTEMS}
    return make_game({"game.yaml": "name: t\nsystems: [Look]\ndraw: []", **files})


def populated(game):
    world = game.new_world()
    world.spawn(tile_grid={"rows": "." * 12})
    return world, world.spawn_many(None, 4, eye={}, collider={}, transform={"x": [0, 1, 2, 9]})


def test_conditions_compile(game, monkeypatch):
    native, ids = populated(game)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    plain, _ = populated(game)
    native.step(3)
    plain.step(3)
    assert native.gather(ids, "eye", "seen").tolist() == [5, 13, 15, 14] and native.hash() == plain.hash()
    assert (native.systems[0].mode, native.systems[0].handed_back) == ("compiled", 0)


def test_they_are_otherwise_numpy_arrays(game):
    world, ids = populated(game)
    assert ids and not ids[:0] and not world.children(ids[0]) and not world.spatial.within(50, 0, 1)
    assert random.choice(ids) in ids and repr(ids) == repr(np.array(ids)) and type(ids.max()) is np.int64
    with pytest.raises(ValueError, match="ambiguous"):
        bool(ids > 0)


def test_one_that_a_system_keeps_is_the_same_after_a_load(game, tmp_path):
    world, _ = populated(game)
    world.save(tmp_path / "a.json")
    loaded = game.load_world(tmp_path / "a.json")
    assert loaded.system("Look").kept and loaded.hash() == world.hash()
    loaded.system("Look").kept = np.array(world.system("Look").kept)
    assert loaded.hash() == world.hash()
