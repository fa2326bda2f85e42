"""Helpers that become functions, native functions, and the calls that plugins register."""
# ruff: noqa: E501 - a case reads best on one line

import linecache
import sys

import pytest

import cellengine
from cellengine.compiler.runtime import disk_cache

OUTSIDE = """
from typing import NamedTuple
import numpy as np
from cellengine import Array, f32, i16, native, u8, u64
class Point(NamedTuple):
    x: float
    y: float = 2.5
class Grid(NamedTuple):
    cells: Array
    scale: float
CURVE, VISITS, GAIN = np.linspace(0, 1, 11), np.zeros(4, np.int64), 2
def fib(n):
    return n if n < 2 else fib(n - 1) + fib(n - 2)
def even(n): return True if n == 0 else odd(n - 1)
def odd(n): return False if n == 0 else even(n - 1)
def halve(v, times):
    return halve(v / 2, times - 1) if times > 0 else v
def root(system, entity, depth=0):
    other = system.get_cell("unit", entity)
    if other is None or depth == 5:
        return None
    other.hp = max(other.hp - 1, 0)
    return root(system, other.target, depth + 1) or entity
def burst(system, unit, n):
    if n:
        unit.f += system.random()
        system.spawn("spark", shield={"hits": n})
        burst(system, unit, n - 1)
@native
def length(p: Point) -> float:
    return math.sqrt(p.x * p.x + p.y * p.y)
@native
def turned(p: Point, by: int = 1):
    return Point(-p.y * by, p.x) if by else None
@native
def twice(v):
    return v * 2
@native
def narrow(v: f32, n: u8):
    return v * f32(0.1), u64(n) * u64(3)
@native
def eased(i: int) -> float:
    VISITS[i % 4] += 1
    return CURVE[i] * GAIN
@native
def total(values) -> float:
    return sum(values)
@native
def bump(values: Array, at: int, by) -> None:
    values[0] += 1
    values[at] += by
@native
def shift(values: Array) -> None:
    values[1:] = values[:-1].copy()
    values *= 1
@native
def sample(grid: Grid, i: int) -> float:
    return grid.cells[i % 3, -1] * grid.scale
@native
def multiples(n: int, of: int) -> Array:
    found = np.arange(n)
    found *= of
    return found
@native
def book(rows: Array, at: int) -> int:
    rows[at].count += 1
    rows[0] = rows[at]
    return rows[0].count + rows[1].count
@native
def steps(n: int) -> int:
    return 0 if n <= 1 else 1 + steps(n // 2)
"""
MEMBERS = """
def __init__(self):
    self.heat = np.zeros(8, np.float32)
    self.large = np.zeros(20000, np.int32)
    self.rows = np.zeros(3, [('weight', 'f8'), ('count', 'i4')])
    self.grid = Grid(np.arange(12.0).reshape(4, 3).T, 0.5)
"""
RESET = "\ndef start(self): VISITS[:] = 0"

COMPILED = {
    "recursion": "unit.i = fib(unit.small % 9)",
    "mutual recursion": "unit.flag = even(unit.hp)",
    "recursion that changes a kind": "unit.d = halve(unit.i, unit.small % 3)",
    "recursion over entities": "unit.hp += 1\nunit.target = root(self, unit.target)",
    "recursion that spawns": "unit.f += 1\nburst(self, unit, unit.small % 3)\nunit.g = unit.f + self.random()",
    "records": "unit.d = length(Point(unit.f, y=unit.i)) + length(Point(max(0, unit.g)))",
    "a record or None": "p = turned(Point(unit.f), by=unit.i % 3)\nunit.d = p.x if p else turned(Point(1)).y",
    "an int or a float": "unit.d = 1 / (twice(max(0, unit.f)) + 1) + twice(unit.flag)",
    "narrow numbers": "unit.d, unit.long = narrow(unit.f / 3, unit.small)",
    "global arrays": "unit.d = eased(unit.hp % 11) + total(VISITS) + total(CURVE) + total((1, unit.f))",
    "array fields": "bump(unit.slots, unit.i % 4, 2)\nshift(unit.grid[1])\nunit.d = total(unit.slots) + unit.slots[0]",
    "arrays on self": "bump(self.heat, unit.i % 8, unit.f)\nunit.d = total(self.heat) + sample(self.grid, unit.i) + len(self.heat)",
    "returned arrays": "for n in range(3):\n    found = multiples(unit.small % 5, n).tolist()\n    for k in found: unit.i += k\n"
    "if found: unit.long = found[-1] + len(found) + int(total(multiples(3, unit.i)))",
    "lists that outlast a turn": "last = first = multiples(2, 1).tolist()\nfor n in range(3):\n    before, last = last, multiples(3, n + 2).tolist()\n    unit.i += before[-1] * last[1] + first[1]",
    "native recursion": "unit.i = steps(unit.small)",
}  # fmt: skip

