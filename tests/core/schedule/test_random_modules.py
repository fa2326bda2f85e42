# ruff: noqa: NPY002
import copy
import random
import subprocess
import sys
import threading

import numpy as np
import pytest

import cellengine
from cellengine.math.distributions import PortableRandom
from cellengine.math.random_state import PortableRandomState

HEAD = "import random\nimport numpy as np\nfrom cellengine import System\n"
EVERYTHING = {
    "game.yaml": "name: t\nsystems: [Each, Whole, Once]",
    "cells/luck.json": {"value": {"type": "f64", "default": 0}},
    "cells/log.json": {"$kind": "resource", "lines": {"type": "json", "default": []}},
    "systems/common.py": "import numpy as np",
    "systems/dice.py": """
        from random import *
        from numpy.random import normal
        TABLE = [random() for _ in range(3)]
        def roll():
            import numpy.random as late
            return randint(1, 6) + normal() + late.rand() + gauss(0, 1) + choice(TABLE)
    """,
    "systems/all.py": """
        import random as r
        import numpy.linalg
        from numpy import random
        from cellengine import System
        from .common import np
        from .dice import roll

        class Each(System):
            cells = ["luck"]
            pick = r.uniform
            def update(self, luck):
                luck.value += roll() + self.pick(0, 1) + r.Random().random() + r.getrandbits(70) / 2**70
            def on_enter(self, luck):
                luck.value = r.random() + np.random.randn()

        class Whole(System):
            cells = ["luck"]
            def update_all(self, luck):
                count = len(self.eid)
                luck.value += random.rand(count) + random.default_rng().random(count)
                luck.value += numpy.random.RandomState().rand() + random.Generator(random.PCG64()).random()

        class Once(System):
            resources = ["log"]
            def start(self):
                for _ in range(r.randrange(3, 6)):
                    self.spawn(luck={})
            def update(self):
                deck = list(range(9))
                r.shuffle(deck)
                self.log.lines = deck + r.sample(deck, 2) + r.choices(deck, k=2) + list(r.randbytes(9))
                if r.random() < 0.3:
                    self.spawn(luck={})
    """,
}


@pytest.fixture(scope="module")
def folder(write_game):
    return write_game(EVERYTHING)


@pytest.fixture(scope="module")
def game(folder):
    return cellengine.load(folder)


def played(game, ticks, seed=0):
    world = game.new_world(seed=seed)
    world.step(ticks)
    return world


@pytest.fixture
def drawn(make_game):
    """What `body` appends to `out`, as the update of each of two entities for two ticks."""

    def run(*body):
        code = HEAD + "class S(System):\n cells = ['transform']\n services = ['out']\n"
        code += " def update(self, transform):\n  out = self.out\n" + "".join(f"  {line}\n" for line in body)
        game = make_game({"game.yaml": "name: t\nsystems: [S]", "systems/s.py": code})
        world = game.new_world(services={"out": (out := [])})
        world.spawn_many(None, 2, transform={})
        world.step(2)
        return out

    return run


def test_a_game_that_uses_the_modules_saves_and_rolls_back(game, tmp_path):
    world = played(game, 5)
    world.save(tmp_path / "a.json")
    snapshot = world.snapshot()
    world.step(5)
    wanted, loaded = world.hash(), game.load_world(tmp_path / "a.json")
    world.restore(snapshot)
    for other in (world, loaded):
        other.step(5)
        assert other.hash() == wanted
    values = [sorted(played(game, 1, seed).query("luck").luck.value)[0] for seed in (0, 1)]
    assert values[0] != values[1]


def test_another_process_draws_the_same(game, folder):
    script = (
        "import cellengine, sys; w = cellengine.load(sys.argv[1]).new_world(); w.step(5); print(w.hash())"
    )
    other = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True)
    assert other.stdout.strip() == str(played(game, 5).hash())


def test_worlds_in_two_threads_keep_their_own_streams(game):
    wanted, worlds = (
        [played(game, 20, seed).hash() for seed in (1, 2)],
        [game.new_world(seed=s) for s in (1, 2)],
    )
    threads = [threading.Thread(target=world.step, args=(20,)) for world in worlds]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert [world.hash() for world in worlds] == wanted


def test_the_programs_own_generators_are_left_alone(folder, drawn):
    before = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2:]
    played(cellengine.load(folder), 2)
    drawn("random.seed(1); np.random.seed(1)")
    assert (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2:]) == before


