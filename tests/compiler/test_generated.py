"""Generated programs end in the same state, or the same error and state, whichever way they run."""

import os
import random

import pytest

PROGRAMS = int(os.environ.get("CELLENGINE_PROGRAMS", "48"))
FIRST = int(os.environ.get("CELLENGINE_FIRST_PROGRAM", "0"))
"""Raise them for a longer hunt."""

OUTSIDE = """
SCALE = 2
TABLE = (1, -2.5, 3, 0.0)
SPEEDS = {"idle": 0, "chase": 2.5, "flee": 4}
def clamp(v, low=-50, high=50):
    if v < low:
        return low
    return high if v > high else v
def pair(a, b):
    return (b, a) if a < b else (a, b)
import numpy as np
from typing import NamedTuple
from cellengine import Array, f32, native
CURVE = np.array([0.5, -2, 3, 1e30], np.float32)
class Point(NamedTuple):
    x: float
    y: f32
def decay(v, times):
    return v if times <= 0 else decay(v * 0.5, times - 1) + times
def drain(unit, times):
    if times > 0:
        unit.g -= 1
        unit.slots[times % 4] = times
        drain(unit, times - 1)
@native
def mix(a, b, weight: float = 0.25):
    return a + b if a > b else a * weight
@native
def curve(i: int) -> float:
    return CURVE[i] * SCALE
@native
def turned(p: Point) -> Point:
    return Point(-p.y, p.x)
@native
def total(values: Array):
    return values.sum()
@native
def deposit(values: Array, at: int, amount) -> None:
    values[0] += 1
    values[at] += amount
import heapq
from collections import deque
from dataclasses import dataclass, field
@dataclass(order=True)
class Box:
    size: float
    held: list = field(default_factory=list, compare=False)
    def __add__(self, other):
        return Box(self.size + other.size, self.held)
def ragged(v):
    return (v,) if v < 0 else (v, 1) if v < 3 else ()
def twice(items):
    for item in items:
        if item > 6:
            return
        yield item
        yield -1
def digest(items):
    total = 0
    for item in items:
        total = total * 0.5 + item
    return total
"""
MEMBERS = "def __init__(self): self.heat = np.zeros(5)"
FLOATS = [
    "unit.f",
    "unit.g",
    "unit.d",
    "self.dt",
    "self.speed",
    "self.random()",
    "unit.grid[1][2]",
    "math.pi",
]
FLOATS += ["0.5", "-0.0", "2.0", "1e-3", "self.score.best", "a", "b", "SPEEDS[unit.state]", "unit.ratio"]
INTS = [
    "unit.i",
    "unit.hp",
    "unit.small",
    "unit.long",
    "unit.huge",
    "self.tick",
    "self.eid",
    "self.limit",
    "n",
]
INTS += [
    "0",
    "1",
    "-1",
    "3",
    "7",
    "SCALE",
    "unit.flag",
    "unit.tint.g",
    "self.score.points",
    "sum(unit.slots)",
]
UNARY = [
    "abs",
    "float",
    "int",
    "round",
    "clamp",
    "-",
    "+",
    "math.floor",
    "math.ceil",
    "math.sin",
    "math.atan",
]
UNARY += ["math.tanh", "math.fabs", "math.radians", "math.degrees", "math.cos"]
RISKY = ["math.sqrt", "math.log", "math.exp", "math.asin", "math.log2", "math.tan", "~"]
BINARY = ["min", "max", "math.hypot", "math.atan2", "math.copysign"]
START = ["a, b, n = unit.g, 1, unit.i", "made, other = None, self.get_cell('unit', unit.target)"]
START += ["if unit.flag: c = 1"]


