"""Every way of giving a number to a field accepts the same numbers, and stores the same result."""

import json
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError

FIELDS = {
    **{kind: {"type": kind} for kind in ("i8", "u8", "i32", "u32", "i64", "u64", "f32", "f64")},
    "level": {"type": "i16", "min": -3, "max": 100},
    "share": {"type": "f32", "min": 0, "max": 0.1},
}
SYSTEM = """
from cellengine import System

class Write(System):
    cells = ["c", "source"]
    compiled = True

    def update(self, c, source):
{body}
"""
REFUSED = "refused"
_POWERS = (0, 7, 8, 24, 31, 32, 53, 63, 64)
_WHOLE = [sign * 2**power + step for power in _POWERS for sign in (1, -1) for step in (-1, 0, 1)]
_REAL = [0.1, 0.100000001, 0.1000001, -0.0, 0.5, 100.0, 101.0, -3.0, 2.0**63, -(2.0**63), 2.0**64, 1e300]
_F32_ENDS = [2.0**128 - 2.0**103, math.nextafter(2.0**128 - 2.0**103, 0), math.inf, -math.inf, math.nan]
EDGES = [number for number in (*_WHOLE, 2**60 + 2**36 + 1) if -(2**63) <= number < 2**64] + _REAL + _F32_ENDS


def expected(name, number):
    """The rule as the manual states it, worked out without the engine."""
    options = FIELDS[name]
    kind = np.dtype(f"{options['type'][0]}{int(options['type'][1:]) // 8}")
    if kind.kind == "f":
        with np.errstate(over="ignore"):
            stored = float(kind.type(float(number)))
        inside = "min" not in options or options["min"] <= stored <= float(kind.type(options["max"]))
        return stored if inside and math.isinf(stored) == math.isinf(number) else REFUSED
    if not math.isfinite(number) or Fraction(number).denominator != 1:
        return REFUSED
    low, high = options.get("min", np.iinfo(kind).min), options.get("max", np.iinfo(kind).max)
    return int(number) if low <= number <= high else REFUSED


def source_of(number):
    """A type that holds the number exactly."""
    return "f64" if isinstance(number, float) else "i64" if number < 2**63 else "u64"


class Ways:
    """Each method gives `number` to the field `name` in one way, and returns what was stored."""

    def __init__(self, write_game):
        sources = {kind: {"type": kind} for kind in ("f64", "i64", "u64")}
        self.files = {"cells/c.json": FIELDS, "cells/source.json": {"which": {"type": "i32"}, **sources}}
        self.files["cells/told.json"] = {"$kind": "event", **FIELDS}

        self.pairs = [(name, kind) for name in FIELDS for kind in ("f64", "i64")]
        body = "".join(
            f"        if source.which == {at}:\n            c.{name} = source.{kind}\n"
            for at, (name, kind) in enumerate(self.pairs)
        )
        system = {"systems/write.py": SYSTEM.format(body=body)}
        config = {"game.yaml": "name: test\nsystems: [Write]\ndraw: []\n"}
        self.game = cellengine.load(write_game(self.files | system | config))
        self.world = self.game.new_world()
        self.entity = self.world.spawn(c={})
        self.start, self.export = self.world.snapshot(), json.dumps(self.world.export(self.entity))

    def outcome(self, way, name, number):
        self.world.restore(self.start)
        try:
            stored = getattr(self, way)(name, number)
        except CellEngineError:
            return REFUSED
        return getattr(self.world.get(self.entity, "c"), name) if stored is None else stored

    def attribute(self, name, number):
        setattr(self.world.get(self.entity, "c"), name, number)

    def spawn(self, name, number):
        return getattr(self.world.get(self.world.spawn(c={name: number}), "c"), name)

    def spawn_many(self, name, number):
        ids = self.world.spawn_many(None, 2, c={name: np.array([number, number])})
        return getattr(self.world.get(int(ids[1]), "c"), name)

    def scatter(self, name, number):
        self.world.scatter([self.entity], "c", name, np.array([number]))

    def array(self, name, number):
        getattr(self.world.query("c").c, name)[:] = np.array([number])

    def event(self, name, number):
        heard = []
        stop = self.world.subscribe("told", heard.extend)
        try:
            self.world.emit("told", **{name: number})
            self.world.step()
        finally:
            stop()
        return getattr(heard[0], name)

    def compiled(self, name, number):
        kind = source_of(number)
        self.world = self.game.new_world()  # A loop that has handed many entities back would be resting.
        self.world.restore(self.start)
        self.world.add(self.entity, "source", which=self.pairs.index((name, kind)), **{kind: number})
        self.world.step()

    def imported(self, name, number, saved_as=None):
        export = json.loads(self.export)
        fields = export["cells"]["c"]["fields"]
        spelt = number if math.isfinite(number) else json.dumps(number)
        fields[name] = ({"type": saved_as} if saved_as else fields[name]) | {"data": [spelt]}
        return getattr(self.world.get(int(self.world.import_(export)[0]), "c"), name)

    def migrated(self, name, number):
        return self.imported(name, number, source_of(number))


