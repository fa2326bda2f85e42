"""What saves hold of the engine's own cells and resources."""

import json

import pytest

from cellengine import CellEngineError

POOLED = {"prefabs/b.yaml": "{pool: {limit: 3}, cells: {transform: {}}}"}


def test_only_unused_standard_cells_are_left_out(make_game, path):
    world = make_game({"cells/mine.json": {}, "cells/sprite.json": {"glow": 0}}).new_world()
    world.despawn(world.spawn(velocity={}))
    entity = world.spawn(transform={})
    world.save(path)
    for document in (json.loads(path.read_bytes()), world.export([entity])):
        assert list(document["cells"]) == ["mine", "sprite", "transform"]
    assert world.game.load_world(path).hash() == world.hash()


def test_a_watched_cell_that_nobody_has_any_more_is_saved(make_game, path):
    source = """
        from cellengine import System
        class Watch(System):
            cells = changed = ["velocity"]
            def update_all(self, velocity): pass
    """
    world = make_game({"game.yaml": "name: t\nsystems: [Watch]", "systems/watch.py": source}).new_world()
    entity = world.spawn(velocity={})
    world.step()
    world.remove(entity, "velocity")
    world.save(path)
    assert world.game.load_world(path).hash() == world.hash()


def test_a_step_finds_the_cells_that_were_left_out(make_game, path):
    world = make_game().new_world()
    entity = world.spawn(transform={})
    world.save(path)
    step = """
        def migrate(save):
            assert "velocity" in save and list(save["velocity"]) == ["x", "y", "z"]
            save["velocity"]["x"] *= 2
            save.add(save.ids, "velocity", y=4)
    """
    later = make_game({"game.yaml": "name: test\nversion: 2", "migrations/2.py": step})
    assert later.load_world(path).get(entity, "velocity").y == 4


def test_bookkeeping_goes_with_its_feature(make_game, path):
    files = {"game.yaml": "name: test\nsystems: [Collide]", **POOLED}
    own = {"cells/pool_counts.json": {"$kind": "resource", "mine": 0}}
    world = make_game(files | own).new_world(resources={"pool_counts": {"mine": 7}})
    entity = world.spawn("b")
    world.save(path)
    assert make_game(own).load_world(path).resource("pool_counts").mine == 7
    with pytest.raises(CellEngineError, match="pool_counts"):
        make_game().load_world(path)
    world = make_game(files).new_world()
    world.spawn("b")
    world.save(path)
    assert make_game().load_world(path).alive(entity)


@pytest.mark.parametrize("pools", [{"b": {"spawned": "x"}}, {"b": {"peak": -1}}, {"b": 3}, [], None])
def test_damaged_pool_totals_are_refused_on_loading(make_game, path, pools):
    world = make_game(POOLED).new_world(resources={"pool_counts": {"pools": pools}})
    world.save(path)
    with pytest.raises(CellEngineError, match="are not counts"):
        world.game.load_world(path)
