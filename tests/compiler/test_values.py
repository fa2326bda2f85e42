"""numpy, `random`, state on a system, text and enums in `update`: each compiles, and acts as in Python."""

import os
import random
import sys

import numpy as np
import pytest

PROGRAMS = int(os.environ.get("CELLENGINE_PROGRAMS", "3"))
"""Raise it for a longer hunt."""

OUTSIDE = """
import bisect, collections, dataclasses, enum, random
from random import randint, uniform
import numpy as np
CURVE = np.array([0.1, -2.7, 3, 1e-3], np.float32)
COSTS = np.arange(12, dtype=np.uint8).reshape(3, 4) * 20
STEPS = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
WAVE = np.linspace(-1, 1, 37) ** 3
TURN = np.array([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1.1]])
SOLID = np.array([True, False, True])
GAIN, COUNT = np.float32(0.3), np.int16(5)
SQUARES = [n * n for n in range(5000)]
LEVEL = ["#..#", "#.@#", "####"] * 7
PRICES = {(x, y): x * 0.5 + y for x in range(-9, 10) for y in range(4)}
WALLS = {(n, n % 3) for n in range(40)}
STATS = {name: {"hp": len(name), "speed": 0.5, "drop": "spark", **dict.fromkeys("abcd", 0)}
         for name in ("idle", "chase", "flee")}
class Mood(enum.Enum):
    CALM, ANGRY, TIRED = "calm", "angry", "tired"
    @property
    def loud(self): return self is Mood.ANGRY
class Tier(enum.IntEnum):
    LOW, HIGH = 1, 5
class Pose(enum.StrEnum):
    IDLE, FLEE = "idle", "flee"
@dataclasses.dataclass(frozen=True)
class Weapon:
    damage: float
    name: str = "axe"
    def twice(self): return 2 * self.damage
@dataclasses.dataclass
class Tally:
    hits: int = 0
WEAPONS = {"idle": Weapon(1), "chase": Weapon(2.5), "flee": Weapon(3, "bow")}
ARMOURY = [Weapon(n / 3, f"w{n % 3}") for n in range(50)]
PACE = {Mood.CALM: 1, Mood.ANGRY: 2.5, Mood.TIRED: 0}
def halve(v):
    v /= 2
"""
MEMBERS = """
turns = 0
def __init__(self):
    self.timer, self.best, self.last, self.mode, self.where = 0, None, False, "calm", (0, 0)
    self.mood, self.tier, self.pose, self.tally, self.seen = Mood.CALM, Tier.LOW, Pose.IDLE, Tally(), []
    self.heat, self.counts = np.zeros((4, 3), np.float32), [0, 0, 0]
    self.by_state, self.board = collections.Counter(), [[0] * 3 for _ in range(3)]
"""
NUMBERS = {
    "tables": """
        CURVE[unit.i % 4] * unit.f; CURVE[-1] + 0.1; COSTS[unit.i % 3, 1] + 3; COSTS[1][unit.i % 4] / 7
        len(WAVE) + COSTS.shape[1] + COSTS.size; sum(WAVE[3:6]); max(CURVE[0], unit.f); GAIN * unit.d
        COUNT * unit.i; SOLID[unit.i % 3] + SOLID[0]; CURVE[0] == 0.1; CURVE[1] % 0.7; CURVE[2] // 0.7
        -COUNT // 2; round(CURVE[1], 1); sum(x * y for x, y in STEPS); int(CURVE[1])
        abs(CURVE[1]) ** unit.ratio; COUNT << 2; (0 if unit.flag else GAIN) * 3; unit.i in STEPS
        WAVE[unit.hp % 30 :].sum(); WAVE.mean(); COSTS[:, 1].max(); WAVE[WAVE > unit.f / 9].sum()
    """,
    "numpy": """
        np.sqrt(abs(unit.f)); np.hypot(unit.f, GAIN); np.clip(unit.f, -1, 2); np.clip(unit.i, 0, 3)
        np.sign(unit.f); np.abs(unit.i); np.floor(unit.f) + np.ceil(unit.g)
        np.minimum(unit.f, 1) * np.maximum(unit.i, 2); np.sin(unit.f); np.cos(GAIN * unit.f)
        np.arctan2(unit.f, unit.i); np.exp(unit.f); np.log(unit.hp); np.power(unit.ratio, unit.f)
        np.interp(unit.f, [-5, 0.3, 7], CURVE[:3]); np.deg2rad(unit.f); np.rad2deg(GAIN); np.round(unit.d, 2)
        np.float32(unit.d); np.isnan(unit.f); np.pi * np.square(unit.f); np.isclose(unit.f, unit.g, atol=3)
    """,
    "vectors": """
        unit.grid[0].dot(TURN[1]); np.array([max(0, unit.f), max(0, unit.g)])[0]; (unit.grid**3)[0, 1]
        np.linalg.norm(TURN - unit.grid[1], axis=1).argmin(); unit.grid.sum(0)[1]; COSTS[tuple(STEPS[2])]
        np.linalg.norm(unit.grid[0]); np.dot(unit.grid[0], unit.grid[1]); unit.grid[0] @ TURN @ unit.grid[1]
        (unit.grid * unit.f).sum(); unit.slots.max() - unit.slots.argmin(); (unit.slots > 0).any()
        np.all(unit.grid < 0.9); np.array([unit.f, 1])[unit.i % 2]; (unit.grid.copy() * 0.1)[1, 2]
        np.cross(unit.grid[0], (1, 2, 3))[1]; np.clip(unit.grid, -0.5, 0.5).mean()
        np.where(unit.slots > 0, 1.5, unit.slots).prod(); unit.slots[1:].sum(); bool(unit.slots[:2] == [1, 2])
        np.count_nonzero(unit.slots); (STEPS[unit.i % 4] * unit.f)[0]; np.sin(unit.grid[1])[2]
        np.array_equal(unit.slots[::2], unit.slots[1::2]); np.linalg.norm(WAVE)
    """,
    "containers": """
        sum(SQUARES[2 : unit.hp : 3]); LEVEL.index("####"); {(1, 0): 2}.get((unit.i, 0), 1)
        SQUARES[unit.small * 7]; len(SQUARES); LEVEL[unit.hp % 21][unit.i % 4] == "#"
        PRICES[unit.i, unit.hp % 4]; PRICES.get((unit.i, 7), -1); (unit.i, 1) in WALLS
        STATS[unit.state]["hp"]; WEAPONS[unit.state].twice(); ARMOURY[unit.hp % 50].damage
        ARMOURY[unit.i].twice(); PACE[Mood.ANGRY if unit.flag else Mood.CALM]
        sum(each["hp"] for each in STATS.values()); bisect.bisect(SQUARES, unit.small); Tier.HIGH * unit.i
        Mood("calm" if unit.flag else "angry").loud; unit.state == Pose.FLEE; isinstance(GAIN * 2, float)
    """,
    "math": """
        round(unit.d, 2); round(unit.i / 8 + 0.005, 2); round(unit.i / 8, 2); round(unit.long * 5, -1)
        round(unit.i, 1); math.isclose(unit.f, unit.g, rel_tol=0.5); math.gcd(unit.long, unit.hp)
        math.lcm(unit.i, 6); math.isqrt(unit.small); math.comb(unit.hp, 3); math.factorial(unit.hp % 9)
        math.prod(unit.slots); math.modf(unit.d)[0]; math.remainder(unit.i, 2); math.remainder(unit.d, 1.5)
    """,
    "random": """
        random.random(); uniform(-1, unit.f); randint(1, 6); random.randrange(unit.hp)
        random.randrange(9, -9, -4); random.choice(SQUARES); random.choice((1, 2.5)); random.choice(CURVE)
        random.choices((1, 2, 3), [5, 0.5, 1])[0]; sum(random.choices(range(9), k=3))
        random.sample(range(30), 4)[3]; random.sample([1, 2, 3], 2)[1]; random.gauss(1, 2)
        random.normalvariate(0, 1); random.expovariate(2); random.triangular(0, 5, 1); random.getrandbits(20)
        self.random()
    """,
    "distributions": """
        np.random.rand(); np.random.uniform(-9, unit.hp); np.random.randint(unit.hp); np.random.randint(-2, 3)
        random.lognormvariate(0, 1); random.paretovariate(2); random.weibullvariate(1, 2)
        random.vonmisesvariate(1, 2); random.gammavariate(unit.hp % 3 / 2 + 0.5, 2)
        random.betavariate(2, 0.5)
    """,
}
STATEMENTS = {
    "state": """
        self.timer += self.dt; self.turns += 1; self.last = unit.flag or unit.i; self.tally.hits += unit.flag
        self.best = unit.f if self.best is None else max(self.best, unit.f)
        self.where = self.where[1], unit.d; self.mode = "wild" if self.mode == "calm" else unit.state
        self.fresh = GAIN * unit.i; self.name = unit.label
        self.mood = Mood.ANGRY if unit.flag else Mood.TIRED; self.tier = Tier.HIGH if unit.flag else 5
        self.pose = Pose.FLEE if unit.flag else "flee"; self.heat[unit.i % 4, 1] += unit.f; self.heat *= 0.9
        self.counts[unit.i % 3] += 0.5; self.by_state[unit.state] += 1
        self.seen.append((self.eid, unit.label)); self.board[unit.i % 3][unit.hp % 3] = unit.i
        unit.d += self.timer + self.turns + len(self.seen)
    """,
    "text": """
        unit.label = f"hero#{unit.state}"; unit.label += "_%d" % (unit.hp % 4)
        unit.label += "{}:{x}".format(unit.flag, x=1)
        unit.label += f"{unit.i:03d}{unit.f:.1f}{Mood.CALM}{Tier.LOW}" + str(unit.long)
        unit.i = len(unit.label); unit.flag = unit.state.startswith(("c", "f")) and "#c" in unit.label
        unit.label = unit.label.upper()[2:]
        unit.state = ("id" if unit.flag else "f") + ("le" if unit.flag else "lee"); unit.d += unit.state < "g"
        self.spawn(f"{'sp' if unit.flag else 'p'}{'ark' if unit.flag else 'air'}")
        self.spawn(STATS[unit.state]["drop"])
        unit.label += "-".join([unit.state, ARMOURY[unit.hp % 50].name, self.mood.name.lower()])
        unit.state = Pose.IDLE
    """,
    "arrays": """
        unit.grid += unit.grid[::-1] * self.dt; unit.grid[0] = unit.f, 1, unit.g; x, y, z = unit.grid[1]
        unit.d += x * z; unit.slots[1:] = unit.slots[:-1]; unit.slots[unit.slots > 0] -= 1
        unit.grid[:, 1] *= 0.3; v = unit.grid[0] - np.array([1, 2, 3]); w = v; halve(w); v[0] = 7
        unit.grid[1] = v / np.linalg.norm(v); unit.slots = np.clip(unit.slots * 3, -4, 4)
        unit.slots[: unit.i % 3 + 1].fill(2); random.shuffle(unit.slots)
        total = np.zeros(2)
        for n in range(unit.hp % 4): total += STEPS[n] * unit.f
        unit.f, unit.g = total
    """,
}


