"""Each construct of the documented subset runs natively and agrees with Python; the rest falls back."""
# ruff: noqa: E501 - a case reads best on one line

import pytest

import cellengine

OUTSIDE = """
from dataclasses import dataclass
from enum import IntEnum, IntFlag, StrEnum
from typing import NamedTuple
import numpy as np
Rank, Mood, Bits = IntEnum("Rank", "LOW HIGH"), StrEnum("Mood", "IDLE FLEE"), IntFlag("Bits", "A B")
ROOT = np.sqrt(2)
class Span(NamedTuple):
    low: int
    high: int
    def __contains__(self, v):
        return self.low <= v <= self.high
NEAR = Span(-3, 3)
STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))
SQUARES = [n * n for n in range(100)]
REACH = {"idle": 1, "chase": 2.5}
ANGRY = {"chase", "flee"}
GOLD = Color(255, 200, 0)
class Point(NamedTuple):
    x: float
    y: float
HOME = Point(3, 4.5)
@dataclass
class Tuning:
    drag: float = 0.25
    def slowed(self, v):
        return v * (1 - self.drag)
TUNING = Tuning()
double = lambda v: v * 2
def towards(unit, goal, *, rate=0.5):
    unit.f += (goal - unit.f) * rate
def scaler(factor):
    def scale(v):
        return v * factor
    return scale
triple = scaler(3)
"""
MEMBERS = """
GRAVITY = 9.81
def __init__(self):
    self.foes = self.world.query('shield')
@property
def reach(self):
    return self.speed * 2
@staticmethod
def half(v):
    return v / 2
@classmethod
def weight(cls, mass):
    return mass * cls.GRAVITY
def nearest(self, unit):
    return self.get_cell("unit", unit.target)
"""

