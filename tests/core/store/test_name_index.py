"""`find` equals a search of every entity, whatever has been done to their names."""

import numpy as np
import pytest

NAMES = ["a", "b", "c", "a/b", ""]


def searched(world, path, under):
    nodes = {each: world.get(each, "node") for each in world.query("node")}
    nodes = {each: (node.name, node.parent) for each, node in nodes.items()}

    def is_below(entity):
        return entity in nodes and (under in (None, nodes[entity][1]) or is_below(nodes[entity][1]))

    def ends(entity, names):
        return (
            is_below(entity)
            and nodes[entity][0] == names[-1]
            and (not names[1:] or ends(nodes[entity][1], names[:-1]))
        )

    return next((each for names in ([path], path.split("/")) for each in nodes if ends(each, names)), None)


@pytest.mark.parametrize("seed", range(3))
def test_find_follows_renames_spawns_and_restores(make_game, seed):
    rng, world = np.random.default_rng(seed), make_game().new_world()
    world.spawn_many(None, 12, node={"name": rng.choice(NAMES, 12)})
    snapshot = world.snapshot()
    for step in range(120):
        ids, name = world.query("node").ids.tolist() or [world.spawn(node={})], str(rng.choice(NAMES))
        entity = int(rng.choice(ids))
        match rng.integers(10):
            case 0 | 1:
                world.spawn(node={"name": name, "parent": entity})
            case 2:
                world.spawn_many(None, 4, node={"name": name, "parent": entity})
            case 3:
                world.get(entity, "node").name = name
            case 4:
                world.query("node").node.name[rng.integers(len(ids))] = name
            case 5:
                world.scatter(ids[::3], "node", "name", name)
            case 6:
                world.add(entity, "node", name=name)
            case 7:
                world.despawn(entity) if step % 2 else world.remove(entity, "node")
            case 8:
                world.get(entity, "node").name = f"{step}" * 99_999  # Soon the texts get new codes.
            case _:
                snapshot = world.snapshot() if step % 2 else world.restore(snapshot) or snapshot
        for path in (name, "b/a", "c/c/a"):
            for under in (None, entity) if world.alive(entity) else (None,):
                assert world.find(path, under) == searched(world, path, under), (step, path, under)
