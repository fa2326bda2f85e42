"""A send looks only at the slots that have a cell, or had it at the last send."""

import tracemalloc


def test_a_large_cell_follows_its_few_holders_through_a_growing_world(make_game, make_rig):
    files = {"game.yaml": "name: a\nnet: {replicate: {fog: {seen: u8}, mark: {n: i32}}}"}
    files |= {
        "cells/fog.json": {"seen": {"type": "u8", "shape": [200]}},
        "cells/mark.json": {"n": {"type": "i32"}},
    }
    rig = make_rig(make_game(files))
    peer, world = rig.join(), rig.world
    first = world.spawn(mark={}, fog={"seen": [1] * 200})
    rig.send()
    tracemalloc.start()
    try:
        world.spawn_many(None, 50_000)
        last = world.spawn(mark={}, fog={"seen": [2] * 200})
        rig.send()
        assert tracemalloc.get_traced_memory()[1] < 30e6  # The cell's lanes for every slot would be 160 MB.
    finally:
        tracemalloc.stop()
    assert [peer.get(entity, "fog").seen[199] for entity in (first, last)] == [1, 2]
    world.remove(first, "fog")
    world.get(last, "fog").seen[7] = 0
    rig.send()
    assert not peer.world.has(peer.of(first), "fog")
    assert peer.get(last, "fog").seen[6:8].tolist() == [2, 0]
    world.remove(last, "fog")
    world.add(first, "fog")
    rig.send()
    assert not peer.world.has(peer.of(last), "fog")
    assert peer.get(first, "fog").seen.tolist() == [0] * 200
