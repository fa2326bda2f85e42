"""A line that cannot be compiled costs only the entities that reach it, and the reports name it."""

import numpy as np
import pytest

from cellengine import CellEngineError

SOURCE = """\
from cellengine import System
class Log(System):
    cells = ["transform"]
    below: float = 0.0
    def update(self, transform):
        transform.x += self.random()
        if transform.y < self.below:
            print(self.eid)
        if transform.z:
            transform.x = transform.x / (transform.z - 1)
class Loud(System):
    cells = ["velocity"]
    def update(self, velocity):
        print("always")
"""


@pytest.fixture(scope="module")
def game(make_game):
    return make_game({"game.yaml": "name: t\nsystems: [Log, Loud]\ndraw: []", "systems/s.py": SOURCE})


def crowd(game, count=1000, every=1):
    world = game.new_world()
    ids = world.spawn_many(None, count * every, transform={"y": np.arange(count * every) // every})
    world.despawn(ids[np.arange(len(ids)) % every > 0])
    return world


def test_the_line_is_named_before_any_run_and_then_counted(game, capsys):
    world = crowd(game)
    (line,) = world.systems[0].python_lines
    assert (line.file.endswith("s.py"), line.line, "print" in line.cause, line.counted) == (True, 8, True, 0)
    world.system("Log").below = 3.0
    world.step(5)
    report = world.systems[0]
    assert (report.mode, report.handed_back, report.python_lines[0][3:]) == ("compiled", 15, (15, 5000))
    assert capsys.readouterr().out.split() == ["1", "2", "3"] * 5
    assert "s.py:8" in str(report.python_lines[0]) and "15 of 5,000" in str(report.python_lines[0])


def test_a_line_that_met_an_odd_value_is_named_once_it_has(game):
    world = crowd(game)
    world.get(7, "transform").z = 1
    with pytest.raises(ZeroDivisionError):
        world.step()
    assert [(each.line, each.reached) for each in world.systems[0].python_lines] == [(8, 0), (10, 1)]


def test_a_system_with_no_other_path_is_python(game):
    world = game.new_world()
    world.spawn_many(None, 4, velocity={})
    world.step(2)
    report = world.systems[1]
    assert (report.mode, report.reason.line, report.handed_back) == ("python", 14, 0)
    assert report.python_lines[0][3:] == (8, 8)


@pytest.mark.parametrize(("count", "every"), [(1, 1), (100, 1), (70, 3), (20, 400)])
def test_a_loop_rests_while_it_mostly_hands_back_and_recovers(game, monkeypatch, capsys, count, every):
    def play(world):
        modes = []
        for below in (1e9, count / 2, 0.0):
            world.system("Log").below = below
            world.step(140 if count == 1 else 70)
            modes.append(world.systems[0].mode)
        return modes, world.hash(), capsys.readouterr().out

    native = crowd(game, count, every)
    modes, *outcome = play(native)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    assert outcome == list(play(crowd(game, count, every))[1:])
    assert (modes[0], modes[2]) == ("python", "compiled")
    before = native.systems[0]
    assert before.python_lines[0].reached < before.handed_back / 4
    native.step(3)
    assert native.systems[0].handed_back == before.handed_back


def test_a_run_of_early_hand_backs_does_not_cost_the_rest(game):
    world = crowd(game, 20_000)
    world.system("Log").below = 100.0
    world.step(3)
    assert world.systems[0].handed_back < 3 * 250


def test_compiled_true_refuses_the_line(make_game):
    source = SOURCE.replace("below: f", "compiled = True\n    below: f")
    with pytest.raises(CellEngineError, match=r"s\.py:9.*print"):
        make_game({"game.yaml": "name: t\nsystems: [Log]", "systems/s.py": source})


def test_a_system_that_was_all_python_compiles_once_the_cause_is_gone(make_game):
    source = """
        from cellengine import System
        class Wait(System):
            cells = ["transform"]
            speed = None
            def update(self, transform):
                if self.speed is None:
                    print("waiting")
                else:
                    transform.x += self.speed
    """
    world = make_game({"game.yaml": "name: t\nsystems: [Wait]", "systems/s.py": source}).new_world()
    entity = world.spawn(transform={})
    world.step(2)
    world.system("Wait").speed = 2.0
    world.step(40)
    assert (world.get(entity, "transform").x, world.systems[0].mode) == (80, "compiled")


def test_an_attribute_that_appears_late_is_compiled_in(make_game):
    source = """
        from cellengine import System
        class Late(System):
            cells = ["transform"]
            def update(self, transform):
                if self.tick >= 2:
                    transform.x += self.speed
    """
    world = make_game({"game.yaml": "name: t\nsystems: [Late]", "systems/s.py": source}).new_world()
    entity = world.spawn(transform={})
    world.step(2)
    world.system("Late").speed = 2.0
    world.step(10)
    report = world.systems[0]
    assert (world.get(entity, "transform").x, report.handed_back, report.python_lines) == (20, 1, ())
