"""The engine's kernels are ready before a live game needs them, and processes share them on disk."""

import importlib
import os
import subprocess
import sys
from pathlib import Path

import cellengine
from cellengine.compiler.native.declared import declared_signatures
from cellengine.compiler.native.function import NativeFunction

WATCH = """
import sys, numpy as np, cellengine
from cellengine.compiler.native import plans

fetched, fetch = [], plans.compiled_function
def noting(definition, types, earlier=None):
    if earlier is None:
        fetched.append(definition.function.__name__)
    return fetch(definition, types, earlier)
plans.compiled_function = noting
prepare = plans.compile_ahead
plans.compile_ahead = lambda *given: fetched.append(given[0].function.__name__) or prepare(*given)
game = cellengine.load(sys.argv[1])
world = game.new_world()
"""
PLAY = """
place = {"x": np.arange(5000) % 70 * 9.0, "y": np.arange(5000) // 70 * 9.0, "rotation": np.arange(5000)}
world.spawn_many(None, 5000, transform=place, collider={"layer": 2, "mask": 1})
solid = {"response": ["push", "bounce", "fixed"], "swept": True, "radius": 4}
ids = world.spawn_many(
    None, 3, transform={"x": [-50, -44, -39], "z": [2, 1, 0]}, velocity={"x": [300, 0, 0]}, collider=solid,
    sprite={"layer": [0, 1, 2]}, shape={}, text={"value": "ab"},
)
world.spawn(transform={"x": 20, "y": 5}, velocity={"x": -900}, grid_mover={})
world.spawn(camera={"snap": True})
world.step(2)
child = world.spawn(transform={}, node={"parent": ids[0]})
world.world_position(child), world.despawn(ids[0])
world.spatial.pairs(), world.spatial.nearest(np.full(100, 9000), 0), world.spatial.ray(np.zeros(8), 0, 9, 9)
world.grid.path(20, 5, 40, 5), world.grid.flow(40, 5)
world.step()
world.add(ids[1:], "transform", x=[5, 900], rotation=3, scale_x=2)
"""
GAME = {
    "game.yaml": """
        name: a
        start: level
        systems: [Movement, GridMovement, Collide]
        view: {projection: isometric, teleport_distance: 9}
        net: {replicate: {transform: [x, y]}}
    """,
    "prefabs/level.yaml": {"cells": {"transform": {}, "tile_grid": {"rows": "#....\n#...."}}},
}


def fetched_late(folder, start, finish):
    script = f"{WATCH}{start}\nassert fetched\nfetched.clear(){PLAY}{finish}\nprint(fetched)"
    return subprocess.check_output([sys.executable, "-c", script, folder], text=True).strip()


def test_no_kernel_is_fetched_after_a_live_games_first_frame(write_game):
    finish = "world.draw(0.5).frame(game.view, game.assets), world.pick(400, 300)"
    assert fetched_late(write_game(GAME), "world.draw(0)", finish) == "[]"


def test_no_kernel_is_fetched_after_a_server_has_started(write_game):
    finish = "c = server.connect_local(); server.step(), server.step(), c.poll(); assert len(c.world)"
    assert fetched_late(write_game(GAME), "server = cellengine.net.Server(world)", finish) == "[]"


def test_a_warm_up_leaves_out_the_queries_that_no_code_mentions(write_game, tmp_path):
    system = (
        "import cellengine\nclass Ask(cellengine.System):\n def start(self): self.ask = self.world.grid.path"
    )
    folder = write_game(GAME | {"systems/ask.py": system})
    (program := tmp_path / "main.py").write_text(f"{WATCH}world.draw(0)\nprint(*fetched)")
    ready = set(subprocess.check_output([sys.executable, program, folder], text=True).split())
    assert {"route", "meet"} <= ready and not {"ask_all", "visible", "find_all"} & ready


def test_spatial_warm_up_readies_every_query(write_game):
    script = f"""{WATCH}
world.spawn_many(None, 200, transform={{"x": np.arange(200)}}, collider={{}})
world.spatial.warm_up()
fetched.clear()
world.spatial.pairs(), world.spatial.within(0, 0, 5), world.spatial.nearest(np.full(100, 9000), 0)
print(fetched)"""
    assert subprocess.check_output([sys.executable, "-c", script, write_game()], text=True).strip() == "[]"


def test_every_kernel_that_python_calls_declares_its_types():
    root, kernels = Path(cellengine.__file__).parent, set()
    for package in ("addons", "core", "draw", "net"):
        for file in (root / package).rglob("*.py"):
            if "\n@kernel" in file.read_text("utf-8"):
                name = ".".join(file.relative_to(root.parent).with_suffix("").parts)
                values = vars(importlib.import_module(name)).values()
                kernels |= {
                    each for each in values if isinstance(each, NativeFunction) and each.inline is None
                }
    ours = [each.function for each in kernels if not each.function.__module__.startswith("cellengine.math")]
    assert len(ours) > 50
    assert [each.__name__ for each in ours if not declared_signatures(each)] == []


def test_processes_fill_an_empty_cache_together_and_it_serves_any_working_folder(write_game, tmp_path):
    script = """if True:
        import sys, numpy, cellengine, cellengine.math
        from cellengine.compiler.runtime import machine
        if sys.argv[2] == "warm":
            del machine.compile_text
        world = cellengine.load(sys.argv[1]).new_world()
        parent = world.spawn(transform={"x": 1})
        cellengine.math.atan2(ones := numpy.ones(256), ones), cellengine.math.hypot(ones, ones)
        print(world.world_position(world.spawn(transform={"x": 2}, node={"parent": parent}))[0])
    """
    game, environment = write_game(), {**os.environ, "CELLENGINE_CACHE": str(tmp_path / "cache")}

    def start(state, folder):
        command = [sys.executable, "-c", script, game, state]
        return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True)

    together = [start("cold", game) for _ in range(3)]
    assert [each.communicate()[0].strip() for each in together] == ["3.0"] * 3
    assert start("warm", tmp_path).communicate()[0].strip() == "3.0"
