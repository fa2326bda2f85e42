"""The Collide and Forces systems. A tick is a tenth of a second."""

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError

WALL = {"shape": "box", "width": 0.2, "height": 100, "response": "fixed"}


def listen(world):
    entered, left = [], []
    world.subscribe("contact_enter", entered.extend)
    world.subscribe("contact_exit", left.extend)
    return entered, left


def ball(world, x, y=0, speed=(0, 0), body=None, **collider):
    cells = {"velocity": {"x": speed[0], "y": speed[1]}, "rigid_body": body or {}}
    return world.spawn(transform={"x": x, "y": y}, collider=collider, **cells)


def motion(world, entity):
    velocity = world.get(entity, "velocity")
    return pytest.approx((*world.world_position(entity)[:2], velocity.x, velocity.y), abs=1e-4)


def test_a_trigger_enters_once_and_exits_once(physics):
    world = physics.new_world()
    entered, left = listen(world)
    mover, gate = ball(world, -2, speed=(5, 0), layer=2), ball(world, 0, response="fixed")
    world.step(10)
    assert entered == [(1, gate, mover, -0.5, 0, 1, 0)] and left == [(6, gate, mover)]
    assert motion(world, mover) == (3, 0, 5, 0)


def test_a_reused_slot_is_a_new_contact(physics):
    world = physics.new_world()
    entered, left = listen(world)
    a, b = ball(world, 0), ball(world, 0)
    world.step()
    world.despawn(b)
    c = ball(world, 0)
    world.step(2)
    assert [event[:3] for event in entered] == [(0, a, b), (1, a, c)] and left == [(1, a, b)]


@pytest.mark.parametrize("shape", ["circle", "box"])
@pytest.mark.parametrize(("response", "after"), [("block", 0), ("push", 0), ("bounce", -2)])
def test_against_a_wall(physics, response, after, shape):
    world = physics.new_world()
    wall = world.spawn(transform={"x": 1.1}, collider=WALL)
    mover = ball(world, 0.3, speed=(4, 3), body={"restitution": 0.5}, response=response, shape=shape)
    world.step()
    assert motion(world, mover) == (0.5, 0.3, after, 3) and world.get(wall, "transform").x == np.float32(1.1)


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("push", "push", [(0.1, 0, 1, 0), (1.1, 0, 1, 0)]),
        ("bounce", "bounce", [(0.1, 0, -2, 0), (1.1, 0, 2, 0)]),
        ("block", "block", [(0, 0, 0, 0), (1, 0, 0, 0)]),
        ("block", "push", [(0.4, 0, 4, 0), (1.4, 0, 4, 0)]),
        ("push", "block", [(0, 0, 0, 0), (1, 0, 0, 0)]),
        ("fixed", "fixed", [(0.4, 0, 4, 0), (1, 0, 0, 0)]),
    ],
)
def test_one_walks_into_another_three_times_as_heavy(physics, first, second, expected):
    world = physics.new_world()
    both = ball(world, 0, speed=(4, 0), response=first), ball(world, 1, body={"mass": 3}, response=second)
    world.step()
    assert [motion(world, each) for each in both] == expected


def test_a_child_is_stopped_in_its_parents_axes(physics):
    world = physics.new_world()
    world.spawn(transform={"y": 3.1}, collider=WALL | {"width": 100, "height": 0.2})
    child = ball(world, 0, speed=(50, 0), response="block", swept=True)
    world.set_parent(child, world.spawn(transform={"rotation": np.pi / 2, "scale_x": 2}))
    world.step()
    assert motion(world, child) == (0, 2.5, 0, 0)


def test_a_swept_trigger_meets_everything_in_order(physics):
    world = physics.new_world()
    entered, left = listen(world)
    far, near = (world.spawn(transform={"x": x}, collider=WALL) for x in (70, 30))
    bullet = ball(world, 0, speed=(1000, 0), radius=0, swept=True, layer=2)
    ball(world, 0, 5, speed=(1000, 0), radius=0)
    world.step(2)
    assert [(event.a, event.b, round(event.x, 3)) for event in entered] == [
        (near, bullet, 29.9),
        (far, bullet, 69.9),
    ]
    assert len(left) == 2


def test_a_swept_solid_reaches_only_the_first_wall(physics):
    world = physics.new_world()
    entered, _ = listen(world)
    _, near = (world.spawn(transform={"x": x}, collider=WALL) for x in (70, 30))
    bullet = ball(world, 0, speed=(1000, 0), response="bounce", swept=True)
    world.step()
    assert motion(world, bullet) == (29.4, 0, -1000, 0) and [event.a for event in entered] == [near]


