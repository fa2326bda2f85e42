"""The real watcher: editors' ways of saving, bad edits, and systems that raise."""

import os
import threading
import time
from types import SimpleNamespace

import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.tools.inspector.timeline import Timeline
from cellengine.tools.reload import watcher
from cellengine.tools.reload.watcher import Watcher

SPEED = "cells: {{fish: {{speed: {}}}, transform: {{}}}}"


def test_files_that_loading_would_not_read_are_no_edit(pond):
    folder = pond()
    watching = Watcher(folder, folder / "assets/slots", time.time_ns())
    for name in (
        *("saves/quick.json", "assets/slots/quick.json", "shot.png", "game.yaml~", "systems/4913"),
        *("systems/.swim.py.swp", "systems/.#swim.py", "systems/#swim.py#", "systems/swim.py.bak"),
        *("systems/__pycache__/swim.py", "cells/fish.json___jb_tmp___", "assets/art.aseprite"),
    ):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")
    assert not watching.changed_again()
    (folder / "assets/slots/art.png").write_text("x")
    assert watching.changed_again()


def test_each_way_of_saving_is_one_reload(run, capsys):
    game = run()
    path, spare = game.folder / "prefabs/fish.yaml", game.folder / "prefabs/.fish.tmp"
    game.write({"prefabs/fish.yaml": SPEED.format(3)})  # Before watching has begun.
    with game.reloader:
        game.until(lambda: game.get().speed == 3)
        spare.write_text(SPEED.format(4))
        os.replace(spare, path)
        game.until(lambda: game.get().speed == 4)
        path.rename(spare)
        path.write_text(SPEED.format(5))
        spare.unlink()
        game.until(lambda: game.get().speed == 5)
        (outside := game.folder / "new").mkdir()
        (outside / "eel.yaml").write_text("cells: {fish: {}}")
        outside.rename(game.folder / "prefabs/new")
        game.until(lambda: "new/eel" in game.world.game.prefabs)
    lines = ["prefabs/fish.yaml"] * 3 + ["prefabs/new/eel.yaml"]
    assert capsys.readouterr().err == "".join(f"Reloaded at tick 0: {line}\n" for line in lines)
    assert "watcher" not in [thread.name for thread in threading.enumerate()]


def test_an_edit_of_which_the_system_says_nothing_is_found(run, monkeypatch, tmp_path):
    monkeypatch.setattr(watcher, "SWEEP", 0.05)
    game = run()
    link, target, spare = game.folder / "prefabs/fish.yaml", tmp_path / "fish.yaml", tmp_path / "spare"
    link.rename(target)
    link.symlink_to(target)
    with game.reloader:
        for speed in (3, 4):  # The first may be found as watching begins.
            spare.write_text(SPEED.format(speed))
            spare.replace(target)
            game.until(lambda speed=speed: game.get().speed == speed)


def test_a_file_that_is_emptied_and_then_written_is_never_loaded_empty(run, monkeypatch):
    monkeypatch.setattr(watcher, "QUIET_AFTER_LOSS", 600)
    game = run()
    game.loop.run(3)
    with game.reloader, (game.folder / "prefabs/fish.yaml").open("w") as file:
        timer = threading.Timer(4 * watcher.QUIET, lambda: (file.write(SPEED.format(3)), file.flush()))
        timer.start()
        game.until(lambda: game.get().speed == 3)
    assert game.get().age == 3


def test_an_edit_is_not_lost_to_a_file_that_comes_and_goes_while_it_is_loaded(run, tmp_path):
    game = run()
    passing, once = game.folder / "prefabs/passing.yaml", tmp_path / "once"
    touch = (
        f"if not os.path.exists({str(once)!r}): os.mkdir({str(once)!r}); open({str(passing)!r}, 'w').close()"
    )
    with game.reloader:
        game.write({"systems/rates.py": f"import os\nAGEING = 5\n{touch}"})
        game.until(passing.exists)
        passing.unlink()
        game.until(lambda: game.loop.step() or game.get().age > game.world.tick)


def test_a_bad_edit_is_shown_until_it_is_mended_and_the_game_goes_on(run, capsys):
    game = run()
    with game.reloader:
        game.write({"prefabs/fish.yaml": "cells: {fihs: {}}"})
        game.until(lambda: game.reloader.error)
        assert game.reloader.error.splitlines()[1].startswith('prefabs/fish.yaml:1: cell "fihs" is unknown')
        assert 'Did you mean "fish"?\nNot reloaded.' in capsys.readouterr().err
        assert (game.loop.advance(0.05), game.get().age) == (3, 3)
        game.write({"prefabs/fish.yaml": SPEED.format(3)})
        game.until(lambda: not game.reloader.error)
    assert game.get().speed == 3


