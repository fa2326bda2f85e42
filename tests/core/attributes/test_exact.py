"""Whatever a system keeps on `self`, a saved or restored world goes on as one that never stopped."""

# ruff: noqa: E501

import json
import os
import subprocess
import sys
import textwrap
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError
from cellengine.core.store.sorted_set import SortedSet, in_order

OUTSIDE = """
class Phase(enum.Enum):
    CALM, STORM = "calm", "storm"

class Wish(enum.Flag):
    EAT, SLEEP = 1, 2

@dataclass(slots=True)
class Wave:
    size: int = 1
    seen: set = field(default_factory=set)

@dataclass(frozen=True)
class Spot:
    x: int

class Kind:
    def __init__(self, power):
        self.power = power

class Node:
    def __init__(self, parent):
        self.parent, self.children, self.visits = parent, [], 0
    def visit(self):
        self.visits += 1
        return self.visits

class Bag(list):
    weight = 0

class Tally:
    def __init__(self):
        self.n, self.rows = 0, [[0]]
    def count(self):
        self.n += 1
        return self.n
    def again(self):
        return self.count()
    def top(self):
        return self.rows[0]
    @property
    def ready(self):
        self.n += 1
        return self.n % 3 == 0

class Louder(Tally):
    def shout(self):
        return super().count()

class Chunks:
    def __init__(self):
        self.made = {}
    def __getitem__(self, key):
        return self.made.setdefault(key, len(self.made))

Pair = namedtuple("Pair", "a b")
KINDS = {"orc": Kind(1), "elf": Kind(2)}
WAVES = [{"n": 1}, {"n": 2}, {"n": 3}]
EASINGS = {"square": lambda t: t * t, "same": lambda t: t}

def count_on(system):
    system.hidden = getattr(system, "hidden", 0) + 1

def push(items, item):
    items.append(item)
"""