COMPILED = {
    "early return": "if unit.f < 0:\n    return\nunit.g = unit.f",
    "elif": "if unit.i < 0: unit.f = 1\nelif unit.i == 0: unit.f = 2\nelse: unit.f = 3",
    "each write rounds": "unit.f = 0.1\nunit.d = unit.f * 3",
    "comparisons see the rounded value": "unit.f = 1000 + self.eid * 2**-21\nunit.flag = unit.f > 1000",
    "int then float": "v = 0\nif unit.flag: v = 0.5\nunit.d = -v * 1",
    "whole float into an int": "unit.hp -= 2.0",
    "while": "n = unit.small\nwhile n > 1:\n    n //= 2\n    unit.i += 1",
    "for else": "for n in range(unit.i):\n    if n == 4: break\nelse:\n    unit.f = 1",
    "nested loops": "for r in range(2):\n    for c in range(3):\n        unit.grid[r][c] += r * c",
    "best so far": "best = None\nfor s in unit.slots:\n    if best is None or s > best: best = s\nunit.i = best",
    "array functions": "unit.i = sum(unit.slots) + len(unit.grid[0]) + max(unit.slots) + any(unit.slots)",
    "zip": "for s, (dx, dy) in zip(unit.slots, STEPS, strict=True): unit.i += s * dx - dy",
    "match": "match unit.state:\n    case 'idle': unit.state = 'chase'\n"
    "    case 'chase' | 'flee' if unit.flag: unit.i = 1\n    case _: unit.i = 2",
    "tables": "dx, dy = STEPS[unit.i % 4]\nunit.long = dx - dy + SQUARES[unit.hp]",
    "dict and set": "unit.f = REACH.get(unit.state, -1) + (unit.state in ANGRY)",
    "text": "if unit.label == 'orc': unit.label = 'troll' if unit.flag else ''\nself.score.name = unit.label",
    "colours": "c = unit.tint\nunit.tint = GOLD if c.a > 200 else Color(c.b, c.g, c.r)\nif unit.flag: unit.tint = '#f008'",
    "objects": "unit.f = TUNING.slowed(unit.f) + HOME.y + math.dist(HOME, (unit.f, unit.g))",
    "helpers": "towards(unit, double(unit.g), rate=0.1)\ntowards(unit, triple(1))",
    "methods": "unit.f = self.half(self.reach) + self.weight(unit.g) + self.GRAVITY",
    "resources": "self.score.points += 1\nunit.long = self.world.resource('score').points + self.get_cell('score').points",
    "optional cell": "if shield is not None: shield.power *= 0.5\nunit.flag = self.get_cell('frozen') is None",
    "through an entity field": "other = self.nearest(unit)\nif other and other.hp > 0:\n    other.hp -= 1\n    unit.i = other.hp + unit.hp",
    "world": "w = self.world\nif w.has(unit.target, 'shield'): unit.f = w.get(unit.target, 'shield').power\n"
    "if not w.alive(unit.target): unit.target = cellengine.NO_ENTITY",
    "nearest of a query": "best = 10**18\nfor e in self.foes:\n    d = abs(self.get_cell('shield', e).power - unit.f)\n    if d < best: best, unit.target = d, e",
    "query on the spot": "q = self.world.query('shield', without=['unit'])\nunit.i = len(q) + (1 if q else 0)\nself.spawn(shield={})",
    "python enums": "unit.i = Rank.HIGH * 2 + (unit.state == Mood.IDLE)\nunit.state = Mood.FLEE",
    "dict views": "for name, reach in REACH.items():\n    if name == unit.state: unit.f = reach + max(REACH.values()) + len(ANGRY)",
    "enumerate and zip": "for n, (a, b) in enumerate(zip(unit.slots, SQUARES), 1): unit.long += n * a * b",
    "prefab from a choice": "kind = 'spark' if unit.flag else 'none'\nif kind != 'none': self.spawn(kind, shield=dict(hits=2))",
    "random": "unit.d = self.random() - self.random() * self.tick",
    "random times a constant": "r = self.random()\nunit.d = r * 6 * 3 + 2.5 * r + int(r) + int(-8 * r) + round(r * 4)\nunit.long = int(r * 2**53) + int(8 * r) + math.floor(r * 100) + int(r * (2**53 - 1)) + math.ceil(r * 2)",
    "spawn": "if unit.flag: unit.target = self.spawn('spark' if unit.i > 0 else 'pair', transform={'y': unit.f})",
    "many spawns": "for n in range(20): self.spawn(shield={'hits': n})",
    "despawn": "if unit.i > 3: self.despawn()\nif unit.i < -6: self.despawn(unit.target)",
    "add and remove": "self.add('frozen')\nself.add(unit.target, 'shield', hits=unit.i)\nself.remove(unit.target, 'frozen')",
    "children": "e = self.spawn('spark')\nself.world.set_parent(e, self.eid)\nif unit.flag: self.despawn()",
    "guarded raise": "if unit.hp < 0: raise ValueError(f'{unit.hp}')\nassert unit.hp\nunit.i = 1",
    "float modulo": "unit.d = unit.f % 2.5 + unit.g // -0.7 + math.fmod(unit.f, 3) + divmod(unit.i, 4)[0]",
    "powers": "unit.d = (unit.f ** 2 + unit.d ** 2) ** 0.5 + 2 ** unit.i + math.pow(2, unit.g) + math.log(9, 3)",
    "special floats": "unit.f = float('inf') if unit.flag else math.nan\nunit.i = math.isnan(unit.f) + 2 * math.isinf(unit.f)",
}  # fmt: skip

FALLS_BACK = {
    "print(unit.f, end='' if unit.f else '')": "print",
    "unit.bag.append(unit.i)": "json",
    "unit.flag = unit.f in NEAR": "NEAR",
    "unit.i = ~Bits.A": "Bits.A",
    "unit.long = (unit.i * 0xFFFFFFFFFFFFFFFF) % 1000": "64 bits",
}

HANDS_BACK = {
    "unit.flag = self.eid == 7 and bool(repr(unit.f))": "repr",
    "unit.i = len(unit.bag) if self.eid == 7 else 1": "json",
    "unit.i = sum(n if self.eid != 7 else len(repr(n)) for n in range(unit.hp))": "repr",
    "unit.i = (abs if self.eid != 7 else hash)(unit.i)": "hash",
    "if self.eid == 7: import math": "import",
}

