"""A translation from the cache is used only where translating again would give the same results."""

import subprocess
import sys
import textwrap
import uuid
from functools import partial

import pytest

import cellengine
from cellengine.compiler.runtime import disk_cache
from cellengine.compiler.runtime.disk_cache import engine_digest
from cellengine.compiler.systems import translate

RULES = """
import enum
from dataclasses import dataclass, field
from math import floor as rounded
from typing import NamedTuple

import numpy as np
from cellengine import native

from .numbers import FAST, GAIN

SIZE = 3
scale = 2.0
WORD = "ab"
STEPS = (1, 2)
FLAGS = frozenset({1, 5})
WEIGHTS = np.array([1, 2], np.int64)

class Mood(enum.Enum):
    CALM = 1
    WILD = FAST

class Pair(NamedTuple):
    low: int
    high: int

@dataclass
class Box:
    width: int
    tag: int = field(default=0, compare=FAST > 0)

class Item:
    def __init__(self, worth):
        self.worth = worth

    def value(self):
        return self.worth + 1

ITEMS = [Item(n) for n in range(40)]

def bonus(x, extra=1):
    return x + extra

@native
def boost(x: int) -> int:
    return x * GAIN

class Base:
    def share(self):
        return 4
"""
SYSTEM = """
from cellengine import System

from . import rules
from .rules import SIZE, Base, Box, Mood, Pair, bonus

class Work(Base, System):
    cells = ["unit"]
    pace: float = 1.0

    def start(self):
        self.count, self.last = 0, Mood.CALM

    def share(self):
        return super().share() * 2

    def update(self, unit):
        self.count += 1
        self.last = Mood.WILD if self.count % 2 else Mood.CALM
        unit.a += SIZE + rules.scale * self.pace + len(rules.WORD) + sum(rules.STEPS) + (5 in rules.FLAGS)
        unit.a += bonus(1) + rules.boost(unit.n) + Mood.WILD.value + self.last.value + self.share()
        unit.a += Pair(1, 7).high + (Box(1, 2) == Box(1, 3)) + rules.ITEMS[unit.n].value()
        unit.a += rules.rounded(unit.a / 7) + rules.WEIGHTS[1] / 4 + (unit.state == "run")
        unit.label = f"{unit.label}!"
        unit.made = self.spawn("spark")
        if unit.n < 0:
            print(unit.n)
"""
FILES = {
    "game.yaml": "name: t\nsystems: [{system: Work, with: {pace: 1.5}}]\ndraw: []",
    "cells/unit.json": """{
        "a": {"type": "f64"}, "n": {"type": "i32", "default": 2}, "label": "", "made": {"type": "entity"},
        "state": {"type": "enum", "values": ["idle", "run"], "default": "run"}
    }""",
    "cells/other.json": '{"x": 1}',
    "prefabs/spark.yaml": "cells: {transform: {}}",
    "systems/numbers.py": "FAST = 2\nGAIN = 3",
    "systems/rules.py": RULES,
    "systems/work.py": SYSTEM,
}


@pytest.fixture
def translations(monkeypatch):
    """Grows each time that a system is translated."""
    made, real = [], translate.translate
    monkeypatch.setattr(translate, "translate", lambda *a, **k: made.append(1) or real(*a, **k))
    return made