class Writer:
    """A `wild` program is likely to raise; a `local` one touches only its own scalars, so it vectorises."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.pick = self.rng.choice
        self.wild, self.local = seed % 4 == 0, seed % 3 == 0
        self.loops, self.helpers = 0, []

    def whole(self, depth=2):
        if depth == 0 or self.rng.random() < 0.3:
            return self.pick(INTS)
        a, b = self.whole(depth - 1), self.whole(depth - 1)
        forms = [
            f"({a} {self.pick('+-*&|^')} {b})",
            f"({a} {self.pick(['//', '%'])} ({b} or -3))",
            f"abs({a})",
        ]
        forms += [f"({a} {self.pick(['<<', '>>'])} ({b} % 70))", f"unit.slots[{a} % 8 - 4]", f"max({a}, {b})"]
        forms += [f"({a} ** {self.pick('023')})", f"bool({self.test(depth - 1)})"]
        return self.pick(forms + [f"({a} // {b})", f"unit.slots[{a}]", self.number(depth - 1)] * self.wild)

    def number(self, depth=3):
        if depth == 0 or self.rng.random() < 0.15:
            return self.pick(FLOATS + INTS)
        a, b = self.number(depth - 1), self.number(depth - 1)
        form = self.pick([
            lambda: f"({a} {self.pick('+-*')} {b})",
            lambda: f"({a} {self.pick('+-*')} {b})",
            lambda: f"({a} {self.pick(['/', '//', '%'])} {b if self.wild else f'({b} or 2)'})",
            lambda: f"{self.pick(UNARY[:9] if self.local else UNARY + RISKY * self.wild)}({a})",
            lambda: f"{self.pick(BINARY[:3] if self.local else BINARY)}({a}, {b})",
            lambda: f"({a} if {self.test(depth - 1)} else {b})",
            lambda: f"({a} {self.pick(['and', 'or'])} {b})",
            lambda: f"(clamp({a}) ** {self.pick(['2', '3', f'clamp({b}, -3, 3)' if self.wild else '2.0'])})",
            lambda: f"math.sqrt(abs({a}))",
            lambda: f"pair({a}, {b})[{self.pick('01')}]",
            lambda: f"TABLE[{self.whole(1)} % 4]",
            lambda: f"(shield.power if shield else {a})",
            lambda: f"(other.f if other else {a})" if not self.local else a,
            self.whole,
            lambda: a if self.local else self.call(a, b),
        ])  # fmt: skip
        return form()

    def call(self, a, b):
        """Of a recursive helper, a native function, or one of the program's own helpers."""
        k = self.whole(1)
        index, small = (k, b) if self.wild else (f"{k} % 4", f"clamp({b})")
        forms = [f"decay({a}, {k} % 4)", f"mix({a}, {b})", f"mix(b={a}, a=1, weight={b})", f"curve({index})"]
        forms += [
            f"turned(Point({a}, {small})).x",
            f"total({self.pick(['unit.slots', 'unit.grid', 'self.heat'])})",
        ]
        return self.pick(forms + [f"self.{name}(unit, shield, {a}, {b}, {k})" for name in self.helpers] * 2)

    def methods(self):
        """Helpers that may call the earlier ones."""
        lines = [MEMBERS]
        for name in ("first", "second")[: 0 if self.local else self.rng.randint(0, 2)]:
            lines += [f"def {name}(self, unit, shield, a, b, n):", *(f"    {line}" for line in START[1:])]
            lines += [line.replace(": return", ": return a") for line in self.suite(1, "    ")]
            lines.append(f"    return {self.number(1)}")
            self.helpers.append(name)
        return "\n".join(lines)

    def test(self, depth=2):
        if depth <= 0:
            tests = ["unit.flag", "unit.state == 'chase'", "unit.state in ('idle', 'flee')", "shield is None"]
            tests += [
                "not unit.label",
                "unit.label != unit.state",
                "self.world.alive(unit.target)",
                "a",
                "n in (1, 2.0)",
            ]
            return self.pick(
                [*tests, "self.world.has(unit.target, 'frozen')", "unit.tint == '#fff'", "0 in unit.slots"]
            )
        a, b, op = (
            self.number(depth - 1),
            self.number(depth - 1),
            self.pick(["<", "<=", "==", "!=", ">", ">="]),
        )
        form = self.pick([
            lambda: f"{a} {op} {b}",
            lambda: f"-5 < {a} {op} {b}",
            lambda: f"not ({self.test(depth - 1)})",
            lambda: f"({self.test(depth - 1)} {self.pick(['and', 'or'])} {self.test(depth - 1)})",
            lambda: self.test(0),
        ])  # fmt: skip
        return form()

    def simple(self):
        x, k = self.number(), self.whole()
        fit = x if self.wild else f"clamp({x})"
        lines = [f"{self.pick('ab')} {self.pick(['=', '+=', '-='])} {x}", f"n = {k}", f"a, b = pair(b, {x})"]
        lines += [f"unit.f = {fit}", f"unit.g += {fit}", f"unit.d = {x}", f"unit.f, unit.g = unit.g, {fit}"]
        lines += [f"unit.i = {k} % 1000", f"unit.long = {k} % 2**62", f"unit.flag = bool({self.test()})"]
        lines += [f"unit.hp = min(100, max(0, {k}))", f"unit.state = 'flee' if {self.test()} else 'idle'"]
        lines += [
            f"unit.tint = ({k} & 255, unit.tint.r, 9)",
            "unit.label = unit.state",
            "unit.small = round(unit.ratio)",
        ]
        if self.wild:
            lines += [
                f"unit.small = {x}",
                f"unit.ratio = {x}",
                f"unit.huge += {k}",
                "unit.state = unit.label",
                f"a = c + {x}",
            ]
            lines += [f"c = {x}", f"assert {self.test()}"]
        if not self.local:
            lines += [f"unit.slots[{k} % 4] = {self.whole()} % 99", f"unit.grid[{k} % 2, -1] += {fit}"]
            lines += [f"self.score.points += {k} % 9", f"self.score.best = max(self.score.best, {fit})"]
            lines += [f"if other: other.{self.pick('fg')} -= {fit}", "if shield: shield.hits += 1"]
            lines += [f"deposit(self.heat, {k} % 5, {x})", f"deposit(unit.grid[1], {k} % 3, {fit})"]
            lines += [f"deposit(unit.slots, {k}{'' if self.wild else ' % 4'}, 1)", f"drain(unit, {k} % 3)"]
            lines += [f"a = {self.call('a', x)}", f"unit.d = {self.call(x, 'b')}"]
            lines += [f"if {self.test()}: {self.command(fit)}" for _ in range(4)]
        return self.pick(lines)

    def command(self, x):
        who = self.pick(["self.eid", "unit.target", "made"])
        return self.pick([
            f"made = self.spawn('spark', transform={{'y': {x}}}, frozen={{}})",
            f"unit.target = made = self.spawn('pair', shield={{'power': {x}}})",
            f"self.spawn(None, node={{'parent': {who}}})",
            f"self.despawn({who})",
            f"self.emit('noise', size={x})",
            f"self.emit('noise', by={who}, word=unit.label)",
            f"self.add({who}, 'shield', power={x})",
            f"self.add({who}, 'shield', hits=n % 5)",
            f"self.add({who}, 'frozen')",
            f"self.remove({who}, '{self.pick(['shield', 'frozen'])}')",
        ])  # fmt: skip

    def suite(self, depth, indent=""):
        lines = []
        for _ in range(self.rng.randint(1, 3)):
            roll, inner = self.rng.random(), indent + "    "
            if depth and roll < 0.3:
                lines += [f"{indent}if {self.test()}:", *self.suite(depth - 1, inner)]
                lines += [f"{indent}else:", *self.suite(depth - 1, inner)] if roll < 0.15 else []
            elif depth and roll < 0.42:
                heads = [
                    "for n in range(3):",
                    "for n, b in enumerate(TABLE):",
                    "for n in reversed(unit.slots):",
                ]
                turn = f"turn{self.loops}{depth}"
                if not self.local:
                    heads += [
                        f"for n in range({self.whole(1)} % 5, -2, -2):",
                        f"while ({turn} := {turn} + 1) < 3:",
                    ]
                self.loops += 1
                lines += [f"{indent}{turn} = 0", indent + self.pick(heads), *self.suite(depth - 1, inner)]
                self.loops -= 1
                lines += [f"{indent}else:", inner + self.simple()] if roll < 0.33 else []
            elif roll > 0.93:
                leave = self.pick(["break", "continue", "return"] if self.loops else ["return"])
                lines.append(f"{indent}if {self.test()}: {leave}")
            else:
                lines.append(indent + self.simple())
        return lines

    def program(self):
        return "\n".join([*START, *self.suite(2), *self.suite(1), "unit.d += a - b + n % 7"])


