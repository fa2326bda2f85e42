"""What an edit takes out of a running game comes back as it was when the edit is undone."""

import pytest

import cellengine
from cellengine import Reloader
from cellengine.app.inspection.recognise import origins_of
from cellengine.core.prefab.capture import capture
from cellengine.core.prefab.origins import PrefabInstances
from cellengine.core.prefab.outline import Template

FISH = {
    "age": {"type": "i32"},
    "speed": 1,
    "friend": {"type": "entity"},
    "mood": {"type": "str", "transient": True},
}
BAG = {"items": {"type": "json", "default": []}, "size": 4}
POND = """
    children:
      - {name: carp, prefab: fish, children: [{name: fin}]}
      - {name: pike, prefab: fish}
"""
NO_CARP = {"prefabs/pond.yaml": "children: [{name: pike, prefab: fish}]"}
WITH_BAG = {"prefabs/fish.yaml": "cells: {fish: {speed: 2}, bag: {}}"}
NO_BAG = {"prefabs/fish.yaml": "cells: {fish: {speed: 2}}"}
WHOLE = {"cells/fish.json": FISH, "cells/bag.json": BAG, "prefabs/pond.yaml": POND, **WITH_BAG}


@pytest.fixture
def game(run):
    game = run(WHOLE)
    game.get(cell="bag").items.append("sword")
    return game


@pytest.mark.parametrize(
    "edits",
    [
        [NO_BAG],
        [NO_CARP],
        [NO_BAG, {"cells/bag.json": None}],
        [NO_CARP, NO_BAG, {"cells/bag.json": None}],
        [NO_CARP, NO_BAG, {"prefabs/pond.yaml": POND}],
        [NO_BAG, {"cells/bag.json": {"size": 4}}],
        [{"prefabs/pond.yaml": "# nothing\ncells: {}"}],
        [{"prefabs/fish.yaml": "cells: {}"}],
        [{"prefabs/fish.yaml": "cells: {fish: {}, bag: {}}"}],
        [{"prefabs/pond.yaml": "cells: {}"}, {"prefabs/fish.yaml": None}],
        [{"prefabs/fish.yaml": "cells: {fish: {speed: 2}, bag: {}, velocity: {x: 1}}"}],
        [{"prefabs/pond.yaml": "children: [{name: deep, children: [{name: pike, prefab: fish}]}]"}],
    ],
)
def test_undoing_edits_gives_the_same_entities_with_the_same_data(game, edits):
    world = game.world
    carp, pike = world.find("carp"), world.find("pike")
    prey = world.spawn("fish", node={"parent": world.find("fin")})
    game.get().mood, game.get().speed, game.get("pike").friend = "calm", 1, carp
    world.remove(pike, "bag")
    world.add(pike, "velocity", x=7)
    everyone = world.query().ids.tolist()
    before = world.export(1)
    for edit in (*edits, {}):
        game.edit(edit)
        world.despawn(world.spawn_many(None, 5))
    game.edit(WHOLE)
    assert (world.query().ids.tolist(), world.export(1)) == (everyone, before)
    assert game.get().mood == "calm"
    game.edit({"prefabs/fish.yaml": ("2", "5")})
    assert world.gather([carp, pike, prey], "fish", "speed").tolist() == [1, 5, 5]


@pytest.mark.parametrize("away", [NO_BAG, NO_CARP])
def test_what_comes_back_meets_the_edits_that_it_missed(game, away):
    step = (
        "def migrate(save):\n    save['bag']['items'] = [[*each, 'map'] for each in save['bag']['items']]\n"
    )
    game.edit(away)
    game.edit({"game.yaml": ("start", "version: 2\nstart"), "migrations/2.py": step})
    sack = {"$was": "bag", "items": BAG["items"], "room": {"type": "f32", "default": 9, "was": "size"}}
    fish = "cells: {fish: {speed: 3}, sack: {}}"
    game.edit(
        {
            "cells/bag.json": None,
            "cells/sack.json": sack,
            "prefabs/fish.yaml": fish,
            "prefabs/pond.yaml": POND,
        }
    )
    sack = game.get(cell="sack")
    assert (sack.items, sack.room, game.get().speed) == (["sword", "map"], 9, 3)