def test_random_shares_the_stream_of_self_random(drawn):
    mixed = drawn("out += [random.random(), self.random(), random.uniform(0, 1)]")
    assert mixed == drawn("out += [self.random(), self.random(), self.random()]")
    assert len(set(mixed)) == 12


def test_a_seed_gives_the_real_numbers_until_the_call_ends(drawn):
    real, legacy = random.Random("cave"), np.random.RandomState(7)
    wanted = [real.gauss(0, 1), real.gauss(0, 1), real.randint(1, 99), legacy.randn(), legacy.randn()]
    out = drawn(
        "out.append(random.random())",
        "random.seed('cave'); np.random.seed(seed=7)",
        "out.append([random.gauss(0, 1), random.gauss(0, 1), random.randint(1, 99), *np.random.randn(2)])",
    )
    assert out[1::2] == [pytest.approx(wanted, rel=1e-15)] * 4  # gauss uses the engine's maths.
    assert out[::2] == drawn("out.append(self.random())")


def test_a_state_can_be_put_back_and_no_seed_means_the_stream(drawn):
    body = [
        "random.seed(); np.random.seed(None)",
        "states = random.getstate(), np.random.get_state()",
        "out.append((random.random(), np.random.ranf()))",
        "random.setstate(states[0]); np.random.set_state(states[1])",
        "out.append((random.random(), np.random.ranf()))",
    ]
    out = drawn(*body)
    assert out[::2] == out[1::2] and len(set(out)) == 4 and out == drawn(*body)


def test_new_generators_are_of_the_real_classes(drawn):
    body = [
        "class Dice(random.Random): pass",
        "made = random.Random(), np.random.RandomState(seed=None), np.random.default_rng(), Dice()",
        "assert isinstance(made[0], random.Random) and not isinstance(made[0], Dice)",
        "assert isinstance(made[1], np.random.RandomState) and issubclass(type(made[0]), random.Random)",
        "out.append([*made, random.Random(3), np.random.default_rng(np.random.Philox(key=3))])",
    ]
    first, again = drawn(*body), drawn(*body)
    assert list(map(type, first[0][:3])) == [PortableRandom, PortableRandomState, np.random.Generator]
    numbers = [[each.random() for each in made] for made in copy.deepcopy(first)]
    assert numbers == [[each.random() for each in made] for made in again]
    assert len({number for row in numbers for number in row[:4]}) == 16
    assert numbers[0][4:] == [
        random.Random(3).random(),
        np.random.default_rng(np.random.Philox(key=3)).random(),
    ]


def test_the_numbers_are_evenly_spread(drawn):
    out = drawn("out += [(random.randrange(6), np.random.randint(6), np.random.randn()) for _ in range(600)]")
    ours, numpys, normal = np.array(out).T
    for rolls in (ours, numpys):
        assert np.bincount(rolls.astype(int)) == pytest.approx([400] * 6, abs=70)
    assert (normal.mean(), normal.std()) == pytest.approx((0, 1), abs=0.07)


def test_draw_systems_and_callbacks_use_the_real_modules(make_game):
    code = """
        class Ping(System):
            services = ["out"]
            def start(self):
                self.world.subscribe("ping", lambda events: self.out.append(random.random()))
            def update(self):
                self.emit("ping")
        class Shake(System):
            services = ["out"]
            def start(self):
                self.out.append(random.random())
    """.replace("\n        ", "\n")
    files = {"game.yaml": "name: t\nsystems: [Ping]\ndraw: [Shake]", "cells/ping.json": {"$kind": "event"}}
    game, real = make_game({**files, "systems/s.py": HEAD + code}), random.Random()
    real.setstate(random.getstate())
    game.new_world(services={"out": (out := [])}).step()
    assert out == [real.random(), real.random()]


def test_the_reason_for_not_compiling_names_the_games_line(make_game):
    code = "class {}(System):\n cells = ['transform']\n def update(self, transform):\n  transform.x = {}\n"
    source = HEAD + code.format("A", "random.getstate()[0]") + code.format("B", "np.pi")
    a, b = (
        make_game({"game.yaml": "name: t\nsystems: [A, B]\ndraw: []", "systems/s.py": source})
        .new_world()
        .systems
    )
    assert (a.mode, a.reason.line, b.mode) == ("python", 7, "compiled")
    assert "random.getstate()" in a.reason.cause and a.reason.file.endswith("s.py")