def forms(text):
    return [form for line in text.strip().splitlines() for form in line.strip().split("; ")]


def runs_natively(trial, lines, ticks=2):
    world, failure = trial("\n".join(lines), MEMBERS, OUTSIDE).agree(ticks=ticks)
    report = world.systems[0]
    assert (failure, report.reason, report.handed_back) == (None, None, 0), report.python_lines
    return world


@pytest.mark.parametrize("topic", NUMBERS)
def test_expressions_compile_with_pythons_values_and_types(trial, topic):
    lines = [
        f"self.seen_{n} = x = {form}; unit.d += float(x)" for n, form in enumerate(forms(NUMBERS[topic]))
    ]
    runs_natively(trial, lines, ticks=1)


@pytest.mark.parametrize("topic", STATEMENTS)
def test_statements_compile(trial, topic):
    runs_natively(trial, forms(STATEMENTS[topic]))


def test_state_is_undone_for_an_entity_that_is_handed_back_and_seen_by_it(trial):
    lines = [
        *forms(STATEMENTS["state"]),
        "if unit.hp % 9 == 0: unit.bag.append([self.turns, self.counts[0]])",
    ]
    case = trial("\n".join([*lines, "self.emit('noise')"]), MEMBERS, OUTSIDE)
    world, failure = case.agree()
    assert failure is None and world.systems[0].mode == "compiled" and 0 < world.systems[0].handed_back < 50
    system, snapshot = world.system("Subject"), world.snapshot()
    assert system.turns == len(system.seen) == 2 * len(world.query("unit"))
    world.step()
    expected = world.hash()
    world.restore(snapshot)
    world.step()
    assert world.hash() == expected


