"""Routes for bodies of any size equal brute force."""

import itertools
import math

import numpy as np
import pytest

from cellengine import CellEngineError


def places(solid, across, down):
    """Where a block of tiles fits, by its top left one."""
    return ~np.lib.stride_tricks.sliding_window_view(solid, (down, across)).any((2, 3))


@pytest.mark.parametrize("seed", range(12))
def test_a_body_goes_as_a_point_does_among_the_places_where_it_fits(world_of, seed):
    rng, diagonal = np.random.default_rng(seed), seed % 3 > 0
    solid, (across, down) = rng.random((14, 15)) < 0.05, rng.integers(1, 5, 2).tolist()
    size = {"width": 8 * (across - 0.9 * (seed % 2)), "height": 4 * down, "diagonal": diagonal}
    fits, grid = places(solid, across, down), world_of(solid, (8, 4)).grid
    point = world_of(~fits, (8, 4), (4 * (across - 1), 2 * (down - 1))).grid
    x, y = (axis[fits] for axis in point.positions())
    costs = rng.integers(1, 4, len(x))
    point.set_cost(x, y, costs), grid.set_cost(x - 1, y - 1, costs)
    field, expected = grid.flow(x[9], y[9], **size), point.flow(x[9], y[9], diagonal=diagonal)
    assert np.allclose(field.distance(x + 3, y - 1), expected.distance(x, y))
    assert np.allclose(field.direction(x, y), expected.direction(x, y))
    paths = grid.path(x, y, x[9], y[9], **size), point.path(x, y, x[9], y[9], diagonal=diagonal)
    assert all(itertools.starmap(np.array_equal, zip(*paths, strict=True)))
    assert np.array_equal(
        grid.reachable(x[9], y[9], 9, **size), point.reachable(x[9], y[9], 9, diagonal=diagonal)
    )


@pytest.mark.parametrize("seed", range(10))
def test_a_circle_takes_just_the_steps_on_which_it_touches_no_wall(world_of, seed):
    rng, tile = np.random.default_rng(seed), np.array([(8, 8), (8, 5)][seed % 2])
    solid, radius = rng.random((16, 16)) < 0.03, 4.3 + 1.4 * seed
    grid = world_of(solid, tile.tolist()).grid
    walls = (np.argwhere(np.pad(solid, 1, constant_values=True))[:, ::-1] - 0.5) * tile
    nodes = np.stack(grid.positions(), -1).reshape(-1, 2) + tile / 2 * (np.ceil(2 * radius / tile) % 2 == 0)

    def is_clear(points):
        return np.hypot(*np.maximum(abs(points[:, None] - walls) - tile / 2, 0).T).min(0) >= radius

    nodes = nodes[is_clear(nodes)]
    for step in itertools.product((-tile[0], 0, tile[0]), (-tile[1], 0, tile[1])):
        expected = np.all([is_clear(nodes + part * np.array(step)) for part in np.linspace(0, 1, 41)], 0)
        near = grid.reachable(*nodes.T, math.hypot(*np.sign(step)), radius=radius)
        found = [
            tuple(end) in zip(x, y, strict=True) for end, (x, y, _) in zip(nodes + step, near, strict=True)
        ]
        assert len(nodes) and found == expected.tolist()


def test_a_circle_follows_a_flow_down_a_slanting_corridor_that_its_square_does_not_fit(world_of):
    world = world_of(abs(np.subtract.outer(range(9), range(9))) > 1)
    grid, cells = world.grid, {"velocity": {}, "grid_mover": {}, "collider": {"radius": 0.7}}
    assert grid.path(1, 1, 8, 8, radius=0.72) is None is grid.path(1, 1, 8, 8, width=1.4, height=1.4)
    assert grid.flow(8, 8, radius=0.72).distance(1, 1) == math.inf
    body = world.spawn(transform={"x": 0.8, "y": 1.2}, **cells)
    at, velocity = world.get(body, "transform"), world.get(body, "velocity")
    for _ in range(70):
        velocity.x, velocity.y = np.multiply(grid.flow(8, 8, radius=0.7).direction(at.x, at.y), 0.2)
        world.step()
    assert math.hypot(at.x - 8, at.y - 8) < 0.3


def test_a_large_body_gets_as_near_as_it_fits(world_of):
    grid = world_of("....#....\n....#....\n.........\n....#....\n....#....", (0.1, 0.1)).grid
    assert len(grid.path(0.05, 0.05, 0.85, 0.45, radius=np.float32(0.05))) == 9
    assert grid.path(0.15, 0.15, 0.75, 0.15, radius=0.051) is None
    assert np.allclose(grid.path(0.05, 0.05, 0.35, 0.45, radius=0.15)[[0, -1]], [[0.15, 0.15], [0.25, 0.35]])
    field = grid.flow(0.45, 0.05, radius=0.15)  # A wall, which it can touch from either side.
    assert np.allclose(field.distance([0.15, 0.75], 0.15), 0.1)
    assert np.allclose(field.direction(0.05, 0.05), math.sqrt(0.5))
    assert (
        grid.path(0.45, 0.25, 0.15, 0.15, radius=0.15) is None
        and grid.path(0.1, 0.1, 0.2, 0.2, width=1e9) is None
    )


@pytest.mark.parametrize("size", [-1, math.nan, math.inf])
def test_a_bad_size_is_refused(world_of, size):
    grid = world_of("..").grid
    for ask in (
        grid.flow,
        lambda *at, **body: grid.path(*at, 1, 0, **body),
        lambda *at, **body: grid.reachable(*at, 1, **body),
    ):
        with pytest.raises(CellEngineError, match="size"):
            ask(0, 0, width=size)


def maze(rng, side):
    """Corridors of one tile, each joined to the one above it or to its left."""
    solid = np.ones((2 * side - 1,) * 2, bool)
    solid[::2, ::2] = False
    for row, column in np.argwhere(~solid)[1:].tolist():
        up = not column or (row and rng.random() < 0.5)
        solid[row - up, column - (not up)] = False
    return solid


@pytest.mark.parametrize("shape", ["box", "circle"])
@pytest.mark.parametrize(
    ("tiles", "tile", "speed"), [(1, 32, 0.05), (1, 1, 0.3), (2, 0.1, 0.11), (3, 16, 0.2)]
)
def test_a_body_as_wide_as_the_corridors_follows_a_flow_through_them(world_of, shape, tiles, tile, speed):
    rng = np.random.default_rng(tiles)
    solid = np.kron(maze(rng, 3), np.ones((tiles, tiles), bool))
    world, size = world_of(solid, (tile, tile), (-7, 100)), tiles * tile
    body = {"radius": size / 2} if shape == "circle" else {"width": size, "height": size}
    x, y = (np.argwhere(~solid[::tiles, ::tiles])[:, ::-1] * size + size / 2 + (-7, 100)).T
    cells = {"velocity": {}, "grid_mover": {}, "collider": {"shape": shape, **body}}
    world.spawn_many(None, len(x), transform={"x": x, "y": y}, **cells)
    field, bodies = world.grid.flow(x[-1], y[-1], **body), world.query("transform", "velocity")
    for _ in range(int(1.5 * field.distance(x, y).max() / tile / speed)):
        across, down = field.direction(bodies.transform.x, bodies.transform.y)
        bodies.velocity.x, bodies.velocity.y = across * speed * tile, down * speed * tile
        world.step()
    assert np.hypot(bodies.transform.x - x[-1], bodies.transform.y - y[-1]).max() < tile / 2
