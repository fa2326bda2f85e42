"""Compiled code does to a list field what Python does."""

import random
import textwrap

import pytest


def listing(of, capacity=6):
    return {"type": "list", "of": of, "capacity": capacity}


FIELDS = {
    "coins": listing("i16"),
    "weights": listing("f32"),
    "gear": listing({"type": "enum", "values": ["rope", "key", "axe"]}),
    "words": listing("str"),
    "tints": listing("color"),
    "allies": listing("entity"),
    "path": listing({"type": "i32", "shape": [2]}, 70),
}
# Each entity runs one of these on each tick, chosen by the seed. None is meant to be handed back.
FORMS = """
a.append(n) if len(a) < a.capacity else a.clear()
if len(a) < 6: a.insert(i, n)
if a: pack.total += a.pop()
if -len(a) <= i < len(a): pack.total += a.pop(i) * 2
if n in a: pack.total += a.index(n, -9) + a.count(n); a.remove(n)
if len(a) < 3: a.extend(a); pack.coins += [n]
if a: a[-1] += 1; del a[0]
a.reverse(); del a[i:n]
a.sort(key=abs, reverse=i > 0)
if len(a) < 5: a[i:n] = (7, n)
pack.coins = [each + 1 for each in a if each != n]
pack.total += sum(a[i:]) + len(a + [1]) + (a == [n]) + (a.copy() != a) + max(a, default=0)
for each in a: pack.total += each * (a.pop() if each == n else 1)
pack.coins = self.world.get(pack.allies[0], "pack").coins if pack.allies else a
pack.allies = [self.eid % 40 + 1, None][: n % 3]
pack.weights = pack.weights[-3:] + [n / 10]; pack.total += (0.3 in pack.weights) + (pack.weights == [0.1])
pack.gear[2:] = []; pack.gear.insert(0, "key" if i > 0 else "axe"); pack.total += pack.gear.count("key")
pack.words = pack.gear; pack.total += "axe" in pack.words
pack.tints = ["#f00", (n, 2, 3)]; pack.total += pack.tints[-1].r + ("#ff0000" in pack.tints)
if len(pack.path) < 30: pack.path.extend((k, i) for k in range(10 * n))
if pack.path: x, y = pack.path.pop(0); pack.total += x * y + ([1, i] in pack.path)
stock.coins = a; stock.path = [[n, i]]
self.emit("found", coins=a, words=pack.words, path=[(i, n)], gear=["key"])
self.add(self.eid, "spare", coins=a[::-1], path=pack.path)
if n == 4: self.spawn(spare={"allies": [self.eid], "words": ["new"]})
""".strip().splitlines()
# These change lists and are then handed back, so Python must find the lists as they were.
HANDED_BACK = [
    "pack.path.reverse(); pack.path[:3] = []; a.clear(); a.append(i); pack.total += len(str(a))",
    "pack.coins = [n]; pack.total += len(a); a.append(1)",
]
SYSTEMS = """
from cellengine import System

class Play(System):
    cells, resources = ["pack"], ["stock"]

    def update(self, pack, stock):
        a, form = pack.coins, int(self.random() * stock.forms)
        n, i = int(self.random() * 5), int(self.random() * 9) - 4
{}
        if stock.spoil:
            a.append(1)

class Hear(System):
    resources = ["stock"]

    def update(self, stock):
        for event in self.read("found"):
            stock.heard += sum(event.coins) + event.path[0][1] + ("key" in event.gear)

class Keep(System):
    events = ["found"]

    def start(self):
        pass
"""


@pytest.fixture(scope="module")
def worlds(make_game):
    forms = [f"if form == {at}:\n    {form}" for at, form in enumerate([*FORMS, *HANDED_BACK])]
    count = {"type": "i64"}
    game = make_game(
        {
            "game.yaml": "name: t\nsystems: [Play, Hear, Keep]",
            "cells/pack.json": {**FIELDS, "total": count},
            "cells/spare.json": FIELDS,
            "cells/stock.json": {
                "$kind": "resource",
                **FIELDS,
                "forms": count,
                "heard": count,
                "spoil": False,
            },
            "cells/found.json": {"$kind": "event", **FIELDS},
            "systems/all.py": SYSTEMS.format(textwrap.indent("\n".join(forms), " " * 8)),
        }
    )
    made = []
    for jit in "10":
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("CELLENGINE_JIT", jit)
            made.append(world := game.new_world(seed=3))
        rng = random.Random(1)
        world.spawn_many(None, 40, pack={"coins": [rng.choices(range(5), k=at % 7) for at in range(40)]})
    return made


def test_compiled_code_and_python_agree(worlds):
    native, python = worlds

    def run(forms, ticks):
        for world in worlds:
            world.resource("stock").forms = forms
        for _ in range(ticks // 4):
            native.step(4), python.step(4)
            assert native.hash() == python.hash()

    run(len(FORMS), 20)
    for system in native.systems[:2]:
        assert system.mode == "compiled" and not system.handed_back, system.python_lines
    assert native.resource("stock").heard and len(native) > 40
    run(len(FORMS) + len(HANDED_BACK), 8)
    assert native.systems[0].handed_back

    failures = []
    for world in worlds:
        world.resource("stock").spoil = True
        with pytest.raises(ValueError, match="the list is full") as failure:
            world.step(20)
        failures.append((str(failure.value), world.tick, world.query("pack").pack.coins.tolist()))
    assert failures[0] == failures[1]