def test_it_is_refused_if_it_would_come_back_without_a_field(game):
    game.edit(NO_BAG)
    game.refuse({"cells/bag.json": {"size": 4}, **WITH_BAG}, "bag.items: what is put back holds this field")
    game.edit({"cells/bag.json": BAG})
    assert game.get(cell="bag").items == ["sword"]


def test_what_the_game_has_despawned_stays_dead_and_frees_what_was_set_aside_below_it(game):
    world = game.world
    other = world.spawn("pond")
    slot = world.find("carp", under=other)
    world.despawn(world.find("fin"))
    game.edit(NO_CARP)
    world.despawn(other)
    game.edit({"prefabs/pond.yaml": POND})
    assert (len(world), world.find("fin")) == (3, None)
    assert slot in world.spawn_many(None, 5) % 2**32


def test_hooks_hear_of_it_going_and_coming_with_its_data(run):
    hooks = """
        from cellengine import System

        class Swim(System):
            cells = ["bag"]

            def on_enter(self, bag):
                self.world.resource("log").lines.append(["enter", *bag.items])

            def on_exit(self, bag):
                self.world.resource("log").lines.append(["exit", *bag.items])
    """
    log = {"$kind": "resource", "lines": {"type": "json", "default": []}}
    game = run(WHOLE | {"systems/swim.py": hooks, "cells/log.json": log})
    game.world.despawn(game.world.find("pike"))
    game.get(cell="bag").items.append("sword")
    for edit in (NO_BAG, WITH_BAG, NO_CARP, {"prefabs/pond.yaml": POND}):
        game.edit(edit)
    assert game.world.resource("log").lines[3:] == [["exit", "sword"], ["enter", "sword"]] * 2


def test_a_save_made_meanwhile_opens_and_a_snapshot_keeps_what_is_set_aside(game, tmp_path):
    world = game.world
    game.edit(NO_CARP)
    world.save(tmp_path / "a.json")
    assert world.game.load_world(tmp_path / "a.json").hash() == world.hash()
    away = world.snapshot()
    for _ in range(2):
        game.edit({"prefabs/pond.yaml": POND})
        assert game.get(cell="bag").items == ["sword"]
        world.restore(away)
        assert world.find("carp") is None


def test_a_resource_keeps_a_value_that_its_default_had_for_a_while(run):
    game = run({"cells/purse.json": {"$kind": "resource", "gold": 5}})
    game.world.resource("purse").gold = 9
    for gold in (9, 5):
        game.edit({"cells/purse.json": {"$kind": "resource", "gold": gold}})
    assert game.world.resource("purse").gold == 9


@pytest.mark.parametrize("name", ["eel", "conger"])
def test_instances_follow_a_prefab_that_is_put_back_or_renamed(run, name):
    game = run({"prefabs/eel.yaml": "cells: {fish: {speed: 7}}"})
    eel = game.world.spawn("eel")
    game.edit({"prefabs/eel.yaml": None})
    game.edit({f"prefabs/{name}.yaml": "cells: {fish: {speed: 7}}"})
    game.edit({f"prefabs/{name}.yaml": ("7", "8")})
    assert game.world.get(eel, "fish").speed == 8


def test_a_live_tree_that_is_written_as_its_prefab_stays_as_it_is(game):
    world = game.world
    for speed in (3, 3, 4):
        world.spawn(fish={"speed": speed, "friend": world.find("carp")}, node={"parent": 1})
    world.despawn(world.find("pike"))
    game.loop.run(2)
    world.save_prefab(1, game.folder / "prefabs/pond.yaml")
    written, ids = capture(world.store, "pond", 1)
    origins_of(world).note(PrefabInstances(Template(written, world.game.cells), ids[:1], ids[None]))
    game.loop.run(2)
    before = world.hash()
    game.edit({})
    assert world.hash() == before
    game.edit({"prefabs/pond.yaml": ("speed: 4", "speed: 6")})
    assert world.query("fish").fish.speed.tolist() == [2, 3, 3, 6]


