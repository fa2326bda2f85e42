"""A tick that raised or was interrupted never passes for a whole one."""

import signal
import threading

import pytest

import cellengine
from cellengine import CellEngineError

FAILING = """
FAILURES = []

class Pay(System):
    cells = ["health"]
    def update(self, health):
        health.hp -= 1

class Boom(System):
    failures = FAILURES
    def update(self):
        if FAILURES and self.tick == 5:
            raise FAILURES.pop()
"""


@pytest.mark.parametrize("failure", [KeyboardInterrupt, SystemExit, ZeroDivisionError])
def test_a_half_done_tick_is_refused_until_the_world_is_restored(game_with, tmp_path, failure):
    game = game_with("[Pay, Boom]", FAILING)
    world, unbroken = game.new_world(), game.new_world()
    entity, _ = world.spawn(health={}), unbroken.spawn(health={})
    start, history = world.snapshot(), cellengine.History(world, 4)
    history.record()
    world.save(tmp_path / "a.json")
    saved = (tmp_path / "a.json").read_bytes()
    type(world.system("Boom")).failures.append(failure)
    with pytest.raises(failure):
        world.step(10)

    assert world.interrupted and world.tick == 5
    for refused in (
        world.step,
        world.hash,
        world.snapshot,
        history.record,
        lambda: world.save(tmp_path / "a.json"),
        lambda: world.export(entity),
        lambda: world.save_prefab(entity, tmp_path / "p.yaml"),
        lambda: cellengine.Recording(world, tmp_path / "a.replay"),
    ):
        with pytest.raises(CellEngineError, match=f"{failure.__name__} left tick 5 half done"):
            refused()
    assert [path.name for path in tmp_path.iterdir()] == ["a.json"]
    assert (tmp_path / "a.json").read_bytes() == saved and history.ticks == (0,)
    assert cellengine.inspect(world)["tick"] == 5

    world.restore(start)
    world.step(10)
    unbroken.step(10)
    assert not world.interrupted and world.hash() == unbroken.hash()


def test_an_exception_after_the_tick_leaves_it_whole(game_with):
    world = game_with("[Pay]", FAILING).new_world()
    loop = cellengine.Loop(world, after_tick=lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        loop.step()
    assert not world.interrupted and world.snapshot().tick == 1


PRESSES = """
import signal, time
from cellengine import System
class Press(System):
    before = after = 0
    hangs = False
    def update(self):
        self.before += 1
        if self.tick == 3:
            signal.raise_signal(signal.SIGINT)
            time.sleep(60 * self.hangs)
        self.after += 1
"""


@pytest.mark.parametrize("config", ["", "input: {actions: {jump: space}}"])
@pytest.mark.parametrize("run", [lambda world: world.step(99), lambda world: cellengine.Loop(world).run(99)])
def test_ctrl_c_ends_a_long_run_between_ticks(make_game, run, config):
    world = make_game(
        {"game.yaml": f"name: t\nsystems: [Press]\n{config}", "systems/s.py": PRESSES}
    ).new_world()
    with pytest.raises(KeyboardInterrupt):
        run(world)
    assert (world.interrupted, world.tick, world.system("Press").after) == (False, 4, 4)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    run(world)
    assert world.tick == 103


def test_ctrl_c_does_not_wait_for_a_tick_that_hangs(make_game):
    world = make_game({"game.yaml": "name: t\nsystems: [Press]", "systems/s.py": PRESSES}).new_world()
    world.system("Press").hangs = True
    with pytest.raises(KeyboardInterrupt):
        world.step(99)
    assert (world.interrupted, world.system("Press").after) == (True, 3)
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


ENDLESS = {
    "while": "while a >= 0: a = (a + 1) % 7",
    "for": "for i in range(self.turns): a = (a + i) % 7",
    "nested": "for i in range(60):\n @for j in range(self.turns):\n  @for k in range(3): a = (a + k + j) % 7",
}


@pytest.mark.parametrize("loop", ENDLESS)
def test_ctrl_c_leaves_a_compiled_loop(make_game, loop):
    source = f"""from cellengine import System
class Spin(System):
    cells, compiled = ["transform"], True
    turns: int = 2**60
    def update(self, transform):
        self.spawn(velocity={{}})
        a = transform.x
        if transform.y:
            {ENDLESS[loop].replace("@", " " * 12)}
        transform.x = a + 1
"""
    world = make_game({"game.yaml": "name: t\nsystems: [Spin]", "systems/s.py": source}).new_world()
    quick, slow = world.spawn(transform={}), world.spawn(transform={"y": 1})
    start = world.snapshot()
    for ticks in (1, 99):
        threading.Timer(0.05, signal.raise_signal, [signal.SIGINT]).start()
        with pytest.raises(KeyboardInterrupt):
            world.step(ticks)
        assert world.interrupted and world.systems[0].handed_back == 0
        world.restore(start)
    world.despawn(slow)
    world.step()
    assert (len(world), world.get(quick, "transform").x) == (2, 1)


def test_a_long_loop_stays_compiled_through_its_checks_for_signals(make_game):
    source = """
        from cellengine import System
        class Count(System):
            cells, compiled = ["transform"], True
            def update(self, transform):
                total = 0
                for i in range(int(transform.y)):
                    total = (total + i) % 1000
                transform.x = total + 1
    """
    world = make_game({"game.yaml": "name: t\nsystems: [Count]", "systems/s.py": source}).new_world()
    ids = world.spawn_many(None, 300_000, transform={})
    world.get(ids[-1], "transform").y = 5_000_100
    world.step()
    assert world.get(ids[-1], "transform").x == sum(range(5_000_100)) % 1000 + 1
    assert (world.gather(ids[:-1], "transform", "x") == 1).all() and world.systems[0].handed_back == 0
