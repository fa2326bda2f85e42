"""Parameters, resets and copies of worlds, with one game that uses many features."""

import copy
import json
import math
import multiprocessing
import pickle
import shutil
from operator import methodcaller

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError, Hooks
from cellengine.app.diff import diff

FILES = {
    "game.yaml": """
        name: sim
        start: level
        states: [play, over]
        systems: [{system: Walk, with: {speed: 2}}, Setup, Count, Movement]
        input: {actions: {fire: space}}
    """,
    "cells/walker.json": {"steps": 0, "scratch": {"type": "i32", "transient": True}},
    "cells/ping.json": {"$kind": "event", "n": 0},
    "cells/tally.json": {
        "$kind": "resource",
        "pings": 0,
        "heard": {"type": "i32", "transient": True},
        "bonus": {"type": "i32"},
        "luck": 0.0,
    },
    "prefabs/level.yaml": "cells: {transform: {}, walker: {}}",
    "assets/note.txt": "one",
    "systems/all.py": """
        import random
        from cellengine import Color, System

        class Walk(System):
            cells = ["transform", "walker"]
            resources = ["input"]
            speed: float = 1.0
            plain = 3

            def update(self, transform, walker):
                transform.x += self.speed * self.random() + self.input.fire
                walker.scratch += 1
                walker.steps = walker.scratch
                self.emit("ping", n=1)

        class Setup(System):
            cells = ["walker"]
            resources = ["tally"]
            count: int = 3
            draws: str = ""
            table: dict[int, float] = {}
            tint: Color = Color(0, 0, 0)

            def __init__(self):
                self.double = 2 * self.count
                self.salt = random.random() if self.draws == "init" else 0
                if self.draws == "foreign":
                    self.library = memoryview(bytearray(1))

            def start(self):
                if self.draws == "raise":
                    raise ZeroDivisionError
                self.limit = self.count + 1
                self.walkers = self.world.query("walker")
                self.log = []
                self.world.subscribe("ping", self.hear)
                for _ in range(self.count + self.tally.bonus):
                    self.spawn(transform={"y": self.random() if self.draws == "start" else 0}, walker={})

            def hear(self, pings):
                self.tally.heard += len(pings)

            def on_enter(self, walker):
                self.tally.luck += self.random() if self.draws == "enter" else 1

            def update_all(self, walker):
                self.log.append(len(self.walkers))
                self.tally.luck += self.double + self.limit + self.salt
                if self.draws == "foreign":
                    self.library[0] += 1
                    self.tally.luck += self.library[0]
                if self.tick == 1:
                    self.despawn(walker.eid[0])
                    self.spawn(walker={})

        class Count(System):
            resources = ["tally"]

            def update_all(self):
                if self.tick % 4 == 3:
                    self.tally.pings += len(self.read("ping"))
    """,
}
OTHER = {"Setup": {"count": 5}, "Walk": {"speed": 7.5}}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


def future(world, ticks=6):
    return [
        world.hash(),
        *((world.step(), world.hash(), world.resource("tally").heard) for _ in range(ticks)),
    ]


def stepped(game, ticks=2, **arguments):
    world = game.new_world(**arguments)
    world.step(ticks)
    return world


def test_parameters_reach_init_start_and_compiled_code(game):
    known = [program for _, programs in game.definitions if programs for program in programs._known]
    given = {"Setup": {"count": np.int64(5), "table": {1: math.inf}, "tint": "#f00"}, "Walk": {"speed": 9}}
    world, usual = stepped(game, parameters=given), stepped(game)
    setup = world.system("Setup")
    assert (setup.double, setup.limit, setup.table, setup.tint) == (10, 6, {1: math.inf}, (255, 0, 0, 255))
    assert len(world) == 6 and len(usual) == 4 and usual.parameters == {}
    assert world.parameters["Setup"] == {"count": 5, "table": {"1": math.inf}, "tint": "#f00"}
    assert world.get(2, "transform").x == pytest.approx(4.5 * usual.get(2, "transform").x)
    assert world.systems[0].mode == "compiled"
    assert known == [program for _, programs in game.definitions if programs for program in programs._known]


