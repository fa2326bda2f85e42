"""All of motion at once: from compiled code, through saves, at scale, and under `check`."""

import sys

import numpy as np
import pytest

import cellengine


def populate(world, count=3):
    for prefab in ("spark", "puff"):
        emitter = {"prefab": prefab, "rate": 40, "life": 0.2, "end_size": 0, "end_color": "#123"}
        world.spawn_many(None, count, transform={}, particle_emitter=emitter)
    for points in ("0,0 7.1,3 2,9", "1,1 0.3,8"):
        world.spawn_many(None, count, transform={}, waypoint_path={"points": points, "mode": "loop"})
    world.spawn_many("shuttle", count)
    world.spawn_many(None, count, event_timer={"seconds": 0.07, "repeat": True})
    return world


def test_a_compiled_system_starts_all_four(world):
    e = world.spawn(transform={}, go={"to": 9})
    world.step(30)
    assert world.world_position(e) == (30, 0, 9) and world.get(e, "event_timer").fired
    assert len(world) == 4
    compiled = {each.name: each.handed_back for each in world.systems if each.mode == "compiled"}
    assert compiled == {"Start": 0, "RunTimers": 0, "Movement": 0, "AgeParticles": 0}


def test_saves_snapshots_and_python_have_the_same_future(game, folder, tmp_path, monkeypatch):
    world = populate(game.new_world())
    world.spawn(transform={}, go={"to": 9})
    world.step(17)
    world.save(tmp_path / "a.json")
    snapshot = world.snapshot()
    world.step(40)
    expected = world.hash()

    # A world with another past has other codes for the same texts, and has met other paths.
    other = game.new_world()
    other.spawn(transform={}, particle_emitter={"prefab": "puff"}, waypoint_path={"points": "1,1 0.3,8"})
    other.step()
    other.restore(snapshot)
    world.restore(snapshot)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    in_python = cellengine.load(folder).load_world(tmp_path / "a.json")
    for each in (world, other, in_python, game.load_world(tmp_path / "a.json")):
        each.step(40)
        assert each.hash() == expected


def test_paths_survive_the_renumbering_of_texts(world):
    junk = world.spawn(dial={"label": "dropped"})
    e = world.spawn(transform={}, waypoint_path={"points": "0,0 99,0", "speed": 60})
    for size in range(1, 5):
        world.get(junk, "dial").label = "x" * 300_000 * size
        world.spawn(transform={}, waypoint_path={"points": f"0,0 0,{size}"})
        world.step()
    assert world.world_position(e) == (4, 0, 0)


@pytest.mark.parametrize("stride", [1, 2])
def test_a_hundred_thousand_consecutive_or_scattered(world, stride):
    ids = world.spawn_many(None, 100_000, transform={})[::stride]
    ends = np.arange(len(ids))
    world.add(ids, "tween", field="transform.z", to=ends, seconds=(1 + ends % 4) / 60)
    world.add(ids, "waypoint_path", points="0,0 1e6,0", speed=ends * 30)
    world.step(2)
    assert np.allclose(world.gather(ids, "transform", "z"), ends * np.minimum(2 / (1 + ends % 4), 1))
    assert (world.gather(ids, "transform", "x") == ends).all()
    assert (world.has(ids, "tween") == (ends % 4 > 1)).all()


def test_python_calls_do_not_grow_with_the_entities(game):
    def calls(count):
        world, made = populate(game.new_world(), count), []
        world.step(30)
        sys.setprofile(lambda *_: made.append(0))
        try:
            world.step(6)
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(1000) < 1.3 * calls(10)


@pytest.mark.parametrize(
    ("cell", "good", "bad", "cause"),
    [
        ("tween", "to: 1", "field: transform.xx", "no such field"),
        ("tween", "field: sprite.layer", "to: 40000", "does not fit"),
        ("tween", "field: sprite.color", "to: 4", "is a colour"),
        ("tween", "field: transform.x", "easing: bouncy", "not one of its values"),
        ("tween", "field: transform.x", "after: .", "wait for each other"),
        ("tween", "field: transform.x", "after: ..", "no tween"),
        ("tween", "field: sprite.width", "target: .", 'no "sprite"'),
        ("waypoint_path", "speed: 1", "points: 0,0 1;2", "not a point"),
        ("waypoint_path", "speed: 1", "route: ..", "not a polyline"),
        ("particle_emitter", "rate: 1", "prefab: nothing", "is unknown"),
    ],
)
def test_check_names_the_line(write_game, cli, monkeypatch, cell, good, bad, cause):
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    text = f"""
        children:
          - cells: {{tween: {{field: transform.x, to: 40000}}}}
          - cells:
              transform:
              {cell}:
                {good}
                {bad}
    """
    folder = write_game({"prefabs/a.yaml": "prefab: b", "prefabs/b.yaml": text})
    result = cli("check", folder, "--json")
    assert result.status == 1
    (problem,) = result.json()["problems"]
    assert (problem["file"], problem["line"]) == (str(folder / "prefabs/b.yaml"), 7)
    assert cause in problem["cause"]


def test_check_warns_of_a_missing_system(write_game, folder, cli):
    result = cli("check", folder, "--json")
    assert not result.status
    assert result.json()["warnings"] == []
    result = cli("check", write_game({"prefabs/a.yaml": "cells:\n  transform:\n  event_timer:"}), "--json")
    (warning,) = result.json()["warnings"]
    assert warning["line"] == 3 and "does not run RunTimers" in warning["cause"]