# The class's own lines, and those of an update whose last line is a value that depends on the state.
CASES = {
    "parameter": ("timer: float = 0", "self.timer += self.dt\nself.timer"),
    "underscore": ("_n = 0", "self._n += 1\nself._n"),
    "never declared": ("", "self.n = getattr(self, 'n', 0) + 1\nself.n"),
    "setattr": ("n = 0", "setattr(self, 'n', self.n + 1)\nself.n"),
    "in a helper": ("", "count_on(self)\nvars(self)['hidden']"),
    "slots": ("__slots__ = ('n',)\ndef __init__(self): self.n = 0", "self.n += 1\nself.n"),
    "dt": ("", "self.dt *= 0.5\nself.dt"),
    "deleted": (
        "def __init__(self): self.first = 1",
        "had = hasattr(self, 'first')\nif had: del self.first\nhad",
    ),
    "list on the class": ("queue = []", "self.queue.append(self.tick)\nlen(self.queue)"),
    "list as a parameter": ("queue: list[int] = [1]", "self.queue += [2]\nlen(self.queue)"),
    "through a variable": ("def __init__(self): self.q = [[0]]", "row = self.q[0]\nrow[0] += 1\nrow[0]"),
    "through a loop": (
        "def __init__(self): self.q = {'a': [0]}",
        "for _, v in self.q.items(): v.append(1)\nlen(v)",
    ),
    "through a function": ("def __init__(self): self.q = []", "push(self.q, 1)\nlen(self.q)"),
    "through get": ("def __init__(self): self.q = {'a': []}", "self.q.get('a').append(1)\nlen(self.q['a'])"),
    "through a copy": ("def __init__(self): self.q = [[]]", "list(self.q)[0].append(1)\nlen(self.q[0])"),
    "through a keyword": ("def __init__(self): self.q = []", "push(items=self.q, item=1)\nlen(self.q)"),
    "through sorted": (
        "def __init__(self): self.q = {1: []}",
        "for _, v in sorted(self.q.items()): v.append(1)\nlen(self.q[1])",
    ),
    "a method named as a list's": ("def __init__(self): self.t = Tally()", "self.t.count() > 5"),
    "a method's method": ("def __init__(self): self.t = [Tally()]", "self.t[0].again() > 5"),
    "a base's method": ("def __init__(self): self.t = Louder()", "self.t.shout() > 5"),
    "a method's result": (
        "def __init__(self): self.t = Tally()",
        "self.t.top().append(1)\nlen(self.t.rows[0])",
    ),
    "a property": ("def __init__(self): self.t = Tally()", "1 if self.t.ready else 0"),
    "made when looked up": ("def __init__(self): self.c = Chunks()", "self.c[self.tick] > 5"),
    "a generator's choice": (
        "def __init__(self): self.r = random.Random(1)",
        "int(self.r.choice(range(99)))",
    ),
    "testing a defaultdict": (
        "def __init__(self): self.d = defaultdict(int)",
        "(self.d[self.tick] > 0) + len(self.d)",
    ),
    "a record's field": (
        "def __init__(self): self.a = np.zeros(2, [('x', 'f8')])",
        "x = self.a['x']\nx += 1\nfloat(x[0])",
    ),
    "out by position": (
        "def __init__(self): self.a = np.ones(3)",
        "np.add(self.a, 1, self.a)\nfloat(self.a[0])",
    ),
    "no copy": (
        "def __init__(self): self.a = np.ones(3)",
        "self.a.astype(float, copy=False)[0] += 1\nfloat(self.a[0])",
    ),
    "given to the engine": (
        "def __init__(self): self.kit, self.e = [[1]], 0",
        "if not self.e: self.e = self.spawn(bag={'things': self.kit})\nelse: self.get_cell('bag', self.e).things[0].append(1)\n"
        "len(self.kit[0])",
    ),
    "a private name": ("def start(self): self.__q = []", "self.__q.append(1)\nlen(self.__q)"),
    "a private name on the class": ("__q = []", "self.__q.append(1)\nlen(self.__q)"),
    "a frozenset's order": (
        "f = frozenset()",
        "old = list(self.f | {1})\nself.f |= {64 - 8 * self.tick}\nold",
    ),
    "queues": (
        "def __init__(self): self.q = [queue.Queue(), queue.LifoQueue(), queue.PriorityQueue(99)]",
        "for q in self.q: q.put(-self.tick % 4), q.put(self.tick)\n[q.get() for q in self.q]",
    ),
    "a calendar": (
        "def start(self): self.now, self.hour = datetime.datetime(1850, 1, 1), datetime.timedelta(hours=7)",
        "self.hour *= 2\nself.now += self.hour\nself.parts = self.now.date(), self.now.time()\nstr(self.now)",
    ),
    "tuples in everything": (
        "def __init__(self): self.all = [], Bag(), deque(), queue.Queue(), {}, np.empty(1, object)",
        "*lists, q, d, a = self.all\nfor each in lists: each.append((self.tick, 0.5))\nold = repr(a)\n"
        "q.put((1, 'a'))\nd[self.tick, 1] = a[0] = (2, None)\nrepr([lists, q.queue, d, old])",
    ),
    "through heapq": (
        "def __init__(self): self.q = [3]",
        "__import__('heapq').heappush(self.q, -self.tick)\nself.q[0]",
    ),
    "through a callback": (
        "def __init__(self):\n    self.q = []\n    self.put = self.q.append",
        "self.put(1)\nlen(self.q)",
    ),
    "start called again": (
        "def __init__(self): self.q = []\ndef start(self): self.q.append(1)",
        "self.start()\nlen(self.q)",
    ),
    "emptied after start": (
        "def __init__(self): self.q = []\ndef start(self): self.q.extend([1, 2])",
        "if self.q: self.q.pop()\nlen(self.q)",
    ),
    "a global, used up": (
        "def __init__(self): self.left = WAVES",
        "if self.left: self.left.pop()\nlen(self.left)",
    ),
    "parts of a global": ("seen = []", "self.seen.append(WAVES[self.tick % 3])\nlen(self.seen)"),
    "one list in two places": (
        "def __init__(self):\n    self.a = self.b = []",
        "self.a.append(1)\nlen(self.b)",
    ),
    "a part of another": (
        "def __init__(self): self.all = [{'n': 0}, {'n': 5}]",
        "if self.tick % 5 == 0: self.now = self.all[self.tick % 2]\nself.now['n'] += 1\nself.all[0]['n']",
    ),
    "array": ("def __init__(self): self.a = np.zeros((2, 3), 'f4')", "self.a[1] += 0.1\nfloat(self.a.sum())"),
    "out=": ("def __init__(self): self.a = np.ones(3)", "np.add(self.a, 1, out=self.a)\nfloat(self.a[0])"),
    "array views": (
        "def __init__(self):\n    self.a = np.zeros((2, 3))\n    self.row = self.a[1, ::-1]",
        "self.row[0] += 1\nfloat(self.a[1, 2])",
    ),
    "odd arrays": (
        "def __init__(self): self.a = [np.zeros(2, [('x', 'i2'), ('y', 'f8', 2)]), np.array([[1], None], object)]",
        "self.a[0]['x'] += 1\nself.a[1][0].append(2)\nint(self.a[0]['x'][1]) + len(self.a[1][0])",
    ),
    "numpy scalar": ("n = np.float32(1)", "self.n /= 3\nrepr(self.n)"),
    "odd numbers": (
        "def __init__(self): self.n = [math.inf, -0.0, Fraction(1, 3), 1j, 2**70]",
        "self.n = [each * 3 for each in self.n]\nrepr(self.n)",
    ),
    "odd keys": ("d = {}", "self.d[self.tick, 'x'] = {'$ref': b'1'}\nself.d[None] = range(2)\nrepr(self.d)"),
    "set order": (
        "def __init__(self): self.s = set()",
        "self.s.update(range(self.tick * 64, self.tick * 64 + 200, 8))\nself.s -= set(sorted(self.s)[3:])\n"
        "self.s |= {1024 - self.tick * 8}\nlist(self.s)",
    ),
    "sets within": (
        "def __init__(self): self.d = defaultdict(set)",
        "old = [list(each) for each in self.d.values()]\nself.d[self.tick % 2].update((99 - self.tick * 8, 7))\nold",
    ),
    "collections": (
        "def __init__(self): self.c = deque(maxlen=3), Counter(), OrderedDict(), bytearray()",
        "d, c, o, b = self.c\nd.append(self.tick)\nc[self.tick % 2] += 1\no[-self.tick] = 1\nb.append(1)\nrepr(self.c)",
    ),
    "reading a defaultdict": (
        "def __init__(self): self.d = defaultdict(int)",
        "self.d[self.tick] + len(self.d)",
    ),
    "enums": (
        "phase, wish = Phase.CALM, Wish.EAT",
        "self.phase = Phase.STORM if self.phase is Phase.CALM else Phase.CALM\nself.wish ^= Wish.SLEEP\n"
        "repr((self.phase, self.wish))",
    ),
    "dataclasses": (
        "def __init__(self): self.wave, self.spots = Wave(), {}",
        "self.wave.size += 1\nself.wave.seen.add(Spot(self.tick))\nself.spots[Spot(self.tick % 2)] = Pair(1, Color(1, 2, 3))\n"
        "repr((self.wave, self.spots))",
    ),
    "a class of list": (
        "def __init__(self): self.b = Bag()",
        "self.b.append(1)\nself.b.weight += 2\nlen(self.b) * self.b.weight",
    ),
    "a cycle": (
        "def __init__(self): self.at = Node(None)",
        "new = Node(self.at)\nself.at.children.append(new)\nself.at = new\nnew.parent.children[0].visit() + new.parent.visit()",
    ),
    "a long chain": (
        "def __init__(self):\n    self.at = None\n    for _ in range(1500): self.at = Node(self.at)",
        "self.at = self.at.parent\nself.at.parent.visit() + self.at.visit()",
    ),
    "a global's identity": (
        "kind = None",
        "was = self.kind is KINDS['orc']\nself.kind = KINDS['elf' if was else 'orc']\nwas",
    ),
    "methods as states": (
        "def start(self): self.state = self.rest\ndef rest(self): self.state = self.run; return 0\n"
        "def run(self): self.state = self.rest; return 1",
        "self.state()",
    ),
    "functions": (
        "ease = None",
        "old = self.ease and self.ease(3)\nself.ease = EASINGS['same' if old == 9 else 'square']\nold",
    ),
    "made in __init__": (
        "def __init__(self): self.all = [lambda: 1, lambda: 2]; self.now = self.all[0]",
        "self.now = self.all[self.now() % 2]\nself.now()",
    ),
    "made in start": ("def start(self): self.f, self.n = (lambda: 2), 0", "self.n += self.f()\nself.n"),
    "generators": (
        "def __init__(self): self.r = random.Random(1), np.random.default_rng(), np.random.RandomState(3)",
        "[self.r[0].gauss(), self.r[1].random(), self.r[2].randn()]",
    ),
    "a counter": ("def __init__(self): self.ids = itertools.count(5, 2)", "next(self.ids)"),
    "random in __init__": ("def __init__(self): self.n = random.random()", "self.n"),
    "a cell": (
        "def start(self): self.row, self.hero = None, self.spawn(health={})",
        "self.row = self.row or self.get_cell('health', self.hero)\nself.row.hp -= 1\nself.row.hp",
    ),
    "a query": (
        "def start(self): self.q = self.world.query('health')",
        "self.spawn(health={})\nif self.tick == 2: self.q = self.world.query('node')\nlen(self.q)",
    ),
    "a json field's list": (
        "mine = None",
        "if self.tick == 0: self.log.lines.append([])\n"
        "if self.tick == 1: self.mine = self.log.lines[0]\nif self.tick > 1: self.mine.append(1)\nlen(self.log.lines[0])",
    ),
    "an event": (
        "last = None",
        "self.emit('hit', amount=self.tick)\nold = self.last and self.last.amount\nfor self.last in self.read('hit'): pass\nold",
    ),
    "a flow field": (
        "way = None",
        "old = repr(self.way)\nself.way = self.world.grid.flow([1.5] * (1 + self.tick), 2, diagonal=False)\nold",
    ),
    "a cache": (
        "caches = ['known']\ndef __init__(self): self.known = {}",
        "self.known.setdefault(self.tick % 2, object())\nself.tick",
    ),
}


