"""Assigning to one channel of a colour."""

import copy

import pytest

from cellengine import CellEngineError, Color

SYSTEM = """
    from cellengine import System

    class Fade(System):
        cells = ["sprite", "lamp"]
        resources = ["sky"]
        compiled = {compiled}

        def update(self, sprite, lamp):
            before = sprite.color
            sprite.color.a = 100
            sprite.color.r -= lamp.step
            sprite.color.g, sprite.color.b = before.a - 1, 2.0
            lamp.glow[1].b //= 5
            self.sky.tint.g -= 1
            self.sky.a += 1
            self.get_cell("lamp").glow[0].r = before.a // 2
"""


@pytest.fixture(scope="module", params=[True, False])
def fading(make_game, request):
    return make_game(
        {
            "game.yaml": "{name: test, systems: [Fade]}",
            "systems/fade.py": SYSTEM.format(compiled=request.param),
            "cells/lamp.json": {"step": 0, "glow": {"type": "color", "shape": [2]}},
            "cells/sky.json": {"$kind": "resource", "tint": {"type": "color"}, "a": 0},
        }
    )


def test_update_writes_channels_compiled_or_not(fading):
    world = fading.new_world()
    ids = world.spawn_many(None, 3, sprite={}, lamp={"step": [0, 4.5, 255.5]})
    world.step()
    assert world.gather(ids, "sprite", "color").tolist() == [[red, 254, 2, 100] for red in (255, 250, 0)]
    assert world.get(ids[0], "lamp").glow == ["#7fffff", "#ffff33"]
    assert (world.resource("sky").tint.g, world.resource("sky").a) == (252, 3)
    assert world.systems[0].handed_back == 0


@pytest.mark.parametrize(("step", "cause"), [(256, "out of range"), (float("nan"), "not a whole number")])
def test_a_channel_that_does_not_fit_raises(fading, step, cause):
    world = fading.new_world()
    world.spawn(sprite={}, lamp={"step": step})
    with pytest.raises(CellEngineError, match=cause):
        world.step()


def test_a_color_that_is_held_is_a_value(world):
    ai = world.get(world.spawn(ai={}), "ai")
    held, listed = ai.tint, [ai.tint]
    ai.tint.a = 1
    with pytest.raises(CellEngineError, match="is a value"):
        held.a = 2
    with pytest.raises(CellEngineError, match="is a value"):
        listed[0].a -= 2
    with pytest.raises(CellEngineError, match="is a value"):
        copy.deepcopy(ai.tint).a = 2
    assert (held, listed, ai.tint, held._replace(a=3)) == (
        "#fff",
        ["#fff"],
        "#ffffff01",
        Color(255, 255, 255, 3),
    )


def test_arrays_have_channels_and_take_text(world, six):
    ai = world.query("ai").ai
    ai.tint[:2] = "#f00"
    ai.tint.a = 100
    ai.tint.a[ai.tint.g == 0] -= 50
    ai.tint[5].b = 0
    assert [world.get(entity, "ai").tint for entity in six[::5]] == ["#ff000032", "#ffff0064"]
    assert (ai.tint == "#ff000032").tolist() == [True, True, False, False, False, False]


def test_check_finds_an_assignment_to_a_color_in_a_variable(write_game, cli):
    source = """from cellengine import System
class One(System):
    cells = ["sprite"]
    def update(self, sprite):
        tint, other = sprite.color, 0
        shade = sprite.color
        shade.a -= 1
        sprite.color.a = tint.a + other
class All(System):
    cells = ["sprite"]
    def update_all(self, sprite):
        shade = sprite.color
        shade.a = 1
"""
    folder = write_game({"game.yaml": "{name: test, systems: [One, All]}", "systems/fade.py": source})
    (problem,) = cli("check", folder, "--json").json()["problems"]
    assert (problem["line"], problem["fix"]) == (
        7,
        "Write sprite.color.a = 100, or shade = shade._replace(a=100).",
    )