@pytest.mark.parametrize(
    ("before", "after", "ages"),
    [
        (":1 :2", ":9 :1 :2", [0, 1, 2]),
        (":1 x:5 :1", "x:5 :1", [2, 3]),
        (":1 :2 :2", ":2 :2 :2", [1, 2, 3]),
        ("a:1 b:1", "c:1 b:1", [1, 2]),
        ("a:1 b:1", "b:1 a:1", [2, 1]),
        ("a:1 b:2", "b:1 a:2", [1, 2]),
        ("a:1 b:2", "a:2 b:1", [1, 2]),
        ("a:1 b:1", "b:1 c:1", [2, 0]),
        ("a:1 b:1", "c:1", [0]),
        ("a:1 b:2", "c:3 b:2", [0, 2]),
        (":1 b:2", "b:2 :3", [2, 0]),
    ],
)
def test_which_children_are_the_same(run, before, after, ages):
    """Each is written name:speed. An age is a child's place before the edit, from 1, or 0 if it is new."""

    def pond(text):
        children = [
            {"cells": {"fish": {"speed": int(speed)}}} | ({"name": name} if name else {})
            for name, speed in (each.split(":") for each in text.split())
        ]
        return {"prefabs/pond.yaml": {"children": children}}

    game = run(pond(before))
    world = game.world
    world.scatter(world.children(1), "fish", "age", range(1, len(world.children(1)) + 1))
    game.edit(pond(after))
    in_order = world.children(1)[origins_of(world).of_many(world.children(1)).nodes.argsort()]
    assert world.gather(in_order, "fish", "age").tolist() == ages


def test_children_without_names_are_told_apart_in_a_loaded_save(run, tmp_path):
    def pond(*speeds):
        return {"prefabs/pond.yaml": {"children": [{"cells": {"fish": {"speed": each}}} for each in speeds]}}

    game = run(pond(3, 4))
    game.loop.run(5)
    game.edit(pond(2, 3, 4))
    game.loop.run(1)
    game.world.save(tmp_path / "a.json")
    game.world = game.world.game.load_world(tmp_path / "a.json")
    game.reloader = Reloader(cellengine.Loop(game.world))
    game.edit(pond(3, 4))
    fish = game.world.query("fish").fish
    assert (fish.speed.tolist(), fish.age.tolist()) == ([3, 4], [6, 6])


def test_a_follower_keeps_to_its_route_when_that_is_redrawn(run):
    pond = """
        children:
          - {name: beat, cells: {transform: {}, map_object: {points: [[0, 0], [60, 0]]}}}
          - {name: carp, cells: {transform: {}, waypoint_path: {route: beat, speed: 60}}}
    """
    game = run({"game.yaml": "name: pond\nstart: pond\nsystems: [FollowPaths]", "prefabs/pond.yaml": pond})
    game.loop.run(10)
    game.edit({"prefabs/pond.yaml": ("[60, 0]", "[0, 60]")})
    game.loop.run(10)
    assert game.world.world_position(game.world.find("carp")) == pytest.approx((0, 20, 0))


def test_paths_inside_json_follow_as_links_do(run):
    def pond(names, members):
        children = [{"name": name, "prefab": "fish"} for name in names]
        chief = {
            "name": names[0].upper(),
            "cells": {"shoal": {"members": members}, "fish": {"speed": len(names)}},
        }
        return {"prefabs/pond.yaml": {"children": [*children, chief]}}

    game = run({"cells/shoal.json": {"members": {"type": "json", "ids": "*"}}, **pond("ab", ["a", "b"])})
    for names, members in [("axb", "ab"), ("axb", "xa"), ("bx", "x"), ("axb", "xa")]:
        game.edit(pond(names, list(members)))
        assert game.get(names[0].upper(), "shoal").members == list(map(game.world.find, members))


@pytest.mark.parametrize(("edited", "same"), [("x: 5, y: 6, z: 9", True), ("x: 5, y: 8, z: 9", False)])
def test_a_child_that_is_renamed_and_edited_at_once_is_known_by_what_it_keeps(run, edited, same):
    level = "children: [{name: tree, cells: {transform: {}}}, {name: %s, cells: {transform: {%s}}}]"
    game = run(
        {"game.yaml": "name: a\nstart: level", "prefabs/level.yaml": level % ("orc", "x: 5, y: 6, z: 7")}
    )
    world, orc = game.world, game.world.find("orc")
    world.get(orc, "transform").rotation = 1
    game.edit({"prefabs/level.yaml": level % ("chief", edited)})
    chief = world.get(world.find("chief"), "transform")
    assert (chief.eid == orc, chief.rotation, chief.z) == (same, float(same), 9)
