"""Generated programs end in the same state, or the same error and state, whichever way they run."""

import os
import random

PROGRAMS = int(os.environ.get("CELLENGINE_PROGRAMS", "100"))
"""Raise it for a longer hunt."""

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


def test_generated_programs_agree(trial, capfd, monkeypatch):
    native = failed = 0
    for seed in range(PROGRAMS):
        # Groups of either size run on any processor.
        monkeypatch.setattr("cellengine.compiler.runtime.machine.has_avx512", (seed % 7 < 4).__bool__)
        # Half of the programs call their helpers, and the others inline them.
        monkeypatch.setattr("cellengine.compiler.systems.helpers.INLINED", 1500 if seed % 2 else -1)
        monkeypatch.setattr("cellengine.compiler.systems.helpers.SMALL", 100 if seed % 2 else -1)
        writer = Writer(seed)
        methods = writer.methods()
        world, failure = trial(writer.program(), methods, OUTSIDE).agree(odd=seed % 5 < 2)
        report = world.systems[0]
        assert report.mode == "compiled" or "every entity" in report.reason.cause, (seed, report.reason)
        native += failure is None and report.handed_back < 20
        failed += failure is not None
    # Agreement would say little if Python had done the work, or if nothing had ever raised.
    assert native > PROGRAMS * 0.4
    assert failed > PROGRAMS * 0.05
    assert capfd.readouterr().err == ""  # Some of these draw remarks from LLVM.