RAISES = {
    "unit.small = unit.small + 100": cellengine.CellEngineError,
    "unit.hp -= 0.5": cellengine.CellEngineError,
    "unit.hp -= 60": cellengine.CellEngineError,
    "unit.f = unit.f * 3.9e37": cellengine.CellEngineError,
    "unit.f = unit.f * 3.9e37\nunit.f = 0": cellengine.CellEngineError,
    "unit.f = None if self.eid > 9 else 1": cellengine.CellEngineError,
    "unit.ratio = unit.f": cellengine.CellEngineError,
    "unit.flag = unit.i": cellengine.CellEngineError,
    "unit.state = 'asleep' if self.eid > 9 else 'idle'": cellengine.CellEngineError,
    "unit.tint = (unit.small + 100, 0, 0)": cellengine.CellEngineError,
    "unit.d = unit.f ** 0.5": cellengine.CellEngineError,
    "self.world.get(unit.target, 'unit').i += 1": cellengine.CellEngineError,
    "unit.slots[0] = 9\nself.spawn('spark')\nunit.f = 1 / unit.i": ZeroDivisionError,
    "unit.f = math.sqrt(unit.g)": ValueError,
    "unit.d = math.exp(unit.f * 100)": OverflowError,
    "unit.slots[unit.i] = 1": IndexError,
    "unit.f = REACH[unit.state]": KeyError,
    "unit.f = shield.power": AttributeError,
    "if self.eid < 9: v = 1\nunit.i = v": UnboundLocalError,
    "unit.i = unit.slots[1.0 if self.eid > 9 else 1]": IndexError,
}


@pytest.mark.parametrize("body", COMPILED.values(), ids=COMPILED)
def test_compiles(trial, body):
    case = trial(body, MEMBERS, OUTSIDE)
    world, failure = case.agree()
    report = world.systems[0]
    assert (failure, report.reason, report.mode, report.handed_back) == (None, None, "compiled", 0)
    idle = trial("pass").world()
    idle.step(2)
    assert world.hash() != idle.hash()
    case.agree(odd=True)


@pytest.mark.parametrize(("line", "cause"), FALLS_BACK.items())
def test_falls_back_and_names_the_line(trial, line, cause):
    case = trial(f"unit.g += 1\n{line}", MEMBERS, OUTSIDE)
    world, failure = case.agree()
    report = world.systems[0]
    assert (failure, report.mode) == (None, "python")
    assert cause in report.reason.cause
    assert report.reason.file.endswith("subject.py")
    assert line in case.source.splitlines()[report.reason.line - 1]


@pytest.mark.parametrize(("line", "cause"), HANDS_BACK.items())
def test_only_the_entity_that_reaches_it_is_handed_back(trial, line, cause):
    case = trial(f"unit.slots[0] += 1\n{line}")
    world, failure = case.agree(ticks=1)
    report = world.systems[0]
    (found,) = report.python_lines
    assert (failure, report.mode, report.handed_back) == (None, "compiled", 1)
    assert cause in found.cause
    assert line in case.source.splitlines()[found.line - 1]


@pytest.mark.parametrize(("body", "expected"), RAISES.items())
def test_raises_what_python_raises(trial, body, expected):
    world, failure = trial(body, MEMBERS, OUTSIDE).agree()
    assert world.systems[0].mode == "compiled"
    assert issubclass(failure, expected)


def test_ints_grow_past_64_bits_as_in_python(trial):
    world, failure = trial("unit.long = (unit.long * 2**62 + 5) // 2**62 * 2").agree(ticks=1)
    before = trial("pass").world().query("unit").unit.long
    assert failure is None
    assert world.query("unit").unit.long.tolist() == (before * 2).tolist()
    assert world.systems[0].handed_back > 100


def test_compiled_true_makes_a_fallback_an_error(trial):
    with pytest.raises(
        cellengine.CellEngineError, match=r"subject.py:13: Subject.update: a call of print"
    ) as caught:
        trial("print(unit.f)", "compiled = True")
    assert "remove compiled = True" in caught.value.problems[0].fix


def test_compiled_false_and_the_variable_force_python(trial):
    assert "compiled = False" in trial("unit.f = 1", "compiled = False").world().systems[0].reason.cause
    report = trial("unit.f = 1", "compiled = True").world(jit=False).systems[0]
    assert (report.mode, report.reason.cause) == ("python", "CELLENGINE_JIT turns the compiler off")


def test_the_traceback_shows_the_users_line(trial):
    world = trial("unit.g = 1\nunit.f = 1 / unit.i").world()
    with pytest.raises(ZeroDivisionError) as caught:
        world.step()
    assert str(caught.traceback[-1].statement).strip() == "unit.f = 1 / unit.i"
    q = world.query("unit")
    assert caught.value.__notes__ == [f"in system Subject, tick 0, entity {q.ids[q.unit.i == 0][0]}"]
