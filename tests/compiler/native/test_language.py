"""A native function gives what the same function gives as Python."""

# ruff: noqa: E501 - a case is a line

import copy
import math
import random

import numpy as np
import pytest

OUTSIDE = """
import cellengine.math as ours
from cellengine import Color
LIMIT, STEPS = 3, [(1, 0), (0, 1), (-1, 0), (0, -1), (2, 2)]
TABLE, COSTS = np.array([[1.5, 2], [3, 4]]), {"mud": 3}
class Way(enum.IntEnum):
    UP = 4
class Point(NamedTuple):
    x: float
    y: float = 2.0
    @property
    def size(self): return abs(self.x) + abs(self.y)
    def scaled(self, by): return Point(self.x * by, self.y * by)
class Pair(NamedTuple):
    x: float
    y: float
    def __add__(self, other): return Vector(self.x + other.x, self.y + other.y)
    @native
    def dot(self, other): return self.x * other.x + self.y * other.y
class Vector(Pair):
    def __rmul__(self, by): return Vector(self.x * by, self.y * by)
    def __isub__(self, other): return self + -other
    def __neg__(self): return -1 * self
    def __bool__(self): return self.x != 0
    def __lt__(self, other): return self.y < other.y
    def __eq__(self, other): return self.y == other.y
MASK = 2**32 - 1
def fill(values, at):
    if at < len(values):
        values[at] = at
        fill(values, at + 2)
def plain(x, by=2, *, plus=0): return x * by + plus
@native
def fib(n: int) -> int: return n if n < 2 else fib(n - 1) + fib(n - 2)
@native
def even(n: int) -> bool: return n == 0 or odd(n - 1)
@native
def odd(n: int) -> bool: return n != 0 and even(n - 1)
@native
def find(values, wanted) -> int | None:
    for i, value in enumerate(values):
        if value == wanted:
            return i
@native
def doubled(values):
    out = np.empty_like(values)
    for i in range(len(values)):
        out[i] = 2 * values[i]
    return out
"""
BODIES = [
    "return n // 2, -n // 2, n % -3, -n % 4, n // -1, divmod(-x, 2), x % -2, n / 2, n**3, 2**-2, n**n",
    "return n << 3, -n >> 1, n >> 70, ~n, n & 5 | 8 ^ n, n.bit_length(), (-n).bit_count(), 2**64 - 1, -(2**63)",
    "return round(x), round(-x), int(-x), float(n), abs(-n), min(n, 9, 2), max(x, 1.0), bool(x), not n",
    "return math.floor(-x), math.ceil(x), math.sqrt(x), math.hypot(x, n), math.dist((x, 1), (0, n)), math.gcd(n, 21)",
    "return ours.sin(x), ours.atan2(x, n), ours.log(x, 2), ours.exp(x), ours.pow(x, 0.3), x**0.5, math.radians(x), math.isinf(x)",
    "return np.floor(x), np.sign(-x), np.maximum(x, n), np.sqrt(f32(x)), f32(x) * f32(0.1), f64(x).view(i64)",
    "return 0 < n <= 7 != x, n in (1, 7), n not in [7], (n, x) < (7, 3), 4 in a, n and 5, 0 or n",
    "return a[-1], a[-n], g[1, -2], g[1][2], cube[1, 2, 3], len(g), g.shape, cube.size, g.ndim, a.itemsize",
    "return a[2:], a[::-1], a[-3:100], a[6:1:-2], a[5:2], a[:n:3], g[:, 1], g[1:, ::2], g.T, cube[1, :, -1]",
    "a[1:] = a[:-1]; g[0] = 9; g[:, 1] = a[:3]; g[2, :2] = x, n; a[::2] = a[::-2]; cube[0] = g[1]",
    "a += 2; g *= x; g[1] -= g[0]; a[1:] += a[:-1]; a[-1] //= 3; cube.fill(1)",
    "return g.ravel(), g.reshape(2, -1), g.copy(), g[:, ::2].copy(), g.astype(i32), a.view(u64), a.nonzero()",
    "return a.sum(), g.max(), g.T.min(), a.argmax(), sum(a), max(a), any(a), a.all(), np.argsort(a, kind='stable')",
    "return np.zeros((2, n), u8), np.ones(2), np.full(3, n), np.array([[x, 1], [2, 3]]), np.arange(n)",
    "t = 0\nfor row in g:\n    for v in row:\n        t += v\nreturn t",
    "t = 0\nfor i, (p, q) in enumerate(zip(a, reversed(a[2:])), 1):\n    t += i * p - q\nreturn t, i",
    "t = 0\nfor i in range(n, -3, -2):\n    for j in reversed(range(1, i, n - 4)):\n        t = t * 3 + j\nreturn t",
    "for v in a:\n    if v > n:\n        break\nelse:\n    v = -1\nwhile n:\n    n -= 1\n    if n % 2:\n        continue\n    v += n\nreturn v",
    "t = 0\nfor i in range(4):\n    if i:\n        t += last\n    last = i * x\nreturn t",
    "best = None\nfor v in a:\n    if best is None or v > best:\n        best = v\nreturn best, find(a, 4), find(a, 99)",
    "t = 0\nfor dx, dy in STEPS:\n    if dx < 0:\n        continue\n    t = t * 5 + dx - dy\nreturn t, STEPS[n - 3], STEPS[-n // 2][0]",
    "p, *rest = n, x, 3\np, q = rest[1], p\nu, v = g[0, :2]\nreturn p, q, u, v, (*rest, 1) + (2,), rest[::-1][0]",
    "return LIMIT + Way.UP + COSTS['mud'], TABLE[1, n - 7], math.pi, plain(n), plain(x, plus=1, by=3)",
    "p = Point(y=x, x=1.0)\nreturn p, Point(x).y, p.size, p.scaled(2), p[1]",
    "return fib(n + 5), even(n), odd(n)",
    "b = a\nfor _ in range(n):\n    old, b = b, doubled(b)\nreturn b, old, doubled(a[::2])[1:]",
    "h = 14695981039346656037\nfor v in a:\n    h = (h ^ int(abs(v))) * 1099511628211 & 2**64 - 1\nreturn h, h >> 60, h % n, h > -n",
    "h = -n * 0x9E3779B97F4A7C15 & 0xFFFFFFFFFFFFFFFF\nk = h\nk %= 3\nreturn h % 3 - 5, (h >> 60) - 16, (h & 7) - 8, k - 5",
    "h = n\nfor _ in range(9):\n    h = (h ^ h >> 13) * 2654435761 + 1 & MASK\nreturn h, (h << 40 ^ h * h * h) % 1024",
    "for _ in range(9):\n    n = (n * 6364136223846793005 - 1) % 2**64\nreturn n, -7 % 2**64, (x + 1) % 8, x % 2**63",
    "v, w = Vector(0.0, x), Vector(1.0, 2.0)\nu = 2 * v + w\nu -= v\nreturn u, -w, bool(v), not w, v < w, v > w, v.dot(w)",
    "v, w = Vector(0.0, x), Vector(1.0, x)\nreturn v == w, v != w, v != None, v._replace(y=1.0), Color(1, 2, 3, 4) == (1, 2, 3, n)",
    "fill(a, 1)\nb = np.sort(a[::-1])\na[2:].sort()\ng.T[1].sort()\nreturn b, np.clip(x, 0, 1), np.clip(n, 8, 9)",
]


