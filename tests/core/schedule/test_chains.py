"""Neighbouring compiled systems run in one native call, which nothing but the clock can tell."""

import sys

import numpy as np
import pytest

SOURCE = """
    from cellengine import System
    WIND, STEPS = 0.5, {"near": [(1, 2), (3, 4)]}
    def push(x):
        return x + WIND + STEPS["near"][1][0]
    class Drift(System):
        cells = ["transform"]
        pace: float = 1.0
        def update(self, transform):
            transform.x = push(transform.x) * 0.5 + self.pace * self.random()
            if self.tick % 50 == 49 and self.eid == 5:
                print(transform.x)
    class Count(System):
        resources = ["score"]
        def update(self, score):
            score.turns += 1 / score.divisor + self.random()
    class Breed(System):
        cells = ["transform", "velocity"]
        def update(self, transform, velocity):
            velocity.x += transform.x
            if self.random() < 0.02:
                self.despawn()
            elif self.random() < 0.02:
                self.spawn(transform={}, velocity={})
    class Flip(System):
        cells = ["mood"]
        def update(self, mood):
            mood.state = "b" if mood.state == "a" and self.tick % 7 == 0 else "a"
"""
FILES = {
    "game.yaml": "name: t\ndraw: []\n"
    "systems: [Drift, Count, {system: Drift, every: 3}, Breed, Drift, Flip, Flip, Drift, Count]",
    "cells/score.json": {"$kind": "resource", "turns": {"type": "f64"}, "divisor": 1},
    "cells/mood.json": {"state": {"type": "enum", "values": ["a", "b"], "timed": True}},
    "systems/s.py": SOURCE,
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


def populated(game):
    world = game.new_world()
    ids = world.spawn_many(None, 40, transform={}, mood={})
    world.add(ids[10::2], "velocity")
    return world


def play(world, monkeypatch):
    module, seen = sys.modules[type(world.system("Drift")).__module__], []
    world.step(70)
    snapshot, held = world.snapshot(), []
    for change in (
        lambda: setattr(world.system("Drift#3"), "pace", 3.0),
        lambda: monkeypatch.setattr(module, "WIND", -2.0),
        lambda: module.STEPS["near"].reverse(),
        lambda: module.STEPS.update(near=[(1, 2), (3, 4)]),
        lambda: setattr(world.schedule.runners[1], "suspended", True),
        lambda: setattr(world.schedule.runners[1], "suspended", False),
        lambda: world.spawn_many(None, 100, transform={}),
        lambda: world.restore(snapshot),
        lambda: (world.despawn(3), held.append(world.query("transform").transform.x)),
        lambda: held[0].fill(9),
        lambda: seen.append(np.asarray(held.pop()).tolist()),
        lambda: monkeypatch.setattr(module.push, "__code__", (lambda x: 1.0).__code__),
    ):
        change()
        world.step(3)
        seen.append(world.hash())
    monkeypatch.undo()
    return seen, [each.runs for each in world.systems]


def test_chains_do_what_python_does_through_every_change(game, monkeypatch, capsys):
    native = play(populated(game), monkeypatch), capsys.readouterr().out
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    assert native == (play(populated(game), monkeypatch), capsys.readouterr().out)


def test_a_tick_calls_python_for_no_system_of_a_chain_yet_counts_and_times_each(game):
    world, calls = game.new_world(), []
    world.spawn_many(None, 3, transform={})
    world.step(70)
    before = world.systems
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_qualname))
    try:
        world.step()
    finally:
        sys.setprofile(None)
    assert (calls.count("Chain.run"), calls.count("Runner.run")) == (3, 1)
    assert [now.runs - old.runs for now, old in zip(world.systems, before, strict=True)] == [
        1,
        1,
        0,
        *[1] * 6,
    ]
    assert 0 < world.systems[0].seconds - before[0].seconds < 10
    assert world.systems[0].python_lines[0].counted == 71 * 3


def test_an_error_in_a_chain_names_its_system(game):
    world = populated(game)
    world.step(70)
    world.resource("score").divisor = 0
    with pytest.raises(ZeroDivisionError) as caught:
        world.step()
    assert "in system Count, tick 70" in caught.value.__notes__[0] and world.interrupted