@pytest.mark.parametrize("response", ["block", "push", "bounce"])
def test_nothing_swept_leaves_a_room_with_thin_walls(physics, response):
    world, rng = physics.new_world(), np.random.default_rng(1)
    room = {"shape": "box", "response": "fixed", "width": [0.1, 0.1, 10, 10], "height": [10, 10, 0.1, 0.1]}
    world.spawn_many(None, 4, transform={"x": [-5, 5, 0, 0], "y": [0, 0, -5, 5]}, collider=room)
    collider = {"radius": 0.2, "layer": 2, "mask": 1, "response": response, "swept": True}
    world.spawn_many(None, 200, transform={}, velocity={}, collider=collider)
    balls = world.query("transform", "velocity")
    for _ in range(40):
        balls.velocity.x, balls.velocity.y = rng.normal(0, 300, (2, 200))
        world.step()
        assert 4.7 < max(abs(balls.transform.x).max(), abs(balls.transform.y).max()) < 4.76


@pytest.mark.parametrize("seed", range(5))
def test_sweeps_agree_with_many_small_steps(physics, seed):
    world, rng, count = physics.new_world(), np.random.default_rng(seed), 60
    entered, _ = listen(world)
    start, move = rng.uniform(-8, 8, (2, 3, count))
    box, size = rng.random(count) < 0.5, rng.uniform(0.1, 1, (4, count))
    collider = dict(zip(("width", "height", "radius", "z_height"), size * [[2], [2], [1], [9]], strict=True))
    collider |= {"shape": np.where(box, "box", "circle"), "swept": True}
    place, speed = (dict(zip("xyz", values, strict=True)) for values in (start, move * 10))
    ids = world.spawn_many(None, count, transform=place, velocity=speed, collider=collider)
    world.step()

    a, b = np.triu_indices(count, 1)
    x, y, z = (start[:, a] - start[:, b])[:, None] + (move[:, a] - move[:, b])[:, None] * np.c_[0:1:500j]
    w, h, r = (part[a] + part[b] for part in size[:3] * [box, box, ~box])
    apart = np.hypot((abs(x) - w).clip(0), (abs(y) - h).clip(0)) - r
    apart = np.maximum(apart, np.maximum(z - 9 * size[3, b], -z - 9 * size[3, a])).min(0)
    sure, possible = ({*zip(ids[a[apart <= gap]], ids[b[apart <= gap]], strict=True)} for gap in (0, 0.03))
    assert len(sure) > 20 and sure <= {(event.a, event.b) for event in entered} <= possible


def test_gravity_and_drag(physics):
    world = physics.new_world()
    stone = ball(world, 0, speed=(6, 0), body={"gravity_y": 30, "drag": 5})
    world.step()
    assert motion(world, stone) == (0.4, 0.2, 4, 2) and world.systems[0].mode == "compiled"


def crowd(game):
    world, rng, count = game.new_world(), np.random.default_rng(2), 150
    place, speed = (dict(zip("xy", rng.uniform(-6, 6, (2, count)), strict=True)) for _ in range(2))
    responses = rng.choice(["trigger", "fixed", "block", "push", "bounce"], count)
    collider = {"response": responses, "swept": rng.random(count) < 0.3}
    body = {"drag": 0.1, "gravity_y": 2, "mass": rng.integers(0, 3, count)}
    world.spawn_many(None, count, transform=place, velocity=speed, collider=collider, rigid_body=body)
    world.step(3)
    return world


def future(world):
    events = listen(world)
    world.step(5)
    return world.hash(), [list(each) for each in events]


def test_saves_rollback_and_python_give_the_same_future(physics, tmp_path, monkeypatch):
    world = crowd(physics)
    snapshot = world.snapshot()
    world.save(tmp_path / "save.json")
    expected = future(world)
    assert all(expected[1])
    world.restore(snapshot)
    assert future(world) == expected == future(physics.load_world(tmp_path / "save.json"))
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    slow = crowd(cellengine.load(physics.folder))
    assert slow.systems[0].mode == "python" and future(slow) == expected


@pytest.mark.parametrize("value", [3, "!", "AAAA"])
def test_damaged_memory_is_named(physics, value):
    world = physics.new_world(resources={"contact_memory": {"pairs": value}})
    with pytest.raises(CellEngineError, match=r"contact_memory\.pairs"):
        world.step()