def plain(value):
    if isinstance(value, np.ndarray):
        return value.dtype.name, value.tolist()
    return tuple(map(plain, value)) if isinstance(value, tuple | list) else value


@pytest.mark.parametrize("body", BODIES)
def test_it_gives_pythons_result(function, body):
    f = function("n: int, x: float, a, g, cube", body, OUTSIDE).f
    a, g = np.array([3, 0, 4, 9, -2, 4, 8, 1]), np.arange(12.0).reshape(3, 4) - 2.5
    ours = 7, 2.5, a, g, np.arange(24, dtype=np.float64).reshape(2, 3, 4)
    theirs = copy.deepcopy(ours)
    assert plain((f(*ours), ours)) == plain((f.__wrapped__(*theirs), theirs))


def test_a_conversion_wraps_what_is_worked_out_in_it(function):
    assert function("n: int", "return u32(n * n * n + 1)").f(3**30) == (3**90 + 1) % 2**32


def test_structured_arrays_have_fields(function):
    body = "for unit in units:\n    unit['hp'] -= 1\nunits[0].x += 0.5\nunits[2] = units[0]\nreturn units['hp'], units[1:]"
    units = np.array([(1, 5), (2, 6), (3, 7)], [("hp", "u1"), ("x", "f4")])
    hp, rest = function("units", body).f(units)
    assert (units.tolist(), hp.tolist(), rest.tolist()) == (
        [(0, 5.5), (1, 6), (0, 5.5)],
        [0, 1, 0],
        units[1:].tolist(),
    )


def test_a_product_and_a_sum_are_rounded_separately(function):
    f = function("a, b, c", "for i in range(len(a)):\n    c[i] += a[i] * b[i]").f
    for dtype in (np.float32, np.float64):
        a, b, c = np.random.default_rng(1).random((3, 1000)).astype(dtype)
        expected = c + a * b
        f(a, b, c)
        assert (c == expected).all()


