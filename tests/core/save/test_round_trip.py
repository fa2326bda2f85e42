"""What is saved comes back exactly, and goes on as if it had never stopped."""

import gzip
import json
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError


@pytest.mark.parametrize("name", ["a.json", "a.json.gz", "new folder/é.JSON.GZ"])
def test_a_loaded_world_has_the_same_future(game, busy, future, tmp_path, name):
    busy.save(tmp_path / name)
    loaded = game.load_world(str(tmp_path / name))
    assert loaded.hash() == busy.hash()
    assert future(loaded) == future(busy)


def test_it_does_in_a_new_process_with_another_hash_seed_and_no_compiler(game, busy, path, python):
    busy.save(path)
    busy.step(20)
    script = """
        import sys, cellengine
        world = cellengine.load(sys.argv[1]).load_world(sys.argv[2])
        world.step(20)
        print(world.hash(), world.spawn(), world.random())
    """
    environment = {**os.environ, "PYTHONHASHSEED": "12345", "CELLENGINE_JIT": "0"}
    printed = python(script, game.folder, path, env=environment)
    assert printed == f"{busy.hash()} {busy.spawn()} {busy.random()}\n"


def test_equal_worlds_give_equal_files_and_gz_is_plain_gzip(game, busy, path, tmp_path):
    busy.save(path)
    game.load_world(path).save(tmp_path / "b.json.gz")
    assert gzip.decompress((tmp_path / "b.json.gz").read_bytes()) == path.read_bytes()


def test_an_empty_world(game, path):
    game.new_world().save(path)
    assert game.load_world(path).hash() == game.new_world().hash()


@pytest.mark.parametrize("finite", [True, False])
@pytest.mark.parametrize("kind", ["f32", "f64", "i64", "u64"])
def test_random_bit_patterns_are_exact(game_with, path, kind, finite):
    game = game_with({"c": {"v": {"type": kind}}})
    dtype = game.cells["c"].fields["v"].dtype
    values = np.frombuffer(np.random.default_rng(1).bytes(8 * 150_000), dtype).copy()
    if kind == "f32":
        values[:2] = np.array([0x15AE43FD, 0x95AE43FD], "u4").view("f4")
    if dtype.kind == "f":
        values[~np.isfinite(values)] = -0.0 if finite else np.nan
    world = game.new_world()
    world.spawn_many(None, len(values), c={"v": values})
    world.save(path)
    assert game.load_world(path).query("c").c.v.tobytes() == values.tobytes()
    written = json.loads(path.read_bytes())["cells"]["c"]["fields"]["v"]["data"]
    assert np.array(written, dtype).tobytes() == values.tobytes(), "any JSON reader gets the same"


def test_f32_is_written_in_its_shortest_form(game, path):
    world = game.new_world()
    world.spawn_many(None, 3, transform={"x": [0.1, 1 / 3, 1e20]})
    world.save(path)
    assert json.loads(path.read_bytes())["cells"]["transform"]["fields"]["x"]["data"] == [
        0.1,
        0.33333334,
        1e20,
    ]


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(2**63), 2**64 - 1)
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text() | st.just("data"), inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(
    label=st.text() | st.sampled_from(['\n"data":[1,2]', "null", "NaN", "-0"]), bag=JSON, number=st.floats()
)
def test_any_text_json_and_float(game, tmp_path_factory, label, bag, number):
    path = tmp_path_factory.getbasetemp() / "any.json"
    world = game.new_world()
    entity = world.spawn(every={"label": label, "bag": bag, "f64": number})
    world.save(path)
    loaded = game.load_world(path).get(entity, "every")
    assert repr((loaded.label, loaded.bag, loaded.f64)) == repr((label, bag, number))


def test_a_large_array_in_a_resource(game_with, path):
    game = game_with({"map": {"$kind": "resource", "tiles": {"type": "u16", "shape": [3, 10_000]}}})
    world, tiles = game.new_world(), np.arange(30_000).reshape(3, -1)
    world.resource("map").tiles = tiles
    world.save(path)
    assert (np.array(game.load_world(path).resource("map").tiles) == tiles).all()


def test_many_cells(game_with, path):
    game = game_with({f"c{number}": {"v": number} for number in range(70)})
    world = game.new_world()
    ids = [world.spawn(**{f"c{number}": {}, f"c{69 - number}": {"v": -1}}) for number in range(70)]
    world.save(path)
    loaded = game.load_world(path)
    assert [loaded.cells_of(entity) for entity in ids] == [world.cells_of(entity) for entity in ids]
    assert loaded.hash() == world.hash()