@pytest.fixture(scope="module")
def ways(write_game):
    return Ways(write_game)


def check(ways, name, number):
    right = expected(name, number)
    wanted = dict.fromkeys(("attribute", "spawn", "spawn_many", "scatter", "event"), right)
    if source_of(number) != "u64":
        wanted["compiled"] = right
    # An array of floats is numpy's own, and an array's min and max are checked when the tick ends.
    if name[0] in "iu":
        wanted["array"] = right
    # A save spells a whole number with no point, and a migration also refuses to round.
    wanted["imported"] = REFUSED if isinstance(number, float) and FIELDS[name]["type"][0] != "f" else right
    wanted["migrated"] = right if right == number or right != right else REFUSED
    found = {way: ways.outcome(way, name, number) for way in wanted}
    assert repr(found) == repr(wanted), f"{number!r} in {name}"


@pytest.mark.parametrize("name", FIELDS)
def test_the_edges_of_every_type(ways, name):
    for number in EDGES:
        check(ways, name, number)


@settings(max_examples=60)
@given(st.sampled_from(list(FIELDS)), st.integers(-(2**63), 2**64 - 1) | st.floats() | st.floats(-300, 300))
def test_any_number(ways, name, number):
    check(ways, name, number)


def test_compiled_code_stores_what_fits_and_hands_back_the_rest(ways):
    for number, stored, handed_back in (127, 127, 0), (128, REFUSED, 1):
        assert ways.outcome("compiled", "i8", number) == stored
        assert [(each.mode, each.handed_back) for each in ways.world.systems] == [("compiled", handed_back)]


def test_a_prefab_accepts_the_same_numbers(write_game):
    def spelt(number):
        return repr(number) if not isinstance(number, float) or abs(number) < 2**53 else f"{number:.0f}"

    cases = [(name, number, expected(name, number)) for name in FIELDS for number in EDGES]
    lines = [f"- cells: {{c: {{{name}: {spelt(number)}}}}}\n" for name, number, _ in cases]
    with pytest.raises(CellEngineError) as caught:
        cellengine.load(
            write_game({"cells/c.json": FIELDS, "prefabs/all.yaml": "children:\n" + "".join(lines)})
        )
    refused = [at for at, case in enumerate(cases) if case[2] == REFUSED]
    assert [problem.line - 2 for problem in caught.value.problems] == refused

    fitting = [at for at, case in enumerate(cases) if case[2] != REFUSED]
    files = {"cells/c.json": FIELDS, "prefabs/all.yaml": "children:\n" + "".join(lines[at] for at in fitting)}
    world = cellengine.load(write_game(files)).new_world()
    children = world.children(world.spawn("all"))
    stored = [
        getattr(world.get(int(child), "c"), cases[at][0]) for child, at in zip(children, fitting, strict=True)
    ]
    assert repr(stored) == repr([cases[at][2] for at in fitting])