def test_a_tick_that_raises_is_undone_and_waits_for_the_next_edit(run, capsys):
    game = run({"game.yaml": "name: pond\nstart: pond\nsystems: [Swim]\ninput: {actions: {dive: [space]}}"})
    bad = "fish.age += 1; self.spawn('fish'); self.world.random(); 1 / (self.tick - 2)"
    game.edit({"systems/swim.py": ("fish.age += AGEING", bad)})
    with game.reloader:
        game.loop.run(2)
        game.world.input.press("dive")
        before = game.world.hash()
        assert (game.loop.advance(0.1), game.loop.paused, game.loop.world.interrupted) == (0, True, False)
        assert game.world.hash() == before
        assert "systems/swim.py:9: ZeroDivisionError" in game.reloader.error
        game.loop.step()
        assert capsys.readouterr().err.count("Traceback") == 1
        game.write({"systems/swim.py": (bad, "fish.age += 10")})
        game.until(lambda: not game.loop.paused)
        game.loop.step()
        assert (game.get().age, game.world.resource("input").dive, game.reloader.error) == (12, True, None)


def test_a_pause_of_the_users_own_outlasts_a_reload_and_a_part_run_tick_holds_it_back(run):
    game = run()
    with game.reloader:
        game.loop.step_part(lambda: iter([1]))
        game.write({"prefabs/fish.yaml": SPEED.format(3)})
        game.until(game.reloader._tool.watcher.edits)
        assert game.get().speed == 2
        game.loop.step()
        game.until(lambda: game.get().speed == 3)
        assert game.loop.paused


def test_the_inspectors_timeline_goes_on_through_a_reload_and_a_system_that_raises(run):
    game = run()
    timeline, carp = Timeline(game.loop), game.world.find("carp")
    timeline.watching = True
    with game.reloader:
        game.loop.run(3)
        timeline.writes(carp, "fish", "age")
        game.edit(
            {
                "cells/fish.json": ('"i32"', '"f64"'),
                "systems/swim.py": ("+= AGEING", "+= 2; 1 / (self.tick - 5)"),
            }
        )
        timeline.writes(carp, "fish", "age")
        game.loop.run(2)
        assert timeline.writes(carp, "fish", "age")["writes"] == [{"system": "Swim", "from": 5, "to": 7}]
        timeline.step_system()
        assert (game.get().age, timeline.status()["part"], bool(game.reloader.error)) == (7, None, True)
        timeline.scrub(0)
        assert (game.world.tick, game.get().age) == (3, 3)


def test_what_a_scrub_brings_back_follows_its_prefab(run):
    game = run({"prefabs/pike.yaml": "cells: {fish: {speed: 2}}"})
    timeline, world = Timeline(game.loop), game.world
    timeline.watching = True
    for first, second in (("pike", "fish"), ("fish", "pike")):  # Each time round, the ids are the same.
        timeline.scrub(0)
        game.loop.step()
        kept = world.spawn(first)
        game.loop.step()
        world.switch_scene("pond")
        world.spawn_many(second, 3)  # In the slots of the pond, the carp and `kept`.
        game.loop.step()
    timeline.scrub(2)
    game.edit({"prefabs/fish.yaml": SPEED.format(5), "prefabs/pike.yaml": "cells: {fish: {speed: 9}}"})
    assert (game.get().speed, world.get(kept, "fish").speed) == (5, 5)


def test_a_tick_that_raises_is_undone_when_a_scrub_has_changed_the_keys_that_are_held(run):
    files = {"game.yaml": "name: pond\nstart: pond\nsystems: [Swim]\ninput: {actions: {dive: a}}"}
    game = run(files | {"systems/rates.py": "AGEING = 2**30"})
    with game.reloader:
        timeline = Timeline(game.loop)
        timeline.watching = True
        timeline.step()
        game.get().age = 0
        game.world.input.press("dive")
        game.loop.step()
        timeline.scrub(1)
        game.loop.window = SimpleNamespace(has_controls=True)
        timeline.step()
        assert game.world.tick == 1 and "fish.age" in game.reloader.error


def test_an_edit_made_while_the_game_starts_is_not_missed(pond, wait_for):
    folder = pond()
    world = cellengine.load(folder).new_world()
    time.sleep(0.02)  # A file's times can be a few milliseconds behind the clock.
    (folder / "prefabs/fish.yaml").write_text(SPEED.format(3))
    loop = cellengine.Loop(world)
    with cellengine.Reloader(loop):
        wait_for(lambda: loop.advance(0) or world.get(world.find("carp"), "fish").speed == 3)


def test_an_instance_stays_that_instance(pond):
    settings = "name: pond\nsystems: [Swim]\nnet: {}\ninstances: {ice: {start: pond, without: [Swim]}}"
    world = cellengine.load(pond({"game.yaml": settings})).instance("ice").new_world()
    cellengine.Reloader(cellengine.Loop(world)).reload()
    world.step()
    assert (world.game.config.variant, world.get(world.find("carp"), "fish").age) == ("ice", 0)


def test_a_quick_load_brings_back_entities_whose_prefab_is_not_guessed(run):
    game = run({"prefabs/pike.yaml": "cells: {fish: {speed: 2}}"})
    other = game.world.game.new_world()
    pike = other.spawn("pike")
    other.save(game.folder / "saves/quick.json")
    assert game.world.spawn("fish") == pike
    with game.reloader:
        game.world.emit("loop_request", action="load", slot="quick")
        game.loop.step()
        game.edit({"prefabs/fish.yaml": SPEED.format(5)})
    assert (game.get().speed, game.world.get(pike, "fish").speed) == (5, 2)


def test_a_loop_is_watched_once(run):
    game = run()
    with game.reloader, pytest.raises(CellEngineError, match="watched already"):
        game.reloader.__enter__()
