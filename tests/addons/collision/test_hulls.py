"""Polygons and capsules against brute force, in a plain space and in one that wraps."""

import itertools
import math
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError

from ...net.predicted import Match, shooter
from .outlines import gap_round, rectangle, shape_of

SLOPE = {"shape": "polygon", "points": [[0, 0], [32, 0], [32, -32]]}
PERIODS = {"plain": (0, 0), "torus": (30, 20), "ring": (0, 20)}
scenes = st.tuples(st.sampled_from(list(PERIODS)), st.sampled_from([3, 8, 24]), st.integers(0, 2**32))


def build(games, space, count, seed):
    """A world, the shifts of its copies, and how far a result may be from brute force."""
    rng, (width, height) = np.random.default_rng(seed), PERIODS[space]
    world = games[space != "plain"].new_world()
    if space != "plain":
        wrap = world.resource("space_wrap")
        wrap.left, wrap.width, wrap.height = -7, width, height
    stretched = seed % 3 == 0
    parent = world.spawn(
        transform={"x": 2, "rotation": 1, "scale_x": -1.5, "scale_y": 0.7 if stretched else 1.5}
    )
    for _ in range(count):
        turns = (
            np.sort(rng.choice(24, rng.integers(3, 9), replace=False))[:: rng.choice([1, -1])] * math.tau / 24
        )
        points = np.stack([np.cos(turns), np.sin(turns)], 1) * rng.uniform(0.3, 3, 2) + rng.uniform(-3, 3, 2)
        collider = {"shape": rng.choice(["circle", "box", "polygon", "polygon", "capsule"]), "points": points}
        collider |= dict(zip(("radius", "width", "height"), rng.uniform(0, (1.5, 4, 6)), strict=True))
        scale = rng.uniform(0.5, 1.5, 2 if stretched else 1) * rng.choice([1, -1], 2)
        place = zip(
            ("x", "y", "rotation", "scale_x", "scale_y"), (*rng.uniform(-14, 14, 3), *scale), strict=True
        )
        entity = world.spawn(transform=dict(place), collider=collider)
        if rng.random() < 0.3:
            world.set_parent(entity, parent)
    laps = range(-4, 5)
    shifts = np.unique([complex(i * width, j * height) for i in laps for j in laps])
    return world, rng, shifts, 0.03 if stretched else 1e-9


def shapes_in(world):
    return {entity: shape_of(world, entity) for entity in world.query("collider").ids.tolist()}


def agree(found, gaps, slack):
    assert found == sorted(set(found))
    assert (
        {key for key in gaps if gaps[key] < -slack}
        <= set(found)
        <= {key for key in gaps if gaps[key] <= slack}
    )


def point(x, y, radius=0):
    return np.array([complex(x, y)]), radius


@pytest.fixture(scope="module")
def games(physics, torus):
    return physics, torus


@settings(max_examples=12)
@given(scenes)
def test_pairs(games, scene):
    world, _, shifts, slack = build(games, *scene)
    shapes = shapes_in(world)
    gaps = {(a, b): gap_round(shapes[a], shapes[b], shifts) for a, b in itertools.combinations(shapes, 2)}
    agree(list(map(tuple, world.spatial.pairs().tolist())), gaps, slack)


@settings(max_examples=12)
@given(scenes)
def test_queries_as_colliders_change(games, scene):
    world, rng, shifts, slack = build(games, *scene)
    spatial = world.spatial
    for change in range(4):
        shapes, (x, y, dx, dy), radius = shapes_in(world), rng.uniform(-15, 15, 4), rng.uniform(0, 5)

        def gaps(shape, shapes=shapes):
            return {entity: gap_round(shape, each, shifts) for entity, each in shapes.items()}

        spatial.nearest(np.arange(20), 0)  # Enough to have the grid and the tree built.
        away = gaps(point(x, y))
        agree(spatial.within(x, y, radius).tolist(), {key: away[key] - radius for key in away}, slack)
        assert away[spatial.nearest(x, y)] <= max(min(away.values()), 0) + slack
        agree(
            spatial.in_rectangle(x, y, x + dx, y + dy).tolist(),
            gaps((rectangle(x, y, x + dx, y + dy), 0)),
            slack,
        )

        hit, ray = spatial.ray(x, y, x + 2 * dx, y + 2 * dy), complex(dx, dy) / abs(complex(dx, dy))
        if hit.distance > 1e-6:
            assert min(gaps((complex(x, y) + ray * np.array([0, hit.distance - 1e-6]), 0)).values()) > -slack
        if hit.entity and hit.distance:
            end, normal = complex(x, y) + ray * hit.distance, complex(hit.normal_x, hit.normal_y)
            assert spatial.distance(end.real, end.imag, hit.x, hit.y) < 1e-9
            for step in (0, 1):
                out = gap_round((np.array([end + step * normal]), 0), shapes[hit.entity], shifts)
                assert out == pytest.approx(step, abs=slack + 1e-9)
        else:
            assert hit.distance == pytest.approx(
                0 if min(away.values()) < slack and hit.entity else 2 * math.hypot(dx, dy)
            )

        near = min(away, key=away.get)
        if change == 0:
            world.get(near, "transform").rotation += 2
        elif change == 1:
            world.get(near, "collider").points = [[-4, 0], [4, 1], [0, 5]]
            world.get(near, "collider").shape = "polygon"
        else:
            world.query("collider").collider.shape[:2] = "capsule"
            world.despawn(near)