def source_of(members, update):
    *lines, result = update.split("\n")
    body = "\n".join([*lines, f"self.log.lines.append({result})"])
    members = f"resources = ['log']\n{members}\ndef update(self):\n{textwrap.indent(body, '    ')}"
    return f"{OUTSIDE}\nclass S(System):\n{textwrap.indent(members, '    ')}"


def outcome(world):
    return json.dumps(world.resource("log").lines), world.hash()


@pytest.mark.parametrize("case", CASES)
def test_saved_and_restored_worlds_go_on_as_an_unbroken_one(folder, case):
    files = folder(source_of(*CASES[case]))
    game = files.load()
    unbroken = game.new_world(1)
    unbroken.step(9)
    expected = outcome(unbroken)

    world = game.new_world(1)
    start = world.snapshot()
    world.step(3)
    middle, digest = world.snapshot(), world.hash()
    world.save(files.save)
    world.step(6)
    assert outcome(world) == expected

    other = game.new_world(2)
    other.step(1)
    other.restore(middle)
    world.restore(middle)
    for each in (world, other, game.load_world(files.save), files.resumed()):
        assert each.hash() == digest
        each.step(6)
        assert outcome(each) == expected
    world.restore(start)
    world.step(9)
    assert outcome(world) == expected


def test_the_hash_and_diff_cover_attributes(folder, cli):
    files = folder("class S(System):\n    n = 0\n    def update(self): self.n += 1")
    world = files.saved_after(2)
    before = world.hash()
    world.system("S").n = 7
    world.save(files.path / "b.json")
    assert world.hash() != before
    assert "S.n: 2 -> 7" in cli("diff", files.path, files.save, files.path / "b.json").out


