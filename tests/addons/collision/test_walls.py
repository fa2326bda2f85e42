"""Solids against fixed colliders. A tick is a tenth of a second."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

RESPONSES = ["block", "push", "bounce"]


def walls(world, x, y, width, height, **collider):
    collider |= {"shape": "box", "response": "fixed", "width": width, "height": height}
    return world.spawn_many(None, np.broadcast(x, y).size, transform={"x": x, "y": y}, collider=collider)


def solid(world, x, y=0, speed=0, **collider):
    return world.spawn(transform={"x": x, "y": y}, velocity={"x": speed}, collider={"radius": 1} | collider)


def motion(world, entity):
    velocity = world.get(entity, "velocity")
    return (*world.world_position(entity)[:2], velocity.x, velocity.y)


@pytest.mark.parametrize("swept", [False, True])
@pytest.mark.parametrize("shape", ["box", "circle"])
@pytest.mark.parametrize("layout", ["row", "column", "thick", "ragged", "inexact"])
def test_a_row_of_boxes_is_one_wall(physics, layout, shape, swept):
    world, unit = physics.new_world(), 0.013 if layout == "inexact" else 1
    along, into = "yx" if layout == "column" else "xy"
    at = np.random.default_rng(0).permutation(40) * 16.0
    depth = 16 + at % 48 if layout == "ragged" else 16
    for row in range(2 if layout == "thick" else 1):
        place = {along: at * unit, into: (8 + depth / 2 + 16 * row) * unit}
        size = {along: 16 * unit, into: depth * unit}
        walls(world, place["x"], place["y"], size["x"], size["y"])
    speed, press = np.array([[10, -10, 7, -7, 33, -33, 3], [10, 10, 30, 30, 5, 5, 50]]) * unit
    collider = {"shape": shape, "response": "block", "swept": swept, "layer": 2, "mask": 1}
    collider |= {"width": 16 * unit, "height": 16 * unit, "radius": 8 * unit}
    world.spawn_many(None, len(speed), transform={along: 300 * unit}, velocity={}, collider=collider)
    walkers = world.query("transform", "velocity")
    for _ in range(60):
        getattr(walkers.velocity, along)[:], getattr(walkers.velocity, into)[:] = speed, press
        world.step()
        assert getattr(walkers.velocity, along) == pytest.approx(speed, rel=1e-4)
    assert getattr(walkers.transform, along) == pytest.approx(300 * unit + 6 * speed, abs=0.01 * unit)
    assert getattr(walkers.transform, into) == pytest.approx(0, abs=0.001 * unit)


@pytest.mark.parametrize(("x", "radius", "swept"), [(28, 8, False), (28, 8, True), (24, 0, True)])
def test_a_ball_comes_straight_back_from_a_seam(physics, x, radius, swept):
    world = physics.new_world()
    walls(world, np.arange(4) * 16, 16, 16, 16)
    ball = solid(world, x, 7 - radius, radius=radius, response="bounce", swept=swept)
    world.get(ball, "velocity").y = 50
    world.step()
    assert motion(world, ball) == pytest.approx((x, 8 - radius, 0, -50), abs=1e-4)


@pytest.mark.parametrize("swept", [False, True])
@pytest.mark.parametrize("shover", ["block", "fixed"])
@pytest.mark.parametrize("speed", [20, 50, 100])
def test_a_ball_is_not_squeezed_through_a_wall(physics, speed, shover, swept):
    world = physics.new_world()
    walls(world, 10, 0, 1, 100)
    ball, other = (
        solid(world, 8.5, response="push", swept=swept),
        solid(world, 0, response=shover, swept=True),
    )
    for _ in range(6 if shover == "block" else 100 // speed):
        world.get(other, "velocity").x = speed
        world.step()
        assert world.world_position(ball)[0] <= 8.5001


@pytest.mark.parametrize(("layer", "expected"), [(1, 3.9), (2, 10.1)])
def test_a_shove_ends_at_a_wall_that_was_no_neighbour(physics, layer, expected):
    world = physics.new_world()
    walls(world, 4.1, 0, 0.2, 0.2, layer=layer, mask=4)
    ball = solid(world, 1, radius=0.1, response="push", layer=5, mask=1)
    solid(world, 0, radius=10, response="block")
    world.step()
    assert motion(world, ball) == pytest.approx((expected, 0, 0, 0), abs=1e-4)


@pytest.mark.parametrize("response", RESPONSES)
@pytest.mark.parametrize("seed", range(3))
def test_a_queue_keeps_its_order_at_a_wall(physics, response, seed):
    world, places = physics.new_world(), np.random.default_rng(seed).permutation(6)
    walls(world, 10, 0, 1, 100)
    queue = [solid(world, 8 - 2.5 * place, speed=500, response=response, swept=True) for place in places]
    world.step()
    assert world.gather(queue, "transform", "x") == pytest.approx(8.5 - 2 * places, abs=1e-4)


def test_a_swept_paddle_carries_what_it_meets(physics):
    world = physics.new_world()
    solid(world, 0, speed=200, response="fixed", swept=True)
    ball = solid(world, 5, response="bounce")
    world.step()
    assert motion(world, ball) == pytest.approx((22, 0, 400, 0), abs=1e-4)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    speed=st.sampled_from([0, 20, 200, 3000]),
    thickness=st.sampled_from([0.02, 1]),
    tiles=st.sampled_from([1, 7]),
    centre=st.sampled_from([0, 1000.3]),
)
def test_nothing_leaves_a_closed_arena(physics, seed, speed, thickness, tiles, centre):
    world, rng, count = physics.new_world(), np.random.default_rng(seed), 40
    length = 21 / tiles
    along = centre + (np.arange(tiles) + 0.5) * length - 10.5
    for side in (centre - 10, centre + 10):
        walls(world, along, side, length, thickness)
        walls(world, side, along, thickness, length)
    collider = dict(zip(("radius", "width", "height"), rng.uniform(0.05, 2, (3, count)), strict=True))
    collider |= {"shape": rng.choice(["circle", "box"], count), "response": rng.choice(RESPONSES, count)}
    swept = collider["swept"] = rng.random(count) < 0.7
    place = dict(zip("xy", centre + rng.uniform(-7, 7, (2, count)), strict=True))
    mass = {"mass": 10 ** rng.uniform(-2, 2, count)}
    world.spawn_many(None, count, transform=place, velocity={}, collider=collider, rigid_body=mass)
    crowd = world.query("transform", "velocity", "collider")
    box = collider["shape"] == "box"
    reach = np.where(box, np.array([collider["width"], collider["height"]]) / 2, collider["radius"])
    for tick in range(30):
        velocity = [crowd.velocity.x, crowd.velocity.y] if tick % 5 else rng.normal(0, speed, (2, count))
        # Those that are not swept move only by being shoved.
        crowd.velocity.x, crowd.velocity.y = np.array(velocity) * swept
        world.step()
        edges = abs(np.array([crowd.transform.x, crowd.transform.y]) - centre) + reach
        assert edges.max() <= 10 - thickness / 2 + 0.005


def test_a_shove_ends_at_one_of_a_distant_crowd_of_walls(physics):
    world = physics.new_world()
    walls(world, 4.1 + np.arange(5000), 0, 0.2, 0.2, layer=2, mask=4)
    ball = solid(world, 1, radius=0.1, response="push", layer=5)
    solid(world, 0, radius=10, response="block")
    world.step()
    assert motion(world, ball) == pytest.approx((3.9, 0, 0, 0), abs=1e-4)
