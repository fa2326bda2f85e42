"""Sight, paths and flow fields equal brute force."""

import heapq
import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine.core import limits

SEEDS, SIZES = st.integers(0, 2**32), st.sampled_from([(1, 1), (32, 32), (16, 4)])


def scatter(seed):
    rng = np.random.default_rng(seed)
    return rng, rng.random(rng.integers(1, 12, 2)) < rng.choice([0.1, 0.3, 0.45])


def legal(solid, a, b, diagonal):
    (x, y), (u, v) = a, b
    if not (0 <= v < solid.shape[0] and 0 <= u < solid.shape[1] and max(abs(x - u), abs(y - v)) == 1):
        return False
    return x == u or y == v or (diagonal and not solid[y, u] and not solid[v, x])


def dijkstra(solid, goal, size, diagonal):
    lengths, heap = np.full(solid.shape, np.inf), [(0.0, goal)]
    while heap:
        length, (x, y) = heapq.heappop(heap)
        if lengths[y, x] <= length:
            continue
        lengths[y, x] = length
        for dx, dy in itertools.product((-1, 0, 1), repeat=2) if (x, y) == goal or not solid[y, x] else ():
            if legal(solid, (x, y), (x + dx, y + dy), diagonal):
                heapq.heappush(heap, (length + math.hypot(dx * size[0], dy * size[1]), (x + dx, y + dy)))
    return lengths


@settings(max_examples=25)
@given(SEEDS, SIZES, st.booleans())
def test_paths_are_shortest_and_cut_no_corner(world_of, seed, size, diagonal):
    rng, solid = scatter(seed)
    grid = world_of(solid, size, (-40, 7)).grid
    goal = tuple(rng.integers(solid.shape[::-1]).tolist())
    rows, columns = np.indices(solid.shape).reshape(2, -1)
    paths = grid.path(*grid.to_world(columns, rows), *grid.to_world(*goal), diagonal=diagonal)
    expected = dijkstra(solid, goal, size, diagonal).ravel()
    for path, length, start in zip(paths, expected, zip(columns, rows, strict=True), strict=True):
        assert (path is None) == (length == np.inf)
        if path is not None:
            tiles = list(zip(*grid.to_tile(*path.T), strict=True))
            assert (tiles[0], tiles[-1]) == (start, goal)
            assert all(legal(solid, a, b, diagonal) for a, b in itertools.pairwise(tiles))
            assert not any(solid[y, x] for x, y in tiles[1:-1])
            assert math.isclose(np.hypot(*np.diff(path, axis=0).T).sum(), length)
    alone = grid.path(*grid.to_world(columns[-1], rows[-1]), *grid.to_world(*goal), diagonal=diagonal)
    assert np.array_equal(alone, paths[-1])


@settings(max_examples=25)
@given(SEEDS, SIZES, st.booleans(), st.integers(1, 4))
def test_a_flow_field_leads_to_the_nearest_goal(world_of, seed, size, diagonal, count):
    rng, solid = scatter(seed)
    grid = world_of(solid, size, (-40, 7)).grid
    goals = rng.integers(solid.shape[::-1], size=(count, 2))
    field = grid.flow(*grid.to_world(*goals.T), diagonal=diagonal)
    each = np.array([dijkstra(solid, tuple(goal), size, diagonal) for goal in goals.tolist()])
    x, y = grid.to_world(*np.indices(solid.shape)[::-1])
    lengths, chosen, (dx, dy) = field.distance(x, y), field.goal(x, y), field.direction(x, y)
    assert np.allclose(lengths, each.min(0))
    for (row, column), length in np.ndenumerate(lengths):
        assert (chosen[row, column] == -1) == (length == np.inf)
        assert math.isclose(each[chosen[row, column], row, column], length)
        across, down = int(np.sign(dx[row, column])), int(np.sign(dy[row, column]))
        if length in (0, np.inf):
            assert (across, down) == (0, 0)
            continue
        assert legal(solid, (column, row), (column + across, row + down), diagonal)
        rest = lengths[row + down, column + across]
        assert rest == 0 or not solid[row + down, column + across]
        assert math.isclose(rest + math.hypot(across * size[0], down * size[1]), length)
        assert math.isclose(math.hypot(dx[row, column], dy[row, column]), 1)