def test_transient_fields_stay_out_and_load_as_their_defaults(game, still, path):
    still.get(2, "every").scratch = 77
    still.save(path)
    assert b"scratch" not in path.read_bytes()
    assert game.load_world(path).get(2, "every").scratch == 5


def test_what_column_arithmetic_took_out_of_range_comes_back(game, path):
    world = game.new_world()
    world.spawn_many(None, 3, health={}, every={}, collider={})
    columns = world.query("health", "every", "collider")
    columns.health.hp[:] += np.array([-50, 0, 500], "i2")
    columns.every.friend[:] = [-(2**63), 2**63 - 1, -1]
    columns.collider.radius[:2] = np.nan, -np.inf
    world.save(path)
    loaded = game.load_world(path)
    assert loaded.query("health").health.hp.tolist() == [-40, 10, 510]
    assert loaded.hash() == world.hash()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-16-le"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_save_that_an_editor_wrote_back(game, still, format_1, path, encoding, newline):
    path.write_text((format_1 / "save.json").read_text("utf-8"), encoding, newline=newline)
    assert game.load_world(path).hash() == still.hash()


def test_a_save_that_a_tool_reformatted(game, still, format_1, path):
    saved = json.loads((format_1 / "save.json").read_bytes())
    saved["entities"].reverse()
    saved["cells"]["node"]["ids"].reverse()
    for field in saved["cells"]["node"]["fields"].values():
        field["data"].reverse()
    saved = dict(sorted(saved.items()))
    path.write_text(json.dumps(saved, indent=2))
    assert game.load_world(path).hash() == still.hash()


@pytest.mark.parametrize("column", ["[-0,1]", "[1,-0]", "[ -0 , 1 ]"])
def test_minus_zero_without_a_point_keeps_its_sign(game, format_1, path, column):
    path.write_bytes((format_1 / "save.json").read_bytes().replace(b'[0.1,"NaN"]', column.encode()))
    assert np.signbit(game.load_world(path).query("every").every.f32).sum() == 1


SETUP = """
    from cellengine import System

    class Setup(System):
        cells = ["transform"]
        services = ["calls"]

        def start(self):
            self.calls.append("start")
            self.spawn(transform={})
            PREPARE

        def on_enter(self):
            self.calls.append("enter")

        def update(self, transform):
            transform.x += PACE
"""


@pytest.mark.parametrize("sets_up", [False, True])
def test_loading_starts_the_game_only_to_set_up_system_objects(game_with, path, future, sets_up):
    lines = ("self.pace = self.random().__abs__", "self.pace()") if sets_up else ("pass", "1")
    source = SETUP.replace("PREPARE", lines[0]).replace("PACE", lines[1])
    files = {"systems/setup.py": source, "prefabs/level.yaml": "cells: {transform: {}, sprite: {}}"}
    game = game_with({}, files=files, systems=["Setup"], start="level")
    world = game.new_world(seed=99, services={"calls": []})
    world.despawn(world.query("sprite").ids)
    world.step(2)
    world.save(path)
    loaded = game.load_world(path, services={"calls": (calls := [])})
    assert calls == (["enter", "start", "enter"] if sets_up else [])
    assert (len(loaded), len(loaded.query("sprite"))) == (1, 0)
    assert future(loaded) == future(world)


@pytest.mark.parametrize("action", ["save", "snapshot", "restore", "record", "poll"])
def test_a_system_cannot_save_or_roll_back(game_with, path, action):
    source = """
        from cellengine import System

        class Meddle(System):
            services = ["calls"]

            def update(self):
                self.calls[0]()
    """
    game = game_with({}, files={"systems/meddle.py": source}, systems=["Meddle"])
    world = game.new_world(services={"calls": (calls := [])})
    snapshot = world.snapshot()
    actions = {
        "save": lambda: world.save(path),
        "snapshot": world.snapshot,
        "restore": lambda: world.restore(snapshot),
        "record": cellengine.History(world, 2).record,
        "poll": cellengine.Autosave(world, path, every=1).poll,
    }
    calls.append(actions[action])
    with pytest.raises(CellEngineError, match="a system cannot"):
        world.step()
    assert not path.exists()