def test_hypot_has_pythons_bits_at_every_size(function):
    f, rng = function("x: float, y: float", "return math.hypot(x, y)").f, random.Random(2)
    pairs = [(rng.random() * 10.0**k, rng.random() * 10.0**k) for k in range(-300, 300)]
    pairs += [(0.0, 0.0), (math.nan, math.inf), (0.0, math.nan), (1.7e308, 1.0)]
    assert [repr(f(*pair)) for pair in pairs] == [repr(math.hypot(*pair)) for pair in pairs]


class Programs:
    """Random functions of two ints, two floats and an array, whose ints stay far below 64 bits."""

    def __init__(self, seed):
        self.pick, self.counters = random.Random(seed).choice, 0

    def whole(self, depth=2):
        if not depth:
            return self.pick(["i", "j", "k", "-3", "1", "2", "5", "len(a)"])
        p, q, x, c = self.whole(depth - 1), self.whole(depth - 1), self.real(depth - 1), self.test(depth - 1)
        forms = [f"({p} {op} {q})" for op in ("+", "-", "*", "&", "|", "^", "or", "and")]
        forms += [f"({p} // ({q} or 3))", f"({p} % ({q} or -4))", f"({p} >> abs({q}))", f"min({p}, {q})"]
        forms += [f"round({x} % 50)", f"math.floor({x} % -9)", f"({p} if {c} else {q})", f"len(a[{p}:{q}])"]
        return self.pick([*forms, f"max({p}, {q})", f"int({c})", f"(9 // {p})"])

    def real(self, depth=2):
        if not depth:
            return self.pick(["x", "y", "0.5", "-2.25", "float(a[1])"])
        x, y, p = self.real(depth - 1), self.real(depth - 1), self.whole(depth - 1)
        forms = [f"({x} {op} {y})" for op in "+-*/"] + [
            f"({x} * {p})",
            f"({x} // ({y} or 1.5))",
            f"max({x}, {y})",
        ]
        return self.pick([*forms, f"float(a[{p} % 13 - 6])", f"math.sqrt(abs({x}))", f"(-{x})", f"({p} / 4)"])

    def test(self, depth=2):
        p, q, x = self.whole(max(depth - 1, 0)), self.whole(0), self.real(0)
        forms = [f"({p} < {q})", f"({x} >= {p})", f"(-4 < {p} <= {q})", f"({p} in (1, {q}))", f"(not {p})"]
        if depth:
            forms += [f"({self.test(depth - 1)} {op} {self.test(depth - 1)})" for op in ("and", "or")]
        return self.pick(forms)

    def suite(self, depth, looping=False):
        return [line for _ in range(self.pick([2, 3, 4])) for line in self.statement(depth, looping)]

    def statement(self, depth, looping):
        def inside(looping=looping):
            return ["    " + line for line in self.suite(depth - 1, looping)]

        kind = self.pick(range(11 if depth else 6))
        self.counters += 1
        count = f"n{self.counters}"
        if kind < 2:
            return [f"{self.pick('ijk')} = {self.whole()} % 101 - 50"]
        if kind == 2:
            return [f"x, y = y, {self.real()} % 1000"]
        if kind == 3:
            return [f"a[{self.whole(1)} % 12 - 6] {self.pick(['=', '+='])} {self.real(1)} % 77"]
        if kind == 4:
            return [f"if {self.test()}: {self.pick(['break', 'continue']) if looping else 'k = -k'}"]
        if kind == 5:
            return [f"if i == {self.pick(range(-9, 9))}: return j, k, i, y, x"]
        if kind < 8:
            return [f"if {self.test()}:", *inside(), "else:", *inside()]
        if kind == 8:
            return [
                f"{count} = 0",
                f"while {count} < 4 and {self.test(1)}:",
                f"    {count} += 1",
                *inside(True),
            ]
        over = self.pick([f"range({self.whole(0)} % 5)", f"range(4, {self.whole(0)} % 3, -2)", "(j, 2)"])
        return [f"for {self.pick('ijk')} in {over}:", *inside(True), *(["else:", *inside()] * (kind == 9))]


def outcome(f, arguments):
    try:
        result = f(*arguments, array := np.linspace(-2, 3, 6))
    except (ArithmeticError, IndexError, ValueError) as failure:
        result = type(failure)
    return repr(result), array.tobytes()


@pytest.mark.parametrize("seed", range(30))
def test_generated_functions_agree_with_python(function, seed):
    body = "\n".join(["k = 1", *Programs(seed).suite(2), "return i, j, k, x, y"])
    f, rng = function("i: int, j: int, x: float, y: float, a: Array[f64]", body).f, random.Random(seed)
    for _ in range(60):
        arguments = rng.randint(-9, 9), rng.randint(-9, 9), rng.uniform(-9, 9), rng.choice([0.0, -1.0, 3.5])
        assert outcome(f, arguments) == outcome(f.__wrapped__, arguments), body