class CollectionWriter(Writer):
    """Its programs also have containers, objects, nested functions, and lines that only Python can run."""

    def __init__(self, seed):
        super().__init__(seed)
        self.local = False
        self.uses = self.rng.sample(["xs", "points", "seen", "table", "queue", "box", "bump"], 3)

    def small(self):
        return self.pick(["n % 5", "unit.i", "unit.hp % 7", "-1", "2", "unit.small % 3"])

    def leaf(self):
        return self.pick([self.small(), self.small(), "unit.f", "b", "0.5", "unit.flag"])

    def key(self):
        return self.pick([self.small(), self.leaf()] if self.wild else [self.small()])

    def items(self, depth=1):
        """Something to go over, which gives numbers."""
        k, x = self.small(), self.leaf()
        forms = [f"range({k})", "unit.slots", f"ragged({x})", f"[{x}, {k}]", "TABLE"]
        ours = {
            "xs": [
                "xs",
                "ys",
                f"xs[{k}:]",
                f"ys[::{self.pick(['-2', '-1', '2'])}]",
                "reversed(ys)",
                "xs + ys",
            ],
            "points": ["(u * v for u, v in points)", "[p[0] for p in sorted(points)]"],
            "seen": ["seen", "sorted(seen)", f"sorted(seen - {{{k}, 1}})"],
            "table": ["table", "table.values()", "(u - v for u, v in table.items())"],
            "queue": ["queue"],
            "box": ["box.held"],
        }
        forms += [form for name in self.uses for form in ours.get(name, ()) * 2]
        if depth and self.rng.random() < 0.5:
            inner = self.items(depth - 1)
            forms = [f"(v * {x} for v in {inner})", f"[v for v in {inner} if v != {k}]", f"twice({inner})"]
            forms += [f"map(abs, {inner})", f"sorted({inner}, key=lambda v: v * v, reverse=unit.flag)"]
            forms += [
                f"(i * v for i, v in enumerate({inner}))",
                f"[v + w for v in {inner} for w in ragged(v)]",
            ]
            forms += [f"(*{inner}, {x})", f"[v - w for v, w in zip(list({inner}), TABLE)]"]
        return self.pick(forms)

    def number(self, depth=2):
        if depth == 0 or self.rng.random() < 0.5:
            return super().number(min(depth, 1))
        items, x, k = self.items(), self.leaf(), self.key()
        default = "" if self.wild else f", default={x}"
        forms = [f"sum({items})", f"digest({items})", f"max({items}{default})", f"len(list({items}))"]
        forms += [f"min({items}, key=lambda v: abs(v - {x}){default})", f"any(v > {x} for v in {items})"]
        forms += [f"next((v for v in {items} if v), {x})", f"({k} in {items})", f"all({items})"]
        ours = {
            "xs": [
                f"xs.count({k})",
                "(xs is ys)",
                "(xs == ys)",
                "(xs.pop() if xs else 0)",
                f"(xs or [0])[{k if self.wild else -1}]",
            ],
            "points": [
                f"(({x}, 1) < max(points, default=()))",
                "(heapq.heappop(points)[1] if points else 0)",
            ],
            "seen": ["len(seen)", f"({{{k}}} <= seen)"],
            "table": [
                f"table.get({k}, {x})",
                f"table.pop({k}{'' if self.wild else ', 0'})",
                f"table.setdefault({k}, {x})",
            ],
            "queue": ["(queue.popleft() if queue else 0)"],
            "box": [f"(box + Box({x})).size", f"(box < Box({x}))"],
            "bump": [f"bump({x})", f"digest(map(bump, {items}))"],
        }
        return self.pick(forms + [form for name in self.uses for form in ours[name]])

    def simple(self):
        if self.rng.random() < 0.3:
            return super().simple()
        x, k, key, items = self.leaf(), self.small(), self.key(), self.items()
        lines = [f"unit.d = unit.d * 0.5 + {self.number()}", f"a, *rest = *{items}, {x}; b = len(rest)"]
        lines += [
            f"if self.eid % 40 == 9: unit.bag.append({k})",
            f"n = {k} if self.eid % 50 else len(repr(n))",
        ]
        ours = {
            "xs": [
                f"xs.append({x})",
                f"ys.insert({k}, {x})",
                f"xs += list({items})[:4]",
                "xs, ys = ys, xs",
                "ys = xs",
                f"xs = [*{items}][:9]",
                "ys.sort()",
                "xs.reverse()",
                f"xs[{k}:2] = [{x}]",
                f"if ys: ys[{k if self.wild else 0}] += {x}",
                "del xs[:1]",
            ],
            "points": [f"heapq.heappush(points, ({x}, {k}))", f"points = [(v, {k}) for v in {items}][:9]"],
            "seen": [
                f"seen.add({key})",
                f"seen.update(range({k}))",
                f"seen = {{int(clamp(v)) * 8 for v in {items}}}",
            ]
            + [f"seen.discard({key})"] * self.wild,
            "table": [f"table[{key}] = {x}", f"table = {{i % 3: v for i, v in enumerate({items})}}"],
            "queue": [f"queue.append({x})", f"queue.extend(list({items}))"],
            "box": [f"box.size += {x}", f"box.held.append({k})", f"box = Box({x}) + box"],
            "bump": [f"bump({x})"],
        }
        return self.pick(lines + [line for name in self.uses for line in ours[name]])

    def methods(self):
        return MEMBERS

    def program(self):
        starts = {
            "xs": ("xs, ys = [n, 2], []", "digest(xs) - digest(ys)"),
            "points": ("points = []", "digest(u - v for u, v in points)"),
            "seen": ("seen = {n, 9}", "digest(seen)"),
            "table": ("table = {1: 2}", "digest(table) - digest(table.values())"),
            "queue": ("queue = deque(maxlen=5)", "digest(queue)"),
            "box": ("box = Box(1)", "box.size + digest(box.held)"),
            "bump": ("def bump(v, by=n):\n    nonlocal b\n    b += by\n    return v + b", "b"),
        }
        firsts, lasts = zip(*(starts[name] for name in self.uses), strict=True)
        loop = [f"for a in list({self.items()})[:5]:", "    " + self.simple()]
        lines = [*START, *firsts, self.simple(), *self.suite(1), *loop, self.simple()]
        return "\n".join([*lines, f"unit.d += a - b + n % 7 + {' + '.join(lasts)}"])


