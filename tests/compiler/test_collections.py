"""Lists, sets, dicts, comprehensions and nested functions run natively, and agree with Python."""

import textwrap
import tracemalloc

import pytest

OUTSIDE = """
import heapq, itertools
from collections import Counter, defaultdict, deque
from dataclasses import dataclass
from functools import partial, reduce
from operator import attrgetter, itemgetter
from typing import NamedTuple
STEPS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]
class Point(NamedTuple):
    x: int
    y: int
    def moved(self, dx, dy):
        return Point(self.x + dx, self.y + dy)
    @property
    def far(self):
        return abs(self.x) + abs(self.y)
def images(v):
    if v < -3:
        return (v, v + 20)
    return (v, v - 20, 0.5) if v > 3 else (v,)
def around(x, y):
    for dx, dy in STEPS[1::2]:
        if 0 <= x + dx < 6 and 0 <= y + dy < 6:
            yield x + dx, y + dy
def ends(items):
    yield items[0]
    yield from reversed(items)
def push(items, *more, times=1, **named):
    items.extend(more * times)
    return len(named)
def shift(unit, v):
    unit.slots[-1] += 1
    return v
def scaler(factor):
    return lambda v: v * factor
def digest(items):
    total = 0
    for item in items:
        total = (total * 31 + item) % 1000003
    return total
class Base:
    def bonus(self, v):
        return v + 1
class Derived(Base):
    __extra = 3
    def bonus(self, v):
        return super().bonus(v) * self.__extra
DERIVED = Derived()
@dataclass(frozen=True)
class Vec:
    x: float
    y: float = 0
    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)
    def __rmul__(self, k):
        return Vec(k * self.x, k * self.y)
    def __iter__(self):
        yield self.x
        yield self.y
class Node(Base):
    def __init__(self, cost, parent=None):
        self.cost, self.parent = cost, parent
    def __lt__(self, other):
        return self.cost < other.cost
    @property
    def depth(self):
        return super().bonus(self.parent.depth) if self.parent else 0
"""

