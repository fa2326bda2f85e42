"""However much an update has written, all of it is undone before Python takes over."""

import pytest

SOURCE = """
    from cellengine import System
    class Sweep(System):
        resources = ["land"]
        size: int = 100
        def update(self, land):
            land.wet[1, 1] += 3
            if self.tick % 2:
                for x in range(100):
                    for y in range(81):
                        land.wet[x, y] += x ^ y
            for x in range(self.size):
                for y in range(self.size - 19):
                    land.wet[x, y] += 1
                    land.small[y % 3] ^= x & 127
            if self.tick >= 1:
                print(self.eid, self.random())
    class Share(System):
        cells = ["bag"]
        def update(self, bag):
            for other in range(1, 4):
                for turn in range(100):
                    self.get_cell("bag", other).items[turn * 7 % 101] += turn
                    self.get_cell("bag", other).total += 1
            if self.tick >= 1 and self.eid == 2:
                print(bag.total)
"""
FILES = {
    "game.yaml": "name: t\nsystems: [Sweep, Share]\ndraw: []",
    "cells/land.json": {
        "$kind": "resource",
        "wet": {"type": "i64", "shape": [100, 81]},
        "small": {"type": "u8", "shape": [3]},
    },
    "cells/bag.json": {"items": {"type": "i32", "shape": [101]}, "total": {"type": "i16"}},
    "systems/s.py": SOURCE,
}


def test_many_writes_stay_compiled_and_are_undone(make_game, capsys):
    game, outcomes = make_game(FILES), []
    for jit in "01":
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CELLENGINE_JIT", jit)
            world = game.new_world()
        world.spawn_many(None, 3, bag={})
        outcomes.append(([world.step() or world.hash() for _ in range(3)], capsys.readouterr().out))
    assert outcomes[0] == outcomes[1]
    assert [(each.mode, each.handed_back) for each in world.systems] == [("compiled", 2)] * 2
