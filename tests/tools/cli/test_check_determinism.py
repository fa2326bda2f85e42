"""Each game marks the lines that `check` must fail with a comment, which holds words of the cause."""

import re
import sys
import textwrap

import pytest

HEAD = """
import datetime as dt, functools, heapq, itertools, logging, os, random, secrets, time, uuid
from dataclasses import dataclass
from time import time as now
import numpy as np
from cellengine import System
"""


@pytest.fixture
def check(write_game, cli):
    def run(source, systems="[S]", draw="[]", outside=None, **others):
        files = {f"systems/{name}.py": textwrap.dedent(text) for name, text in others.items()}
        files["systems/s.py"] = HEAD + textwrap.dedent(source)
        files = {name: text.lstrip("\n") for name, text in files.items()}
        folder = write_game({"game.yaml": f"name: t\nsystems: {systems}\ndraw: {draw}", **files})
        texts = {str(folder / name): text for name, text in files.items()} | (outside or {})
        wanted = {
            (file, number): mark[1]
            for file, text in texts.items()
            for number, line in enumerate(text.splitlines(), 1)
            if (mark := re.search("  # (.*)", line))
        }
        result = cli("check", folder, "--json")
        problems = result.json()["problems"]
        found = [(each["file"], each["line"], each["cause"]) for each in problems]
        assert [each for each in found if wanted.get(each[:2], "?") not in each[2]] == []
        assert sorted(each[:2] for each in found) == sorted(wanted)
        assert result.status == bool(wanted)
        return problems

    return run


def test_changing_what_belongs_to_no_world_fails(check):
    source = """
        from . import shared
        from .shared import remember
        count, SEEN, BY_KIND, GRID, IDS = 0, [], {"orc": [], "elf": []}, np.zeros((4, 4)), itertools.count()
        class Tally:
            total = 0
            def bump(self):
                self.total += 1  # changes TALLY.total
        TALLY = Tally()
        def make_counter():
            calls = 0
            def counter():
                nonlocal calls
                calls += 1  # closure's variable calls
            return counter
        counter = make_counter()
        def push(items, value):
            items.append(value)  # changes SEEN
        def seen_before(value, seen=set()):
            seen.add(value)  # the default of seen
        def rest(system):
            global count
            count = 0  # global count
        STATES = {"rest": rest}
        class Brain:
            def think(self):
                SEEN.clear()  # changes SEEN
            def never_called(self):
                SEEN.clear()
        class Base(System):
            def update(self):
                type(self).waves += 1  # changes S.waves
        class S(Base):
            waves = 0
            def __init__(self):
                self.brains = [Brain()]
            def update(self):
                global count
                super().update()
                count += 1  # global count
                shared.score = 1  # changes shared.score
                S.waves += 1  # changes S.waves
                self.__class__.waves = 1  # changes S.waves
                BY_KIND[self.kind].append(1)  # changes BY_KIND
                del BY_KIND["orc"]  # changes BY_KIND
                GRID[self.tick][0] = 1  # changes GRID
                alias = GRID
                alias += 1  # changes GRID
                for kind, members in BY_KIND.items():
                    members.clear()  # changes BY_KIND
                random.shuffle(SEEN)  # changes SEEN
                heapq.heappush(SEEN, 1)  # changes SEEN
                np.add.at(GRID, 0, 1)  # changes GRID
                np.add(GRID, 1, out=GRID)  # changes GRID
                next(IDS)  # changes IDS
                globals()["count"] = 1  # globals()
                setattr(shared, "score", 2)  # changes shared
                TALLY.bump(), counter(), push([], 1), push(SEEN, 1), seen_before(1), remember(1), self.wave
                STATES[self.kind](self), self.more(), getattr(self, f"do_{self.kind}")()
                for brain in self.brains:
                    brain.think()
            @property
            def wave(self):
                return SEEN.pop()  # changes SEEN
            def do_rest(self):
                SEEN.sort()  # changes SEEN
            @classmethod
            def more(cls):
                cls.waves += 1  # changes S.waves
    """
    shared = """
        score, _paths = 0, {}
        def remember(key):
            _paths[key] = 1  # changes _paths
    """
    problems = check(source, shared=shared)
    assert {each["field"] for each in problems} == {"S.update"}
    assert all("on self" in each["fix"] and "caches = [" in each["fix"] for each in problems)


def test_reading_the_clock_fails(check):
    source = """
        def timed(method):
            @functools.wraps(method)
            def wrapper(*arguments):
                time.perf_counter()  # time.perf_counter
                return method(*arguments)
            return wrapper
        class S(System):
            cells = ["transform"]
            clock = time.monotonic
            def start(self):
                self.began = now()  # with now
            def on_exit(self):
                from datetime import date
                date.today()  # date.today
            @timed
            def update(self, transform):
                dt.datetime.now().second  # dt.datetime.now
                time.strftime("%H")  # time.strftime
                time.strftime("%H", time.gmtime(0)), dt.timedelta(seconds=1), dt.date(2000, 1, 1)
                sorted([], key=lambda _: time.time_ns())  # time.time_ns
                np.datetime64("now")  # np.datetime64
                self.clock()  # self.clock
    """
    assert all("self.tick" in each["fix"] and "self.dt" in each["fix"] for each in check(source))