FORMS = {
    "lists": """
        a = [s * 2 for s in unit.slots if s]
        b = alias = [1]
        for n in range(unit.small % 23):
            alias.append(n * unit.i)
        b.insert(unit.i, 7)
        b[-1] += 1
        b += a
        note(b.pop(), b.pop(0) if b else 0, len(b), 3 in b, b.count(0), b is alias, a == b[-len(a):])
        if 7 in b:
            note(b.index(7))
            b.remove(7)
        b.reverse()
        note(digest(b[1:-1:2] + a * 2 + [0] * unit.i))
        if len(b) > 2:
            del b[1]
        note(push(b, 4, 5, times=2, x=1), digest(b.copy()))
        b.clear()
        note(bool(b))
    """,
    "nested lists and cells": """
        rows = [[] for _ in range(3)]
        for n in range(unit.small):
            scratch = [n + k for k in range(n % 40)]
            rows[n % 3].append(len(scratch) + digest(scratch))
        note(digest(digest(row) for row in rows))
        others = [c for e in (unit.target, self.eid, 3) if (c := self.get_cell("unit", e))]
        weakest = min(others, key=lambda c: c.hp)
        weakest.i = 2
        note(weakest == unit, weakest.eid)
    """,
    "reductions": """
        values = [s * 0.1 for s in range(unit.small % 9)] + [1e16, unit.i, -1e16]
        unit.d = sum(values) + sum(unit.grid[0]) + sum((v for v in values if v < 0), 0.5)
        note(any(s > 3 for s in unit.slots), all(v for v in values), max(range(unit.i), default=-1))
        note(max(unit.slots, key=abs), min((s % 2, n) for n, s in enumerate(unit.slots))[1])
        note(*(a * 2 + self.random() > 1 for a in (self.random() for _ in range(3))))
        note(*[shift(unit, s) for s in unit.slots])
        note(next((s for s in unit.slots if s > 2), 9), next(iter(values)) > 0)
        note(digest(map(abs, filter(None, unit.slots))), sum(a * b for a, b in zip(unit.slots, range(9))))
    """,
    "sorting": """
        pairs = [((n * unit.small) % 5, n) for n in range(unit.hp)]
        note(digest(n for _, n in sorted(pairs, key=lambda p: p[0], reverse=unit.flag)))
        pairs.sort()
        note(digest(n for _, n in pairs))
    """,
    "tuples": """
        for x in images(unit.i):
            unit.f += x
        note(digest(n for n, _ in enumerate(images(unit.i))))
        first, *rest = images(unit.i)
        *most, last = [n for n in range(unit.hp)]
        p = Point(*(unit.i, 2, 3)[:2]).moved(*STEPS[unit.hp % 8])
        x, y = (v * 2 for v in p._replace(y=1))
        note(len(rest), digest(most), last, p.far, x, y, p == (0, 1), p < (0, 2), len((*p, *most)))
        match p:
            case (0, _): note(1)
            case (a, b) if a > b: note(a)
        v = "a" if unit.flag else (1, 2)
        note(v == "a", isinstance(unit.i if unit.flag else 0.5, int))
    """,
    "functions": """
        calls = 0
        def counted(v, by=unit.i):
            nonlocal calls
            calls += 1
            return v + by + calls
        note(digest(counted(n) for n in range(unit.hp)), counted(1, by=2), calls, scaler(unit.i)(3))
        note(digest(ends([1, unit.i])), DERIVED.bonus(unit.i))
        for x, y in around(unit.i, 2):
            if x == 4: break
            note(x, y)
        else:
            note(-1)
        try:
            note(100 // unit.hp)
        except ZeroDivisionError:
            pass
        note(digest(a * b for a, b in itertools.product(range(unit.i), repeat=2)))
    """,
    "searches": """
        start = unit.small % 6, unit.hp % 6
        came, queue = {start: None}, deque([start])
        while queue:
            here = queue.popleft()
            for step in around(*here):
                if step not in came and sum(step) % 4 != unit.i:
                    came[step] = here
                    queue.append(step)
        note(digest(x * 6 + y for x, y in came), sum(v is None for v in came.values()))
        heap = []
        for x, y in came:
            heapq.heappush(heap, (x * y % 3, y, x))
        note(digest(heapq.heappop(heap)[2] for _ in range(len(heap))))
    """,
    "sets and dicts": """
        seen = set()
        def fill(n):
            if n not in seen and 0 <= n < unit.hp:
                seen.add(n)
                fill(n + 3)
                fill(n - 7)
        fill(0)
        seen.discard(3)
        note(len(seen), max(seen), len(seen & {s for s in unit.slots}))
        counts, groups = Counter(n % 5 for n in range(unit.small)), defaultdict(list)
        for key, count in counts.items():
            groups[count].append(key)
        costs = {"idle": 1}
        costs[unit.state] = costs.get(unit.state, 0) + 2
        note(digest(a * b for a, b in zip(counts, counts.values())))
        counts.pop(2, None)
        note(len(groups[1]), max(counts, key=counts.get, default=0), counts[9], costs["idle"], len(costs))
    """,
    "the order of a set": """
        cells = {(n * unit.i % 11 - 3, n % 7) for n in range(unit.small)}
        note(digest(x * 7 + y for x, y in cells), {(-3, 0)} <= cells)
    """,
    "objects": """
        x, y = Vec(unit.i) + 2 * Vec(1, y=unit.hp)
        node = first = Node(0)
        for s in unit.slots:
            node = min(Node(s, node), Node(1, first))
        first.cost += 5
        note(x, y, Vec(x) == Vec(2), node.depth, node.parent.cost, node.parent is first)
    """,
    "functions as values": """
        for name in ("i", "small"):
            setattr(unit, name, getattr(unit, name) // 2)
        xs, ys = zip(*[(n, n * unit.i) for n in range(unit.hp)])
        position = [unit.i, 2]
        position[0] += 1
        note(digest(ys), max(enumerate(ys), key=itemgetter(1))[0], attrgetter("x")(Point(*position)))
        note(reduce(partial(max, 3), xs), type(unit.i) is int)
        note(digest(deque(itertools.islice(itertools.count(unit.i), 5), maxlen=3)))
    """,
}
NOTE = """
def note(*values):
    for value in values:
        unit.long = (unit.long * 131 + value) % 1000000007
"""