@settings(max_examples=12)
@given(scenes)
def test_a_sweep_meets_what_lies_on_its_path(games, scene):
    world, rng, shifts, slack = build(games, scene[0], 8, scene[2])
    shapes, start, move = shapes_in(world), complex(*rng.uniform(0, 15, 2)), complex(*rng.uniform(-25, 25, 2))
    bullet = world.spawn(
        transform={"x": start.real, "y": start.imag},
        velocity={"x": 10 * move.real, "y": 10 * move.imag},
        collider={"shape": "capsule", "radius": 0.5, "height": 0, "swept": True, "layer": 2},
    )
    world.subscribe("contact_enter", (entered := []).extend)
    world.step()
    events = [each for each in entered if each.b == bullet]
    gaps = {key: gap_round((np.array([start, start + move]), 0.5), shapes[key], shifts) for key in shapes}
    agree(sorted(each.a for each in events), gaps, slack + 1e-4)
    for each in events:
        if gap_round((np.array([start]), 0.5), shapes[each.a], shifts) > 0.1:
            assert gap_round(point(each.x, each.y), shapes[each.a], shifts) == pytest.approx(
                0, abs=slack + 1e-4
            )
            assert (complex(each.normal_x, each.normal_y) * move.conjugate()).real > 0


def test_touching_counts_and_answers_are_exact(plain):
    world = plain.new_world()
    slope = world.spawn(transform={}, collider=SLOPE)
    hero = world.spawn(transform={"x": 38}, collider={"shape": "capsule", "radius": 6, "height": 28})
    assert world.spatial.pairs().tolist() == [[slope, hero]]
    assert world.spatial.within(16, -16, 0).tolist() == [slope]
    assert not world.spatial.within(15, -16, 0) and not world.spatial.in_rectangle(-np.inf, -np.inf, 15, -16)
    assert world.spatial.ray(38, -100, 38, 100).y == -14
    hit = world.spatial.ray(8, -100, 8, 100)
    assert (hit.y, hit.normal_x, hit.normal_y) == pytest.approx((-8, -(0.5**0.5), -(0.5**0.5)))
    world.get(slope, "collider").points[0] = (-32, 0)
    assert world.spatial.within(0, -15, 0).tolist() == [slope]
    for copy in pickle.loads(pickle.dumps(world)), world:
        copy.get(slope, "transform").scale_x = np.nan
        assert copy.spatial.nearest(0, 0) == hero and not copy.spatial.pairs()


def test_a_compiled_system_sees_its_own_turns(make_game):
    source = """
from cellengine import System

class Spin(System):
    cells = ["transform", "collider", "eye"]
    compiled = True

    def update(self, transform, collider, eye):
        collider.shape = "capsule"
        transform.rotation += 1.5707963267948966
        eye.sees = self.world.spatial.ray(transform.x - 20, 0, transform.x, 0).distance
"""
    files = {
        "game.yaml": "name: g\nsystems: [Spin]",
        "cells/eye.json": '{"sees": 0}',
        "systems/spin.py": source,
    }
    world = make_game(files).new_world()
    world.spawn_many(None, 3, transform={"x": [0, 50, 100]}, collider={"radius": 1, "height": 10}, eye={})
    for expected in (15, 19, 15):
        world.step()
        assert world.query("eye").eye.sees.tolist() == pytest.approx([expected] * 3)


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([[0, 0], [4, 0], [1, 1], [0, 4]], "concave"),
        ([[0, 0], [4, 4], [4, 0], [0, 4]], "sides cross"),
        ([[0, 10], [6, -8], [-9, 3], [9, 3], [-6, -8]], "sides cross"),
        ([[0, 0], [0.1, 0.3], [0.3, 0.9]], "no area"),
        ([[0, 0], [1, 1]], "no area"),
        ([[i, i * i] for i in range(9)], "9 corners, and the most is 8"),
    ],
)
def test_unsound_points_are_refused(plain, make_game, points, message):
    with pytest.raises(CellEngineError, match=f"(?s)rock.yaml:4.*{message}"):
        make_game({"prefabs/rock.yaml": f"cells:\n  collider:\n    shape: polygon\n    points: {points}"})
    world = plain.new_world()
    collider = world.get(world.spawn(transform={}, collider=SLOPE), "collider")
    with pytest.raises(CellEngineError, match=message):
        world.spawn_many(None, 2, collider={"points": np.array([points] * 2)})
    with pytest.raises(CellEngineError, match=message):
        collider.points = points
    assert collider.points == [(0, 0), (32, 0), (32, -32)]