def test_a_program_may_change_anything_on_a_system(folder):
    source = """
        class S(System):
            def __init__(self): self.table = {"a": [1]}
            def update(self): self.table["a"][0] + 1
    """
    files = folder(source, "systems: [S, Movement]")
    world = files.load().new_world()
    before = world.snapshot()
    world.system("S").table["a"].append(2)
    world.system("Movement").dt = 0.5
    world.save(files.save)
    resumed = files.resumed()
    assert resumed.hash() == world.hash()
    assert (resumed.system("S").table, resumed.system("Movement").dt) == ({"a": [1, 2]}, 0.5)
    world.restore(before)
    assert world.system("S").table == {"a": [1]} and world.system("Movement").dt == 1 / 60


def test_two_systems_go_on_sharing_a_list(folder):
    source = """
        class A(System):
            jobs = []
            def update(self): self.jobs.append(self.tick)
        class B(System):
            def start(self): self.theirs, self.done = self.world.system("A").jobs, 0
            def update(self): self.done += self.theirs.pop()
    """
    files = folder(source, "systems: [A, B]")
    files.saved_after(3)
    resumed = files.resumed()
    resumed.step(2)
    assert resumed.system("B").done == 0 + 1 + 2 + 3 + 4


def test_a_set_of_texts_has_one_order_in_every_process(folder):
    source = """
        class S(System):
            resources = ["log"]
            def __init__(self): self.names = {"ash", "birch", "cedar", "elm", "fir", "oak"}
            def update(self): self.log.lines.append(self.names.pop() + "".join(self.names))
    """
    files = folder(source)
    world = files.saved_after(2)
    world.step(2)
    script = "import cellengine, sys; w = cellengine.load(sys.argv[1]).load_world(sys.argv[2]); w.step(2); print(w.hash())"
    command = [sys.executable, "-c", script, files.path, files.save]
    printed = subprocess.check_output(command, env={**os.environ, "PYTHONHASHSEED": "12"}, text=True)
    assert printed.strip() == world.hash() and world.resource("log").lines[0] == "ashbirchcedarelmfiroak"


