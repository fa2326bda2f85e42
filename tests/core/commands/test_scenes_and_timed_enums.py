"""Scenes that hold persistent entities, and time in state as it is first written."""

import pytest

FILES = {
    "game.yaml": "name: g\nsystems: [Recruit, Notice, TimeInState]",
    "cells/guard.json": {"mode": {"type": "enum", "values": ["patrol", "stunned", "angry"], "timed": True}},
    "cells/order.json": {},
    "cells/aim.json": {"at": {"type": "entity"}, "also": {"type": "json", "ids": "*"}},
    "cells/count.json": {"$kind": "resource", "changes": 0, "guards": 0},
    "prefabs/dazed.yaml": "cells: {guard: {mode: stunned, mode_ticks: 10}}",
    "prefabs/cave.yaml": """
        children:
          - {name: hero, cells: {persistent: {}, guard: {}}, children: [{name: hand}]}
          - {cells: {persistent: {}, camera: {}}}
          - {name: bat, cells: {aim: {at: hero, also: [hero/hand]}}}
    """,
    "systems/all.py": """
        from cellengine import System

        class Recruit(System):
            cells = ["order"]
            compiled = True

            def update(self):
                self.remove("order")
                self.spawn(guard={"mode": "stunned", "mode_ticks": 10})

        class Notice(System):
            cells = changed = ["guard"]
            resources = ["count"]

            def on_enter(self):
                self.count.guards += 1

            def update(self, guard, count):
                count.changes += 1
    """,
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


@pytest.fixture
def world(game):
    return game.new_world()


def test_a_scene_does_not_make_its_persistent_entities_again(world):
    world.switch_scene("cave")
    hero, hand, size = world.find("hero"), world.find("hand"), len(world)
    world.get(hero, "guard").mode = "angry"
    world.switch_scene("cave")
    aim = world.get(world.find("bat"), "aim")
    assert (len(world), aim.at, aim.also, world.resource("count").guards) == (size, hero, [hand], 1)
    assert world.get(hero, "guard").mode == "angry"
    world.despawn(hero)
    world.switch_scene("cave")
    assert (len(world), world.get(world.find("hero"), "guard").mode) == (size, "patrol")


def test_an_entity_can_start_part_of_the_way_through_a_state(world):
    part_way = {"mode": "stunned", "mode_ticks": 10}
    world.spawn("dazed")
    world.spawn(guard=part_way)
    world.spawn_many(None, 2, guard=part_way)
    world.add(world.spawn(guard={}), "guard", **part_way)
    world.spawn_many(None, 2, order={})
    world.step(2)
    assert world.query("guard").guard.mode_ticks.tolist() == [12] * 7


def test_time_in_state_is_no_change(world):
    guard = world.get(world.spawn(guard={}), "guard")
    world.step(5)
    guard.mode = "angry"
    world.step(5)
    assert world.resource("count").changes == 2


CASCADES = {
    "compiled": """
        def update(self, guard):
            if guard.mode == "patrol" and guard.mode_ticks >= 3:
                guard.mode = "stunned"
            if guard.mode == "stunned" and guard.mode_ticks >= 2:
                guard.mode = "angry"
                guard.mode_ticks = 100
    """,
    "columns": """
        def update_all(self, guard):
            guard.mode[(guard.mode == "patrol") & (guard.mode_ticks >= 3)] = "stunned"
            roused = (guard.mode == "stunned") & (guard.mode_ticks >= 2)
            guard.mode[roused] = "angry"
            guard.mode_ticks[roused] = 100
    """,
}


@pytest.mark.parametrize("mode", ["compiled", "python", "columns"])
def test_time_in_state_is_the_new_states_straight_after_a_change(make_game, monkeypatch, mode):
    if mode == "python":
        monkeypatch.setenv("CELLENGINE_JIT", "0")
    head = "from cellengine import System\nclass Guard(System):\n        cells = ['guard']"
    files = {
        "game.yaml": "name: g\nsystems: [Guard, TimeInState]",
        "cells/guard.json": FILES["cells/guard.json"],
    }
    world = make_game(
        files | {"systems/guard.py": head + CASCADES.get(mode, CASCADES["compiled"])}
    ).new_world()
    guard, _, _ = world.get(world.spawn(guard={}), "guard"), world.spawn(), world.spawn(guard={})
    seen = [world.step() or (guard.mode, guard.mode_ticks) for _ in range(6)]
    assert seen[2:] == [("patrol", 3), ("stunned", 1), ("stunned", 2), ("angry", 101)]
    assert world.systems[0].mode == mode
    guard.mode = "patrol"
    assert guard.mode_ticks == world.gather([guard.eid], "guard", "mode_ticks")[0] == 0
