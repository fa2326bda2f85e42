"""A listed plugin's Python in a running world, and in its saves."""

import json
import shutil

import pytest

import cellengine

TALLY = {
    "cells/mark.json": {"n": {"type": "i32"}},
    "cells/total.json": {"$kind": "resource", "n": 0},
    "prefabs/mark.yaml": "cells: {mark: {}}",
    "overrides/cells/transform.json": {"tallied": 1},
    "plugin.py": """
        import dataclasses
        from cellengine import Hooks, Plugin

        @dataclasses.dataclass
        class Note:
            value: float

        class Bell(Hooks):
            def __init__(self, world):
                self.world = world

            def after_systems(self):
                self.world.call_systems("on_bell", self.world.tick, "loud")

        class Tally(Plugin):
            entry_keys = {"tags": tuple[str, ...]}
            system_hooks = {"on_bell": ["tick", "how"]}

            def __init__(self):
                self.tags = {}

            def define_system(self, game, definition, entry, problems):
                self.tags[definition.key] = definition.options.get("tags")
                return definition

            def services(self):
                return {"bell": Bell}

            def attach(self, world):
                world.hooks.add(world.bell)
    """,
    "systems/count.py": """
        import random
        from cellengine import System
        from ..plugin import Note

        class Count(System):
            cells = ["mark"]
            compiled = True

            def update(self, mark):
                mark.n += 1

        class Keep(System):
            def __init__(self):
                self.notes = []

            def on_bell(self, tick):
                self.notes.append(Note(tick + random.random()))
    """,
}
YAML = "start: mark\nsystems: [Count, {system: Keep, tags: quiet}]\n"


@pytest.mark.parametrize(
    "line",
    [
        "from tally.plugin import Note",
        "import tally.plugin; Note = tally.plugin.Note",
        "import tally.plugin as it; Note = it.Note",
        "from tally import plugin; Note = plugin.Note",
    ],
)
def test_a_games_system_gets_the_very_classes_of_the_plugin(with_plugins, tmp_path, line):
    own = f"""
        from cellengine import System
        from . import START
        {line}

        class Copy(System):
            services = ["bell"]

            def update(self):
                assert self.bell is self.world.bell
                self.last = Note(START + sum(type(each) is Note for each in self.world.system("Keep").notes))
    """
    files = {"systems/tally.py": own, "systems/__init__.py": "START = 10"}
    game = cellengine.load(with_plugins("systems: [Keep, Copy]", files, tally=TALLY))
    world = game.new_world()
    world.step(3)
    world.save(tmp_path / "a.json")
    assert game.load_world(tmp_path / "a.json").system("Copy").last == world.system("Copy").last
    assert world.system("Copy").last.value == 12


def test_a_world_goes_on_the_same_wherever_the_plugin_lies(with_plugins, tmp_path):
    folder = with_plugins(YAML, tally=TALLY)
    game = cellengine.load(folder)
    world = game.new_world()
    world.step(2)
    world.save(tmp_path / "a.json")
    assert game.plugins.named("tally").tags == {"Count": None, "Keep": ("quiet",), "Render": None}
    shutil.move(folder / "mods/tally", tmp_path / "tally")
    (folder / "game.yaml").write_text(f"name: test\nplugins: ['{tmp_path / 'tally'}']\n{YAML}")
    moved = cellengine.load(folder).load_world(tmp_path / "a.json")
    world.step(2)
    moved.step(2)
    assert moved.hash() == world.hash() and [int(each.value) for each in moved.system("Keep").notes] == [
        0,
        1,
        2,
        3,
    ]


def test_a_hook_with_too_many_parameters_is_refused(with_plugins):
    own = "from cellengine import System\nclass A(System):\n    def on_bell(self, a, b, c): ..."
    with pytest.raises(
        cellengine.CellEngineError, match=r"a\.py:3: A\.on_bell: .*on_bell\(self, tick, how\)"
    ):
        cellengine.load(with_plugins("systems: [A]", {"systems/a.py": own}, tally=TALLY))


def test_a_save_needs_its_plugin_until_that_is_dropped(with_plugins, make_game, tmp_path):
    world, path = cellengine.load(with_plugins(YAML, tally=TALLY)).new_world(), tmp_path / "a.json"
    kept = world.spawn("mark", transform={"x": 5})
    world.step(2)
    world.save(path)
    without = make_game()
    with pytest.raises(
        cellengine.CellEngineError, match=r'a\.json: the save was made with the plugin "tally"'
    ):
        without.load_world(path)
    with pytest.raises(cellengine.CellEngineError, match='the plugin "tally"'):
        without.new_world().import_(world.export(kept))
    rest = make_game({"game.yaml": "name: test\ndropped: [tally]"}).load_world(path)
    assert rest.get(kept, "transform").x == 5
    rest.save(path)
    assert "plugins" not in json.loads(path.read_text()) and without.load_world(path).hash() == rest.hash()