def test_a_cache_is_not_saved_and_starts_afresh_after_a_restore(folder):
    source = """
        class S(System):
            caches = ["paths", "last"]
            def __init__(self): self.paths = {}
            def update(self): self.last = self.paths[self.tick] = iter(())
    """
    files = folder(source)
    world = files.saved_after(2)
    assert "systems" not in json.loads(files.save.read_text())
    world.restore(world.snapshot())
    assert world.system("S").paths == {} and not hasattr(world.system("S"), "last")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("self.it = (n for n in range(9))", "a generator, whose place"),
        ("self.it = [lambda: 1]", "a function made while the game runs"),
        ("self.it = __import__('threading').Lock()", "made while the game runs"),
        ("self.it = self.world.query('health').health.hp", "a view of the world's own data"),
        ("self.it = self.world.query(changed=['health']); self.it.mark_seen()", "mark_seen"),
    ],
)
def test_what_cannot_be_saved_is_refused_by_name(folder, line, cause):
    files = folder(f"class S(System):\n    def update(self): {line}")
    world = files.load().new_world()
    world.spawn(health={})
    world.save(files.save)
    before = files.save.read_bytes()
    world.step()
    for refused in (world.snapshot, world.hash, lambda: world.save(files.save)):
        with pytest.raises(CellEngineError, match=rf"S\.it: .*{cause}"):
            refused()
    assert files.save.read_bytes() == before


TABLES = """
LOOT = list(range(50))

def total(row):
    return sum(row.values())

class Noise:
    def __init__(self):
        self.table = list(range(9999))
    def at(self, x):
        return self.table[x % self.period] + self.corner(x)
    def corner(self, x):
        return self.table[x]
    @property
    def period(self):
        return len(self.table)

class S(System):
    resources = ["log"]
    ON_CLASS = {"orc": {"hp": 1}}
    costs: list[int] = [1, 2]
    def __init__(self):
        self.heights, self.loot, self.orcs = np.zeros((300, 300)), LOOT, self.world.query("health")
        self.kinds, self.land, self.odds, self.prices = {}, Noise(), [1] * 50, {"axe": 1}
        self.fill()
    def fill(self):
        for name in ("orc", "elf"):
            self.kinds[name] = {"hp": 2}
    def start(self):
        self.noise = np.arange(10_000)
        np.random.shuffle(self.noise)
    def update(self):
        kind = self.kinds["orc"]
        for name, each in self.kinds.items():
            total(each) + each.get("hp") + kind["hp"] + self.ON_CLASS["orc"]["hp"]
        self.log.lines = [float(self.heights[1, 2]), random.choice(self.loot), max(self.costs), len(self.orcs)]
        self.log.lines += [int(self.noise[self.tick]), *self.noise[:2].tolist()]
        self.land.at(3) + np.sin(self.heights[0]).sum() + len(random.choices(self.loot, weights=self.odds))
        self.log.lines += [f"{name}: {price}" for name, price in sorted(self.prices.items())]
        self.spawn(health=self.kinds["elf"])
        self.world.spawn(health=dict(**self.ON_CLASS["orc"]))
"""


