"""Edits of cells, systems and game.yaml, and what holds the world meanwhile."""

import gc
import os
import sys
import traceback
import weakref
from pathlib import Path

import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning, Reloader

AGE, MOOD = {"type": "i32"}, {"type": "str", "transient": True}
INPUT = "name: pond\nstart: pond\ninput: {actions: {dive: [space], leap: [x]}}"


def system(body, name="Swim", head='cells = ["fish"]', signature="update(self, fish)"):
    lines = ["from cellengine import System", f"class {name}(System):", f"  {head}", f"  def {signature}:"]
    return "\n".join([*lines, f"    {body}\n"])


@pytest.mark.parametrize("example", ["clocks", "shooter"])
def test_reloading_unchanged_files_changes_neither_the_world_nor_its_future(example, monkeypatch):
    game = cellengine.load(Path(__file__).parents[3] / "examples" / example)
    loop, twin = cellengine.Loop(game.new_world()), game.new_world()
    reloader = Reloader(loop)
    for _ in range(2):
        loop.run(3)
        twin.step(3)
        reloader.reload()
        assert loop.world.game is not game
        assert loop.world.hash() == twin.hash()


def test_fields_are_added_renamed_and_retyped_and_transient_ones_kept(run):
    game = run({"game.yaml": "name: pond\nstart: pond"})
    fish = game.get()
    fish.age, fish.speed, fish.mood = 7, 9, "glum"
    fields = {"years": {"type": "f64", "was": "age"}, "speed": 1, "temper": MOOD | {"was": "mood"}, "fins": 4}
    game.edit({"cells/fish.json": None, "cells/swimmer.json": {"$was": "fish", **fields}} | _renamed())
    fish = game.get(cell="swimmer")
    assert (fish.years, fish.speed, fish.temper, fish.fins) == (7.0, 9, "glum", 4)


def _renamed():
    return {"prefabs/fish.yaml": ("fish:", "swimmer:")}


def test_a_field_keeps_its_value_as_it_becomes_transient_and_lasting(run):
    game = run()
    game.get().age, game.get().mood = 7, "glum"
    game.edit({"cells/fish.json": {"age": AGE | {"transient": True}, "speed": 1, "mood": ""}})
    assert (game.get().age, game.get().mood) == (7, "glum")


def test_a_loss_is_refused_by_name_until_dropped_allows_it(run):
    game = run({"cells/fish.json": {"age": AGE, "speed": 1, "scales": 0}})
    game.loop.run(300)
    game.refuse(
        {"cells/fish.json": {"age": AGE, "speed": 1}}, "fish.json: fish.scales: the running world holds"
    )
    game.refuse({"cells/fish.json": {"age": {"type": "u8"}, "speed": 1, "scales": 0}}, "301 does not fit u8")
    with pytest.warns(CellEngineWarning, match="1 of fish.age"):
        game.edit({"game.yaml": ("start:", "dropped: [fish.age]\nstart:")})
    assert game.get().age == 0


def test_a_new_version_runs_its_step_once_and_cannot_be_taken_back(run):
    game = run()
    game.loop.run(3)
    step = 'def migrate(save):\n    save["fish"]["age"] *= 10\n'
    game.edit({"migrations/2.py": step, "game.yaml": ("start:", "version: 2\nstart:")})
    game.edit({})
    assert game.get().age == 30
    game.refuse({"game.yaml": ("version: 2", "version: 1"), "migrations/2.py": None}, "cannot go back")


def test_a_resource_follows_its_default_until_the_game_writes_it(run):
    game = run({"cells/water.json": {"$kind": "resource", "drag": 1, "level": 1}})
    game.world.resource("water").level = 3
    game.edit({"cells/water.json": {"$kind": "resource", "drag": 5, "level": 5}})
    assert (game.world.resource("water").drag, game.world.resource("water").level) == (5, 3)