@pytest.mark.parametrize("body", FORMS.values(), ids=FORMS)
def test_compiles(trial, body):
    world, failure = trial(NOTE + textwrap.dedent(body), "compiled = True", OUTSIDE).agree(ticks=1)
    assert (failure, world.systems[0].handed_back) == (None, 0), world.systems[0].python_lines


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("table = {1: 2}\nfor key in table: table[key + unit.i] = 0", RuntimeError),
        ("queue = deque([1])\nfor item in queue:\n    if unit.flag: queue.append(queue.pop())", RuntimeError),
        ("a, b = range(2 + unit.flag)", ValueError),
        ("sorted([1, None if unit.flag else 2])", TypeError),
        ("items = [n for n in range(unit.i)]\nunit.i = items.pop()", IndexError),
    ],
)
def test_raises_what_python_raises(trial, body, expected):
    world, failure = trial(body, "", OUTSIDE).agree(ticks=1)
    assert (failure, world.systems[0].mode) == (expected, "compiled")


def test_a_generator_is_empty_the_second_time(trial):
    body = "items = (n for n in range(4))\nunit.i = sum(items)\nif self.eid == 2: unit.i = sum(items)"
    world, _ = trial(body).agree(ticks=1)
    assert (world.get(1, "unit").i, world.get(2, "unit").i, world.systems[0].handed_back) == (6, 0, 1)


def test_functions_that_a_comprehension_makes_keep_their_own_variables(trial):
    world, _ = trial("unit.i = [scaler(n) for n in (2, 3)][0](5)", "", OUTSIDE).agree(ticks=1)
    assert world.get(1, "unit").i == 10


def test_a_loop_gives_back_the_memory_of_its_turns(trial):
    body = """
    if self.eid == 1:
        kept = []
        for n in range(3000):
            kept.append(len([k for k in range(n)]))
        unit.long = sum(kept)
    """
    world = trial(body).world()
    tracemalloc.start()
    world.step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (world.get(1, "unit").long, world.systems[0].handed_back) == (sum(range(3000)), 0)
    assert peak < 2_000_000  # All the lists together take about 100 MB.


def test_sum_compensates_where_python_does(trial, monkeypatch):
    """Whichever Python runs this, it checks the code for those from 3.12 on."""
    monkeypatch.setattr("cellengine.compiler.systems.subset_library.COMPENSATES", True)
    world = trial("unit.d = sum([1e16, float(unit.hp), 0.5, -1e16])\nunit.long = sum(range(unit.hp))").world()
    world.step()
    unit = world.get(1, "unit")
    assert (unit.d, unit.long, world.systems[0].handed_back) == (unit.hp + 0.5, sum(range(unit.hp)), 0)


def test_hypot_and_its_comparisons_have_pythons_bits(trial):
    body = """
    for scale in (1, 1e-170, 1e160, 0):
        x, y = unit.d * scale, unit.f * scale
        exact = math.hypot(x, y)
        for limit in (exact, exact * 1.0000000000000002, 5 * scale, -exact):
            unit.i = (unit.i * 3 + (math.hypot(x, y) < limit) + (math.hypot(x, y) <= limit)) % 99991
        unit.long ^= int(exact / (scale or 1) * 2**55)
    """
    world, failure = trial(body).agree(ticks=1)
    assert (failure, world.systems[0].handed_back) == (None, 0)
