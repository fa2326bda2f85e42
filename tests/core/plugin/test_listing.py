"""Listing plugins in game.yaml, and each way in which that can go wrong."""

import subprocess
import sys

import pytest

import cellengine

WET = {"cells/wet.json": {"amount": 1}}
SYSTEM = "from cellengine import System\nclass {}(System):\n    def update(self): ...\n"
SETTINGS = """
    import cellengine, pydantic

    class Settings(pydantic.BaseModel):
        wind: float = pydantic.Field(3, ge=0)
        name: str = "calm"

    class Weather(cellengine.Plugin):
        sections = {"weather": Settings, "gusts": list[int]}

        def configure(self, draft):
            self.wind = self.settings["weather"].wind
"""


def problem(folder):
    with pytest.raises(cellengine.CellEngineError) as raised:
        cellengine.load(folder)
    (only,) = raised.value.problems
    return only


def listed(folder):
    return [plugin.name for plugin in cellengine.load(folder).plugins.listed]


def test_requirements_come_first_and_the_rest_keep_their_order(with_plugins):
    folder = with_plugins(a="requires = ['c', 'input']", b=WET, c="requires = 'd'", d="pass")
    assert listed(folder) == ["d", "c", "a", "b"]


@pytest.mark.parametrize("written", ["./mods/a", "mods/a/", "'mods\\a'", "[mods/../mods/a, collision]"])
def test_a_path_may_be_written_in_any_usual_way(with_plugins, written):
    assert listed(with_plugins(files={"game.yaml": f"name: t\nplugins: {written}"}, a=WET)) == ["a"]


@pytest.mark.parametrize(
    ("written", "text"),
    [
        ("weather", 'not a standard plugin or an installed package. Did you mean "mods/weather"?'),
        ("mods/wether", 'there is no such folder. Did you mean "mods/weather"?'),
        ("colision", 'Did you mean "collision"?'),
        ("zzyzx", "Install it, or give its folder"),
        ("./mods", "is not a plugin: it has none of plugin.py, cells"),
        ("./mods", 'Did you mean "./mods/weather"?'),
        ("json", "is not a plugin"),
        ("this.x", "is missing"),
        (".", "is a game"),
        ("mods/weather, ./mods/weather", "is listed already"),
        ("{a: 1}", "found a mapping"),
        ("''", "is missing"),
    ],
)
def test_a_wrong_item_is_the_only_problem(with_plugins, written, text, capsys):
    yaml = f"name: t\nplugins: [{written}]\nweather: {{}}\nsystems: [Soak]"
    found = problem(with_plugins(files={"game.yaml": yaml, "cells/a.json": {}}, weather=WET))
    assert text in str(found) and (found.line, found.field) == (2, "plugins")
    assert capsys.readouterr().out == ""  # Importing `this` would print.


@pytest.mark.parametrize(
    ("plugins", "text"),
    [
        ({"a": "requires = ['b']"}, 'game.yaml:2: plugins: plugin "a" requires "b", which is not listed'),
        ({"a": "requires = ['b']", "b": "requires = ['a']"}, "require each other: a -> b -> a"),
        ({"a": {"plugin.py": "import cellengine"}}, "plugin.py: the file defines no plugin"),
        ({"input": WET}, 'a standard plugin is called "input"'),
        (
            {"a": {"plugin.py": "from cellengine import *\nclass A(Plugin): 1\nclass B(Plugin): 1"}},
            ":3: the file defines 2",
        ),
        ({"a": {"plugin.py": "x = 1\ndef broken(:"}}, "plugin.py:2: "),
        ({"a": "services = {}"}, "plugin.py:3: Mine.services: it must be a method"),
        ({"a": "sections = int"}, "Mine.sections: it must be a dict"),
        ({"a": "requires = 1"}, "must be a list of names"),
        ({"a": "def after_tick(self): ..."}, "subclass of Hooks"),
        ({"a": "sections = {'seed': int}"}, 'the section "seed" is the engine\'s'),
        ({"a": "sections = {'net': int}"}, 'so does the standard plugin "networking"'),
        ({"a": {"cells/sprite.json": {}}}, "move this file under overrides/"),
        ({"a": "def asset_readers(self): return {'.PNG': print}"}, 'the suffix ".png"'),
    ],
)
def test_a_wrong_plugin(with_plugins, plugins, text):
    assert text in str(problem(with_plugins(**plugins)))