def test_a_table_is_read_as_it_is_now_and_may_come_to_hold_other_types(trial):
    world = trial("unit.d = SQUARES[-1]", "", OUTSIDE).world()
    squares = sys.modules[type(world.system("Subject")).__module__].SQUARES
    for last in [*range(20), 0.5, True, 7]:
        squares.append(last)
        world.step()
        assert world.get(1, "unit").d == last
    assert world.systems[0].mode == "compiled" and world.systems[0].handed_back < 3 * len(world.query("unit"))


def test_numpy_in_a_system_acts_as_numpy_does(trial):
    world = trial("pass", "", OUTSIDE).world(jit=False)
    theirs = sys.modules[type(world.system("Subject")).__module__].np
    singles, matrix = np.float32([0.5, 2]), np.arange(6.0).reshape(2, 3)
    for name, *arguments in [
        *(("sin", each) for each in (1, 0.5, singles, singles[0], [1, 2], 1j, np.uint8(1), np.array(2.0))),
        *(("power", *each) for each in ((2, 3), (2.0, 3), (singles, 1.5), (2, singles), (matrix, 2))),
        *(("dot", *each) for each in ((singles, singles), (singles, matrix), (2, singles), ([1], [2]))),
        ("arctan2", singles, 1),
        ("hypot", matrix, [1, 2, 3]),
    ]:
        found, expected = (getattr(each, name)(*arguments) for each in (theirs, np))
        assert (type(found), found.dtype, found.shape) == (type(expected), expected.dtype, expected.shape)
        assert found == pytest.approx(expected, rel=1e-6)
    assert theirs.exp(singles * 0, out=singles) is singles and singles.tolist() == [1, 1]
    assert theirs.hypot.reduce([3.0, 4.0]) == theirs.linalg.norm([3.0, 4.0]) == 5
    with pytest.warns(RuntimeWarning, match="divide by zero"):
        assert theirs.log(0.0) == -np.inf


