"""The weather plugin, installed as a package from outside the repository, goes through every tool."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import websockets.sync.client
import yaml

import cellengine
from cellengine.net import connect

EXAMPLE = Path(__file__).parents[2] / "examples/plugins"
NET = "net: {replicate: {transform: [x]}, avatar: sheep, remember: true}\n"
OFFLINE = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-cache-dir"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    source, site = tmp_path_factory.mktemp("source") / "project", tmp_path_factory.mktemp("site")
    shutil.copytree(EXAMPLE / "weather", source)
    subprocess.run([sys.executable, "-m", "pip", "install", *OFFLINE, "--target", site, source], check=True)
    shutil.rmtree(source)
    return site


@pytest.fixture
def meadow(site, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(site)
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    monkeypatch.chdir(tmp_path)
    folder = Path(shutil.copytree(EXAMPLE / "meadow", tmp_path / "meadow"))
    edit(folder / "game.yaml", "[../weather]", "[weather]")
    return folder


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def stepped(folder, ticks):
    world = cellengine.load(folder).new_world()
    world.step(ticks)
    return world


def test_the_package_and_the_folder_give_one_world(meadow):
    world = stepped(meadow, 250)
    assert world.hash() == stepped(EXAMPLE / "meadow", 250).hash()
    assert [(each.began, each.strength) for each in world.system("Clouds").showers] == [(0, 1), (240, 0.5)]
    assert world.query("velocity").velocity.x.tolist() == [world.weather.wind] * 2 == [60, 60]
    assert {each.name: each.mode for each in world.systems}["Soak"] == "compiled"


def test_a_compiled_system_calls_the_service(meadow, monkeypatch):
    world = stepped(meadow, 100)
    (lean,) = (each for each in world.systems if each.name == "Lean")
    assert (lean.mode, lean.handed_back) == ("compiled", 0)
    assert len(set(world.query("transform", "wet").transform.rotation.tolist())) > 1
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    assert stepped(meadow, 100).hash() == world.hash()


def test_a_mod_of_data_alone_changes_the_game(meadow):
    shutil.copytree(EXAMPLE / "monsoon", "monsoon")
    edit(meadow / "game.yaml", "[weather]", "[../monsoon, weather]")
    world = stepped(meadow, 6)
    assert world.query("wet").wet.amount == pytest.approx([(2 - 0.05) * 6 / 60] * 5)
    assert world.get(world.spawn("thundercloud"), "shape").radius == 70


def test_check(meadow, cli):
    assert cli("check", meadow).out.endswith("meadow: no problems.\n")
    edit(meadow / "game.yaml", "Soak, ", "")
    edit(meadow / "game.yaml", "wind: 60", "forecast: sprung")
    found = cli("check", meadow, "--json").json()
    places = [
        (Path(each["file"]).name, each["line"], each["field"])
        for each in found["problems"] + found["warnings"]
    ]
    assert places == [("game.yaml", 6, "weather.forecast"), ("sheep.yaml", 4, "wet")]
    assert 'Did you mean "spring"?' in found["problems"][0]["fix"]


def test_types_and_schemas(meadow, cli):
    assert cli("types", meadow).status == 0 == cli("check", meadow).status
    assert "class Wet:" in (types := (meadow / "systems/cell_types.py").read_text()) and "weather: " in types

    def fits(kind, text):
        schema = json.loads((meadow / f".schemas/{kind}.json").read_text())
        return jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(text))

    assert fits("game", (meadow / "game.yaml").read_text())
    assert fits("game", "{name: a, weather: , systems: [{system: Clouds, with: {prefab: b}}]}")
    assert not any(fits("game", f"{{name: a, weather: {{{key}}}}}") for key in ("wnid: 1", "wind: 501"))
    assert fits("prefab", "{prefab: cloud, cells: {wet: {amount: 1}}, children: [prefab: standard/camera]}")
    assert not fits("prefab", "cells: {wet: {amount: 2}}")


def test_saves_and_replays_need_the_plugin(meadow, cli):
    run = cli("run", meadow, "--headless", "--ticks", 130, "--save", "a.json", "--record", "a.replay")
    assert run.status == 0 and cli("replay", meadow, "a.replay").status == 0
    world = cellengine.load(meadow).load_world("a.json")
    world.step(120)
    assert world.hash() == stepped(meadow, 250).hash()
    Path("bare").mkdir()
    Path("bare/game.yaml").write_text("name: meadow\n")
    for command in (
        ["replay", "bare", "a.replay"],
        ["run", "bare", "--headless", "--ticks", 1, "--load", "a.json"],
    ):
        done = cli(*command)
        assert done.status and 'was made with the plugin "weather"' in done.err


def test_an_edit_to_the_plugin_is_reloaded(meadow, wait_for):
    plugin = Path(shutil.copytree(EXAMPLE / "weather", "weather"))
    edit(meadow / "game.yaml", "[weather]", "[../weather]")
    world = stepped(meadow, 1)
    loop = cellengine.Loop(world)
    with cellengine.Reloader(loop):
        edit(plugin / "plugin.py", "self.wind = settings.wind", "self.wind = -settings.wind")
        wait_for(lambda: loop.advance(0) or loop.world.weather.wind == -60)
        (plugin / "assets/spring.forecast").write_text("3\n")
        wait_for(lambda: loop.advance(0) or loop.world.weather.rain_at(0) == 3)
        cloud = world.spawn("cloud")
        edit(plugin / "prefabs/cloud.yaml", "radius: 40", "radius: 41")
        wait_for(lambda: loop.advance(0) or world.get(cloud, "shape").radius == 41)
    loop.step()
    assert world.resource("sky").rain == 3 and len(world.system("Clouds").showers) == 1


def test_the_inspector_edits_a_plugins_cell(meadow, wait_for):
    loop = cellengine.Loop(stepped(meadow, 1))
    loop.paused = True
    sheep = int(loop.world.query("wet").ids[0])
    with cellengine.Inspector(loop) as inspector:
        origin = inspector.url.rsplit("/", 2)[0]
        with websockets.sync.client.connect(
            f"ws{inspector.url[4:]}socket", origin=origin, proxy=None
        ) as page:
            change = {"entity": sheep, "cell": "wet", "field": "drying", "text": "7"}
            page.send(json.dumps({"id": 0, "ask": "edit", "with": change}))
            wait_for(lambda: loop.advance(0) or loop.world.get(sheep, "wet").drying == 7)


def test_a_server_keeps_the_weather_and_its_database_needs_the_plugin(meadow, cli, wait_for):
    with (meadow / "game.yaml").open("a") as file:
        file.write(NET.replace("[x]", "[x], wet: all, sky: all"))
    command = [sys.executable, "-m", "cellengine", "serve", meadow, "--port", "0", "--cluster", "a.sqlite"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().split()[-1]
            assert cli("join", meadow, url, "--headless", "--name", "ada", "--ticks", 3).status == 0
            with connect(cellengine.load(meadow), url, "bo") as client:
                wait_for(
                    lambda: client.poll() and client.avatar and client.world.get(client.avatar, "wet").amount
                )
                assert client.world.weather.wind == 60
        finally:
            server.send_signal(signal.SIGTERM)
    Path("bare/prefabs").mkdir(parents=True)
    Path("bare/prefabs/sheep.yaml").write_text("cells: {transform: }")
    Path("bare/game.yaml").write_text(f"name: meadow\n{NET}")
    assert 'made with the plugin "weather"' in cli("check", "bare", "--store", "--cluster", "a.sqlite").err
    edit(Path("bare/game.yaml"), "net:", "dropped: [weather]\nnet:")
    assert cli("check", "bare", "--store", "--cluster", "a.sqlite").status == 0