def test_only_values_that_differ_from_the_games_change_the_hash(game):
    def at(speed):
        return game.new_world(parameters={"Walk": {"speed": speed}})

    assert at(2).hash() == game.new_world().hash() != at(3).hash() == at(3.0).hash()
    assert [each.field for each in diff(at(2), at(3))] == ["parameters"]


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"Wlk": {}}, 'system "Wlk" is not in this game. Did you mean "Walk"?'),
        ({"Walk": {"sped": 1}}, 'Walk: parameter "sped" is unknown. Did you mean "speed"?'),
        ({"speed": 1}, 'Write parameters={"Walk": {"speed": ...}}.'),
        ({"Walk.speed": 1}, 'Write parameters={"Walk": {"speed": ...}}.'),
        ({"Walk": 1}, "Walk: 1 is not a dict of parameters"),
        ({"Walk": {"speed": "fast"}}, 'Walk.speed: "fast" is'),
        ({"Setup": {"count": 2.5}}, "Setup.count: 2.5 is not a whole number"),
        ({"Walk": {"plain": 1}}, "Walk.plain: it is given a value, but it has no annotation"),
        ({"Walk": {"speed": len}}, "cannot be a parameter"),
        ([], "parameters=[] is not a dict"),
    ],
)
def test_a_wrong_parameter_is_refused(game, parameters, message):
    with pytest.raises(CellEngineError) as caught:
        game.new_world(parameters=parameters)
    assert message in str(caught.value)
    world = stepped(game)
    before = world.hash()
    with pytest.raises(CellEngineError):
        world.reset(parameters=parameters)
    assert world.hash() == before


def test_parameters_outlast_saves_snapshots_and_replays(game, tmp_path):
    world = game.new_world(3, parameters=OTHER)
    world.save(tmp_path / "a.json")
    loaded, restored = game.load_world(tmp_path / "a.json"), stepped(game)
    usual = restored.snapshot()
    restored.restore(pickle.loads(pickle.dumps(world.snapshot())))
    assert loaded.parameters == restored.parameters == OTHER
    assert loaded.system("Setup").double == restored.system("Setup").double == 10
    with cellengine.Recording(world, tmp_path / "a.replay", new=True):
        assert future(world) == future(restored) == future(loaded)
        world.reset(4, parameters={"Walk": {"speed": 1}})
        world.step(2)
    replayed = cellengine.replay(game, tmp_path / "a.replay")
    assert (replayed.ending, replayed.world.hash()) == ("end", world.hash())
    restored.restore(usual)
    assert restored.parameters == {} and future(restored) == future(stepped(game))


def test_a_saved_parameter_follows_the_game_or_is_refused(game, make_game, tmp_path):
    file = tmp_path / "a.json"
    game.new_world().save(file)
    assert "parameters" not in json.loads(file.read_text())
    make_game(_spin("Old", "rate")).new_world(parameters={"Old": {"rate": 5}}).save(file)
    assert make_game(_spin("New", "rate")).load_world(file).system("New").rate == 5
    with pytest.raises(CellEngineError, match=r'a\.json: Old: parameter "rate" is unknown.*dropped'):
        make_game(_spin("Old", "pace")).load_world(file)
    assert make_game(_spin("Old", "pace", "Old.rate")).load_world(file).parameters == {}


def _spin(name, parameter, dropped=""):
    was = 'was = "Old"' if name != "Old" else "pass"
    code = f"import cellengine\nclass {name}(cellengine.System):\n {was}\n {parameter}: int = 1\n"
    return {
        "game.yaml": f"name: t\nsystems: [{name}]\ndropped: [{dropped}]",
        "systems/all.py": code + " def update_all(self): pass",
    }


@pytest.mark.parametrize("draws", ["", "init", "start", "enter", "foreign"])
def test_a_reset_world_is_a_new_one(game, draws):
    arguments = {"parameters": {"Setup": {"draws": draws}}, "resources": {"tally": {"bonus": 2}}}
    world, spawned, heard = stepped(game, seed=1, **arguments), [], []

    class Watch(Hooks):
        def after_spawn(self, entities):
            spawned.append(len(entities))

    query, setup, tally = world.query("walker"), world.system("Setup"), world.resource("tally")
    world.hooks.add(Watch())
    world.subscribe("ping", heard.append)
    for seed in (2, 3, 3):
        world.input.press("fire")
        world.resource("game_state").next, setup.double = "over", 0
        del spawned[:], heard[:]
        world.reset(seed)
        assert (len(query), tally.pings, setup.double, spawned) == (6, 0, 6, [])
        assert future(world) == future(game.new_world(seed, **arguments))
        assert world.system("Setup") is setup and len(heard) == 6 and spawned == [1]
    assert (world.restarter()._new is not None) == (not draws)