SCALARS = [
    "CURVE[unit.i % 4]",
    "COSTS[1, unit.i % 4]",
    "STEPS[unit.hp % 4, 0]",
    "WAVE[unit.i]",
    "SOLID[unit.i % 3]",
]
SCALARS += [
    "GAIN",
    "COUNT",
    "unit.f",
    "unit.d",
    "unit.i",
    "unit.long",
    "unit.flag",
    "max(0, unit.g)",
    "2",
    "0.1",
    "-0.0",
]
VECTORS = ["unit.grid[0]", "unit.slots[1:]", "CURVE[:3]", "COSTS[:, 2]", "SOLID", "TURN[unit.i % 3]", "v"]
VECTORS += ["self.heat[1]", "np.array([unit.f, unit.i, GAIN])", "unit.grid[1].copy()"]
OF_ONE = "-; ~; abs; np.sqrt; np.sign; np.floor; np.sin; np.exp; np.float32; np.int16; np.rad2deg; np.round"
OF_TWO = "np.minimum; np.maximum; np.hypot; np.arctan2; np.fmod; np.logical_and; np.add"
OPERATORS = ["+", "+", "-", "-", "*", "*", "/", "//", "%", "**", "&", "|", ">>", "<", "==", ">="]


def generated(rng, leaves, depth):
    """An expression of single numbers, or of vectors of three."""
    if depth == 0:
        return rng.choice(leaves)
    a, b = (
        generated(rng, leaves, depth - 1),
        generated(rng, rng.choice([leaves, SCALARS]), rng.randrange(depth)),
    )
    options = [f"({a} {rng.choice(OPERATORS)} {b})", f"({b} {rng.choice(OPERATORS)} {a})"] * 2
    options += [
        f"{rng.choice(forms(OF_ONE))}({a})",
        f"{rng.choice(forms(OF_TWO))}({a}, {b})",
        f"np.clip({a}, 0, {b})",
    ]
    if leaves is SCALARS:
        v, w = (generated(rng, VECTORS, depth - 1) for _ in "vw")
        options += [f"({v}).{rng.choice(['sum', 'max', 'mean', 'any', 'argmin'])}()", f"({v} @ {w})"]
        options += [
            f"np.linalg.norm({v})",
            f"round({a}, 1)",
            rng.choice(forms(rng.choice([*NUMBERS.values()]))),
        ]
    return rng.choice(options)


def generated_line(rng, number):
    x, v = (generated(rng, leaves, rng.randint(1, 2)) for leaves in (SCALARS, VECTORS))
    target = rng.choice(["v", "v[:]", "unit.grid[1]", "unit.slots[:3]", "self.heat[2]"])
    options = [f"self.result_{number} = {x}; unit.d = self.result_{number}"] * 2
    options += [f"{target} {rng.choice(['=', '+=', '*='])} {v}", f"unit.d = self.result_{number} = ({v})[1]"]
    return rng.choice([*options, rng.choice(forms(STATEMENTS[rng.choice(["state", "text"])]))])


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_generated_programs_agree(trial):
    """A line that raises would hide the others, so a run in Python finds those, and one comes last."""
    native, start = 0, "v = np.array([1.5, unit.g, 0])"
    for seed in range(PROGRAMS):
        rng, odd = random.Random(seed), seed % 4 == 0
        lines = [f"if self.eid % 8 == {number}: {generated_line(rng, number)}" for number in range(8)]
        guarded = [f"try:\n    {line}\nexcept Exception: self.seen.append({line!r})" for line in lines]
        probe = trial("\n".join([start, *guarded]), MEMBERS, OUTSIDE).world(jit=False, odd=odd)
        probe.step()
        raising = [line for line in lines if line in probe.system("Subject").seen]
        lines = [line for line in lines if line not in raising]
        lines += [line.replace("if ", "if self.eid > 190 and ", 1) for line in raising[:1]]
        body = "\n".join([start, *lines, "unit.g = np.clip(v[0], -9, 9)"])
        world, _ = trial(body, MEMBERS, OUTSIDE).agree(odd=odd, ticks=1)
        native += world.systems[0].mode == "compiled" and world.systems[0].handed_back < 40
    assert native > PROGRAMS * 0.4
