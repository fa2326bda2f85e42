"""Systems' parameters, the reload after a write, and what a restart, a drag and a failure keep."""

import os

import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.app import history
from cellengine.app.loop import recovery
from cellengine.tools.inspector.requests import PictureRequest

GAME = """\
name: pond
start: pond
systems:
  - Swim   # The first.
  - {system: Swim, with: {pace: 3}}
view: {size: [400, 300]}
"""
FILES = {
    "game.yaml": GAME,
    "cells/fish.json": {"size": 1, "swum": 0},
    "cells/rules.json": {"$kind": "resource", "shoal": {"type": "u8", "default": 1}, "spoil": False},
    "prefabs/fish.yaml": "cells: {transform: {}, fish: {size: 2}}\n",
    "prefabs/pond.yaml": "children:\n  - {name: pike, prefab: fish}\n"
    "  - {name: diver, cells: {transform: {}, camera: {}}}\n",
    "systems/swim.py": """
        from cellengine import System

        class Swim(System):
            cells = ["fish"]
            resources = ["rules"]
            pace: float = 1.0
            lanes: int = 1

            def start(self):
                self.beats = 0
                self.world.spawn_many("fish", self.rules.shoal)

            def update_all(self, fish):
                self.beats += 1
                fish.swum += self.pace
                if self.rules.spoil and self.tick == 3:
                    self.junk = (each for each in "ab")
    """,
}


def swum_in_a_tick(bench):
    before = bench.world.get(bench.id("pike"), "fish").swum
    bench.loop.step()
    return bench.world.get(bench.id("pike"), "fish").swum - before


@pytest.mark.parametrize("reloads", [False, True])
def test_parameters_go_to_their_entries_in_game_yaml(bench, reloads):
    bench = bench(FILES, reloads=reloads)
    bench.loop.step()
    bench.set("Swim.pace", 10)
    bench.set("Swim#2.pace", 0.5)
    bench.set("Swim.beats", 9)
    assert [[place["file"] for place in row["places"]] for row in bench.rows] == [["game.yaml"]] * 2 + [[]]
    bench.apply()
    expected = GAME.replace("- Swim ", "- {system: Swim, with: {pace: 10}} ").replace("pace: 3", "pace: 0.5")
    assert bench.text("game.yaml") == expected and bench.text("game.yaml.1.bak") == GAME
    assert [row["what"] for row in bench.rows] == ["beats"] and swum_in_a_tick(bench) == 10.5
    bench.do("undo")
    bench.do("undo")
    assert [(row["who"], row["now"]) for row in bench.rows] == [("Swim#2", "3.0")]
    assert swum_in_a_tick(bench) == 13
    bench.do("redo")
    bench.set("Swim.pace", 20)
    bench.do("scene")
    assert swum_in_a_tick(bench) == 20.5


def test_a_parameter_that_game_yaml_would_refuse_is_not_written(bench):
    bench = bench(FILES)
    bench.set("Swim.lanes", 2.5)
    with pytest.raises(CellEngineError, match="lanes"):
        bench.apply()
    assert bench.text("game.yaml") == GAME


def test_the_next_spawn_has_what_was_applied(bench):
    bench = bench(FILES, reloads=True)
    bench.tune("pike", "fish.size", 7)
    assert "has been reloaded" in bench.apply()["effect"]
    assert bench.world.get(bench.world.spawn("fish"), "fish").size == 7 and bench.rows == []
    bench.tune("pike", "fish.size", 8)
    assert bench.apply()["backups"] == [] and "size: 2" in bench.text("prefabs/fish.yaml.1.bak")


def test_a_written_level_is_not_doubled_and_broken_code_does_not_end_the_run(bench):
    bench = bench(FILES, reloads=True)
    bench.do("spawn", name="fish")
    count = len(bench.world)
    bench.write("level")
    assert len(bench.world) == len(bench.fresh()) == count and bench.rows == []
    (bench.folder / "systems/swim.py").write_text("def")
    bench.tune("pike", "fish.size", 7)
    assert "swim.py" in bench.apply()["effect"] and "size: 7" in bench.text("prefabs/fish.yaml")
    assert swum_in_a_tick(bench) == 4


@pytest.mark.parametrize("gone", ["pike", "perch"])
def test_replacing_a_child_keeps_the_new_one_and_its_neighbours_comments(bench, gone):
    lines = {name: f"  {{name: {name}, prefab: fish}},  # A {name}.\n" for name in ("pike", "carp", "perch")}
    level = "children: [\n{pike}  # Slow.\n{carp}{perch}]\n".format(**lines)
    bench = bench(FILES | {"prefabs/pond.yaml": level}, reloads=True)
    count = len(bench.world)
    bench.do("despawn", gone)
    bench.do("spawn", name="fish")
    bench.write("level")
    assert len(bench.world) == len(bench.fresh()) == count
    assert bench.text("prefabs/pond.yaml").replace(", {prefab: fish}", "") == level.replace(lines[gone], "")
    with pytest.raises(CellEngineError, match="nothing to undo"):
        bench.do("undo")


def test_one_read_only_file_stops_the_whole_write(bench, monkeypatch):
    bench = bench(FILES)
    bench.set("Swim.pace", 2)
    bench.tune("pike", "fish.size", 7)
    monkeypatch.setattr(os, "access", lambda path, mode: path.name != "fish.yaml")  # Root may write anything.
    for preview in (True, False):
        with pytest.raises(CellEngineError, match=r"prefabs/fish\.yaml.*read-only"):
            bench.apply(preview=preview)
    assert bench.text("game.yaml") == GAME and len(bench.rows) == 2


def test_start_hooks_see_given_and_tuned_resources_after_a_restart(bench):
    bench = bench(FILES, resources={"rules": {"shoal": 4}})
    bench.do("scene")
    assert len(bench.world.query("fish")) == 9
    bench.tune(0, "rules.shoal", 6)
    bench.do("scene", name="pond")
    assert len(bench.world.query("fish")) == 13


def test_the_view_stays_still_while_its_camera_is_dragged(bench):
    bench = bench(FILES)

    def middle():
        return bench.controller.viewer(PictureRequest(width=400, height=300)).capture().about["eye"]["x"]

    bench.drag("diver", 50, 0, "move")
    assert middle() == 0
    bench.drag("diver", 50, 0)
    assert middle() == 50


def test_a_watched_tick_costs_one_snapshot_and_every_tick_is_kept(bench, monkeypatch):
    bench, taken, take = bench(FILES), [], history.take_snapshot
    bench.loop.step()
    for module in (history, recovery):
        monkeypatch.setattr(module, "take_snapshot", lambda *given: taken.append(1) or take(*given))
    hashes = {}
    for _ in range(5):
        bench.loop.step()
        hashes[bench.world.tick] = bench.world.hash()
    assert len(taken) == 5
    for tick, expected in hashes.items():
        bench.do("scrub", tick=tick)
        assert bench.world.hash() == expected


@pytest.mark.parametrize("watching", [False, True])
def test_a_tick_that_leaves_what_cannot_be_kept_pauses_the_game(bench, watching):
    bench = bench(FILES)
    bench.controller.timeline.watching = watching
    bench.tune(0, "rules.spoil", "true")
    while not bench.loop.paused and bench.world.tick < 10:
        bench.loop.step()
    assert bench.loop.paused and "junk" in bench.loop.notice
    assert "junk" not in cellengine.inspect(bench.world)["systems"]["Swim"]
