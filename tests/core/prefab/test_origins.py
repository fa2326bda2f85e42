"""Which prefab, node and instance an entity came from."""

import numpy as np
import pytest

import cellengine
from cellengine.app.inspection.recognise import origins_of

FILES = {
    "game.yaml": "name: camp\nsystems: [Muster]",
    "cells/health.json": {"hp": 10},
    "prefabs/orc.yaml": "cells: {health: {}}",
    "prefabs/rat.yaml": "cells: {health: {hp: 1}}",
    "prefabs/tent.yaml": "children: [{name: guard, prefab: orc}, {name: pole}]",
    "systems/muster.py": """
        from cellengine import System

        class Muster(System):
            def start(self):
                self.world.spawn("orc")

            def update(self):
                pass
    """,
}


@pytest.fixture
def world(write_game):
    return cellengine.load(write_game(FILES)).new_world()


def told(world, entity):
    origin = origins_of(world).of(entity)
    return origin and (origin.prefab.name, origin.node, origin.root)


def test_what_a_start_hook_spawned_is_known_and_later_spawns_only_once_someone_asks(world):
    unseen = world.spawn("rat")
    assert (told(world, 1), told(world, unseen)) == (("orc", 0, 1), None)
    rat, bare, tent = world.spawn("rat"), world.spawn(health={}), world.spawn("tent")
    assert (told(world, rat), told(world, bare)) == (("rat", 0, rat), None)
    assert told(world, world.find("pole")) == ("tent", 2, tent)
    world.despawn(rat)
    assert told(world, rat) is told(world, world.spawn()) is None


def test_many_at_once(world):
    origins = origins_of(world)
    tents = world.spawn_many("tent", 2)
    prefabs, which, nodes, roots = origins.of_many(np.array([1, tents[1] + 1, tents[0], 0, 999]))
    assert [prefabs[each].name for each in which[:3]] == ["orc", "tent", "tent"]
    assert which[3:].tolist() == [-1, -1]
    assert (nodes.tolist(), roots.tolist()) == ([0, 1, 0, 0, 0], [1, tents[1], tents[0], 0, 0])


def test_each_snapshot_has_the_origins_of_its_own_time(world):
    origins, empty = origins_of(world), world.snapshot()
    entity = world.spawn("rat")
    with_rat = world.snapshot()
    world.restore(empty)
    assert world.spawn("orc") == entity
    assert told(world, entity) == ("orc", 0, entity)
    for _ in range(100):
        world.despawn(world.spawn_many("rat", 1000))
    assert [(each.template.prefab.name, len(each.roots)) for each in origins.instances()] == [("orc", 2)]
    world.restore(with_rat)
    assert told(world, entity) == ("rat", 0, entity)
