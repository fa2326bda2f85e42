"""Queries in a compiled `update` against the same system as Python, while it changes what they find."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError

ROAM = """
from cellengine import System


class Roam(System):
    cells = ["probe", "transform"]
    compiled = COMPILED

    def look(self, probe, x, y):
        spatial, total = self.world.spatial, probe.total
        near = spatial.within(x, y, probe.sight, ignore=self.eid)
        for other in near:
            for next_one in spatial.in_rectangle(x + 1, y, x, y + 2, mask=-3)[:2]:
                total = (total * 3 + other + next_one) % 1000003
        hit = spatial.seen_by(0).ray(x, y, y, -x, mask=6)
        probe.total = (total + len(near) + (near[-1] if near.size else 0) + hit.entity) % 1000003
        probe.sum += hit.distance + hit.x + hit.normal_y
        return spatial.nearest(x, y, ignore=self.eid)

    def update(self, probe, transform):
        if probe.mistake:
            self.world.spatial.within(0, 0, 1, mask=probe.mistake)
        other = self.look(probe, transform.x, transform.y)
        choice, step = int(self.random() * 12), (self.random() - 0.5) * probe.stride
        if choice < 5:
            transform.x += step
        elif choice == 5:
            transform.rotation = step
        elif other and choice == 6:
            self.get_cell("transform", other).y += step
        elif other and choice == 7:
            collider = self.get_cell("collider", other)
            collider.radius, collider.layer = abs(step) / 4, int(self.random() * 8)
            collider.shape = "box" if step < 0 else "circle"
        elif choice == 8 and self.random() < 0.2:
            self.despawn()
            self.spawn(probe={}, transform={"x": step}, collider={})
        self.look(probe, transform.x, 0)
        if self.random() < 0.03:
            pairs = self.world.spatial.pairs()
            probe.total += sum(a - 2 * b for a, b in pairs) + (pairs[-1, 1] if len(pairs) else 0)
            probe.total += len(pairs.tolist()) + sum(self.world.spatial.within(0, 0, 20).tolist())
        if self.random() < 0.1:
            probe.note = [transform.y]
            transform.y += 1
"""
STEP = """
from cellengine import System


class Step(System):
    cells = ["piece", "transform"]
    compiled = COMPILED

    def update(self, piece, transform):
        for turn in range(2):
            if self.random() < 0.7:
                transform.x = (transform.x + 1) % 7
            mask = 1 if self.random() < 0.8 else 1 + int(self.random() * 3)
            for other in self.world.spatial.within((transform.x - turn) % 7, transform.y, 0.25, mask=mask):
                piece.total = (piece.total * 3 + other) % 1000003
        if self.random() < 0.1:
            piece.note = [transform.x]
"""
PROBE = {
    "total": {"type": "i64"},
    "sum": {"type": "f64"},
    "sight": 2,
    "stride": 9,
    "mistake": {"type": "i64"},
    "note": {"type": "json"},
}


@pytest.fixture(scope="module")
def games(make_game):
    files = {
        "game.yaml": "name: test\nsystems: [Roam, Step]\n",
        "cells/probe.json": PROBE,
        "cells/piece.json": PROBE,
    }
    return [
        make_game(files | {"systems/roam.py": (ROAM + STEP).replace("COMPILED", mode)})
        for mode in ("None", "False")
    ]


def populate(game, count, seed, families):
    world, rng = game.new_world(seed=seed), np.random.default_rng(seed)
    x, y = rng.uniform(-12, 12, (2, count))
    probe, collider = {"sight": rng.choice([0, 2, 9], count)}, {"layer": rng.integers(1, 8, count)}
    ids = world.spawn_many(None, count, probe=probe, transform={"x": x, "y": y}, collider=collider)
    world.remove(ids[::7], "collider")
    if families:
        world.set_parent(ids[5::4], ids[0])
        world.set_parent(ids[6::8], ids[5])
    return world


@settings(max_examples=8, phases=[Phase.generate])
@given(st.integers(7, 90), st.integers(0, 2**31), st.booleans())
def test_compiled_queries_equal_pythons(games, count, seed, families):
    compiled, python = (populate(game, count, seed, families) for game in games)
    for _ in range(3):
        compiled.step()
        python.step()
        assert compiled.hash() == python.hash()
    report = compiled.systems[0]
    assert report.mode == "compiled" and report.handed_back < count + 3
    assert ["json" in line.cause for line in report.python_lines] == [True]


def test_pieces_on_a_board_see_every_move_that_was_not_undone(games):
    compiled, python = worlds = [game.new_world(seed=1) for game in games]
    x, y, layer = np.random.default_rng(1).integers(0, [[7], [9], [4]], (3, 80))
    for world in worlds:
        ids = world.spawn_many(
            None, 80, piece={}, transform={"x": x, "y": y}, collider={"radius": 0, "layer": layer}
        )
        world.remove(ids[::5], "collider")
        world.step(8)
    assert compiled.hash() == python.hash()
    assert compiled.systems[1].mode == "compiled" and 0 < compiled.systems[1].handed_back < 160


def test_a_wrong_mask_raises_pythons_error(games):
    world = games[0].new_world()
    world.spawn(probe={"mistake": 2**32}, transform={})
    with pytest.raises(CellEngineError, match="not a mask"):
        world.step()
