"""Whose cells, prefabs, systems and assets win, and the standard prefabs."""

import pytest

import cellengine

BASE = {
    "cells/wet.json": {"amount": 1, "drying": 2},
    "prefabs/cloud.yaml": "cells: {wet: {amount: 5}}",
    "assets/word.txt": "plugin",
    "systems/a.py": """
        from cellengine import System
        class Say(System):
            word = "plugin"
            def update(self): ...
    """,
    "plugin.py": """
        import cellengine
        class Words(cellengine.Plugin):
            def asset_readers(self):
                return {".txt": lambda assets, path: path.read_text()}
    """,
}
OWN = {
    "cells/wet.json": {"drying": 3, "drips": 4},
    "prefabs/cloud.yaml": "prefab: base/cloud\ncells: {transform: {x: 6}}",
    "assets/word.txt": "game",
    "systems/a.py": BASE["systems/a.py"].replace("plugin", "game"),
}
MOD = {
    "overrides/cells/wet.json": {"drips": 7, "salt": 8},
    "overrides/prefabs/cloud.yaml": "prefab: game/cloud\ncells: {transform: {y: 9}}",
    "overrides/assets/word.txt": "mod",
}


def seen(folder):
    world = cellengine.load(folder).new_world()
    cloud = world.spawn("cloud")
    wet = world.get(cloud, "wet")
    place = world.world_position(cloud)[:2] if world.has(cloud, "transform") else None
    values = [getattr(wet, name) for name in world.game.cells["wet"].fields]
    return values, place, world.game.assets.read("word.txt"), world.system("Say").word


def test_the_game_wins_over_a_plugin_and_an_override_over_the_game(with_plugins):
    assert seen(with_plugins("systems: [Say]", base=BASE)) == ([5, 2], None, "plugin", "plugin")
    assert seen(with_plugins("systems: [Say]", OWN, base=BASE)) == ([5, 3, 4], (6, 0), "game", "game")
    assert seen(with_plugins("systems: [Say]", OWN, mod=MOD, base=BASE)) == (
        [5, 3, 7, 8],
        (6, 9),
        "mod",
        "game",
    )


def test_an_override_of_nothing_is_a_warning(with_plugins):
    mod = {"overrides/prefabs/clowd.yaml": "cells:"}
    with pytest.warns(
        cellengine.CellEngineWarning, match='no prefab "clowd" to override. Did you mean "cloud"'
    ):
        assert list(cellengine.load(with_plugins(base=BASE, mod=mod)).prefabs) == ["cloud"]


@pytest.mark.parametrize("net", ["", "net: {replicate: {transform: [x]}}"])
def test_standard_prefabs_are_found_and_are_not_the_games_own(make_game, net):
    files = {"game.yaml": f"name: t\n{net}", "prefabs/camera.yaml": "prefab: standard/panel"}
    game = make_game(files)
    world = game.new_world()
    assert list(game.prefabs) == ["camera"]
    assert (
        world.has(world.spawn("camera"), "hud") and world.get(world.spawn("standard/camera"), "camera").snap
    )


def test_a_standard_prefab_that_a_games_cell_breaks_matters_only_if_it_is_used(make_game):
    files = {"cells/particle_emitter.json": {"burst": {"max": 5}}}
    assert make_game(files).warnings == ()
    with pytest.raises(cellengine.CellEngineError, match=r"burst\.yaml:4: particle_emitter\.burst"):
        make_game(files | {"prefabs/a.yaml": "prefab: standard/burst"})
    with pytest.raises(cellengine.CellEngineError, match='Did you mean "standard/camera"'):
        make_game({"prefabs/a.yaml": "prefab: standard/camra"})