@pytest.mark.parametrize(("kind", "count"), [(Writer, PROGRAMS), (CollectionWriter, PROGRAMS // 8)])
def test_generated_programs_agree(trial, capfd, monkeypatch, kind, count):
    native = failed = 0
    for seed in range(FIRST, FIRST + count):
        # Groups of either size run on any processor.
        monkeypatch.setattr("cellengine.compiler.runtime.machine.has_avx512", (seed % 7 < 4).__bool__)
        # Half of the programs call their helpers, and the others inline them.
        monkeypatch.setattr("cellengine.compiler.systems.helpers.INLINED", 1500 if seed % 2 else -1)
        monkeypatch.setattr("cellengine.compiler.systems.helpers.SMALL", 100 if seed % 2 else -1)
        writer = kind(seed)
        methods = writer.methods()
        world, failure = trial(writer.program(), methods, OUTSIDE).agree(odd=seed % 5 < 2)
        report = world.systems[0]
        assert report.mode == "compiled" or "every entity" in report.reason.cause, (seed, report.reason)
        native += failure is None and report.handed_back < 20
        failed += failure is not None
    # Agreement would say little if Python had done the work, or if nothing had ever raised.
    assert native > count * 0.4
    assert failed > count * 0.05
    assert capfd.readouterr().err == ""  # Some of these draw remarks from LLVM.
