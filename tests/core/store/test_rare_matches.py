"""In a large world, a query that few can match is checked against those few."""

import random

from cellengine.core.store import masks


def test_a_rare_match_follows_every_change(make_game, monkeypatch):
    monkeypatch.setattr(masks, "LARGE", 0)
    world, choose = make_game().new_world(), random.Random(1).choice
    query = world.query("camera", "transform", without=["velocity"])
    ids, sizes = world.spawn_many(None, 6, transform={}, camera={}).tolist(), set()
    snapshot = world.snapshot()
    for turn in range(600):
        world.despawn(world.spawn(transform={}))
        choose([world.add, world.remove])(choose(ids), choose(["camera", *["transform", "velocity"] * 4]))
        if turn % 50 == 49:
            world.restore(snapshot)
        cells = {entity: set(world.cells_of(entity)) - {"node"} for entity in ids}
        assert query.ids.tolist() == [entity for entity in ids if cells[entity] == {"camera", "transform"}]
        sizes.add(len(query))
    assert len(sizes) > 3