def test_a_polygon_that_is_spoilt_in_place_fails_until_it_is_mended(plain):
    world = plain.new_world()
    slope = world.spawn(transform={}, collider=SLOPE)
    assert world.spatial.nearest(0, 0) == slope
    world.get(slope, "collider").points.append((20, -5))
    for ask in [world.spatial.pairs, lambda: world.spatial.nearest(0, 0)] * 2:
        with pytest.raises(CellEngineError, match=f"entity {slope}.*concave"):
            ask()
    world.get(slope, "collider").points.pop()
    assert world.spatial.nearest(0, 0) == slope


def test_a_closing_point_takes_no_room_and_a_game_may_allow_more(make_game):
    world = make_game({"cells/collider.json": '{"points": {"capacity": 12}}'}).new_world()
    points = [(i, i * i) for i in range(12)]
    cup = world.spawn(transform={}, collider={"shape": "polygon", "points": [*points, points[0]]})
    assert world.get(cup, "collider").points == points
    assert world.spatial.within([10, 11], 105, 0).tolist() == [[0, cup]]


def test_a_game_keeps_its_own_field_called_points(write_game):
    own = '{"points": 5, "shape": {"values": ["circle", "box"], "default": "box"}}'
    world = cellengine.load(write_game({"cells/collider.json": own})).new_world()
    coin = world.spawn(transform={}, collider={"shape": "capsule", "points": 7})
    assert world.get(coin, "collider").points == 7 and world.spatial.nearest(0, 0) == coin


def test_a_rollback_among_many_circles_takes_a_polygon_away_and_gives_it_back(plain):
    world = plain.new_world()
    first = world.spawn_many(None, 2000, transform={}, collider={})[0]
    without, hash_without = world.snapshot(), world.hash()
    world.add(first, "collider", **SLOPE)
    with_it = world.snapshot()
    world.restore(pickle.loads(pickle.dumps(without)))
    world.restore(with_it)
    assert world.spatial.within(30, -5, 0).tolist() == [first]
    world.restore(without)
    assert world.get(first, "collider").points == [] and world.hash() == hash_without
    world.restore(with_it)
    world.despawn(world.query("collider").ids)
    assert world.get(world.spawn_many(None, 2000, collider={})[0], "collider").points == []


def test_a_player_hits_a_polygon_as_it_was_turned_on_their_screen(make_game):
    match = Match(make_game(shooter(systems=["Steer"])), latency=0.1)
    slope = match.world.spawn(transform={"x": 100}, collider=SLOPE)
    match.run(30)
    match.world.get(slope, "transform").rotation = math.pi
    match.run(2)
    now, past = match.world.spatial, match.world.spatial.seen_by(match.client.player)
    assert past.within([130, 70], [-5, 5], 0).tolist() == [[0, slope]]
    assert now.within([130, 70], [-5, 5], 0).tolist() == [[1, slope]]


def test_a_capsule_stops_on_a_mirrored_slope_across_the_seam(torus):
    world = torus.new_world()
    world.spawn(transform={"x": 10, "y": 55, "scale_x": -1}, collider={**SLOPE, "response": "fixed"})
    capsule = {"shape": "capsule", "radius": 2, "height": 10, "response": "block"}
    hero = world.spawn(transform={"x": 10, "y": 25}, velocity={"x": -20, "y": 20}, collider=capsule)
    world.step(30)
    x, y, _ = world.world_position(hero)
    # The slope's side is y = x - 55 there, and the capsule's lower centre is 2 from it.
    assert 90 < x < 100 and (x - 55 - (y + 3)) / 2**0.5 == pytest.approx(2, abs=0.05)