@pytest.fixture(scope="module")
def warm(write_game):
    """Hides the translations of earlier runs but not their machine code, and gives the game's last hash."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_cache, "engine_digest", partial(str, uuid.uuid4()))
        yield play(write_game(FILES)).hash()


def play(folder, ticks=2):
    world = cellengine.load(folder).new_world()
    world.spawn_many(None, 2, unit={})
    world.step(ticks)
    return world


def as_python(folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CELLENGINE_JIT", "0")
        return play(folder).hash()


def edited(file, old, new):
    assert FILES[file].count(old) == 1
    return {**FILES, file: FILES[file].replace(old, new)}


def test_a_copy_elsewhere_is_not_translated_and_names_its_own_files(warm, write_game, translations):
    world = play(folder := write_game(FILES))
    report = world.systems[0]
    assert (world.hash(), translations) == (warm, [])
    assert (report.mode, report.handed_back, world.hash()) == ("compiled", 0, as_python(folder))
    assert [line.file for line in report.python_lines] == [str(folder / "systems" / "work.py")]


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("systems/rules.py", "x + extra", "x - extra"),
        ("systems/rules.py", "SIZE = 3", "SIZE = 4"),
        ("systems/rules.py", "floor as", "ceil as"),
        ("systems/rules.py", "return 4", "return 5"),
        ("systems/rules.py", "worth + 1", "worth + 2"),
        ("systems/numbers.py", "FAST = 2", "FAST = 0"),
        ("systems/numbers.py", "GAIN = 3", "GAIN = 4"),
        ("cells/unit.json", '"f64"', '"f32"'),
        ("cells/unit.json", '["idle", "run"]', '["run", "idle"]'),
        ("prefabs/spark.yaml", "{}}", "{}}\nchildren: [{cells: {transform: {}}}]"),
    ],
)
def test_an_edit_is_never_missed(warm, write_game, translations, file, old, new):
    world = play(folder := write_game(edited(file, old, new)))
    assert (world.systems[0].reason, world.systems[0].handed_back) == (None, 0)
    assert translations
    assert world.hash() == as_python(folder)


SMALL = {
    **FILES,
    "systems/rules.py": "",
    "systems/numbers.py": "",
    "systems/work.py": """
        from cellengine import System
        from .values import *

        class Work(System):
            cells = ["unit"]
            pace: float = 1.0

            def update(self, unit):
                unit.a += {}
    """,
}
NUMPY = "import numpy as np\n"


def small(expression, values):
    return {
        **SMALL,
        "systems/work.py": SMALL["systems/work.py"].format(expression),
        "systems/values.py": values,
    }


@pytest.mark.parametrize(
    ("expression", "before", "after"),
    [
        ("x / 2", "x = 1", "x = 1.5"),
        ("len(x)", "x = 'a'", "x = 'ab'"),
        ("sum(x)", "x = [1, 2]", "x = [1, 2, 3]"),
        ("unit.n in x", "x = frozenset({1})", "x = frozenset({2})"),
        ("x[1] / 2", NUMPY + "x = np.array([1, 3])", NUMPY + "x = np.array([1, 3.5])"),
        ("x[unit.n]", "x = [1] * 99", "x = [1.5] * 99"),
        ("f(0.5)", "from math import sin as f", "from math import cos as f"),
        ("f(0.5)", "from numpy import floor as f", "from numpy import ceil as f"),
        ("f(1, 9)", "from random import uniform as f", "from random import triangular as f"),
        ("abs(-2)", "", "def abs(x): return 7"),
        ("x is y", "x = y = object()", "x, y = object(), object()"),
        ("o.x", "class O: x = 1\no = O()", "class O: x = property(lambda _: 2)\no = O()"),
        (
            "T(1, 2).a",
            *(f"import collections\nT = collections.namedtuple('T', '{n}')" for n in ("a b", "b a")),
        ),
        ("x if unit.n > 1 else 0", "x = 2**70", "x = 5"),
    ],
)
def test_a_global_that_is_different_at_the_next_start(warm, write_game, expression, before, after):
    play(write_game(small(expression, before)))
    world = play(folder := write_game(small(expression, after)))
    assert (world.systems[0].reason, world.systems[0].handed_back) == (None, 0)
    assert world.hash() == as_python(folder)


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [("game.yaml", "1.5", "2.5"), ("cells/other.json", "1", "2"), ("prefabs/spark.yaml", "{}", "{x: 3}")],
)
def test_what_the_code_does_not_depend_on_may_change(warm, write_game, translations, file, old, new):
    world = play(folder := write_game(edited(file, old, new)))
    assert (translations, world.hash()) == ([], as_python(folder))


def test_lines_that_have_moved_are_reported_where_they_are(warm, write_game):
    def line(blank):
        values = "# A comment.\n" * blank + "def f(x):\n if x > 9: print(x)\n return x"
        (found,) = play(write_game(small("f(unit.n)", values))).systems[0].python_lines
        return found.line

    assert [line(0), line(3)] == [2, 5]


def test_a_plugin_may_change_what_a_call_compiles_as(warm, write_game):
    def result(number):
        plugin = f"""
            from cellengine import Plugin
            def twin(x): return 0
            def compiled(x): return x + {number}
            class Extra(Plugin):
                def calls(self): return {{twin: compiled}}
        """
        files = small("twin(1)", "from extra.plugin import twin") | {"plugins/extra/plugin.py": plugin}
        files["game.yaml"] += "\nplugins: [plugins/extra]"
        return play(write_game(files), 1).get(1, "unit").a

    assert [result(1), result(2), result(1)] == [2, 3, 2]


def test_an_edited_constant_is_built_in_as_on_a_first_start(warm, write_game):
    def code(size):
        (runner,) = play(write_game(small("unit.n // SIZE", f"SIZE = {size}"))).schedule.runners
        return runner.loop.compiled.translation.code_key

    assert len({code(2), code(3), code(4)}) == 3


def test_what_changes_during_play_is_followed_at_every_start(warm, write_game, translations):
    folder = write_game(small("x[unit.n] + N", "x, N = [1] * 99, 1"))
    for _ in range(2):
        translations.clear()
        world = play(folder, 1)
        names = vars(sys.modules[type(world.system("Work")).__module__])
        names["N"] = 2
        world.step()
        names["x"][2] = 0.5
        world.step(3)
        assert (world.get(1, "unit").a, world.systems[0].mode) == (2 + 3 + 3 * 2.5, "compiled")
    assert translations == []


def test_a_system_that_stays_in_python_is_not_translated_again(warm, write_game, translations):
    folder = write_game(small("len(eval('[]'))", ""))
    first = play(folder).systems[0].reason
    assert first and translations
    translations.clear()
    assert (play(folder).systems[0].reason, translations) == (first, [])


@pytest.mark.parametrize("stored", [b"", b"no pickle", b"\x80\x04](C\x03abcC\x00e."])
def test_a_foreign_entry_is_a_miss(write_game, translations, monkeypatch, tmp_path, stored):
    folder = write_game(small("1", ""))
    expected = play(folder).hash()
    monkeypatch.setenv("CELLENGINE_CACHE", str(tmp_path))
    play(folder)
    for file in tmp_path.iterdir():
        if disk_cache.read(file.stem).startswith(b"\x80"):  # A pickle, where machine code is none.
            disk_cache.write(file.stem, stored)
    translations.clear()
    assert (play(folder).hash(), len(translations)) == (expected, 1)


def test_another_engine_or_python_has_another_digest(tmp_path, monkeypatch):
    digest = engine_digest.__wrapped__
    file = tmp_path / "compiler" / "runtime" / "disk_cache.py"
    file.parent.mkdir(parents=True)
    file.write_text("a")
    monkeypatch.setattr(disk_cache, "__file__", str(file))
    found = [digest(), digest()]
    file.write_text("ab")
    found.append(digest())
    monkeypatch.setattr(sys, "version", "3.99")
    assert len({*found, digest()}) == 3


def test_a_second_process_never_imports_the_translator(write_game):
    script = """
        import sys, cellengine
        world = cellengine.load(sys.argv[1]).new_world()
        world.spawn_many(None, 2, unit={})
        world.step(2)
        print(world.hash(), "cellengine.compiler.systems.kinds" in sys.modules)
    """
    folder = write_game(FILES)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(disk_cache, "engine_digest", engine_digest)
        expected = play(folder).hash()
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), folder], capture_output=True, text=True
    )
    assert done.stdout.split() == [expected, "False"], done.stderr


def test_an_enum_may_spell_its_members_from_another_file(warm, write_game):
    values = "import enum\nfrom .numbers import N\nclass E(enum.Enum):\n A = 1\n def __str__(self): return N"
    for word in "a", "abc":
        world = play(write_game(small("len(str(E.A))", values) | {"systems/numbers.py": f"N = {word!r}"}), 1)
        assert world.get(1, "unit").a == len(word)
