"""The Animate system, on an atlas whose image does not exist."""

import math
import subprocess
import sys
from unittest.mock import Mock

import numpy as np
import pytest

from cellengine import CellEngineError
from cellengine.core.errors import from_game_code

DURATIONS = [100, 50, 250, 100]
TAGS = [
    {"name": "walk", "from": 0, "to": 2},
    {"name": "sway", "from": 1, "to": 3, "direction": "pingpong"},
    {"name": "twice", "from": 2, "to": 3, "direction": "reverse", "repeat": "2"},
]
FILES = {
    "game.yaml": "name: test\nstart: hero\nsystems: [Animate]\n",
    "prefabs/hero.yaml": "cells: {node: {name: hero}, sprite: {}, animation: {clip: hero#sway}}\n",
    "assets/hero.json": {
        "frames": {
            name: {"frame": {"x": 0, "y": 0, "w": 1, "h": 1}, "duration": duration}
            for name, duration in zip("abcd", DURATIONS, strict=True)
        },
        "meta": {"image": "absent.png", "frameTags": TAGS},
    },
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


@pytest.fixture
def world(game):
    return game.new_world()


def spawn(world, clip, **fields):
    return world.spawn(sprite={}, animation={"clip": f"hero#{clip}", **fields})


def watch(world, entity, ticks):
    """A letter for the frame after each tick, in upper case once the clip has finished."""
    seen = ""
    for _ in range(ticks):
        world.step()
        letter = world.get(entity, "sprite").texture[-1]
        seen += letter.upper() if world.get(entity, "animation").finished else letter
    return seen


def timeline(frames):
    """A letter for each sixtieth of a second, from time 0."""
    return "".join(frame * (DURATIONS["abcd".index(frame)] * 60 // 1000) for frame in frames)


@pytest.mark.parametrize(
    ("clip", "fields", "expected"),
    [
        ("walk", {}, timeline("abc" * 50)),
        ("walk", {"loop": False}, timeline("abc") + "CCC"),
        ("walk", {"speed": 2}, timeline("abc" * 4)[::2]),
        ("walk", {"speed": 0.1}, "".join(letter * 10 for letter in timeline("abca"))),
        ("walk", {"speed": 0}, "aaaa"),
        ("walk", {"speed": math.nan, "time": math.nan}, "aaaa"),
        ("walk", {"time": 0.1}, timeline("bcabc")),
        ("walk", {"speed": -1}, "." + timeline("cbacba")),
        ("walk", {"speed": -1, "loop": False}, "." + timeline("cba")[:-1] + "AAA"),
        ("sway", {}, timeline("bcdc" * 3)),
        ("sway", {"loop": False}, timeline("bcdcb") + "BBB"),
        ("twice", {}, timeline("dcdc") + "CCC"),
    ],
)
def test_each_frame_lasts_exactly_its_ticks(world, clip, fields, expected):
    assert watch(world, spawn(world, clip, **fields), len(expected) - 1) == expected[1:]


def test_the_start_prefab_has_its_frame_before_any_tick(world):
    assert world.get(world.find("hero"), "sprite").texture == "hero#b"


def test_switching_starts_the_clip_and_naming_it_again_does_not(world):
    entity = spawn(world, "twice")
    animation = world.get(entity, "animation")
    assert watch(world, entity, 50).endswith("C")
    animation.clip = "hero#walk"
    assert watch(world, entity, 4) == "aaaa"
    animation.clip = "hero#walk"
    assert watch(world, entity, 3) == "abb"
    animation.clip = animation.playing = "hero#sway"
    assert watch(world, entity, 1) == "c"
    animation.time = 0
    assert watch(world, entity, 3) == "bbc"
    animation.clip, world.get(entity, "sprite").texture = "", "own"
    assert watch(world, entity, 2) == "nn"


def test_a_scattered_crowd_plays_as_each_would_alone(game, world):
    rng = np.random.default_rng(1)
    clips, speeds = rng.choice(["walk", "sway", "twice"], 60).tolist(), rng.uniform(-3, 3, 60).tolist()
    ids = world.spawn_many(
        None, 60, sprite={}, animation={"clip": [f"hero#{c}" for c in clips], "speed": speeds}
    )
    world.remove(ids[::4], "animation")
    world.step(37)
    for index in range(1, 60, 4):
        alone = game.new_world()
        entity = spawn(alone, clips[index], speed=speeds[index])
        alone.step(37)
        for cell, field in (("sprite", "texture"), ("animation", "time"), ("animation", "finished")):
            assert getattr(world.get(ids[index], cell), field) == getattr(alone.get(entity, cell), field)


def test_a_large_crowd_out_of_step_shows_the_frames_of_the_timeline(world):
    starts, frames = np.arange(3000) % 24, np.array([f"hero#{letter}" for letter in timeline("abc")])
    world.remove(world.find("hero"), "animation")
    world.spawn_many(None, 3000, sprite={}, animation={"clip": "hero#walk", "time": starts / 60})
    for tick in range(1, 30):
        world.step()
        assert world.query("animation", "sprite").sprite.texture.tolist() == [*frames[(starts + tick) % 24]]


def test_a_save_and_a_snapshot_have_the_same_future(game, world, tmp_path):
    entity = spawn(world, "twice", speed=0.7)
    spawn(world, "walk", speed=-1.3)
    world.step(17)
    world.get(entity, "animation").clip = "hero#sway"
    world.save(tmp_path / "a.json")
    snapshot, loaded = world.snapshot(), game.load_world(tmp_path / "a.json")

    def future(each):
        return [(each.step(), each.hash()) for _ in range(40)]

    expected = future(world)
    world.restore(snapshot)
    assert future(world) == future(loaded) == expected


def test_an_unknown_clip_is_a_mistake_in_data_with_no_traceback(world):
    spawn(world, "wlak")
    with pytest.raises(CellEngineError, match=r'no clip "wlak". Did you mean "walk"\?') as caught:
        world.step()
    assert not from_game_code(caught.value)


def test_a_server_loads_no_image_library(game):
    script = f"""
import sys, cellengine
cellengine.load({str(game.folder)!r}).new_world().step(9)
assert not {{"PIL", "moderngl"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("speed", [1, -1, -2.5])
@pytest.mark.parametrize("clip", ["walk", "twice"])
def test_writing_zero_plays_it_again_in_either_direction(game, world, tmp_path, clip, speed):
    entity = spawn(world, clip, loop=False, speed=speed)
    first = watch(world, entity, 50)
    assert first[0].islower() and first[-1].isupper()
    for pace in (0, speed):  # Neither a pause nor a load starts it again.
        world.get(entity, "animation").speed = pace
        world.step()
    world.save(tmp_path / "a.json")
    world = game.load_world(tmp_path / "a.json")
    assert watch(world, entity, 2) == first[-2:]
    for ticks in (5, 50):
        world.get(entity, "animation").time = 0
        assert watch(world, entity, ticks) == first[:ticks]


def test_an_animation_that_is_drawn_before_its_first_tick_shows_its_first_frame(game, world):
    looks = [{"clip": "hero#twice"}, {}, {"clip": "hero"}, {"clip": "hero#walk"}]
    for animation, texture in zip(looks, ["", "", "", "hero#c"], strict=True):
        world.spawn(transform={}, sprite={"texture": texture}, animation=animation)
    before, assets = world.hash(), Mock(size=lambda name: (1, 1))
    (run,) = world.draw().frame(game.view, assets).passes[0].runs
    assert [run.sprites.textures[each] for each in run.sprites.texture] == ["hero#d", "", "hero#a", "hero#c"]
    assert world.hash() == before


@pytest.mark.parametrize(
    "method",
    [
        "compiled = True\n    def update(self, animation, transform):",
        "compiled = False\n    def update(self, animation, transform):",
        "def update_all(self, animation, transform):",
    ],
)
def test_a_clip_that_has_just_been_chosen_is_not_finished(make_game, method):
    code = f"""
from cellengine import System

class Die(System):
    cells = ["animation", "transform"]
    {method}
        transform.x = animation.finished * 1.0
        animation.clip = "hero#walk"
        transform.y = animation.finished * 1.0
"""
    files = {"game.yaml": "name: test\nsystems: [Die, Animate]", "systems/die.py": code}
    world = make_game(FILES | files).new_world()
    hero, other = spawn(world, "twice"), spawn(world, "twice")
    world.step(60)
    world.add(hero, "transform")
    world.step()
    assert world.world_position(hero)[:2] == (1, 0)
    row = world.get(other, "animation")
    assert row.finished is True
    row.clip = "hero#walk"
    assert row.finished is False and world.gather([other], "animation", "finished").tolist() == [False]
    assert watch(world, other, 2) == "aa"
