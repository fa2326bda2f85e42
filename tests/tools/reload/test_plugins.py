"""A plugin that the engine has never heard of is watched and reloaded like the game itself."""

import pytest

from cellengine import CellEngineError, Hooks
from cellengine.core.hooks import Observer
from cellengine.net import Server

PLUGIN = """
    from cellengine import Hooks, Plugin

    STEP = 1

    class Forecast(Hooks):
        def __init__(self, world):
            self.ticks, self.storms = 0, []
            world.subscribe("storm", self.storms.extend)

        def after_tick(self):
            self.ticks += STEP

    class Weather(Plugin):
        def services(self):
            return {"forecast": Forecast}

        def attach(self, world):
            world.hooks.add(world.forecast)

        def asset_readers(self):
            return {".wind": lambda assets, path: path.read_text()}
"""
WEATHER = {
    "plugin.py": PLUGIN,
    "cells/cloud.json": {"rain": 1},
    "cells/storm.json": {"$kind": "event"},
    "prefabs/cloud.yaml": "cells: {cloud: {rain: 2}}",
    "assets/north.wind": "calm",
}


@pytest.fixture
def weather(tmp_path):
    """Names the plugin's files, which are outside the game's folder, for `write`."""
    return lambda files: {str(tmp_path / "weather" / name): content for name, content in files.items()}


@pytest.fixture
def listed(tmp_path):
    return {"game.yaml": ("start:", f"plugins: ['{tmp_path / 'weather'}']\nstart:")}


def test_hooks_and_services_are_made_anew_and_observers_stay(run, weather, listed):
    class Counter(Observer):
        ticks = 0

        def after_tick(self):
            self.ticks += 1

    game, counter = run(), Counter()
    game.world.hooks.add(counter)
    game.edit(weather(WEATHER) | listed)
    game.loop.step()
    first = game.world.forecast
    game.edit(weather({"plugin.py": ("STEP = 1", "STEP = 10")}))
    game.world.emit("storm")
    game.loop.step()
    second = game.world.forecast
    assert (first.ticks, second.ticks, counter.ticks) == (1, 10, 2)
    assert (len(first.storms), len(second.storms)) == (0, 1)

    bad = {"prefabs/cloud.yaml": "cells: {transform: {}, sprite: {texture: none.png}}"}
    game.refuse(weather(bad), "none.png")
    assert game.world.forecast is second and second.ticks == 20

    game.edit({"game.yaml": (listed["game.yaml"][1], "dropped: [weather]\nstart:")})
    assert not hasattr(game.world, "forecast")


def test_its_data_and_code_are_watched_from_the_edit_that_lists_it(run, weather, listed, capsys):
    game = run()
    with game.reloader:
        game.write(weather(WEATHER | {"plugin.py": "import"}) | listed)
        game.until(lambda: game.reloader.error)
        game.write(weather({"plugin.py": PLUGIN}))
        game.until(lambda: not game.reloader.error)
        cloud = game.world.spawn("cloud")
        game.write(weather({"prefabs/cloud.yaml": ("2", "3")}))
        game.until(lambda: game.world.get(cloud, "cloud").rain == 3)
        game.write(weather({"assets/north.wind": "gale"}))
        game.until(lambda: "north.wind" in capsys.readouterr().err)
        assert game.world.game.assets.read("north") == "gale"
        with pytest.raises(CellEngineError, match='plugin "weather"'):
            game.edit({"game.yaml": listed["game.yaml"][::-1]})


def test_a_hook_that_stops_for_a_reload_is_resumed_when_that_fails(run):
    class Music(Hooks):
        playing = True

        def before_replace(self):
            self.playing = False

        def resume(self):
            self.playing = True

    game, music = run(), Music()
    game.world.hooks.add(music)
    game.refuse({"prefabs/fish.yaml": "cells: {transform: {}, sprite: {texture: none.png}}"}, "none.png")
    assert music.playing


def test_a_world_is_not_reloaded_while_it_has_a_server(run):
    game = run({"game.yaml": "name: pond\nstart: pond\nnet: {replicate: {transform: [x, y]}}"})
    with Server(game.world) as server:
        with pytest.raises(CellEngineError, match="has a server"):
            game.edit({"prefabs/fish.yaml": ("speed: 2", "speed: 3")})
        server.step()
    game.reloader.reload()
    assert game.get().speed == 3
