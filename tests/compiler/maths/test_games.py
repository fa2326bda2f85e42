"""A game's systems get the engine's maths however they run, and `check` points out other maths."""

import math
from pathlib import Path

import numpy as np
import pytest

import cellengine
import cellengine.math as ours
from cellengine.tools.check.findings import examine
from cellengine.tools.check.portability import unportable

ROOT = Path(__file__).parents[3]
ANGLES = np.random.default_rng(1).uniform(0.1, 9, 3000)


def is_compiled(world, name):
    return next(each for each in world.systems if each.name == name).mode == "compiled"


def test_compiled_python_and_arrays_give_the_same_bits():
    world = cellengine.load(ROOT / "tests/platforms/games/maths").new_world()
    world.step(5)
    sums = world.query("sums").sums
    assert is_compiled(world, "Compiled")
    assert (
        sums.compiled.all()
        and sums.compiled.tobytes() == sums.in_python.tobytes() == sums.on_arrays.tobytes()
    )


@pytest.mark.parametrize("jit", ["0", "1"])
def test_every_way_of_writing_it_is_ours(make_game, monkeypatch, jit):
    monkeypatch.setenv("CELLENGINE_JIT", jit)
    system = """
import math
from math import sin
import cellengine

@cellengine.native
def natively(x: float) -> float:
    return pow(x, 1.7) + math.cos(x)

class Work(cellengine.System):
    cells = ["work"]

    def update(self, work):
        work.y[0], work.y[1], work.y[2] = math.cos(work.x), sin(work.x), cellengine.math.tan(work.x)
        work.y[3], work.y[4], work.y[5] = work.x ** 1.7, pow(work.x, 1.7), work.x
        work.y[5] **= 1.7
        work.y[6] = natively(work.x)

class Whole(cellengine.System):
    cells = ["work"]

    def update_all(self, work):
        work.y[:, 7], work.y[:, 8] = work.x ** 1.7, work.x
        columns = iter([8])
        work.y[:, next(columns)] **= 1.7
"""
    cell = {"x": {"type": "f64"}, "y": {"type": "f64", "shape": [9]}}
    files = {
        "game.yaml": "name: t\nsystems: [Work, Whole]",
        "cells/work.json": cell,
        "systems/work.py": system,
    }
    world = make_game(files).new_world()
    world.spawn_many(None, len(ANGLES), work={"x": ANGLES})
    world.step()
    raised, cosines = ours.pow(ANGLES, 1.7), ours.cos(ANGLES)
    expected = [cosines, ours.sin(ANGLES), ours.tan(ANGLES), *[raised] * 3, raised + cosines, raised, raised]
    assert (expected == world.query("work").work.y.T).all()
    assert is_compiled(world, "Work") == (jit == "1")
    # The C library would not have passed.
    assert cosines.tolist() != list(map(math.cos, ANGLES)) and raised.tolist() != [
        x**1.7 for x in ANGLES.tolist()
    ]


def test_check_points_out_other_maths(write_game):
    system = """import math
import numpy as np
import cellengine

@cellengine.native
def compiled(x: float) -> float:
    return np.sin(x)

class Wave(cellengine.System):
    cells = ["transform"]

    def update_all(self, transform):
        transform.x = math.sin(transform.x) ** 1.5 + compiled(1.0) + np.sqrt(2)
        transform.y = np.float_power(transform.y, np.sin(1))
        transform.z = math.erf(1)
        transform.scale_x = np.random.normal()
        transform.scale_y = np.ones(2) @ np.ones(2)
"""
    folder = write_game({"game.yaml": "name: t\nsystems: [Wave]", "systems/wave.py": system})
    warnings = [each for each in examine(folder).warnings if "last bits" in each.cause]
    assert [each.line for each in warnings] == [14, 15, 16, 17]
    assert "np.float_power" in warnings[0].cause and "cellengine.math.pow" in warnings[0].fix


@pytest.mark.parametrize(
    "config", sorted(ROOT.glob("examples/*/game.yaml")), ids=lambda path: path.parent.name
)
def test_the_examples_use_ours(config):
    assert not list(unportable(cellengine.load(config.parent)))