def first_touch(solid, a, b):
    """In exact arithmetic, against every tile as a closed square."""
    first = math.inf
    for tile in np.argwhere(np.pad(solid, 1, constant_values=True))[:, ::-1] - 1:
        low, high = Fraction(0), Fraction(1)
        for edge, start, end in zip(tile.tolist(), map(Fraction, a), map(Fraction, b), strict=True):
            if start != end:
                near, far = sorted([(edge - start) / (end - start), (edge + 1 - start) / (end - start)])
                low, high = max(low, near), min(high, far)
            elif not edge <= start <= edge + 1:
                high = -1
        first = min(first, low) if low <= high else first
    return float(first)


@settings(max_examples=30)
@given(SEEDS, SIZES)
def test_rays_stop_at_the_first_solid_tile(world_of, seed, size):
    rng, solid = scatter(seed)
    grid = world_of(solid, size).grid
    # Lines between the middles of tiles often pass exactly through corners.
    lines = rng.random((16, 2, 2)) * np.add(solid.shape[::-1], 0.3)
    lines[8:] = np.floor(lines[8:]) + 0.5
    x, y, to_x, to_y = (lines * size).reshape(-1, 4).T
    expected = np.array([first_touch(solid, *line) for line in lines.tolist()])
    assert np.allclose(grid.ray(x, y, to_x, to_y), expected)
    assert np.array_equal(grid.line_of_sight(to_x, to_y, x, y), expected == np.inf)


@pytest.mark.parametrize("x", [-0.01, 3, 1e300, np.inf, -np.inf, np.nan])
def test_outside_is_blocked(world_of, x):
    grid = world_of("...").grid
    assert grid.solid_at(x, 0.5) is True and grid.solid_at(0, 0) is False
    assert grid.line_of_sight(0.5, 0.5, x, 0.5) is False and grid.line_of_sight(x, 0.5, 0.5, 0.5) is False
    assert grid.path(x, 0, 0, 0) is None and grid.path(0, 0, x, 0) is None and grid.path(x, 0, x, 0) is None
    field = grid.flow([x, 2], 0)
    assert (field.direction(x, 0), field.distance(x, 0), field.goal(x, 0)) == ((0, 0), np.inf, -1)
    assert (field.goal(0, 0), grid.flow([], []).goal(0, 0)) == (1, -1)


def test_fields_are_kept_within_a_bound(world_of, monkeypatch):
    world = world_of("." * 200)
    grid, flows = world.grid, world.grid.source.refresh().flows()
    for x in range(1, 100):
        assert (grid.flow(x, 0).distance(0, 0), grid.flow(0.9, 0.9).distance(x, 0)) == (x, x)
        world.restore(world.snapshot())
    assert grid.source.refresh().flows() is flows and len(flows.ways) == limits.FLOW_FIELDS
    monkeypatch.setattr(limits, "FLOW_BYTES", 3 * 202 * 13 * 5 + 40)
    assert len(world_of("." * 200).grid.source.refresh().flows().ways) == 5


def test_fields_that_are_asked_in_turn_and_ever_farther_equal_whole_ones(world_of):
    solid = np.random.default_rng(5).random((60, 60)) < 0.25
    grid, whole = world_of(solid).grid, world_of(solid).grid
    rows, columns = np.indices(solid.shape)
    goals = [(3, 3), (30, 31), ([0, 59], [59, 0])]
    expected = [
        np.array([field.distance(columns, rows), *field.direction(columns, rows)])
        for field in (whole.flow(*goal) for goal in goals)
    ]
    for at in range(3, 60, 2):
        for goal, answers in zip(goals, expected, strict=True):
            field = grid.flow(*goal)
            assert [field.distance(at, at), *field.direction(at, at)] == answers[:, at, at].tolist()