def test_randomness_that_is_not_the_worlds_fails(check, tmp_path, monkeypatch):
    outside = textwrap.dedent("""\
        import random
        import numpy as np
        def roll():
            random.Random(1).random(), np.random.default_rng(2).random()
            np.random.default_rng()  # program's own
            np.random.rand()  # program's own
            return random.randint(1, 6)  # program's own
    """)
    (tmp_path / "my_own_dice.py").write_text(outside)
    monkeypatch.syspath_prepend(tmp_path)
    source = """
        import my_own_dice
        RNG, NUMPYS = random.Random(1), np.random.default_rng()
        pick = RNG.choice
        class S(System):
            def update(self):
                RNG.random()  # from RNG
                pick([1])  # from pick
                NUMPYS.normal()  # from NUMPYS
                os.urandom(4)  # operating system
                uuid.uuid4()  # operating system
                secrets.choice([1])  # operating system
                random.SystemRandom().random()  # operating system
                my_own_dice.roll()
    """
    check(source, outside={str(tmp_path / "my_own_dice.py"): outside})
    del sys.modules["my_own_dice"]


def test_a_package_installed_outside_the_environment_is_not_looked_into(check, tmp_path, monkeypatch):
    (site := tmp_path / "site-packages").mkdir()
    (site / "a_library.py").write_text("SEEN = {}\ndef note(key):\n    SEEN[key] = 1\n")
    monkeypatch.syspath_prepend(site)
    source = """
        import a_library
        class S(System):
            def update(self):
                a_library.note(1)
    """
    assert check(source) == []
    del sys.modules["a_library"]


def test_right_code_passes(check):
    source = """
        SPEEDS, NAMES, TABLE, count = {"orc": 1, "path": [1]}, ["a", "b"], np.arange(9.0), 0
        log, frames = logging.getLogger("game"), []
        @functools.cache
        def distance(a, b):
            return abs(a - b) and distance(b, b)
        @dataclass
        class Plan:
            steps: list
            def add(self, step):
                self.steps.append(step)
        def shuffled(items):
            items = list(items)
            random.shuffle(items)
            return items
        class S(System):
            waves = 0
            def start(self):
                def heard(events):
                    frames.append(now())
                if self.tick:
                    self.world.subscribe("timer_fired", heard)
                    self.world.subscribe("timer_fired", self.report)
            def report(self, events):
                frames.append(now())
            def update(self):
                self.waves += 1
                count, time, frames = 1, 2, []
                count += time
                __hidden = getattr(self, 'waves', isinstance(self, Show))
                self.out.update()
                frames.append([now for now in NAMES])
                speed = SPEEDS[self.kind]
                speed *= 2
                names, part, chosen = NAMES.copy(), NAMES[:], TABLE[self.eid]
                names.append("c"), part.sort(), sorted(NAMES).pop(), shuffled(NAMES), NAMES[0].partition("a")
                chosen *= 2
                chosen[0] = TABLE.sum() + np.add(1, 2) + distance(1, 2)
                TABLE.copy()[0] = 1
                def inner():
                    nonlocal count
                    count += 1
                Plan([]).add(inner), log.info("tick"), print(os.sep)
                random.seed(1), random.Random().random(), np.random.default_rng(), np.random.rand()
        class Show(System):
            def update(self):
                global count
                count += now()
    """
    check(source, draw="[Show]")


KEEPS = """
import copy
from cellengine import System
WAVES, NAMES, DELAY = [{"left": 3}, {"left": 5}], [["a"], ["b"]], 4
class S(System):
    def __init__(self): FIRST
    def update(self): LATER
"""


@pytest.mark.parametrize(
    ("first", "later", "fails"),
    [
        ("self.wave = WAVES[0]", "self.wave['left'] -= 1", True),
        ("self.n, self.names = 0, []", "self.names and self.names.pop(); self.names = NAMES[self.n]", True),
        ("self.names = None", "self.names = NAMES; self.names.pop()", True),
        ("self.names = NAMES", "self.names.pop()", False),
        ("self.wave = copy.deepcopy(WAVES[0])", "self.wave['left'] -= 1", False),
        ("self.wave = WAVES[0]", "self.wave = dict(self.wave); self.wave['left'] -= 1", False),
        ("self.wave, self.wait = WAVES[0], DELAY", "self.wait -= self.wave['left']", False),
    ],
)
def test_a_global_that_is_changed_through_an_attribute(cli, write_game, first, later, fails):
    source = KEEPS.replace("FIRST", first).replace("LATER", later)
    result = cli("check", write_game({"game.yaml": "name: t\nsystems: [S]", "systems/s.py": source}))
    assert ("through self." in result.err, "copy.deepcopy" in result.err, bool(result.status)) == (fails,) * 3
