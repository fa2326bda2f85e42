"""Nothing that can change is frozen into a native loop."""

import sys

import pytest

OUTSIDE = """
import types
WIND = 1
PAIR = [1, 2]
BIG = list(range(50))
NAME = "idle"
SETTINGS = types.SimpleNamespace(gain=2.0)
def boost(v, extra=0):
    return v + extra
"""


def run(trial, body, change, members=""):
    """`unit.d` of the first entity before and after `change(module, system)`, and the report."""
    world = trial(body, members, OUTSIDE).world()
    system, unit = world.system("Subject"), world.get(1, "unit")
    world.step()
    before = unit.d
    change(sys.modules[type(system).__module__], system)
    world.step()
    return before, unit.d, world.systems[0]


@pytest.mark.parametrize(
    ("expression", "change", "expected"),
    [
        ("WIND", "m.WIND = 5", (1, 5)),
        ("WIND / 2", "m.WIND = 0.5", (0.5, 0.25)),
        ("self.speed", "s.speed = 4.0", (1.5, 4)),
        ("self.speed", "type(s).speed = 7", (1.5, 7)),
        ("self.dt", "s.dt = 1.0", (1 / 60, 1)),
        ("PAIR[-1]", "m.PAIR[1] = 9", (2, 9)),
        ("PAIR[-1]", "m.PAIR.append(3)", (2, 3)),
        ("BIG[self.eid]", "m.BIG[1] = -1", (1, -1)),
        ("NAME == 'idle'", "m.NAME = 'flee'", (1, 0)),
        ("SETTINGS.gain", "m.SETTINGS.gain = 3.0", (2, 3)),
        ("boost(1)", "m.boost.__defaults__ = (4,)", (1, 5)),
        ("boost(1)", "m.boost = m.math.floor", (1, 1)),
        ("abs(-2)", "m.abs = m.boost", (2, -2)),
    ],
)
def test_a_change_is_seen_and_the_system_stays_compiled(trial, expression, change, expected):
    body = f"if self.eid == 1: unit.d = {expression}"
    *values, report = run(trial, body, lambda m, s: exec(change, {"m": m, "s": s}))
    assert (tuple(values), report.mode, report.handed_back) == (expected, "compiled", 0)


@pytest.mark.parametrize(
    ("expression", "change", "expected"),
    [
        ("WIND % 10", "m.WIND = 10**30 + 7", 7),
        ("self.random()", "s.random = lambda: 8", 8),
        ("boost(1)", "m.boost.__code__ = (lambda v, extra=0: 6).__code__", 6),
        ("1", "s.update = lambda unit, shield: setattr(unit, 'd', 3)", 3),
    ],
)
def test_a_change_that_cannot_be_compiled_goes_to_python(trial, expression, change, expected):
    _, after, report = run(trial, f"unit.d = {expression}", lambda m, s: exec(change, {"m": m, "s": s}))
    assert (after, report.mode) == (expected, "python")


def test_a_line_that_only_python_reaches_may_change_an_input(trial):
    body = "unit.i = self.limit\nif unit.flag:\n    for _ in range(2**62): break\n    self.limit += 1"
    world, failure = trial(body).agree(ticks=1)
    assert (failure, world.systems[0].mode) == (None, "compiled")
    assert world.query("unit").unit.i.max() > 20


def test_a_global_that_vanishes_raises_as_in_python(trial):
    with pytest.raises(NameError, match="WIND"):
        run(trial, "unit.d = WIND", lambda m, s: delattr(m, "WIND"))


@pytest.mark.parametrize("hook", ["__init__", "start"])
def test_attributes_set_up_by_the_system_compile(trial, hook):
    members = f"compiled = True\ndef {hook}(self):\n    self.bonus = self.speed * 2"
    before, _, report = run(trial, "unit.d = self.bonus", lambda m, s: None, members)
    assert (before, report.mode) == (3, "compiled")


def test_an_input_that_never_settles_stops_recompiling(trial):
    world = trial("unit.d = SETTINGS.gain", "", OUTSIDE).world()
    module = sys.modules[type(world.system("Subject")).__module__]
    for gain in range(12):
        module.SETTINGS = type(f"Settings{gain}", (), {"gain": gain})()
        world.step()
        assert world.get(1, "unit").d == gain
    assert "SETTINGS keeps changing" in world.systems[0].reason.cause


def test_worlds_of_one_game_keep_their_own_values(trial):
    case = trial("unit.d = self.speed")
    first, second = case.world(), case.world()
    first.system("Subject").speed = 9.0
    first.step()
    second.step()
    assert (first.get(1, "unit").d, second.get(1, "unit").d) == (9, 1.5)


def test_a_method_of_another_object_follows_that_object(trial):
    members = "class Dial:\n    def __init__(self, n): self.n = n\n    def read(self): return self.n\n"
    members += "def __init__(self): self.dial = self.Dial(2.0)"
    world = trial("unit.d = self.dial.read()", members).world()
    system, unit = world.system("Subject"), world.get(1, "unit")
    world.step(3)
    system.dial = system.Dial(5.0)
    world.step(6)
    assert (unit.d, world.systems[0].mode) == (5.0, "compiled")
    system.Dial.read = lambda self: -self.n
    world.step()
    assert unit.d == -5.0
