"""Waypoint paths, against plain interpolation."""

import math
import sys

import numpy as np
import pytest

from cellengine import CellEngineError


@pytest.mark.parametrize("mode", ["once", "loop", "ping_pong"])
def test_positions_match_interpolation(world, mode):
    random = np.random.default_rng(1)
    lines = [random.uniform(-20, 20, (count, 2)) for count in (2, 3, 9, 5)]
    speeds = [50, 7000, 130, -40]
    texts = [" ".join(f"{x}, {y}" for x, y in line.tolist()) for line in lines]
    ids = world.spawn_many(
        None, 4, transform={}, waypoint_path={"points": texts, "speed": speeds, "mode": mode}
    )
    for tick in range(1, 120):
        world.step()
        for e, line, speed in zip(ids, lines, speeds, strict=True):
            line = np.vstack([line, {"once": line[:0], "loop": line[:1], "ping_pong": line[-2::-1]}[mode]])
            marks = np.append(0, np.hypot(*np.diff(line, axis=0).T).cumsum())
            far = speed * tick / 60 if mode == "once" else speed * tick / 60 % marks[-1]
            expected = [np.interp(far, marks, axis) for axis in line.T]
            assert world.world_position(e)[:2] == pytest.approx(expected, abs=1e-4)


def test_it_ends_exactly_and_says_so_once(world, hear):
    heard = hear("path_finished", "entity")
    e = world.spawn(transform={}, waypoint_path={"points": "0,0 0,0 0.3,0.4 0.3,0.9", "speed": 1})
    dot = world.spawn(transform={}, waypoint_path={"points": "4,5"})
    world.step(70)
    assert heard == [(1, dot), (60, e)] and world.world_position(dot) == (4, 5, 0)
    assert world.world_position(e) == (np.float32(0.3), np.float32(0.9), 0)
    world.add(e, "waypoint_path", points="0,0 9,0", speed=60, from_here=True)
    world.step()
    assert world.get(e, "transform").x == pytest.approx(1.3) and not world.get(e, "waypoint_path").finished


def test_facing(world):
    path = {"points": "0,0 2.5,0 2.5,2", "speed": 60, "mode": "ping_pong", "face": [True, False]}
    e, other = world.spawn_many(None, 2, transform={"rotation": 1}, waypoint_path=path)
    turns = []
    for _ in range(8):
        world.step()
        turns.append(round(math.degrees(world.get(e, "transform").rotation)))
    assert turns == [0, 0, 90, 90, -90, -90, 180, 180] and world.get(other, "transform").rotation == 1


def test_a_route_is_followed_in_the_world_until_it_dies(world):
    shape = {"shape": "polygon", "points": [[0, 0], [4, 0], [4, 3]]}
    route = world.spawn(transform={"x": 100, "rotation": math.pi / 2}, map_object=shape)
    parent = world.spawn(transform={"x": 7, "y": 9, "rotation": 1, "scale_x": 2, "scale_y": 2})
    path = {"route": route, "speed": 60}
    ids = world.spawn_many(None, 3, transform={}, waypoint_path=path, node={"parent": [0, parent, 0]})
    world.step(5)
    assert np.allclose([world.world_position(e) for e in ids], (99, 4, 0), atol=1e-4)
    assert world.get(ids[1], "waypoint_path").heading == pytest.approx(math.pi - 1)
    world.step(7)
    assert world.world_position(ids[0]) == (100, 0, 0) and world.get(ids[0], "waypoint_path").finished
    world.add(ids, "waypoint_path", distance=0)
    world.despawn(route)
    world.step(2)
    assert world.world_position(ids[0]) == (100, 0, 0)


@pytest.mark.parametrize(
    ("points", "message"), [("", "no points"), ("0,0 5", '"5" is not a point'), ("0,nan", "not a point")]
)
def test_bad_points_raise(world, points, message):
    world.spawn(transform={}, waypoint_path={"points": points})
    with pytest.raises(CellEngineError, match=message):
        world.step()


def test_a_route_without_points_raises(world):
    world.spawn(transform={}, waypoint_path={"route": world.spawn()})
    with pytest.raises(CellEngineError, match="not a polyline"):
        world.step()