HANDED_BACK = {
    "deep recursion": "unit.flag = even(unit.hp * 4)",
    "after writes": "bump(self.heat, 1, 1)\nshift(unit.slots)\nunit.d = eased(1) + total(VISITS)\nunit.long = unit.i * 2**62 // 2**62",
    "after writes to rows": "unit.i = book(self.rows, unit.hp % 3)\nunit.long = unit.hp % 3 * 2**62 // 2**62",
    "many writes": "if self.eid == 3:\n    bump(self.large, 1, 1)\n    shift(self.large)\n    unit.long = unit.hp * 2**62 // 2**62\nunit.d = total(self.large)",
    "a NaN in a field": "bump(unit.grid[0], 1, -math.nan if unit.flag else 1)",
}  # fmt: skip

RAISES = {
    "unit.flag = even(unit.i)": RecursionError,
    "unit.d = eased(unit.small)": IndexError,
    "bump(self.heat, 0, 1)\nbump(unit.slots, unit.i, 1)": IndexError,
    "bump(unit.slots, 1, unit.small * 170)": OverflowError,
    "unit.long = twice(unit.i * 2**59)": OverflowError,
    "narrow(1, unit.small + 100)": OverflowError,
    "narrow(unit.f * 1e38, 1)": OverflowError,
    "steps(1.5 if self.eid > 9 else 1)": TypeError,
    "length(None if self.eid > 9 else Point(1))": TypeError,
}


@pytest.mark.parametrize("body", COMPILED.values(), ids=COMPILED)
def test_compiles(trial, body):
    case = trial(body, MEMBERS + RESET, OUTSIDE)
    world, failure = case.agree()
    report = world.systems[0]
    assert (failure, report.reason, report.handed_back) == (None, None, 0)
    case.agree(odd=True)


@pytest.mark.parametrize("body", HANDED_BACK.values(), ids=HANDED_BACK)
def test_what_is_handed_back_is_undone_first(trial, body):
    world, failure = trial(body, MEMBERS + RESET, OUTSIDE).agree()
    assert (failure, world.systems[0].reason) == (None, None)
    assert world.systems[0].handed_back


@pytest.mark.parametrize(("body", "expected"), RAISES.items())
def test_raises_what_python_raises(trial, body, expected):
    world, failure = trial(body, MEMBERS + RESET, OUTSIDE).agree()
    assert world.systems[0].reason is None
    assert issubclass(failure, expected)


def test_an_argument_of_the_wrong_type_is_named(trial):
    world, failure = trial("unit.i = steps(unit.f)", "", OUTSIDE).agree()
    assert issubclass(failure, TypeError)
    assert "n of steps(): it is f64" in world.systems[0].reason.cause


def test_what_does_not_compile_in_a_native_function_is_named_at_its_own_line(trial):
    world = trial(
        "unit.i = digits(unit.i)", "", OUTSIDE + "\n@native\ndef digits(n):\n    return len(str(n))"
    ).world()
    reason = world.systems[0].reason
    assert linecache.getline(reason.file, reason.line).strip() == "return len(str(n))"


def test_nested_helpers_make_code_in_proportion_to_their_source(trial):
    helpers = ["def f0(v): return v * 0.5 + 1"]
    helpers += [
        f"def f{n}(v): return f{n - 1}(v) - 1 if v > {n % 5} else f{n - 1}(-v) + 1" for n in range(1, 25)
    ]
    world, failure = trial("unit.d = f24(unit.f)", "", "\n".join(helpers)).agree(ticks=1)
    assert (failure, world.systems[0].reason, world.systems[0].handed_back) == (None, None, 0)
    assert len(disk_cache.read(world.schedule.runners[0].loop.compiled.translation.code_key)) < 50_000


def test_what_a_native_function_reads_is_never_frozen(trial):
    world = trial("unit.d = eased(10) + total(self.heat)", MEMBERS, OUTSIDE).world()
    system, seen = world.system("Subject"), []
    module = sys.modules[type(system).__module__]
    changes = ["", "m.GAIN = 3", "m.CURVE[10] = 2", "m.CURVE = m.np.ones(11)", "s.heat = m.np.ones(5, 'f4')"]
    for change in [*changes, "s.heat = m.np.arange(6)[::2]", "m.eased = m.twice"]:
        exec(change, {"m": module, "s": system})
        world.step()
        seen.append(world.get(1, "unit").d)
    assert seen == [2, 3, 6, 3, 8, 9, 26]
    assert (world.systems[0].reason, world.systems[0].handed_back) == (None, 0)


