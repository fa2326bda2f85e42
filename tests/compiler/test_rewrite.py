"""The quick Python form of an update behaves like the function as written."""

import sys

import pytest

import cellengine


@pytest.mark.parametrize(
    "body",
    [
        "unit.f, n, unit.state = unit.g, 1, 'flee'\nunit.i = n",
        "unit.d += unit.f\nunit.f = unit.g = 2\nunit.d += unit.f",
        "unit.d += unit.f\nself.get_cell('unit').f = 3\nunit.d += unit.f",
        "unit.d += unit.f\nif unit.flag: self.bump\nunit.d += unit.f",
        "unit.f += 1\nself.world.get(self.eid % 50 + 1, 'unit').f += unit.f",
        "n = unit.i\nwhile unit.i < 20 and n: n = unit.i; unit.i += 3",
        "unit.f += 0.1; unit.d = unit.f\nif 1 < unit.f <= 5 != unit.g: unit.f = unit.i",
        "unit.slots[0], unit.i = unit.i, unit.slots[0]",
        "unit.i: int = 4",
        "for unit.i in range(3): unit.long += unit.i",
        "unit = self.get_cell('unit', 1)\nunit.i += 1",
        "unit.i = sum([unit.i for unit in [self.get_cell('unit', 2)]])",
        "read = lambda unit: unit.hp\nunit.i = read(self.get_cell('unit', 2)) + sum(unit.i for _ in 'ab')",
        "for n in range(9):\n    if n > unit.i: return\n    unit.long += 1",
        "try:\n    unit.small += 100\nexcept ValueError:\n    unit.small = 0\nfinally:\n    unit.i = 1",
        "unit.bag += [unit.label]\nunit.label += '!'",
        "unit.i = len(locals())",
        "n = unit.f * 0\nwhile unit.f >= 1 and n < 20:\n    dx = dy = 0\n    unit.f -= 1\n    n += 1",
        "type = int = 3\nunit.i = type + int",
        "unit.i = unit.eid + self.eid",
        "match unit.i:\n    case unit.hp: unit.f = 1\n    case other: unit.f = other",
    ],
)
def test_agrees_with_the_original(trial, body):
    members = "@property\ndef bump(self): self.get_cell('unit').f += 1"
    assert trial(body, members).agree()[1] is None


@pytest.mark.parametrize(
    "body",
    [
        "if self.eid == 1: v = 1\nunit.i = v",
        "for v in range(2 - self.eid): pass\nunit.i = v",
        "if self.eid == 1: v = 1\nv += 1",
        "self.eid > 1 or (v := 1)\nunit.i = v",
    ],
)
def test_locals_do_not_survive_to_the_next_entity(trial, body):
    assert trial(body, "compiled = False").agree()[1] is UnboundLocalError


@pytest.mark.parametrize("last", ["pass", "if self.tick == 21: unit.small += 250"])
def test_agrees_once_its_writes_are_native(trial, last):
    body = f"""
        unit.f += self.speed * self.dt
        unit.d, unit.long, unit.flag = unit.f, unit.long - self.limit, not unit.flag
        unit.state = "flee" if unit.flag else "idle"
        unit.label = unit.state
        self.limit += 1
        {last}
    """
    assert (trial(body, "compiled = False").agree(ticks=22)[1] is None) == (last == "pass")


def test_a_cell_that_is_kept_stays_with_its_entity(trial):
    world = trial("self.kept.append((unit, lambda: unit.hp))", "kept = []").world()
    world.step()
    row, read = world.system("Subject").kept[0]
    assert (row.eid, read()) == (1, world.get(1, "unit").hp)
    world.despawn(1)
    with pytest.raises(cellengine.CellEngineError, match="not alive"):
        read()


def test_a_debugger_sees_the_lines_and_the_cells(trial):
    case = trial("unit.f = 5\nunit.g = 6")
    world, seen = case.world(jit=False), []

    def trace(frame, event, argument):
        if event == "line" and frame.f_code.co_name == "update" and not seen[2:]:
            seen.append((case.source.splitlines()[frame.f_lineno - 1].strip(), frame.f_locals["unit"].f == 5))
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        world.step()
    finally:
        sys.settrace(before)
    assert seen[:2] == [("unit.f = 5", False), ("unit.g = 6", True)]
