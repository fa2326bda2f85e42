"""On every layout, wrapped or not, routes and sight equal brute force on the tiles' polygons."""

import heapq
import io
import itertools
import math

import numpy as np
import pytest
from PIL import Image

MAP = """
<map {layout} width="8" height="6" tilewidth="16" tileheight="12">
 <tileset firstgid="1" name="art" tilewidth="16" tileheight="12"><image source="art.png"/></tileset>
 <layer name="walls" width="8" height="6"><data encoding="csv">{tiles}</data></layer>
</map>
"""
MAPS = {
    "orthogonal": 'orientation="orthogonal"',
    "oblique": 'orientation="oblique" skewx="5" skewy="-2"',
    "diamond_x": 'orientation="staggered" staggeraxis="x" staggerindex="odd"',
    "diamond_y": 'orientation="staggered" staggeraxis="y" staggerindex="even"',
    "hex_x": 'orientation="hexagonal" staggeraxis="x" staggerindex="even" hexsidelength="8"',
    "hex_y": 'orientation="hexagonal" staggeraxis="y" staggerindex="odd" hexsidelength="4"',
}
CASES = [(name, (0, 0)) for name in [*MAPS, "hex_rows", "hex_columns"]] + [
    ("orthogonal", (1, 1)),
    ("orthogonal", (1, 0)),
    ("diamond_y", (1, 1)),
    ("hex_x", (0, 1)),
    ("hex_rows", (1, 1)),
]
SEEDED = [(*case, seed) for seed, case in enumerate(CASES)]


@pytest.fixture(scope="module")
def game(make_game):
    Image.new("RGBA", (16, 12)).save(art := io.BytesIO(), "PNG")
    maps = {
        f"assets/{name}.tmx": MAP.format(layout=text, tiles=",".join("0" * 48)) for name, text in MAPS.items()
    }
    return make_game({"game.yaml": "name: t\nwrap: {width: 1}", "assets/art.png": art.getvalue(), **maps})


def key(point):
    return tuple([math.floor(each * 100 + 0.123) for each in point.tolist()])


