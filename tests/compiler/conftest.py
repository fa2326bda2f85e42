"""A small game with a field of every type, in which a system's body can be run each of the three ways."""

import contextlib
import math
import sys
import textwrap
import warnings

import numpy as np
import pytest

from cellengine.compiler.systems.stored import StoredTranslations

FILES = {
    "cells/unit.json": {
        "f": 0,
        "g": 0,
        "d": {"type": "f64"},
        "ratio": {"type": "f32", "min": 0.1, "max": 1},
        "i": {"type": "i32"},
        "hp": {"type": "i16", "default": 50, "min": 0, "max": 100},
        "small": {"type": "u8"},
        "long": {"type": "i64"},
        "huge": {"type": "u64"},
        "flag": False,
        "state": {"type": "enum", "values": ["idle", "chase", "flee"]},
        "label": "",
        "tint": {"type": "color"},
        "target": {"type": "entity"},
        "slots": {"type": "i16", "shape": [4]},
        "grid": {"type": "f32", "shape": [2, 3]},
        "bag": {"type": "json", "default": []},
    },
    "cells/shield.json": {"power": 1, "hits": {"type": "i32"}},
    "cells/frozen.json": {},
    "cells/noise.json": {"$kind": "event", "size": 1, "by": {"type": "entity"}, "word": "hm"},
    "systems/deaf.py": "import cellengine\nclass Deaf(cellengine.System):\n events = ['noise']\n"
    " def start(self): pass",
    "cells/score.json": {"$kind": "resource", "points": {"type": "i64"}, "best": 0, "name": ""},
    "prefabs/spark.yaml": "cells: {transform: {x: 1}, shield: {power: 3}}",
    "prefabs/pair.yaml": "cells: {transform: {}}\nchildren: [{name: twin, cells: {transform: {x: 2}}}]",
}
HEAD = """\
import math
import cellengine
from cellengine import NO_ENTITY, Color, System
{outside}
class Subject(System):
    cells = ["unit"]
    optional = ["shield"]
    resources = ["score"]
    speed: float = 1.5
    limit: int = 3
{members}
    def update(self, unit, shield):
{body}
"""
ODD = [0.0, -0.0, 1.0, -1.0, 0.5, -2.5, 2.0, 3e38, 1e-40, math.inf, -math.inf, math.nan]


def populate(world, odd):
    """Solid, scattered and sparse blocks of units, some with shields and targets, some dead."""
    rng, count = np.random.default_rng(7), 200

    def floats():
        values = rng.uniform(-9, 9, count)
        return np.where(rng.random(count) < 0.05 * odd, rng.choice(ODD, count), values)

    longs = rng.integers(-1000, 1000, count)
    extremes = rng.choice([2**63 - 1, -(2**63), 2**53 + 1, 2**32], count)
    unit = {
        "f": floats(),
        "g": floats(),
        "d": floats(),
        "i": rng.integers(-9, 9, count),
        "hp": rng.integers(20, 80, count),
        "small": rng.integers(0, 200, count),
        "long": np.where(rng.random(count) < 0.05 * odd, extremes, longs),
        "huge": [2**64 - 1 if odd and n % 50 == 49 else n for n in range(count)],
        "flag": rng.random(count) < 0.5,
        "state": rng.choice(["idle", "chase", "flee"], count),
        "label": rng.choice(["", "idle", "orc"], count),
        "tint": rng.integers(0, 256, (count, 4)),
        "target": rng.integers(0, count + 70, count),
        "slots": rng.integers(-5, 5, (count, 4)),
        "grid": rng.uniform(-1, 1, (count, 2, 3)),
    }
    ids = world.spawn_many(None, count, unit=unit)
    world.add(ids[::3], "shield", power=floats()[::3])
    world.get(ids[5], "unit").target = ids[5]
    world.remove(ids[70:127:2], "unit")
    world.despawn(ids[135:190])


@contextlib.contextmanager
def _traced():
    """Under a tracer, the engine calls `update` just as it was written."""
    before = sys.gettrace()
    sys.settrace(lambda *_: None)
    try:
        yield
    finally:
        sys.settrace(before)


class Trial:
    def __init__(self, make_game, body, members="", outside=""):
        parts = {"outside": (outside, 0), "members": (members, 4), "body": (body, 8)}
        text = {
            name: textwrap.indent(textwrap.dedent(code).strip("\n"), " " * n)
            for name, (code, n) in parts.items()
        }
        self.source = HEAD.format(**text)
        files = {
            **FILES,
            "game.yaml": "name: t\nsystems: [Subject, Deaf]\ndraw: []",
            "systems/subject.py": self.source,
        }
        with warnings.catch_warnings(action="ignore"):
            self.game = make_game(files)

    def world(self, *, jit=True, odd=False):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CELLENGINE_JIT", "1" if jit else "0")
            world = self.game.new_world()
        populate(world, odd)
        return world

    @staticmethod
    def outcome(world, ticks):
        try:
            world.step(ticks)
        except Exception as failure:
            world.store.interrupted_by = ""  # The half that was done must be equal too.
            return type(failure), str(failure), failure.__notes__, world.hash()
        return None, "", [], world.hash()

    def agree(self, *, odd=False, ticks=2):
        """Assert that all three ways end alike, even in an error. Returns the native world and the error."""
        native = self.world(odd=odd)
        outcome = self.outcome(native, ticks)
        assert outcome == self.outcome(self.world(jit=False, odd=odd), ticks), self.source
        plain = self.world(jit=False, odd=odd)
        with _traced():
            expected = self.outcome(plain, ticks)
        assert outcome == expected, self.source
        return native, outcome[0]


@pytest.fixture(autouse=True)
def _translations_can_be_stored(monkeypatch):
    """A closure of the translator's in a translation would quietly have it made again at every start."""
    write, closures = StoredTranslations._entry, []

    def checked(*arguments):
        try:
            return write(*arguments)
        except Exception as failure:
            if "cannot be found by its name" not in str(failure):  # That is one of the game's own.
                closures.append(failure)
            raise

    monkeypatch.setattr(StoredTranslations, "_entry", checked)
    yield
    assert closures == []


@pytest.fixture(scope="session")
def trial(make_game):
    return lambda *args, **parts: Trial(make_game, *args, **parts)
