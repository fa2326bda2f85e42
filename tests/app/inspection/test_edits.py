"""Edits are checked, and are all or nothing."""

import math

import pytest

from cellengine import CellEngineError
from cellengine.app.inspection import browse
from cellengine.app.inspection.editor import Editor


def test_every_value_that_is_shown_can_be_sent_back(world, hero):
    world.add(hero, "mover", big=2**64 - 1, pair=[0.1, math.inf], bag={"a": ["NaN"]}, label="NaN")
    world.add(hero, "transform", z=math.nan)
    digest = world.hash()
    for cell, fields in browse.detail(world, hero)["cells"].items():
        for field, value in fields.items():
            Editor(world).set_fields(hero, cell, {field: value})
    assert world.hash() == digest


def test_fields_of_entities_and_resources(world, hero):
    Editor(world).set_fields(hero, "mover", {"big": "18446744073709551615"})
    Editor(world).set_fields(0, "score", {"heard": 7})
    assert (world.get(hero, "mover").big, world.resource("score").heard) == (2**64 - 1, 7)


def test_structure(world, hero):
    hat, spark = world.find("hat"), Editor(world).spawn("spark", at=(1, 2))
    Editor(world).add_cell(spark, "node")
    Editor(world).set_fields(spark, "node", {"parent": hero})
    assert world.world_position(spark) == (11, 2, 0)
    Editor(world).set_fields(hat, "node", {"parent": 0})
    Editor(world).add_cell(hat, "velocity")
    Editor(world).remove_cell(hat, "transform")
    Editor(world).despawn(hero)
    assert (world.cells_of(hat), world.alive(spark)) == (("node", "velocity"), False)
    assert world.cells_of(Editor(world).spawn()) == ("node", "transform")
    cave = Editor(world).switch_scene("cave")
    assert (len(world), world.find("cave")) == (2, cave)


@pytest.mark.parametrize(
    ("edit", "arguments", "message"),
    [
        (Editor.set_fields, (2, "mover", {"hp": -1}), "out of range"),
        (Editor.set_fields, (2, "mover", {"hp": "many"}), "not a number"),
        (Editor.set_fields, (2, "mover", {"mode": "wlid"}), 'Did you mean "wild"'),
        (Editor.set_fields, (2, "mover", {"pair": [1, 2, 3]}), "shape"),
        (Editor.set_fields, (2, "mover", {"hpp": 1}), 'Did you mean "hp"'),
        (Editor.set_fields, (3, "mover", {"hp": 1}), "mover"),
        (Editor.set_fields, (99, "mover", {"hp": 1}), "not alive"),
        (Editor.set_fields, (1, "node", {"parent": 3}), "own ancestor"),
        (Editor.set_fields, (2, "sprite", {"texture": "nowhere"}), "nowhere"),
        (Editor.set_fields, (0, "game_state", {"current": "over"}), "only the engine"),
        (Editor.add_cell, (2, "score"), "is a resource"),
        (Editor.remove_cell, (2, "nothing"), "unknown"),
        (Editor.despawn, (99,), "not alive"),
        (Editor.set_fields, (2, "node", {"parent": 99}), "not alive"),
        (Editor.add_cell, (2, "tile_layer"), "map .* was not found"),
        (Editor.spawn, ("sprak",), 'Did you mean "spark"'),
        (Editor.switch_scene, ("nowhere",), "The prefabs are"),
    ],
)
def test_a_mistake_is_named_and_changes_nothing(world, edit, arguments, message):
    digest = world.hash()
    with pytest.raises(CellEngineError, match=message):
        edit(Editor(world), *arguments)
    assert world.hash() == digest


@pytest.mark.parametrize("edit", [Editor.spawn, Editor.switch_scene])
def test_a_prefab_that_cannot_be_drawn_is_refused(make_game, edit):
    world = make_game({"prefabs/blot.yaml": "cells: {transform: {}, sprite: {texture: inkk}}"}).new_world()
    with pytest.raises(CellEngineError, match="inkk"):
        edit(Editor(world), "blot")
    assert len(world) == 0


def test_a_world_that_cannot_be_drawn_already_can_still_be_edited(world, hero):
    world.get(hero, "sprite").texture = "nowhere"
    Editor(world).set_fields(hero, "mover", {"hp": 9})
    assert world.get(hero, "mover").hp == 9


def test_an_edit_whose_hook_raises_is_undone(world, hero):
    digest = world.hash()
    with pytest.raises(ValueError, match="cursed"):
        Editor(world).add_cell(hero, "cursed")
    assert world.hash() == digest
