"""One entity's or a resource's array field, used as a numpy array."""

import copy  # noqa: F401
import pickle  # noqa: F401

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError

FILES = {
    "game.yaml": "name: teams\nsystems: [Pay]",
    "cells/member.json": {"team": {"type": "u16"}, "gold": 0},
    "cells/wages.json": {"$kind": "resource", "each": {"type": "f32", "shape": [3], "default": [1, 2, 3]}},
    "cells/plot.json": {
        "wet": {"type": "u8", "shape": [3, 4]},
        "heat": {"type": "f32", "shape": [3, 4]},
        "big": {"type": "i64", "shape": [2]},
        "level": {"type": "i16", "shape": [2], "min": 0, "max": 9},
        "owners": {"type": "entity", "shape": [2]},
        "open": {"type": "bool", "shape": [2]},
        "crop": {"type": "enum", "values": ["none", "rye", "oat"], "shape": [3]},
        "signs": {"type": "str", "shape": [3]},
        "tints": {"type": "color", "shape": [2, 3]},
    },
    "systems/pay.py": """
from cellengine import System

class Pay(System):
    cells = ["member"]
    resources = ["wages"]

    def update_all(self, member, wages):
        member.gold = wages.each[member.team] * 10
""",
}


@pytest.fixture(scope="module")
def farm(write_game):
    return cellengine.load(write_game(FILES))


@pytest.fixture
def world(farm):
    return farm.new_world()


@pytest.fixture
def plot(world):
    return world.get(world.spawn(plot={"wet": START, "heat": START}), "plot")


START = np.arange(12).reshape(3, 4)
READS = """
a[1:, ::2]; a[::-1][0]; a[a > 4]; a[[2, 0], [1, 1]]; a[..., None]; a[:, 1][-1]; a[5:]; a.T[1]; a.flat[5]
a + 250; 3 - a; -a; a * a; a / 8; a // 5; a @ a.T; a == 3; a != a[0]; (a > 2) & (a < 9); abs(a - 20)
a.sum(); a.mean(axis=0); a.any(); a.max(1); a.argmax(); a.cumsum(); a.clip(2, 5); a.copy(); a.astype(bool)
a.shape; a.size; a.ndim; a.tolist(); a.reshape(2, 6); a.flatten(); a.nonzero(); 7 in a; 70 in a; len(a)
np.sqrt(a); np.diff(a[::-1], axis=0); np.where(a > 3, -1, a); np.concatenate([a, a]); np.roll(a, 1, 0)
np.linalg.norm(a[0]); np.argwhere(a == 5); np.add.reduce(a); np.zeros_like(a); START + a; np.unique(a)
copy.deepcopy(a); pickle.loads(pickle.dumps(a)); (a == START).sum(); ~(a == START[::-1]); START[a == 3]
"""
WRITES = """
a[1:, ::2] = 7; a[a > 4] = 0; a[a > 4] -= 2; a[[2, 0], [1, 1]] = [8, 9]; a[:] = [1, 2, 3, 4]; a[1:] = a[:-1]
a += 3; a *= a; a //= 2; a[0] += a[2]; a[:, 1][1:] = 5; a[::-1][0][1] = 40; a.T[0] = 9; a.flat[5] = 77
a.fill(6); a[:, ::-1].sort(); a.reshape(-1)[3:6] = 1; a.put([0, 5], 3); np.flipud(a)[0] = 0; a[5:] = 1
np.clip(a, 2, 5, out=a); np.add(a, 1, out=a, where=a > 5); np.add.at(a, ([0, 0], [1, 1]), 2)
np.copyto(a, 4); np.fill_diagonal(a, 50); np.putmask(a, a > 3, 1); a.clip(1, 2, out=a); a[a == START] = 2
"""


def each_of(text):
    return [line.strip() for line in text.strip().replace("\n", ";").split(";")]


@pytest.mark.parametrize("name", ["wet", "heat"])
def test_reads_are_those_of_numpy(plot, name):
    for code in each_of(READS):
        found, expected = (eval(code, globals(), {"a": a}) for a in (getattr(plot, name), START))
        assert np.array_equal(found, expected), code