def test_listing_a_plugin_changes_no_hash_and_opens_older_saves(with_plugins, make_game, tmp_path):
    world = make_game().new_world()
    world.spawn(transform={})
    world.save(tmp_path / "a.json")
    modded = cellengine.load(with_plugins(mod={"cells/a.json": {}}))
    assert modded.load_world(tmp_path / "a.json").hash() == world.hash()


@pytest.mark.parametrize("value", [["a"], {"a": 1}, {"a": [1]}])
def test_a_damaged_list_of_plugins_is_refused(make_game, tmp_path, value):
    game, path = make_game(), tmp_path / "a.json"
    game.new_world().save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"plugins": value}))
    with pytest.raises(cellengine.CellEngineError, match="plugins: expected"):
        game.load_world(path)


def test_random_in_a_plugins_hook_rolls_back(with_plugins):
    code = """
        import random, cellengine
        class Dice(cellengine.Hooks):
            def before_systems(self):
                self.world.spawn(transform={"x": random.random()})
            def after_spawn(self, entities):
                self.world.get(entities[0], "transform").x += random.random()
        class Mine(cellengine.Plugin):
            def attach(self, world):
                world.hooks.add(dice := Dice())
                dice.world = world
    """
    world = cellengine.load(with_plugins(dice={"plugin.py": code})).new_world()
    start = world.snapshot()
    world.step(2)
    first = world.query("transform").transform.x.tolist()
    world.restore(start)
    world.step(2)
    assert world.query("transform").transform.x.tolist() == first and len(set(first)) == 2


def test_random_in_a_structural_hook_rolls_back(with_plugins):
    code = """
        import random, cellengine
        class Scatter(cellengine.Hooks):
            watched_cell = "transform"
            def refuse_spawn(self, entities):
                return random.random() < 0.5
            def after_spawn(self, entities):
                self.world.scatter(entities, "transform", "x", random.random())
        class Mine(cellengine.Plugin):
            def attach(self, world):
                world.hooks.add(hooks := Scatter())
                hooks.world = world
    """
    world = cellengine.load(with_plugins(dice={"plugin.py": code})).new_world()
    start, runs = world.snapshot(), []
    for _ in range(2):
        world.restore(start)
        for _ in range(20):
            world.spawn(transform={})
        runs.append(world.query("transform").transform.x.tolist())
    assert runs[0] == runs[1] and 1 < len(set(runs[0])) < 20


@pytest.mark.parametrize(
    ("x", "resume", "named"),
    [
        ("self.count", "pass", "Mine.total, Count.count"),
        ("self.plugin.total", "pass", "Mine.total, Count.count"),
        ("self.count", "self.count = self.world.tick", None),
        ("self.world.tick", "pass", None),
    ],
)
def test_check_finds_state_that_a_plugin_keeps_outside_the_world(with_plugins, cli, x, resume, named):
    code = f"""
        import cellengine
        class Count(cellengine.Hooks):
            count = 0
            def after_systems(self):
                self.count += 1
                self.plugin.total += 1
                self.world.spawn(transform=dict(x={x}))
            def resume(self):
                {resume}
        class Mine(cellengine.Plugin):
            total = 0
            def attach(self, world):
                world.hooks.add(hooks := Count())
                hooks.world, hooks.plugin = world, self
    """
    problems = cli("check", with_plugins(a={"plugin.py": code}), "--json").json()["problems"]
    found = [(each["line"], each["cause"].partition("does not restore ")[2]) for each in problems]
    assert found == ([(2, named)] if named else [])


def test_a_service_may_be_kept_on_self(with_plugins, tmp_path):
    own = """
        from cellengine import System
        class Ring(System):
            def start(self):
                self.kept = self.world.bell
            def update(self):
                assert self.kept is self.world.bell
    """
    game = cellengine.load(with_plugins("systems: [Ring]", {"systems/a.py": own}, tally=TALLY))
    world = game.new_world()
    world.step()
    world.save(tmp_path / "a.json")
    loaded = game.load_world(tmp_path / "a.json")
    loaded.step()
    world.step()
    assert loaded.hash() == world.hash()