def test_an_arrival_in_the_tick_after_a_restart_is_told(world, hear):
    heard, e = hear("path_finished"), world.spawn(transform={}, waypoint_path={"points": "0,0 1,0"})
    world.step(5)
    world.add(e, "waypoint_path", points="0,0 1,0", distance=0)
    world.step(5)
    world.get(e, "waypoint_path").speed = -1000
    world.step(5)
    assert heard == [(1,), (6,), (11,)]


@pytest.mark.parametrize("points", [[1, 2], 5, "ab", {"x": 1}, [[0, 0, 0]], [["a", 1]]])
def test_a_route_must_be_pairs_of_numbers(world, points):
    route = world.spawn(transform={}, map_object={"points": points})
    world.spawn(transform={}, waypoint_path={"route": route})
    with pytest.raises(CellEngineError, match="not pairs of numbers"):
        world.step()


def test_a_follower_that_is_imported_without_its_route_stops(world):
    route = world.spawn(transform={}, map_object={"points": [[0, 0], [60, 0]]})
    e = world.spawn(transform={}, waypoint_path={"route": route, "speed": 60})
    world.step(5)
    [copy] = world.import_(world.export([e]))
    world.step(5)
    assert [world.get(each, "transform").x for each in (e, copy)] == [10, 5]


def test_no_path_is_read_again_when_texts_are_renumbered(world, monkeypatch):
    paths, read = sys.modules[type(world.system("FollowPaths")._lines).__module__], []
    points = [f"{x},0 {x},{10 + x} {x},999" for x in range(9)]
    ids = world.spawn_many(None, 9, transform={}, waypoint_path={"points": points, "speed": 60})
    world.step()
    original, query = paths.read_points, world.query("waypoint_path")
    monkeypatch.setattr(paths, "read_points", lambda text: read.append(text) or original(text))
    world.despawn(ids[::2])
    names = query.waypoint_path.following.names
    while query.waypoint_path.following.names is names:
        labels = [f"{world.tick} {each}" for each in range(2000)]
        world.despawn(world.spawn_many(None, len(labels), dial={"label": labels}))
        world.step()
    new = world.spawn(transform={}, waypoint_path={"points": "50,0 50,9"})
    world.step()
    assert read == ["50,0 50,9"] and world.get(new, "transform").x == 50
    assert world.gather(ids[1::2], "transform", "x").tolist() == [1, 3, 5, 7]
    assert world.gather(ids[1::2], "transform", "y").tolist() == [world.tick] * 4


def test_a_few_followers_move_to_the_same_bits_as_many(world):
    def play(world, seed, others):
        random, seen = np.random.default_rng(seed), []
        world.subscribe("path_finished", lambda events: seen.extend(events.entity.tolist()))

        def frame(**cells):
            numbers = dict(zip(("x", "y", "rotation", "scale_x"), random.uniform(-3, 3, 4), strict=True))
            return world.spawn(transform=numbers, **cells)

        route = frame(map_object={"shape": "polygon", "points": random.uniform(-9, 9, (3, 2)).tolist()})
        ways = {"route": route}, {"points": "0,0 0.1,7 -3,2.5"}, {"points": "4,5"}
        ids = [
            frame(
                waypoint_path={"mode": mode, "face": bool(seed % 2), "offset_x": 0.1, **way},
                node={"parent": frame() if seed % 3 else 0},
            )
            for mode in ("once", "loop", "ping_pong")
            for way in ways
        ]
        world.spawn_many(None, others, transform={}, waypoint_path={"points": "0,0 1,0", "mode": "loop"})
        for tick in range(48):
            if tick % 12 == 0:
                world.add(ids, "waypoint_path", speed=random.choice([0, 60, -47.3, 11.1, 9000], len(ids)))
            world.step()
            seen += [repr((world.get(e, "transform"), world.get(e, "waypoint_path").distance)) for e in ids]
            seen += [(world.get(e, "waypoint_path").heading, *world.world_position(e)) for e in ids]
        return seen

    for seed in range(4):
        assert play(world.game.new_world(), seed, 0) == play(world.game.new_world(), seed, 40)
