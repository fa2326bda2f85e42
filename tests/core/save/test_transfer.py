import copy
import json

import numpy as np
import orjson
import pytest

from cellengine import NO_ENTITY, CellEngineError
from cellengine.core.save.transfer import export_each
from cellengine.core.store.allocator import SLOT_MASK

FIRST = 2**32 + 1


def test_everything_exported_and_imported_again_is_the_same_plain_data(game, still, busy):
    data = still.export(still.query().ids)
    assert json.loads(json.dumps(data, allow_nan=False)) == data
    untouched = copy.deepcopy(data)
    ids = busy.import_(data)
    assert json.dumps(busy.export(ids)) == json.dumps(untouched) == json.dumps(data)


def test_references_are_remapped_or_emptied(game, still):
    other = game.new_world()
    other.spawn_many(None, 10)
    third, second = other.import_(still.export([3, 2]))
    assert (len(other), list(other.get(third, "arrays").friends)) == (12, [second, NO_ENTITY])
    assert other.get(second, "every").friend == NO_ENTITY, "it left the set"
    assert other.get(second, "every").u64 == 2**64 - 1
    first, third = other.import_(still.export([FIRST, 3]))
    assert other.get(third, "every").friend == NO_ENTITY, "its id is stale, though its slot is in the set"
    assert other.children(first).tolist() == [other.find("child")]


def test_a_child_alone_becomes_a_root_and_one_chosen_twice_comes_once(still):
    (child,) = still.import_(still.export(4))
    assert (still.get(child, "node").parent, still.get(child, "transform").x) == (NO_ENTITY, 1.5)
    child, first, again = still.import_(still.export([4, FIRST, 4]))
    assert (child, still.get(child, "node").parent, len(still)) == (again, first, 7)
    still.despawn(first)
    assert not still.alive(child)


def test_nothing_and_the_dead(still):
    before = still.hash()
    assert still.import_(still.export([])).tolist() == []
    with pytest.raises(CellEngineError, match="entity 1 is not alive"):
        still.export([2, 1])
    assert still.hash() == before


def test_on_enter_fires_and_resources_stay_behind(game, busy):
    other = game.new_world()
    (root,) = other.import_(busy.export(busy.query("health").ids[0]))
    assert (other.resource("tally").greeted, other.resource("tally").noticed) == (1, 0)
    assert other.get(other.find("pet", under=root), "every").friend == root


def test_inside_a_system_it_waits_for_the_end_of_the_system(game_with):
    source = """
        from cellengine import System

        class Clone(System):
            cells = ["node"]

            def update(self, node):
                ids = self.world.import_(self.world.export(self.eid))
                assert not self.world.alive(ids).any()
    """
    world = game_with({}, files={"systems/clone.py": source}, systems=["Clone"]).new_world()
    world.spawn(node={"name": "sheep"})
    world.step(2)
    assert world.query("node").node.name.tolist() == ["sheep"] * 4


def test_it_migrates_like_a_save(game_with):
    world = game_with({"c": {"v": 0, "old": 0}, "r": {"$kind": "resource", "n": 1}}).new_world()
    data = world.export(world.spawn_many(None, 2, c={"v": [1, 2]}))
    cells = {"d": {"$was": "c", "w": {"type": "i32", "was": "v"}}}
    with pytest.raises(CellEngineError, match=r"d\.old: the save holds this field"):
        game_with(cells).new_world().import_(data)
    step = "save['c']['v'] *= 10\nsave['r']['n'] += 1\nsave.despawn(save['c'].ids[0])"
    newer = game_with(cells, {"2": step}, version=2, dropped=["c.old"]).new_world()
    gone, kept = newer.import_(data)
    assert (gone, newer.get(kept, "d").w, len(newer)) == (NO_ENTITY, 20, 1)
    with pytest.raises(CellEngineError, match="the export is from a newer version of the game"):
        world.import_(newer.export(kept))


@pytest.mark.parametrize("data", [None, "{}", [], {}, {1: 2}])
def test_what_is_no_export(still, data):
    with pytest.raises(CellEngineError, match="not a cellengine export"):
        still.import_(data)


def test_exporting_each_gives_what_exporting_one_at_a_time_does(game, still, busy):
    still.import_(still.export(still.query().ids))
    weak = busy.query("health").ids[1]
    busy.store.table("health").columns["hp"].data[weak & SLOT_MASK] = -5
    assert "out_of_range" in json.dumps(busy.export(weak))
    for world in still, busy:
        ids = world.query().ids
        roots = np.setdiff1d(ids, np.concatenate([world.children(each) for each in ids.tolist()]))[::-1]
        texts = export_each(world.store, game.save_schema, roots & SLOT_MASK)
        assert len(texts) > 3 and texts == [orjson.dumps(world.export(each)) for each in roots]
