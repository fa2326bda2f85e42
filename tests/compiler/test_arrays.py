"""Arrays of ids, fields of many entities, and numpy's array and random functions in `update`."""

import pytest

OUTSIDE = """
import random
import numpy as np
WAVE = np.sin(np.arange(9000) * 1.7) * 1000
FIELD = WAVE[:600].astype(np.float32).reshape(200, 3).copy()
TILES = (np.arange(48).reshape(6, 8) * 7 % 5).astype(np.int8)
def digest(values):
    total = 0.0
    for value in np.array(values, float).ravel():
        total = total * 0.7 + float(value)
    return total
"""
FORMS = {
    "sums": """
        WAVE[: unit.small * 40].sum(); FIELD.mean(axis=0)[1]; WAVE[: unit.hp].std()
        np.mean([(n * unit.f, n) for n in range(unit.hp)], axis=0)[0]
        np.where(unit.flag, unit.f, 2)
    """,
    "indexes": """
        TILES[[0, unit.i % 6], np.array([-1, 2])][1]; FIELD[FIELD[:, 0] > unit.f][-1, 1]
        (FIELD * FIELD[:, 0][:, None])[9, 2]; (unit.slots[:, None] * unit.slots[None, :])[1, 2]
        np.argwhere(TILES == unit.hp % 5)[3, 1]; np.where(TILES > unit.hp % 4)[1][-1]
        np.flatnonzero(TILES)[unit.hp % 9]; np.unravel_index(TILES.argmax() + unit.hp % 9, TILES.shape)[0]
        FIELD[np.arange(unit.hp)[::-1]][3, 0]
    """,
    "building": """
        np.arange(unit.f, 10, 0.3)[-1]; np.arange(9, unit.i, -2).sum()
        digest(np.linspace(unit.f, 2, unit.hp % 5, endpoint=unit.flag))
        np.roll(TILES, (1, unit.i), (0, 1))[0, 1]
        np.column_stack((WAVE[:99], FIELD[:99, 0]))[7, 1]; np.append(unit.slots, unit.f)[unit.hp % 5]
        np.cumsum(FIELD)[unit.small]; np.diff(unit.slots)[1]; np.isin(TILES, [1, unit.i]).sum()
        TILES.reshape(-1, 4)[unit.hp % 12, 1]; sum(TILES.tolist()[unit.i % 6])
    """,
    "sorting": """
        np.argsort(unit.slots, kind="stable")[1]; np.sort(unit.grid[0])[1]; np.unique(unit.slots)[-1]
        np.bincount(abs(unit.slots), minlength=2)[1]
    """,
    "random": """
        digest(np.random.normal(unit.f, 2, (3, 3))); np.random.exponential(2); np.random.poisson(unit.hp / 4)
        np.random.binomial(unit.hp % 40, unit.small / 200); digest(np.random.randint(-2, unit.hp, size=5))
        np.random.permutation(unit.hp)[1]; np.random.choice(unit.slots, p=[0.1, 0.2, 0.3, 0.4])
        digest(np.random.choice(9, 3, replace=False)); len(np.random.choice(["a", "bcd"]))
        np.random.rand(2)[1]
    """,
    "columns": """
        (q.unit.state == "flee").sum(); np.mean(q.unit.f); (q.unit.small * 200).max(); (q.unit.hp // 2).max()
        np.sqrt(q.unit.hp)[3]; (q.unit.grid - unit.grid).sum(axis=0)[1, 2]; q.unit.slots[:, 1].min()
        q.unit.grid[unit.i][1, 0]; (q.unit.small[q.unit.flag] + 255)[0]
        (q.unit.f[:, None] * unit.slots)[5, 1]
        self.world.alive(q.unit.target).sum(); self.world.gather(q.unit.target, "shield", "power", 0.1).min()
        (self.world.gather(q.ids, "unit", "small") * 9)[1]; bool(q.ids[q.unit.f > unit.f])
    """,
    "text": """
        sum(map(int, f"{unit.hp}d{unit.small}".split("d"))); len(unit.label.partition("r")[0])
        len(f"{unit.state} {unit.label}".split())
    """,
}
WRITES = """
q = self.world.query("shield")
unit.slots[[0, unit.i % 4, 0]] += 1
unit.grid[np.array([True, unit.flag])] *= 0.5
np.random.shuffle(unit.grid)
np.random.shuffle(unit.slots)
self.world.scatter_add(q.ids[:5], "shield", "power", unit.f)
self.world.scatter_add([unit.target, unit.target], "shield", "hits", [1, unit.i])
self.world.scatter(q.ids, "unit", "g", q.shield.power)
"""


def runs_natively(trial, body):
    world, failure = trial(body, "", OUTSIDE).agree(ticks=1)
    report = world.systems[0]
    assert (failure, report.reason, report.handed_back) == (None, None, 0), report.python_lines


@pytest.mark.parametrize("topic", FORMS)
def test_expressions_compile_with_pythons_values_and_types(trial, topic):
    forms = [form for line in FORMS[topic].strip().splitlines() for form in line.strip().split("; ")]
    lines = [f"self.seen_{n} = x = {form}; unit.d += float(x)" for n, form in enumerate(forms)]
    runs_natively(trial, "\n".join(["q = self.world.query('unit')", *lines]))


def test_writes_through_arrays_compile(trial):
    runs_natively(trial, WRITES)