@pytest.mark.parametrize("name", ["wet", "heat"])
def test_writes_are_those_of_numpy_and_reach_a_held_array(world, plot, name):
    world.spawn(member={})
    world.spawn(plot={})
    held = getattr(world.query("plot").plot, name)
    for code in each_of(WRITES):
        setattr(plot, name, START)
        for a in (getattr(plot, name), expected := START.copy()):
            exec(code, globals(), {"a": a})
        assert getattr(plot, name).tolist() == held[0].tolist() == expected.tolist(), code
        assert not held[1].any()


def test_a_write_that_does_not_fit_changes_nothing(world, plot):
    plot.big = 2**62
    before = world.hash()
    for code in each_of("""
        p.wet += 250; p.wet[1:] -= 5; p.wet[p.wet > 3] = 256; p.wet /= 2; p.wet = START - 1; p.wet.fill(0.5)
        p.wet[0] = [1, 2]; p.wet[:2] = [[1], [1, 2]]; p.wet = START.T; p.wet[0] = "1"; p.wet[0, 0] = [1]
        np.copyto(p.wet, 300); np.add.at(p.wet, (0, 0), -1); p.heat *= 1e38; p.heat[0] = None; p.big += p.big
        p.level[:] = [1, 10]; p.level -= 1; p.owners[:] = -3; p.open[:] = 2; p.crop[1:] = ["rye", "rice"]
        p.signs[:] = 3; p.tints[0] = "red"
    """):
        with pytest.raises(CellEngineError, match=r"plot\."):
            exec(code, globals(), {"p": plot})
        assert world.hash() == before, code
    for code in each_of("p.wet.T.ravel()[0] = 1; np.split(p.wet, 3)[0][0] = 1; p.wet.view()[0] = 1"):
        with pytest.raises(ValueError, match="read-only"):
            exec(code, globals(), {"p": plot})


def test_elements_are_pythons_numbers_and_whole_arrays_compare_as_lists(plot):
    plot.level, plot.heat, plot.big[:] = [1, 2], 0.1, [2**62 + 1, 1.0]
    assert [type(each) for each in (plot.wet[0, 1], plot.heat[1:][0][0], plot.open[0])] == [int, float, bool]
    assert (plot.heat * 3)[0, 0] == plot.heat[0, 0] * 3 and plot.big[0] == 2**62 + 1
    assert plot.level == [1, 2] and plot.level == (1, 2) and not plot.level != [1, 2]  # noqa: SIM202
    for other in ([1, 3], [1], [1, 2, 3], [[1, 2]], [], None):
        assert plot.level != other and not plot.level == other  # noqa: SIM201
    assert (plot.level == [1, 3]).tolist() == [True, False]
    assert [4, 5, 6, 7] in plot.wet and [4, 5, 6, 8] not in plot.wet and plot.level.index(2) == 1


def test_an_empty_slice_acts_as_any_other(plot):
    assert plot.level[1:] and not plot.level[2:] and not plot.wet[1:][2:] and not plot.tints[0][3:]
    assert plot.level[2:] == [] and plot.crop[3:] == [] and plot.level[2:] != [1]
    assert type(plot.wet[plot.wet > 99]) is np.ndarray


def test_names_and_colours(plot):
    plot.crop[1:], plot.signs[::2] = ["rye", "oat"], "keep out"
    plot.crop[plot.crop == "none"] = "oat"
    plot.crop.sort()
    assert plot.crop == ["oat", "oat", "rye"] and (plot.signs != "").tolist() == [True, False, True]
    plot.tints[:, 1:] = (255, 0, 0)
    plot.tints[::-1][0, -1].a = 0
    assert (plot.tints == "#f00").tolist() == [[False, True, True], [False, True, False]]
    assert plot.tints[1] == ["#fff", "#f00", "#f000"]


def test_a_slice_stays_with_its_entity(world, plot):
    corner, snapshot = plot.wet[1:, 2:], world.snapshot()
    world.spawn_many(None, 500, plot={})
    corner += 100
    assert plot.wet[2, 3] == 111
    world.restore(snapshot)
    corner[0] = 0
    assert plot.wet[1:, 3] == [0, 11]
    world.despawn(plot.eid)
    successor = world.get(world.spawn(plot={}), "plot")
    with pytest.raises(CellEngineError, match="not alive"):
        corner.fill(1)
    assert not successor.wet.any()


def test_an_array_of_indices_reads_an_element_for_each(world):
    world.spawn_many(None, 3, member={"team": np.array([2, 0, 2])})
    world.step()
    assert world.query("member").member.gold.tolist() == [30, 10, 30]