@pytest.mark.parametrize(
    ("what", "plugin"),
    [
        ('cell "wet"', WET),
        ('prefab "cloud"', {"prefabs/cloud.yaml": "cells: {transform: }"}),
        ('system "Soak"', {"systems/a.py": SYSTEM.format("Soak")}),
        ('service "sky"', "def services(self): return {'sky': id}"),
        ('section "sky"', "sections = {'sky': int}"),
        ('entry key "sky"', "entry_keys = {'sky': int}"),
        ('system hook "on_rain"', "system_hooks = {'on_rain': []}"),
        ('suffix ".sky"', "def asset_readers(self): return {'.sky': print}"),
        ('override of the cell "sprite"', {"overrides/cells/sprite.json": {"glow": 0}}),
    ],
)
def test_two_plugins_cannot_define_one_name(with_plugins, what, plugin):
    found = problem(with_plugins(a=plugin, b=plugin))
    assert found.cause == f'the plugin "b" defines the {what}, and so does the plugin "a"'
    assert "/mods/b/" in found.file.replace("\\", "/")


@pytest.mark.parametrize("name", ["spawn", "hooks", "tick"])
def test_a_service_cannot_hide_a_member_of_the_world(with_plugins, name):
    game = cellengine.load(with_plugins(a=f"def services(self): return {{'{name}': id}}"))
    with pytest.raises(cellengine.CellEngineError, match=f"plugin.py:3: .* would hide world.{name}"):
        game.new_world()


@pytest.mark.parametrize(
    "body", ["\n1 / 0", "def configure(self, draft):\n 1 / 0", "def attach(self, world):\n 1 / 0"]
)
def test_an_exception_keeps_its_type_and_check_gives_its_line(with_plugins, cli, body):
    folder = with_plugins(a=f"x = 1\n{body.strip()}" if body.startswith("\n") else body)
    with pytest.raises(ZeroDivisionError):
        cellengine.load(folder).new_world()
    (found,) = cli("check", folder, "--json").json()["problems"]
    assert found["file"].endswith("plugin.py") and found["line"] == 4 and "ZeroDivision" in found["cause"]


@pytest.mark.parametrize(("yaml", "wind"), [("", 3), ("weather:", 3), ("weather: {wind: 5, name: 7}", 5)])
def test_a_section_has_defaults(with_plugins, yaml, wind):
    game = cellengine.load(with_plugins(yaml, weather={"plugin.py": SETTINGS}))
    assert game.settings["weather"].wind == game.plugins.named("weather").wind == wind
    assert "gusts" not in game.settings


@pytest.mark.parametrize(
    ("yaml", "line", "field", "text"),
    [
        ("weather:\n  name: a\n  wind: -1", 5, "weather.wind", "greater than or equal to 0"),
        ("weather:\n  wind: fast", 4, "weather.wind", "not a number"),
        ("weather:\n  wnid: 1", 4, "weather", 'Did you mean "wind"?'),
        ("wether: {}", 3, None, 'Did you mean "weather"?'),
        ("gusts: [1, x]", 3, "gusts", "x"),
    ],
)
def test_a_mistake_in_a_section_has_its_line(with_plugins, yaml, line, field, text):
    found = problem(with_plugins(yaml, weather={"plugin.py": SETTINGS}))
    assert (found.line, found.field) == (line, field) and text in str(found)


def test_a_game_file_that_cannot_be_parsed_is_the_only_problem(with_plugins):
    folder = with_plugins("a: [", {"prefabs/a.yaml": "cells: {wet: }"}, weather=WET)
    assert problem(folder).file.endswith("game.yaml")


def test_a_game_loads_no_more_of_an_unused_feature_than_its_plugin(write_game):
    script = """if True:
        import sys, cellengine
        ours = lambda: {name.partition(".")[2] for name in sys.modules if name.startswith("cellengine.")}
        print(*sorted(name for name in ours() if name.split(".")[0] != "core"))
        world = cellengine.load(sys.argv[1]).new_world()
        world.step()
        world.save(sys.argv[1] + "/save.json")
        world.game.load_world(sys.argv[1] + "/save.json")
        features = (name for name in ours() if name.startswith(("addons", "net", "hosting", "tools", "app")))
        print(*sorted(name for name in features if name.count(".") > 1 and not name.endswith(".plugin")))
        print(*sorted(name for name in ours() if name.endswith(("checks", "json_schema"))))
    """
    done = subprocess.run([sys.executable, "-c", script, write_game()], capture_output=True, text=True)
    assert (done.stdout.strip(), done.returncode) == ("", 0), done.stderr
