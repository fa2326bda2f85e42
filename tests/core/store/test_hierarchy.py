"""Parents, children and world transforms."""

import math

import numpy as np
import pytest

from cellengine import NO_ENTITY, CellEngineError


def chain(world, length, **transform):
    ids = world.spawn_many(None, length, transform=transform)
    world.set_parent(ids[1:], ids[:-1])
    return ids


def test_a_child_follows_its_parent(world):
    parent = world.spawn(transform={"x": 100, "y": 50})
    child = world.spawn(transform={"x": 20}, node={"parent": parent})
    assert world.world_position(child) == (120, 50, 0)
    world.get(parent, "transform").rotation = math.pi / 2
    assert world.world_position(child) == pytest.approx((100, 70, 0), abs=1e-5)
    assert world.get(child, "transform").x == 20
    world.get(child, "node").parent = NO_ENTITY
    assert world.world_position(child) == (20, 0, 0)


def test_every_rotation_has_its_cosine_and_sine(world):
    sizes = np.repeat([1e-30, 1e-4, 1, 7, 1e3, 1e6, 1e7, 1e30], 2000)
    angles = np.random.default_rng(1).uniform(-sizes, sizes)
    angles = np.float32([*angles, *np.arange(-16, 17) * math.pi / 4])
    matrix = world.transforms(world.spawn_many(None, len(angles), transform={"rotation": angles})).matrix
    expected = [(math.cos(angle), math.sin(angle)) for angle in angles.tolist()]
    np.testing.assert_allclose(matrix[:, :, 0], expected, rtol=1e-12, atol=0)
    np.testing.assert_allclose(matrix[:, :, 0], expected, rtol=0, atol=2.3e-16)


def test_transforms_equal_products_of_matrices(world):
    rng, count = np.random.default_rng(5), 300
    local = {
        name: rng.uniform(-2, 2, count).astype(np.float32) for name in world.game.cells["transform"].fields
    }
    ids = rng.permutation(world.spawn_many(None, count))
    world.add(ids, "transform", **local)
    world.remove(ids[::7], "transform")
    expected = []
    for n, (x, y, z, angle, wide, high) in enumerate(np.array(list(local.values()), float).T):
        turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
        matrix = np.eye(4)
        if n % 7:
            matrix[:2, :2], matrix[:3, 3] = turn @ np.diag([wide, high]), (x, y, z)
        if n % 10:
            parent = rng.integers(n)
            world.set_parent(ids[n], ids[parent])
            matrix = expected[parent] @ matrix
        expected.append(matrix)
    placed, expected = world.transforms(ids[::-1]), np.array(expected[::-1])
    assert np.allclose(np.stack([placed.x, placed.y, placed.z], 1), expected[:, :3, 3])
    assert np.allclose(placed.matrix, expected[:, :2, :2])
    assert world.world_position(ids[-1]) == (placed.x[0], placed.y[0], placed.z[0])


def test_a_chain_ten_thousand_deep(world):
    ids = chain(world, 10_000, x=1)
    assert world.world_position(ids[-1]) == (10_000, 0, 0)
    with pytest.raises(CellEngineError, match="its own ancestor"):
        world.set_parent(ids[0], ids[-1])
    world.despawn(ids[10])
    assert (len(world), world.children(ids[9]).tolist()) == (10, [])


@pytest.mark.parametrize(
    "attempt",
    [
        "world.get(b, 'node').parent = b",
        "world.get(b, 'node').parent = c",
        "world.add(a, 'node', name='top', parent=c)",
        "world.set_parent([a, other], [other, a])",
        "world.query('node').node.parent = [c, b]",
        "world.query('node').node.parent[0] = c",
        "world.get(c, 'node').parent = 99",
        "world.spawn(node={'parent': 99})",
    ],
)
def test_cycles_and_dead_parents_are_refused_whole(world, attempt):
    a, b, c = chain(world, 3, x=1)
    other = world.spawn()
    before = world.hash()
    with pytest.raises(CellEngineError, match=r"node\.parent"):
        exec(attempt, {"world": world, "a": a, "b": b, "c": c, "other": other})
    assert (world.hash(), world.world_position(c), world.children(b).tolist()) == (before, (3, 0, 0), [c])


def test_parents_written_through_a_query_take_effect(world):
    a, b, c = chain(world, 3)
    world.query("node").node.parent = a
    assert world.children(a).tolist() == [b, c]
    world.despawn(b)
    assert world.alive(c)


def test_find(make_game):
    robot = "children: [{name: left, children: [{name: hand}]}, {name: right, children: [{name: hand}]}]"
    world = make_game({"prefabs/robot.yaml": robot}).new_world()
    first, second = world.spawn_many("robot", 2)
    right = world.find("right", under=second)
    assert world.get(right, "node").parent == second
    assert (
        world.find("right/hand", under=second) == world.find("hand", under=right) == world.children(right)[0]
    )
    assert (world.find("robot"), world.find("robot", under=first), world.find("foot")) == (first, None, None)
