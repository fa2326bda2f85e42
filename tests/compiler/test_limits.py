"""Where a compiled system could go wrong unseen: memory that is reused, and inputs that grow or change."""

import sys
import tracemalloc

import pytest

OUTSIDE = """
from collections import deque
import numpy as np
TABLE, BANNER = np.arange(40.0), ""
NAMES = ["a"] * 300 + ["\\ud800"]
@cellengine.native
def tail(numbers): return numbers[1:]
@cellengine.native
def fresh(): return np.empty(10**7)
class Rules: level = 0
RULES, LEVELS = Rules(), [0, 1]
@cellengine.native
def rule(): return RULES.level
@cellengine.native
def first(): return LEVELS[0]
"""


def module_of(world):
    return sys.modules[type(world.system("Subject")).__module__]


def test_loops_keep_what_later_turns_need(trial):
    body = """
    kept = tail(TABLE)
    for turn in range(unit.hp):
        others = [turn * 3.0 for _ in range(turn * 3)]
        unit.d += kept[0] + len(others)
        kept = tail(TABLE * turn)
    last = deque([1, 2, unit.i], maxlen=4)
    last.extend(last)
    best = 0
    for item in (each for each in unit.slots if each > best):
        best = item
        unit.d += item + last[3]
    """
    world, failure = trial(body, "", OUTSIDE).agree(ticks=1)
    assert (failure, world.systems[0].mode, world.systems[0].handed_back) == (None, "compiled", 0)


def test_a_test_of_a_numbers_size_holds_only_on_its_own_path(trial):
    body = """
    big = unit.long * 10**12
    if 0 <= big < 100: unit.i = np.uint8(big)
    unit.d = big * big
    """
    assert trial(body, "", OUTSIDE).agree(ticks=1)[1] is None


@pytest.mark.parametrize("names", ["NAMES", "self.names", "(self.name,)"])
def test_text_that_cannot_be_saved_does_not_reach_a_field(trial, names):
    body = f"if unit.hp > 99: self.name = unit.label\nunit.label = {names}[-1]"
    members = "def start(self): self.names, self.name = NAMES[:], NAMES[-1]"
    world = trial(body, members, OUTSIDE).world()
    with pytest.raises(ValueError, match="not valid text"):
        world.step()


def test_text_that_keeps_changing_stays_compiled(trial):
    body = """
    unit.label = BANNER + self.last[0]
    unit.tint = self.tint
    unit.flag = self.get_cell(self.cell) is None
    if unit.hp == 30: self.last = ("own", 2)
    """
    case = trial(body, "", OUTSIDE)
    worlds = case.world(), case.world(jit=False)
    for tick in range(20):
        for world in worlds:
            system, module_of(world).BANNER = world.system("Subject"), f"wave {tick}"
            system.tint, system.last, system.cell = (
                f"#{tick:03}",
                (f"{tick}", 1),
                ["unit", "shield"][tick % 2],
            )
            world.step()
        assert worlds[0].hash() == worlds[1].hash()
    assert (worlds[0].systems[0].mode, worlds[0].systems[0].handed_back) == ("compiled", 0)


def test_writes_to_a_list_take_memory_for_one_entity_at_a_time(trial):
    body = (
        "for n in range(2000): self.counts[n % 50] += 1\nif self.eid == 100: unit.bag.append(self.counts[0])"
    )
    world = trial(body, "def __init__(self): self.counts = [0] * 50").world()
    world.step()
    tracemalloc.start()
    try:
        world.step()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert world.system("Subject").counts == [80 * len(world.query("unit"))] * 50
    assert world.systems[0].mode == "compiled" and peak < 2**21


def test_the_code_does_not_grow_with_nested_loops_or_containers(trial):
    """Unrolled, or passed item by item, each of these would take minutes to compile."""
    body = """
    if self.eid == 1:
        n = range(16)
        unit.d = sum([sum([sum([sum([a * b + c * d for a in n]) for b in n]) for c in n]) for d in n])
    unit.i = len(self.buckets[unit.hp][3])
    text = "a"
    for _ in range(unit.i): text *= 50
    unit.small = len(text)
    """
    members = "def __init__(self): self.buckets = [[[] for _ in range(100)] for _ in range(100)]"
    world = trial(body, members).world()
    world.step()
    assert (world.get(1, "unit").d, world.systems[0].mode) == (2 * 16**2 * 120**2, "compiled")


def test_arrays_are_given_to_spawn_and_add(trial):
    body = """
    if unit.hp % 3 == 0: self.spawn(unit={"slots": unit.slots, "grid": unit.grid * 2})
    elif unit.hp % 3 == 1: self.add("unit", slots=[1, unit.i, 3, 4], grid=0.5)
    else: self.spawn("pair", unit={"grid": ((1, 2, unit.f), [4, 5, 6])}, node={"parent": self.eid})
    """
    world, failure = trial(body).agree()
    assert (failure, world.systems[0].mode, world.systems[0].handed_back) == (None, "compiled", 0)


def test_undoing_touches_no_array_that_was_freed_and_no_item_that_is_gone(trial):
    body = """
    if self.eid < 4:
        for turn in range(3): fresh()[5] = turn
        self.items.extend([1, 2, 3])
        for item in reversed(self.items):
            unit.d += item
            self.items.clear()
    """
    world, failure = trial(body, "def __init__(self): self.items = [1]", OUTSIDE).agree(ticks=1)
    assert (failure, world.systems[0].mode, world.systems[0].handed_back) == (None, "compiled", 3)


@pytest.mark.parametrize(("target", "call"), [("RULES.level", "rule()"), ("LEVELS[0]", "first()")])
def test_a_native_function_sees_what_update_has_assigned(trial, target, call):
    world = trial(f"if self.eid == 2: {target} += 1\nunit.i = {call}", "", OUTSIDE).world()
    world.step()
    assert [world.get(entity, "unit").i for entity in (1, 2, 3)] == [0, 1, 1]


def test_a_long_list_may_keep_taking_new_text(trial):
    world = trial("unit.label = NAMES[-1]", "", OUTSIDE).world()
    for tick in range(12):
        module_of(world).NAMES.append(f"wave {tick}")
        world.step()
        assert world.get(1, "unit").label == f"wave {tick}"
    assert world.systems[0].handed_back <= len(world.query("unit"))