def test_a_querys_array_on_self_sees_the_loops_own_writes(trial):
    members = "def __init__(self): self.units = self.world.query('unit')\n"
    members += "def view(self): return np.asarray(self.units.unit.d)"
    case = trial("unit.d = 1\nunit.f = total(self.values)", members, OUTSIDE)
    world = case.game.new_world()
    ids = world.spawn_many(None, 3, unit={})
    world.system("Subject").values = world.system("Subject").view()
    world.step()
    assert [world.get(each, "unit").f for each in ids] == [1, 2, 3]


FILL = """
from cellengine import System, native
@native
def fill(values, value):
    values[:] = value
class Fill(System):
    cells = ["bag"]
    def update(self, bag):
        fill(bag.counts, bag.next)
"""


@pytest.mark.parametrize("jit", ["0", "1"])
def test_a_native_function_keeps_to_a_fields_limits(make_game, monkeypatch, jit):
    monkeypatch.setenv("CELLENGINE_JIT", jit)
    bag = {"counts": {"type": "i16", "shape": [2], "max": 9}, "next": {"type": "i32"}}
    files = {"cells/bag.json": bag, "systems/fill.py": FILL}
    world = make_game({**files, "game.yaml": "name: t\nsystems: [Fill]"}).new_world()
    ids = world.spawn_many(None, 2, bag={"next": [9, 10]})
    with pytest.raises(cellengine.CellEngineError, match=r"bag\.counts"):
        world.step()
    assert [world.get(each, "bag").counts for each in ids] == [[9, 9], [0, 0]]
    assert world.systems[0].handed_back == int(jit)

    world = make_game({**files, "game.yaml": "name: t\nsystems: []\ndraw: [Fill]"}).new_world()
    entity = world.spawn(bag={"next": 1})
    with pytest.raises(ValueError, match="read-only"):
        world.draw()
    assert world.get(entity, "bag").counts == [0, 0]


WIND = """
import numpy as np
from cellengine import Plugin, native

def gust(speed):
    return float(np.median([speed, -2, 2]))

@native
def native_gust(speed: float) -> float:
    return min(max(speed, -2.0), 2.0)

@native
def sample(field, x: float, y: float) -> float:
    return field[int(y) % len(field), int(x) % field.shape[1]]

@native
def above(values, least: float):
    found, count = np.empty(len(values), np.int64), 0
    for index, value in enumerate(values):
        found[count] = index
        count += value > least
    return found[:count]

class Wind:
    def __init__(self):
        self.field, self.rows = np.arange(6.0).reshape(2, 3), np.array([1.0, 4.0, 2.0])
    def at(self, x, y):
        return self.field.take(int(y), 0, mode="wrap").take(int(x), mode="wrap").item()
    def stronger(self, least):
        return np.flatnonzero(self.rows > least).tolist()

class WindPlugin(Plugin):
    def services(self):
        return {"wind": lambda world: Wind()}
    def calls(self):
        return CALLS

CALLS = {
    gust: native_gust,
    Wind.at: lambda wind, x, y: sample(wind.field, x, y),
    Wind.stronger: lambda wind, least: above(wind.rows, least).tolist(),
}
"""
BLOW = """
from cellengine import System
from ..plugin import gust
class Blow(System):
    cells = ["transform"]
    services = ["wind"]
    def update(self, transform):
        transform.x += gust(self.wind.at(transform.x, y=transform.y))
        for row in self.world.wind.stronger(transform.y):
            transform.rotation += row + 1
"""


def windy(make_game, more=""):
    files = {"plugins/wind/plugin.py": WIND + more, "plugins/wind/systems/blow.py": BLOW}
    return make_game({**files, "game.yaml": "name: t\nplugins: [plugins/wind]\nsystems: [Blow]"})


@pytest.mark.parametrize(
    ("more", "mode"), [("", "compiled"), ("del CALLS[gust]", "python"), ("del CALLS[Wind.at]", "python")]
)
def test_a_plugin_adds_functions_and_methods_of_its_service(make_game, more, mode):
    world = windy(make_game, more).new_world()
    ids = world.spawn_many(None, 3, transform={"x": [1, 0, 0], "y": [0, 3, 4]})
    world.step()
    world.wind.field = -world.wind.field
    world.step()
    places = [(each.x, each.rotation) for each in (world.get(entity, "transform") for entity in ids)]
    assert places == [(0, 12), (0, 4), (0, 0)]
    assert (world.systems[0].mode, world.systems[0].handed_back) == (mode, 0)


def test_a_call_that_is_mapped_to_no_function_is_an_error(make_game):
    with pytest.raises(cellengine.CellEngineError, match=r"plugin.py:\d+: gust is given 3"):
        windy(make_game, "CALLS[gust] = 3")