def test_constant_tables_are_never_copied_again(folder):
    files = folder(TABLES)
    world = files.saved_after(1)
    assert list(json.loads(files.save.read_text())["systems"]["S"]["attributes"]) == ["noise"]
    first = world.snapshot()
    tracemalloc.start()
    world.step()
    second = world.snapshot()
    world.restore(first)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert second.data.attributes is first.data.attributes and peak < 40_000


@pytest.mark.parametrize("kind", ["set", "frozenset"])
def test_a_set_on_self_compiles(folder, kind):
    source = f"""
        class S(System):
            cells, compiled = ["health"], True
            def __init__(self): self.fatal = {kind}([99, 100])
            def update(self, health): health.hp -= health.hp in self.fatal
    """
    world = folder(source).load().new_world()
    entity = world.spawn(health={})
    world.step(5)
    assert world.get(entity, "health").hp == 98


CHANGES = st.tuples(
    st.sampled_from(
        ["pop", "pop", "add", "discard", "update", "__ior__", "__ixor__", "__isub__", "__iand__"]
    ),
    st.sets(st.one_of(st.integers(0, 5), st.tuples(st.integers(0, 1), st.sampled_from("ab"))), min_size=1),
)


@given(st.lists(CHANGES, max_size=30))
def test_a_kept_set_stays_in_order_through_any_change(changes):
    kept, plain = SortedSet(range(4)), set(range(4))
    for method, members in changes:
        if method != "pop":
            given = in_order(members)[0] if method in ("add", "discard") else members
            getattr(kept, method)(given), getattr(plain, method)(given)
        elif plain:
            plain.remove(first := in_order(plain)[0])
            assert kept.pop() == first
        assert list(kept) == sorted(plain, key=lambda each: (type(each) is tuple, each))


ATOMS = st.one_of(st.none(), st.booleans(), st.integers(), st.floats(), st.text(st.characters(), max_size=4))
KEYS = st.one_of(
    st.integers(), st.sampled_from(["$ref", "$tuple", "a", '{"$ref":"x"}']), st.binary(max_size=2)
)
VALUES = st.recursive(
    ATOMS,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=2).map(lambda items: [items, items]),
        st.tuples(inner, inner),
        st.dictionaries(KEYS, inner, max_size=2),
        st.lists(st.floats(width=32), max_size=3).map(np.float32),
    ),
)


def test_any_plain_value_comes_back_from_a_save(folder):
    files = folder("class S(System):\n    def update(self): pass")
    game = files.load()

    @settings(max_examples=150)
    @given(VALUES)
    def check(value):
        world = game.new_world()
        world.system("S").value = value
        world.save(files.save)
        resumed = game.load_world(files.save)
        assert repr(resumed.system("S").value) == repr(value) and resumed.hash() == world.hash()

    check()


def test_a_recording_with_a_restore_replays(folder):
    files = folder(source_of(*CASES["list on the class"]))
    game = files.load()
    world = game.new_world()
    world.step(2)
    with cellengine.Recording(world, files.path / "a.replay"):
        snapshot = world.snapshot()
        world.step(3)
        world.restore(snapshot)
        world.step(2)
    result = cellengine.replay(game, files.path / "a.replay")
    assert (result.differs_at, result.world.system("S").queue) == (None, [0, 1, 2, 3])