def test_a_reset_keeps_the_seed_and_may_change_the_parameters(game):
    world = stepped(game, seed=9)
    for parameters, expected in [(None, {}), (None, {}), (OTHER, OTHER), (None, OTHER), ({}, {})]:
        world.reset(parameters=parameters)
        assert future(world, 2) == future(game.new_world(9, parameters=expected), 2)


def test_a_start_that_raises_leaves_a_world_that_can_be_restored(game):
    world = stepped(game)
    before = world.snapshot()
    with pytest.raises(ZeroDivisionError):
        world.reset(parameters={"Setup": {"draws": "raise"}})
    assert world.interrupted
    world.restore(before)
    assert future(world) == future(stepped(game))


def test_a_plugin_that_draws_as_it_attaches_is_reset_too(make_game):
    plugin = """
        import random
        from cellengine import Hooks, Plugin

        class Scatter(Hooks):
            def __init__(self, world):
                self.world = world

            def after_start(self):
                self.world.spawn(transform={"y": random.random()})

        class Dice(Plugin):
            def attach(self, world):
                world.spawn(transform={"x": world.random()})
                world.hooks.add(Scatter(world))
    """
    game = make_game({"game.yaml": "name: t\nplugins: [./dice]", "dice/plugin.py": plugin})
    world = game.new_world(1)
    for seed in (2, 3):
        world.reset(seed)
        assert world.hash() == game.new_world(seed).hash() and len(world) == 2


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_has_the_same_future(game, clone):
    parameters = {"Setup": {"draws": "init", "count": 4}}
    world, heard = stepped(game, seed=5, parameters=parameters, resources={"tally": {"bonus": 1}}), []
    world.subscribe("ping", lambda pings: heard.append(1))
    world.input.press("fire")
    world.input.release("fire", tick=4)
    other = clone(world)
    for each in (world, other):
        each.input.press("fire", tick=4)
    assert other.game is game is clone(game) and other is not world
    ahead = future(other)
    assert not heard and ahead == future(world)
    for each in (world, other):
        each.reset(6)
    assert other.hash() == world.hash()


def test_queries_services_and_derived_games_go_along(game):
    world = stepped(game.only("Walk"), services={"log": [1]})
    world.spawn(transform={}, walker={})
    only, other, query = pickle.loads(pickle.dumps((world.game, world, world.query("walker"))))
    other.spawn(walker={})
    assert other.game is only and len(query) == 2 and other.services["log"] == [1]
    assert [each.name for each in other.systems] == ["Walk", "Render"]


def test_a_fresh_process_loads_the_game_once_or_says_why_not(write_game, monkeypatch, tmp_path):
    folder = write_game(FILES)
    monkeypatch.chdir(folder.parent)
    game = cellengine.load(folder.name)
    edits = {
        "systems/all.py": "has changed",
        "assets/note.txt": "has changed",
        "cells/new.json": "been added",
    }
    spoilt = {name: cellengine.load(write_game(FILES)) for name in [*edits, "gone"]}
    monkeypatch.chdir(tmp_path)
    world = stepped(game, parameters=OTHER)
    world.input.press("fire")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        for name, each in spoilt.items():
            shutil.rmtree(each.folder) if name == "gone" else (each.folder / name).write_text("{}")
            with pytest.raises(CellEngineError, match=edits.get(name, "which is gone")):
                pool.apply(methodcaller("step"), [each.new_world()])
        back = pool.apply(copy.copy, [world])
        assert back.game is game and future(back) == future(world)
        home = game.new_world()
        home.restore(pool.apply(methodcaller("snapshot"), [world]))
        assert future(home) == future(world)
        shutil.rmtree(folder)  # So it cannot be loaded again.
        assert pool.apply(methodcaller("new_world", 4), [game]).hash() == game.new_world(4).hash()