def test_a_helper_is_recompiled_though_its_size_and_time_are_unchanged(run, monkeypatch):
    monkeypatch.delenv("CELLENGINE_JIT")
    game = run()
    game.loop.step()
    before = os.stat(path := game.folder / "systems/rates.py")
    path.write_text("AGEING = 5\n")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    game.edit({})
    game.loop.step()
    assert (game.get().age, game.world.systems[0].mode) == (6, "compiled")


def test_good_and_bad_reloads_leave_no_modules_or_old_versions_behind(run):
    game = run()
    game.edit({})
    modules, old = set(sys.modules), weakref.ref(type(game.world.system("Swim")))
    game.refuse({"systems/rates.py": "AGEING = 1 / 0"}, "division", ZeroDivisionError)
    assert set(sys.modules) == modules
    game.edit({"systems/rates.py": "AGEING = 2"})
    gc.collect()
    assert (len(sys.modules), old()) == (len(modules), None)


@pytest.mark.parametrize(
    ("files", "match", "kind"),
    [
        ({"systems/swim.py": "def ("}, "swim.py:1", CellEngineError),
        ({"systems/rates.py": None}, "rates", ModuleNotFoundError),
        (
            {"systems/swim.py": system("1 / 0", signature="__init__(self)", head="update = lambda self: 0")},
            "division",
            ZeroDivisionError,
        ),
        ({"cells/fish.json": "{"}, "fish.json", CellEngineError),
        ({"prefabs/fish.yaml": None}, '"fish"', CellEngineError),
        ({"game.yaml": None}, "no game.yaml", CellEngineError),
    ],
)
def test_a_bad_edit_takes_the_good_ones_with_it(run, files, match, kind):
    game = run()
    query = game.world.query("fish")
    game.refuse({"prefabs/fish.yaml": ("2", "3"), **files}, match, kind)
    assert (query.fish.age.tolist(), query.fish.speed.tolist()) == ([1], [2])


def test_the_running_version_keeps_its_own_text_after_a_bad_edit(run):
    game = run({"systems/swim.py": system("fish.age = 1 // (1 - self.tick)")})
    game.refuse({"systems/swim.py": "\n\n\n\nimport nowhere"}, "nowhere", ModuleNotFoundError)
    with pytest.raises(ZeroDivisionError) as raised:
        game.loop.step()
    assert traceback.extract_tb(raised.tb)[-1].line == "fish.age = 1 // (1 - self.tick)"


def test_game_yaml_orders_new_systems_with_parameters_states_and_a_tick_rate(run):
    game = run()
    grow = system("fish.age *= self.by", "Grow", 'cells = ["fish"]; by: int = 2')
    listed = (
        "states: [day, night]\ntick_rate: 10\nsystems: [Swim, {system: Grow, with: {by: 3}, states: [day]}]"
    )
    game.edit({"systems/more/grow.py": grow, "game.yaml": ("systems: [Swim]", listed)})
    assert (game.loop.advance(0.2), game.get().age) == (2, 12)
    game.world.resource("game_state").next = "night"
    game.loop.step()
    game.edit({"game.yaml": ("[day, night]", "[dawn, day, night]")})
    game.loop.step()
    assert (game.get().age, game.world.resource("game_state").current) == (14, "night")
    game.refuse({"game.yaml": (", night]", "]")}, '"night" is no longer one of its values')


def test_start_sets_up_the_new_system_objects_and_spawns_nothing_twice(run):
    head = 'cells = ["fish"]\n  def start(self): self.by = 1; self.spawn("fish")'
    game = run({"systems/swim.py": system("fish.age += self.by", head=head)})
    game.edit({"systems/swim.py": ("by = 1", "by = 4"), "prefabs/fish.yaml": ("2", "3")})
    game.loop.step()
    fish = game.world.query("fish").fish
    assert (fish.age.tolist(), fish.speed.tolist()) == ([4, 4], [3, 3])


def test_held_and_queued_input_outlives_a_change_of_controls(run):
    game = run({"game.yaml": INPUT})
    queue = game.world.input
    queue.press("dive")
    game.loop.step()
    queue.press("leap")
    queue.release("dive", tick=2)
    game.edit({"game.yaml": ("leap: [x]", "blow: [b]")})
    queue.press("blow")
    game.loop.step()
    assert (game.world.resource("input").dive, game.world.resource("input").blow) == (True, True)
    game.loop.run(2)
    assert not game.world.resource("input").dive


