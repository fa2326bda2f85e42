import dataclasses
import json

import numpy as np
import pytest

from cellengine.app.diff import Difference, diff

FIRST = 2**32 + 1


def setting(entity, cell, field, value):
    return lambda world: setattr(world.get(entity, cell), field, value)


def rebag(world):
    bag = world.get(2, "every").bag
    bag["z"] = bag.pop("z")


def reseed(world):
    world.store.seed = 1


CHANGES = {
    "rolls": (lambda world: world.random(), Difference("world", None, "rolls", 1, ((None, 2, 3),))),
    "seed": (reseed, Difference("world", None, "seed", 1, ((None, 2**64 - 1, 1),))),
    "generation": (
        lambda world: world.despawn(world.spawn()),
        Difference("world", None, "next_id", 1, ((None, 2**32 + 5, 2**33 + 5),)),
    ),
    "spawn": (lambda world: world.spawn(), Difference("entity", None, None, 1, ((2**32 + 5, False, True),))),
    "despawn": (lambda world: world.despawn(3), Difference("entity", None, None, 1, ((3, True, False),))),
    "tag": (lambda world: world.add(2, "frozen"), Difference("cell", "frozen", None, 1, ((2, False, True),))),
    "remove": (
        lambda world: world.remove(3, "arrays"),
        Difference("cell", "arrays", None, 1, ((3, True, False),)),
    ),
    "zero": (setting(4, "transform", "y", -0.0), Difference("field", "transform", "y", 1, ((4, 0.0, -0.0),))),
    "nan": (setting(3, "every", "f32", 0.1), Difference("field", "every", "f32", 1, ((3, "NaN", 0.1),))),
    "u64": (
        setting(2, "every", "u64", 2**64 - 2),
        Difference("field", "every", "u64", 1, ((2, 2**64 - 1, 2**64 - 2),)),
    ),
    "enum": (
        setting(2, "every", "mood", "calm"),
        Difference("field", "every", "mood", 1, ((2, "no", "calm"),)),
    ),
    "colour": (
        setting(3, "every", "tint", "#000"),
        Difference("field", "every", "tint", 1, ((3, "#ffffffff", "#000000ff"),)),
    ),
    "texts": (
        setting(3, "arrays", "labels", ["", "x"]),
        Difference("field", "arrays", "labels", 1, ((3, ["x", ""], ["", "x"]),)),
    ),
    "resource": (
        lambda world: world.resource("tally").log.append(1),
        Difference("resource", "tally", "log", 1, ((None, [], [1]),)),
    ),
}


@pytest.fixture
def twin(game, format_1):
    return game.load_world(format_1 / "save.json")


@pytest.mark.parametrize(("change", "expected"), CHANGES.values(), ids=CHANGES)
def test_each_change_alters_the_hash_and_is_named(still, twin, change, expected):
    assert (diff(still, twin), still.hash()) == ([], twin.hash())
    change(twin)
    assert still.hash() != twin.hash()
    assert diff(still, twin) == [expected]
    json.dumps(dataclasses.asdict(diff(twin, still)[0]), allow_nan=False)


def test_the_order_of_json_keys_counts(still, twin):
    rebag(twin)
    assert still.hash() != twin.hash()
    assert [(each.cell, each.field) for each in diff(still, twin)] == [("every", "bag")]


def test_what_a_changed_system_last_saw_counts(still, twin):
    still.get(FIRST, "health").hp = 7
    for world in (still, twin):
        world.step()
        world.get(FIRST, "health").hp = 7
    assert still.hash() != twin.hash()
    assert diff(still, twin) == [Difference("seen", "health", "hp", 1, ((FIRST, 7, 120),), "Notice")]
    for world in (still, twin):
        world.despawn(FIRST)
    assert (diff(still, twin), still.hash()) == ([], twin.hash())


def test_what_is_no_part_of_the_state_does_not_count(still, twin):
    snapshot = twin.snapshot()
    twin.spawn_many(None, 5000, sprite={"texture": "capacity"})
    twin.restore(snapshot)
    for world, texts in ((still, "abc"), (twin, "bac")):
        for text in texts:
            world.add(4, "every", label=text, i8=ord(texts[0]))
        world.get(2, "every").label = "a"
        world.remove(4, "every")
        world.add(FIRST, "every")
    twin.get(2, "every").scratch = 1
    twin.query("every").every.f32[-1:] = np.array([0xFFC12345], "u4").view("f4")
    twin.get(2, "every").bag  # noqa: B018 - thaws it
    twin.draw()
    assert (diff(still, twin), still.hash()) == ([], twin.hash())


def test_nor_do_the_order_of_fields_and_values_or_unused_cells(game_with):
    first = game_with({"c": {"a": 1, "e": {"type": "enum", "values": ["x", "y"]}}})
    second = game_with({"c": {"e": {"type": "enum", "values": ["y", "x"]}, "a": 2}, "b": {"s": "text"}})
    worlds = first.new_world(), second.new_world()
    for world in worlds:
        world.spawn(c={"a": 3, "e": "y"})
    assert (diff(*worlds), worlds[0].hash()) == ([], worlds[1].hash())


def test_worlds_of_two_schemas(game_with):
    first = game_with({"c": {"a": 0, "b": 0}, "r": {"$kind": "resource", "v": 0}}).new_world()
    second = game_with({"c": {"a": {"type": "i32"}}}).new_world()
    first.spawn(c={}), second.spawn(c={})
    assert first.hash() != second.hash()
    assert [(each.kind, each.field, each.examples) for each in diff(first, second)] == [
        ("schema", "a", ((None, "f32", "i32"),)),
        ("schema", "b", ((None, "f32", None),)),
        ("resource", None, ((None, True, False),)),
    ]


def test_a_limit_bounds_the_examples_but_not_the_count(game):
    worlds = game.new_world(), game.new_world()
    for x, world in enumerate(worlds):
        world.spawn_many(None, 100, transform={"x": x})
    worlds[1].despawn(1)
    assert diff(*worlds, limit=2)[1] == Difference("field", "transform", "x", 99, ((2, 0, 1), (3, 0, 1)))


@pytest.mark.parametrize(
    ("added", "used"),
    [
        ({"type": "bool", "default": True}, False),
        ({"type": "f32"}, 2.5),
        ({"type": "str"}, "a"),
        ({"type": "list", "of": {"type": "f32", "shape": [2]}, "capacity": 4}, [[0, 0]]),
    ],
)
def test_a_field_added_later_is_hashed_only_once_it_is_used(make_game, added, used):
    def world_of(cell):
        world = make_game({"game.yaml": "name: g", "cells/c.json": json.dumps(cell)}).new_world()
        world.spawn_many(None, 2, c={"a": 3})
        return world

    old, new = world_of({"a": 0}), world_of({"a": 0, "b": added | {"since": "2"}})
    assert old.hash() == new.hash() != world_of({"a": 0, "b": added}).hash()
    new.get(2, "c").b = used
    assert old.hash() != new.hash()
