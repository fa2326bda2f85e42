"""Bodies slide, stop and bounce, and never enter or cross a wall."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError
from cellengine.addons.navigation import motion

ROOM = "......\n....#.\n....#.\n....#.\n......"
BOX = {"shape": "box", "width": 1, "height": 1}


def mover(world, at, velocity, response="slide", **cells):
    place, speed = dict(zip("xy", at, strict=True)), dict(zip("xy", velocity, strict=True))
    return world.spawn(transform=place, velocity=speed, grid_mover={"response": response}, **cells)


def depth(solid, x, y, half_width, half_height, radius):
    """How far each body is inside its worst tile, in tiles."""
    rows, columns = np.pad(solid, 1, constant_values=True).nonzero()
    gap_x = np.abs(x[:, None] - (columns - 0.5)) - 0.5 - half_width[:, None]
    gap_y = np.abs(y[:, None] - (rows - 0.5)) - 0.5 - half_height[:, None]
    gap = np.hypot(gap_x.clip(0), gap_y.clip(0)) + np.maximum(gap_x, gap_y).clip(None, 0)
    return (radius[:, None] - gap).max(1)


@settings(max_examples=60)
@given(st.integers(0, 2**32), st.sampled_from([1, 32, 0.3]), st.sampled_from(["slide", "stop", "bounce"]))
def test_no_body_enters_or_crosses_a_wall(world_of, seed, size, response):
    rng, count = np.random.default_rng(seed), 300
    solid = rng.random((9, 11)) < rng.choice([0.1, 0.4])
    world = world_of(solid, (size, size), (-100, 50))
    x, y = rng.random((2, count)) * [[11], [9]]
    box, (a, b) = rng.random(count) < 0.5, rng.choice([0, 0.1, 0.3, 0.5, 0.8], (2, count))
    body = np.array([a * box, b * box, a * ~box])
    fits = depth(solid, x, y, *body) < 0
    x, y, box, a, b, body = (each[..., fits] for each in (x, y, box, a * size, b * size, body))
    shapes = np.where(box, "box", "circle").tolist()
    world.spawn_many(
        None,
        len(x),
        transform={"x": x * size - 100, "y": y * size + 50},
        velocity={},
        collider={"shape": shapes, "radius": a, "width": 2 * a, "height": 2 * b},
        grid_mover={"response": response},
    )
    q = world.query("transform", "velocity", "grid_mover")
    # Open tiles are connected exactly if they have the same first goal among those that reach them.
    places = np.transpose(world.grid.to_world(*(~solid).nonzero()[::-1]))
    reach = lambda: np.array(  # noqa: E731
        [world.grid.flow(*place).goal(q.transform.x, q.transform.y) for place in places[::4]]
    )
    before = reach()
    for _ in range(8):
        move = rng.normal(size=(2, len(x))) * rng.choice([0, 0.05, 0.5, 5, 1e30], (2, len(x))) * size
        q.velocity.x, q.velocity.y = move
        start = np.array([q.transform.x, q.transform.y], float)
        world.step()
        end = np.array([q.transform.x, q.transform.y], float)
        deep = depth(solid, (end[0] + 100) / size, (end[1] - 50) / size, *body)
        assert (deep < 0.002).all() and not world.grid.solid_at(*end).any()
        free = ~q.grid_mover.touching
        assert np.allclose(end[:, free], (start + move)[:, free], atol=size / 100)
        if response == "stop":
            assert (deep[~free] > -0.26).all()
    assert np.array_equal(reach(), before)


@pytest.mark.parametrize("speed", [3, 1000, 3e38])
@pytest.mark.parametrize(("collider", "x"), [({"radius": 0.25}, 3.75), (BOX, 3.5), ({"radius": 0}, 3.998)])
def test_a_body_stops_against_the_wall(world_of, speed, collider, x):
    world = world_of(ROOM)
    entity = mover(world, (1.5, 2.5), (speed, 0), collider=collider)
    world.step()
    assert world.world_position(entity) == pytest.approx((x, 2.5, 0), abs=0.001)


@pytest.mark.parametrize(
    ("response", "y", "velocity"), [("slide", 3, (0, 1)), ("bounce", 3, (-4, 1)), ("stop", 2.5, (4, 1))]
)
def test_responses(world_of, response, y, velocity):
    world, heard = world_of(ROOM), []
    world.subscribe("wall_hit", heard.extend)
    entity = mover(world, (1.5, 2), (4, 1), response, collider=BOX)
    world.step()
    cell, speed = world.get(entity, "grid_mover"), world.get(entity, "velocity")
    assert world.world_position(entity) == (3.5, y, 0) and (speed.x, speed.y) == velocity
    assert (cell.touching, cell.normal_x, cell.normal_y) == (True, -1, 0)
    speed.x, speed.y = 1, 0
    world.step()
    assert [(e.entity, e.x, e.y, e.normal_x, e.column, e.row) for e in heard] == [(entity, 3.5, y, -1, 4, 2)]
    speed.x = -1
    world.step()
    assert (cell.touching, cell.normal_x) == (False, 0)


def test_bullets_die_at_walls_and_in_them(world_of):
    world = world_of(ROOM)
    bullets = [mover(world, at, (2, 0), "despawn") for at in [(3, 2), (4.9, 2), (5, 0.5), (1, 2)]]
    world.step()
    assert world.alive(bullets).tolist() == [False, False, False, True]


def test_a_circle_is_round_and_a_box_fits_a_gap_of_its_size(world_of):
    grid = world_of(ROOM).grid
    assert grid.slide(1, 0.7, 9, 0, radius=0.5) == pytest.approx((3.6, 0.7, -1, 0))
    assert grid.slide(1, 0.7, 9, 0, width=1, height=1) == (3.5, 0.7, -1, 0)
    assert grid.slide(1, 0.5, 9, 0, width=1, height=1) == (5.5, 0.5, -1, 0)
    with pytest.raises(CellEngineError, match="not finite"):
        grid.slide(1, 1, np.nan, 0)


@pytest.mark.parametrize(("x", "out"), [(3.9, 3.75), (4.3, 3.75), (4.7, 5.25), (-50, 0.25)])
def test_what_is_in_a_wall_is_moved_out(world_of, x, out):
    world = world_of(ROOM)
    entity = mover(world, (x, 2.5), (0, 0), collider={"radius": 0.25})
    world.step()
    assert world.world_position(entity) == pytest.approx((out, 2.5, 0))


def test_parents_count(world_of):
    world = world_of(ROOM)
    parent = world.spawn(transform={"x": 2, "y": 2})
    child = mover(world, (0, 0), (9, 0), collider=BOX, node={"parent": parent})
    orphan = mover(world, (0.5, 0.5), (9, 0), collider=BOX)
    world.step()
    assert (world.world_position(child), world.world_position(orphan)) == ((3.5, 2, 0), (5.5, 0.5, 0))
    world.get(parent, "transform").rotation = 1
    with pytest.raises(CellEngineError, match="rotated or scaled"):
        world.step()


def test_with_no_grid_it_moves_once_and_freely(game):
    world = game.new_world()
    entity = world.spawn(transform={}, velocity={"x": -3, "y": 2, "z": 1}, grid_mover={})
    world.step()
    assert world.world_position(entity) == (-3, 2, 1)


@settings(max_examples=15)
@given(st.integers(0, 2**32), st.sampled_from(["circle", "box"]))
def test_following_a_flow_field_gets_stuck_nowhere(world_of, seed, shape):
    rng = np.random.default_rng(seed)
    solid = rng.random((8, 8)) < 0.25
    solid[4, 4] = False
    world = world_of(solid)
    field, (x, y) = world.grid.flow(4.5, 4.5), rng.random((2, 100)) * 8
    keep = (field.goal(x, y) == 0) & ~world.grid.solid_at(x, y)
    body = {"shape": shape, "radius": 0.45, "width": 0.9, "height": 0.9}
    place = {"x": x[keep], "y": y[keep]}
    world.spawn_many(None, keep.sum(), transform=place, velocity={}, collider=body, grid_mover={})
    q = world.query("transform", "velocity")
    for _ in range(200):
        q.velocity.x, q.velocity.y = np.multiply(field.direction(q.transform.x, q.transform.y), 0.15)
        world.step()
    assert not field.distance(q.transform.x, q.transform.y).any()


@pytest.mark.parametrize("radius", [0, 0.3])
def test_running_into_a_wall_again_in_the_next_tick_is_a_new_contact(world_of, radius):
    world, heard = world_of(ROOM), []
    world.subscribe("wall_hit", lambda batch: heard.extend(batch.tick.tolist()))
    entity = mover(world, (0.5, 2.5), (9, 0), "stop", collider={"radius": radius})
    world.step(3)
    world.get(entity, "transform").x = 0.5
    world.step(3)
    assert heard == [0, 3]


@pytest.mark.parametrize("seed", range(8))
def test_a_crowd_moves_as_its_members_would_one_by_one(world_of, monkeypatch, seed):
    def run(many):
        monkeypatch.setattr(motion, "_MANY", many)
        rng, count, size = np.random.default_rng(seed), 1500, (1, 32, 0.3, 7)[seed % 4]
        corner = (-100, 50) if seed < 4 else (30_000, -9_000)
        world = world_of(rng.random((19, 21)) < 0.08, (size, 2 * size), corner)
        # Many start or end on the very edge of a tile.
        x, y = rng.integers(-8, 170, (2, count)) / 8 * [[size], [2 * size]] + np.array(corner)[:, None]
        speeds = rng.choice(
            [0, 0.125, -0.25, 0.4, -3, np.nan], (3, count), p=[0.3, 0.2, 0.2, 0.2, 0.09, 0.01]
        )
        ids = world.spawn_many(
            None,
            count,
            transform={"x": x, "y": y},
            velocity=dict(zip("xyz", speeds * size * [[1], [1], [seed % 2]], strict=True)),
            grid_mover={"response": rng.choice(["slide", "stop", "bounce", "despawn"], count).tolist()},
        )
        if seed:
            sizes = {name: rng.integers(0, 6, 1000) / 8 * size for name in ("radius", "width", "height")}
            world.add(ids[:1000], "collider", shape=rng.choice(["circle", "box"], 1000).tolist(), **sizes)
        world.remove(ids[::11], "grid_mover")
        world.set_parent(ids[1:200:9], ids[-2] if seed == 3 else world.spawn(transform={"x": size}))
        world.step(3)
        return world.hash()

    assert run(1) == run(10**9)