def test_subscribers_hear_the_new_event_until_they_end_it(run):
    splash = {"$kind": "event", "size": 1}
    game, heard = run({"cells/splash.json": splash, "systems/swim.py": system('self.emit("splash")')}), []
    end = game.world.subscribe("splash", lambda events: heard.extend(each.depth for each in events))
    for depth in (3, 4):
        game.edit({"cells/splash.json": splash | {"depth": depth}})
        game.loop.step()
    game.refuse({"cells/splash.json": None, "systems/swim.py": system("pass")}, "has a subscriber")
    end()
    game.loop.step()
    assert heard == [3, 4, 4]


def test_what_a_system_subscribed_goes_with_its_code(run, capsys):
    head = 'cells = ["fish"]\n  def __init__(self): self.world.subscribe("splash", lambda _: print("old"))'
    game = run(
        {"cells/splash.json": {"$kind": "event"}, "systems/swim.py": system('self.emit("splash")', head=head)}
    )
    game.edit({"systems/swim.py": ("old", "new")})
    game.loop.step()
    assert capsys.readouterr().out == "new\n"


def test_quick_saves_and_autosaves_write_the_new_cells(run, tmp_path):
    game = run({"systems/swim.py": system('self.emit("loop_request", action="save", slot="quick")')})
    with cellengine.Autosave(game.world, tmp_path / "auto.json", every=2) as autosave:
        game.loop.step()
        game.edit({"cells/fish.json": {"age": {"type": "f64", "default": 0.5}, "speed": 1, "fins": 4}})
        game.loop.step()
        assert autosave.poll()
    for path in (tmp_path / "auto.json", game.folder / "saves/quick.json"):
        assert game.world.game.load_world(path).hash() == game.world.hash()


def test_what_was_taken_from_the_world_before_raises_and_does_not_answer_from_the_past(run):
    game = run(
        {"cells/score.json": {"$kind": "resource", "total": 1, "rank": {"type": "enum", "values": ["a"]}}}
    )
    query, row = game.world.query("fish"), game.get()
    score, grid, spatial = game.world.resource("score"), game.world.grid, game.world.spatial
    assert len(query) == 1
    game.edit({})
    reads = [lambda: len(query), lambda: query.ids, lambda: query.fish.age, lambda: row.age, lambda: row.mood]
    reads += [lambda: score.total, lambda: score.rank, lambda: spatial.pairs(), lambda: grid.solid]
    for use in [*reads, lambda: setattr(row, "age", 1), lambda: setattr(score, "total", 1)] * 2:
        with pytest.raises(CellEngineError, match="before a reload"):
            use()


def test_a_failed_reload_leaves_the_world_with_the_parts_that_it_had(run):
    game = run()
    parts, query = dict(vars(game.world)), game.world.query("fish")
    game.refuse(
        {"prefabs/fish.yaml": ("transform: {}", "transform: {}, sprite: {texture: none.png}")}, "none.png"
    )
    assert {name for name, part in vars(game.world).items() if part is not parts[name]} <= {"_despawning"}
    assert query.fish.age.tolist() == [1] and game.world.alive(game.world.spawn("fish")) and len(query) == 2


def test_a_recorded_world_is_not_reloaded(run, tmp_path):
    game = run()
    with cellengine.Recording(game.world, tmp_path / "a.replay"):
        game.refuse({}, "being recorded")


def test_a_loop_that_runs_a_network_client_is_not_reloaded(run):
    game = run()
    game.loop.networked = True
    game.refuse({}, "networked")


def test_services_reach_the_new_systems(pond):
    folder, heard = (
        pond({"systems/swim.py": system("self.log(1)", head='cells = ["fish"]; services = ["log"]')}),
        [],
    )
    loop = cellengine.Loop(cellengine.load(folder).new_world(services={"log": heard.append}))
    Reloader(loop).reload()
    loop.step()
    assert heard == [1]