class Model:
    """A random grid, and its tiles as polygons. Where space wraps, a tile has copies."""

    def __init__(self, game, name, wraps, seed, density=0.22):
        self.rng, self.world = np.random.default_rng(seed), game.new_world()
        world, self.solid = self.world, self.rng.random((6, 8)) < density
        space, self.grid = world.resource("space_wrap"), world.grid
        space.width, grid = 0, world.grid
        if name in MAPS:
            world.spawn(name, tile_grid={"layers": "walls"}, transform={"x": 3, "y": -20})
        else:
            world.spawn(tile_grid={"layout": name, "tile_size": 10})
        grid.set_tiles(self.solid)
        self.corners, (x, y) = grid.corners, grid.positions()
        if name in MAPS:
            assert np.allclose((x, y), world.tiles("walls").to_world(*world.tiles("walls").coordinates()))
        self.at = np.stack([x.ravel(), y.ravel()], 1)
        self.period = np.multiply([4 * (x[0, 2] - x[0, 0]), 3 * (y[2, 0] - y[0, 0])], wraps)
        space.width, space.height = self.period.tolist()
        columns, rows = np.meshgrid(np.arange(-9, 17), np.arange(-9, 15))
        inside = ((columns // 8 == 0) | wraps[0]) & ((rows // 6 == 0) | wraps[1])
        self.copies = np.stack(grid.to_world(columns.ravel(), rows.ravel()), 1)
        self.tile_of_copy = np.where(inside, rows % 6 * 8 + columns % 8, -1).ravel()
        self.by_middle = dict(zip(map(key, self.copies), self.tile_of_copy.tolist(), strict=True))
        self.walls = self.copies[np.append(self.solid, True)[self.tile_of_copy]]
        self.sides = self.corners + np.roll(self.corners, -1, 0)

    def tile(self, point):
        return self.by_middle[key(point)]

    def steps(self, diagonal, in_tiles=False):
        """Each step's offset and length, and the offsets of the tiles whose corners it passes."""
        lengths = np.ones(len(self.sides)) if in_tiles else np.hypot(*self.sides.T)
        if len(self.sides) == 6:
            level = np.abs(self.sides).min(1).argmin()
            return [(side, lengths[level], []) for side in self.sides]
        steps = [(side, length, []) for side, length in zip(self.sides, lengths, strict=True)]
        pairs = zip(steps, steps[1:] + steps[:1], strict=True) if diagonal else ()
        return steps + [(a[0] + b[0], math.hypot(a[1], b[1]), [a[0], b[0]]) for a, b in pairs]

    def edges(self, costs, diagonal, in_tiles=False):
        """For each tile, the cost of the step to each neighbour. A tile that costs infinity may be an end."""
        barred, edges = np.append(costs == np.inf, True), [{} for _ in self.at]
        for tile, (offset, length, passed) in itertools.product(range(48), self.steps(diagonal, in_tiles)):
            to = self.tile(self.at[tile] + offset)
            if to >= 0 and not any(barred[self.tile(self.at[tile] + each)] for each in passed):
                edges[tile][to] = length * (1 if barred[to] else costs[to])
        return edges

    def first_hit(self, start, end):
        normals = np.diff(self.corners, axis=0, append=self.corners[:1]) @ [[0, -1], [1, 0]]
        room, rates = (
            (normals * self.corners).sum(1) + (self.walls - start) @ normals.T,
            normals @ (end - start),
        )
        low, high = (
            (room / rates)[:, rates < 0].max(1).clip(0),
            (room / rates)[:, rates > 0].min(1).clip(None, 1),
        )
        return low[low <= high].min(initial=np.inf)


def cheapest(edges, barred, start):
    lengths, heap = np.full(len(edges), np.inf), [(0.0, start)]
    while heap:
        length, tile = heapq.heappop(heap)
        if length < lengths[tile]:
            lengths[tile] = length
            for to, cost in edges[tile].items() if tile == start or not barred[tile] else ():
                heapq.heappush(heap, (length + cost, to))
    return lengths


@pytest.mark.parametrize(("name", "wraps", "seed"), SEEDED)
def test_routes_are_cheapest(game, name, wraps, seed):
    model, diagonal = Model(game, name, wraps, seed), seed % 2 == 0
    grid, at, goal = model.grid, model.at, model.rng.integers(48).item()
    given = model.rng.choice([[0.5, 1, 1, 2, 7, 0], [2, 3, 2, 3, 2, 3], [1] * 6][(seed + len(name)) % 3], 48)
    grid.set_cost(*at.T, given)
    costs = np.where(model.solid.ravel() | (given == 0), np.inf, given)
    assert np.array_equal(grid.costs.ravel(), costs) and np.array_equal(grid.cost_at(*at.T), costs)
    edges, barred = model.edges(costs, diagonal), costs == np.inf
    expected = [cheapest(edges, barred, start)[goal] for start in range(48)]
    field, shifted = grid.flow(*at[goal], diagonal=diagonal), at - 2 * model.period
    assert np.allclose(field.distance(*shifted.T), expected)
    for start, path in enumerate(grid.path(*shifted.T, *at[goal], diagonal=diagonal)):
        assert (path is None) == (expected[start] == np.inf)
        if path is not None and start != goal:
            tiles = list(map(model.tile, path))
            assert (tiles[0], tiles[-1]) == (start, goal) and not barred[tiles[1:-1]].any()
            assert math.isclose(sum(edges[a][b] for a, b in itertools.pairwise(tiles)), expected[start])
            way = field.direction(*shifted[start])
            (step,) = (each for each, *_ in model.steps(diagonal) if np.allclose(each / np.hypot(*each), way))
            to = model.tile(at[start] + step)
            assert math.isclose(edges[start][to] + expected[to], expected[start])
    points = np.where(barred, np.inf, cheapest(model.edges(costs, diagonal, True), barred, goal))
    points[goal] = 0
    x, y, spent = grid.reachable(*at[goal], 6, diagonal=diagonal)
    tiles = list(map(model.tile, np.stack([x, y], 1)))
    assert sorted(tiles) == np.flatnonzero(points <= 6).tolist()
    assert np.allclose(spent, points[tiles]) and (np.diff(spent) >= 0).all()


@pytest.mark.parametrize(("name", "wraps"), CASES)
def test_neighbours_distances_and_conversions(game, name, wraps):
    model = Model(game, name, wraps, 0, 0)
    grid, at = model.grid, model.at
    inside = at[:, None] + model.corners * 0.99 + model.period
    column, row = grid.to_tile(*inside.T)
    assert (row * 8 + column == np.arange(48)).all()
    for diagonal in (True, False):
        edges = [dict.fromkeys(each, 1) for each in model.edges(np.ones(48), diagonal)]
        around = np.stack(grid.neighbours(*at.T, diagonal=diagonal), 2)
        assert around.shape[1] == len(model.steps(diagonal))
        assert set(map(model.tile, around[27])) == set(edges[27])
        steps = cheapest(edges, model.solid.ravel(), 27)
        distances = grid.tile_distance(*at[27], *at.T, diagonal=diagonal)
        # A route round the ragged edge of staggered diamonds may be longer.
        assert (distances <= steps).all() and np.array_equal(
            *np.reshape([distances, steps], (2, 6, 8))[:, 1:-1, 1:-1]
        )


@pytest.mark.parametrize(("name", "wraps"), CASES)
def test_rays_stop_at_the_first_polygon(game, name, wraps):
    model = Model(game, name, wraps, 1, 0.12)
    starts, ends = model.at[model.rng.integers(48, size=(2, 60))] + model.rng.uniform(-9, 9, (2, 60, 2))
    ends = starts + (ends - starts) * 0.7 - model.period * 0.2
    expected = np.array([model.first_hit(*line) for line in zip(starts, ends, strict=True)])
    assert np.allclose(model.grid.ray(*starts.T, *ends.T), expected)
    ends -= model.period * np.rint((ends - starts) / np.where(wraps, model.period, 1))
    clear = [model.first_hit(*line) == np.inf for line in zip(starts, ends, strict=True)]
    assert model.grid.line_of_sight(*starts.T, *(ends + model.period).T).tolist() == clear
    if not any(wraps):
        sight = model.grid.line_of_sight(*model.at.T[..., None], *model.at.T)
        assert (sight == sight.T).all()


def lit(opaque, row, place, least):
    """Whether a line that passes just beside some point of a tile gets past the rows before it.

    `opaque(row, place)` looks at the sector. For a clear tile the point is its centre.
    """
    slopes = [place / row]
    if opaque(row, place):
        slopes = [(2 * k + 1) / (2 * r) for r in range(1, row + 1) for k in range(-r, r)]
    lines = (slope + nudge for slope in slopes for nudge in (-1e-7, 1e-7))
    return any(
        least <= line <= 1
        and round(line * row) == place
        and not any(opaque(r, round(line * r)) for r in range(1, row))
        for line in lines
    )


@pytest.mark.parametrize(("name", "wraps", "seed"), SEEDED)
def test_a_field_of_view_is_what_lines_reach_and_is_symmetric(game, name, wraps, seed):
    model = Model(game, name, wraps, seed)
    grid, at, sides, opaque = model.grid, model.at, model.sides, np.append(model.solid, True)
    unit = model.steps(False)[0][1]
    radius = [np.inf, 3.2 * unit][seed % 2]
    views = np.array([grid.field_of_view(*each, radius).ravel() for each in at])
    clear = views[~opaque[:-1]][:, ~opaque[:-1]]
    assert (clear == clear.T).all() and views.diagonal().all()
    assert np.array_equal(grid.can_see(*at.T[..., None], *at.T, radius), views)
    assert np.array_equal(grid.field_of_view(*at[:9].T, radius).ravel(), views[:9].any(0))
    viewer, expected, hexagonal = model.rng.integers(48), np.zeros(49, bool), len(sides) == 6
    assert sorted(map(model.tile, np.transpose(grid.visible_tiles(*at[viewer], radius)))) == [
        *views[viewer].nonzero()[0]
    ]
    for number, out in enumerate(sides):
        along, least = (sides[(number + 2) % 6], 0) if hexagonal else (sides[number - 1], -1)

        def tile(row, place, out=out, along=along):
            return model.by_middle.get(key(at[viewer] + row * out + place * along), -1)

        tiles = {(r, k): tile(r, k) for r in range(1, 12) for k in range(least * r, r + 1)}
        for (row, place), target in tiles.items():
            far = math.hypot(row * np.hypot(*out), place * np.hypot(*along))
            far = unit * math.sqrt(row * row - row * place + place * place) if hexagonal else far
            short = (np.abs(row * out + place * along) * wraps <= model.period / 2 + 1e-6).all()
            if target >= 0 and short and far <= radius:
                expected[target] |= lit(lambda *place, tiles=tiles: opaque[tiles[place]], row, place, least)
    expected[viewer] = True
    assert np.array_equal(views[viewer], expected[:-1])


@pytest.mark.parametrize(
    ("name", "radius"), [("hex_rows", 3.9), ("hex_x", 6.5), ("diamond_y", 6.5), ("oblique", 2)]
)
def test_a_circle_takes_the_shortest_route_that_overlaps_no_polygon(game, name, radius):
    model = Model(game, name, (0, 0), 3, 0.06)
    at, edges = model.at, model.edges(np.where(model.solid.ravel(), np.inf, 1), False)
    outline = np.concatenate(
        [np.linspace(a, b, 9) for a, b in itertools.pairwise([*model.corners, model.corners[0]])]
    )
    near = model.walls[np.abs(model.walls - at.mean(0)).max(1) < 100]
    walls = (near[:, None] + outline).reshape(-1, 2)

    def room(a, b):
        share = ((walls - a) @ (b - a) / ((b - a) @ (b - a))).clip(0, 1)
        return np.hypot(*(walls - a - share[:, None] * (b - a)).T).min()

    edges = [
        {b: cost for b, cost in each.items() if room(at[a], at[b]) >= radius} for a, each in enumerate(edges)
    ]
    start = max(range(48), key=lambda tile: len(edges[tile]))
    lengths = cheapest(edges, model.solid.ravel(), start)
    goals = np.flatnonzero((lengths < np.inf) & ~model.solid.ravel())
    assert len(goals) > 3
    field = model.grid.flow(*at[start], radius=radius, diagonal=False)
    assert np.allclose(field.distance(*at[goals].T), lengths[goals])
    for path in model.grid.path(*at[start], *at[goals].T, radius=radius, diagonal=False):
        assert all(room(a, b) >= radius for a, b in itertools.pairwise(path))
