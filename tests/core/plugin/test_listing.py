"""Listing plugins in game.yaml, and each way in which that can go wrong."""

import subprocess
import sys

import pytest

import cellengine

WET = {"cells/wet.json": {"amount": 1}}
SYSTEM = "from cellengine import System\nclass {}(System):\n    def update(self): ...\n"
HOOKS = "from cellengine import *\nclass A(Plugin): 1\nclass B(Hooks):\n    def {}: ...\n"
SETTINGS = """
    import cellengine, pydantic

    class Settings(pydantic.BaseModel):
        wind: float = pydantic.Field(3, ge=0)
        name: str = "calm"

        @pydantic.model_validator(mode="after")
        def is_possible(self):
            if self.name == "storm" and self.wind < 9:
                raise ValueError("a storm needs a wind of 9")
            return self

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
        ("'mods/weather, mods/b'", "Put a list in brackets: [mods/weather, mods/b]."),
        ("mods/weather/plugin.py", "Give its folder: mods/weather."),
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
        ({"a": "requires = ['../B']", "b": WET}, 'In requires, write "b".'),
        ({"cellengine": WET}, 'the engine is called "cellengine"'),
        ({"a": {"plugin.py": "from b.plugin import B"}}, 'plugin.py:1: there is no module "b". If it is a'),
        (
            {"a": {"plugin.py": "import b.plugin"}, "b": {"plugin.py": "import own", "own.py": ""}},
            "own modules relatively",
        ),
        (
            {"a": "def attach(self): ..."},
            "Mine.attach: it has the wrong parameters. Write def attach(",
        ),
        ({"a": "def __init__(self, game): ..."}, "plugin.py:3: Mine.__init__: it has the wrong parameters"),
        ({"a": {"plugin.py": HOOKS.format("after_tick(self, world)")}}, "Write def after_tick(self)."),
        ({"a": "def services(self): ..."}, "plugin.py:3: services returns None. Return a dict."),
        ({"a": "def services(self): return {'sky': 1}"}, 'service "sky" needs a function of (world)'),
        ({"a": "def asset_readers(self): return {'.x': len}"}, "needs a function of (assets, path)"),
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
    ("plugin", "meant"),
    [
        ("def atach(self, world): ...", "attach"),
        ("require = ['b']", "requires"),
        ({"plugin.py": HOOKS.format("after_system(self)")}, "after_systems"),
        ({"plugin.py": HOOKS.format("on_tick(self)")}, "begin_tick"),
    ],
)
def test_a_misspelt_member_is_a_warning(with_plugins, plugin, meant):
    with pytest.warns(cellengine.CellEngineWarning, match=rf'plugin.py:\d: .*Did you mean "{meant}"'):
        cellengine.load(with_plugins(a=plugin))


def test_a_member_that_the_plugin_uses_is_not_misspelt(with_plugins):
    folder = with_plugins(a="def checks(self): ...\ndef finish(self, draft): self.checks()")
    assert not cellengine.load(folder).warnings


@pytest.mark.parametrize(("name", "member"), [("numpy", "zeros"), ("json", "dumps")])
def test_a_folder_may_have_the_name_of_a_library(with_plugins, name, member):
    user = f"""
        import cellengine, {name}
        from {name}.plugin import Mine
        from {name} import {member}
        class User(cellengine.Plugin):
            found = Mine, {member}, {name}.{member}
    """
    plugins = cellengine.load(with_plugins(user={"plugin.py": user}, **{name: "pass"})).plugins
    real = getattr(sys.modules[name], member)
    assert plugins.named("user").found == (type(plugins.named(name)), real, real)


def test_an_exception_does_not_hide_the_mistake_that_caused_it(with_plugins):
    with pytest.raises(ModuleNotFoundError) as raised:
        cellengine.load(with_plugins("plugin: [mods/a]", {"systems/a.py": "import weather_of_mine"}))
    assert 'key "plugin" is unknown' in raised.value.__notes__[-1]


def test_a_check_names_the_line_that_gave_each_value(with_plugins, cli):
    check = """
        def check(self, check):
            for node in check.nodes("transform"):
                if node.prefab.name == "camp" and node.cells["node"]["name"] != "spare":
                    check.warn(node.cells["node"]["name"], field="transform.x", node=node)
    """
    camp = """
        children:
          - {name: inherits, prefab: orc}
          - {name: repeats, prefab: orc, cells: {transform: {x: 1}}}
          - {name: overridden, prefab: orc}
          - {name: spare, cells: {transform: {x: 1}}}
          - {name: default, cells: {transform: }}
        overrides:
          overridden: {transform: {x: 1}}
    """
    files = {"prefabs/orc.yaml": "cells:\n  transform:\n    x: 1", "prefabs/camp.yaml": camp.lstrip("\n")}
    found = cli("check", with_plugins(files=files, a=check), "--json").json()["warnings"]
    assert {each["cause"]: (each["file"][-9:].lstrip("/\\"), each["line"]) for each in found} == {
        "inherits": ("orc.yaml", 3),
        "repeats": ("camp.yaml", 3),
        "overridden": ("camp.yaml", 8),
        "default": ("camp.yaml", 6),
    }


def test_a_check_of_an_unknown_cell_is_a_mistake(with_plugins, cli):
    folder = with_plugins(a="def check(self, check): list(check.nodes('sprit'))")
    (found,) = cli("check", folder, "--json").json()["problems"]
    assert found["fix"] == 'Did you mean "sprite"?'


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
        ("weather:\n  wnid: 1", 4, "weather.wnid", 'Did you mean "wind"?'),
        ("weather:\n  name: storm\n  wind: 1", 5, "weather.wind", ": a storm needs a wind of 9"),
        ("weather:\n  name: storm", 4, "weather", ": a storm needs a wind of 9"),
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
