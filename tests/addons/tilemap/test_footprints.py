"""Things that cover ground sort by all of it. Each pair that overlaps on screen is checked by brute force."""

import itertools

import numpy as np
import pytest

import cellengine

VIEW = "view: {projection: isometric, tile: [8, 4], size: [400, 400]}"


@pytest.fixture(scope="module")
def game(write_game):
    return cellengine.load(write_game({"game.yaml": f"name: test\n{VIEW}"}))


def drawn(world):
    """From back to front: each row's red, and its box on screen."""
    runs = world.draw().frame(world.game.view, world.game.assets).passes[0].runs
    quads = np.concatenate([run.sprites.quads() for run in runs])
    corners = quads @ np.array([[0, 1, 0, 1], [0, 0, 1, 1], [1, 1, 1, 1]])
    return np.concatenate([run.sprites.color[:, 0] for run in runs]).tolist(), corners.min(2), corners.max(2)


def building(world, number, x, y, width, height, z=0, cell="sprite"):
    """Its picture is the box around a block that is 2 high."""
    across, down = 4 * (width + height), 2 * (width + height)
    look = {
        "width": across,
        "height": down + 8,
        "anchor_y": (8 + down / 2) / (down + 8),
        "color": (number, 0, 0),
    }
    place = {"x": x + width / 2, "y": y + height / 2, "z": z}
    return world.spawn(transform=place, footprint={"width": width, "height": height}, **{cell: look})


def walker(world, number, x, y, z=0, width=4):
    look = {"width": width, "height": 8, "anchor_y": 1, "color": (number, 0, 0)}
    return world.spawn(transform={"x": x, "y": y, "z": z}, sprite=look)


def hides(a, b):
    """Whether some ray from the viewer passes over the ground of `a`, and then over that of `b`."""
    return min(a[2] - b[0], a[3] - b[1]) > 0 and (a[0] >= b[2] or a[1] >= b[3])


@pytest.mark.parametrize("seed", range(12))
def test_whatever_overlaps_is_in_the_right_order(game, seed):
    rng, world, grounds, width = np.random.default_rng(seed), game.new_world(), [], (2, 30)[seed % 2]

    def is_free(x0, y0, x1, y1):
        return not any(x0 < b[2] and b[0] < x1 and y0 < b[3] and b[1] < y1 for b in grounds)

    for x, y, long, short, turned in rng.integers([0, 0, 1, 1, 0], [14, 14, 10, 3, 2], (40, 5)).tolist():
        size = (short, long) if turned else (long, short)
        if is_free(*(box := (x, y, x + size[0], y + size[1]))):
            building(world, len(grounds), x, y, *size, cell=("sprite", "shape")[len(grounds) % 2])
            grounds.append(box)
    wide = len(grounds)
    for x, y, z in rng.uniform([-1, -1, -2], [20, 20, 2], (220, 3)).tolist():
        if is_free(x, y, x, y):
            walker(world, len(grounds), x, y, max(z, 0), width)
            grounds.append((x, y, x, y))
    order, low, high = drawn(world)
    assert sorted(order) == list(range(len(grounds)))
    overlap = ((low[:, None] < high) & (low < high[:, None])).all(2)
    pairs = [(order[i], order[j]) for i, j in np.argwhere(np.triu(overlap, 1)).tolist()]
    with_footprints = [(grounds[a], grounds[b]) for a, b in pairs if min(a, b) < wide]
    assert sum(hides(b, a) for a, b in with_footprints) > 100
    assert not [(a, b) for a, b in with_footprints if hides(a, b)]
    if width == 2:  # Wide ones can form cycles, where the footprints win.
        assert all(sum(grounds[a]) <= sum(grounds[b]) for a, b in pairs if min(a, b) >= wide)


@pytest.mark.parametrize(
    ("place", "in_front"),
    [
        ((0.5, 0.5, 1), True),  # On its roof, at the far end.
        ((5.5, 0.5, -0.5), False),  # Under it, at the near end.
        ((5.5, 0.1, 0), False),  # Just within its back.
        ((0.5, 0.9, 0), True),
        ((-0.1, 1.2, 0), True),  # Off a corner.
        ((6.1, -0.2, 0), False),
    ],
)
def test_above_below_and_within_a_footprint(game, place, in_front):
    world = game.new_world()
    wall, other = building(world, 0, 0, 0, 6, 1), walker(world, 1, *place)
    assert drawn(world)[0] == ([0, 1] if in_front else [1, 0])
    x, y = world.to_screen(*place)
    assert world.pick(x + np.sign(3 - place[0]) * 1.5, y - 3) == (other if in_front else wall)


def test_a_mirrored_sprite_swaps_its_footprints_sides_and_layers_come_first(game):
    world = game.new_world()
    wall, other = building(world, 0, -3, -0.5, 6, 1), walker(world, 1, 1, -2.5)
    assert drawn(world)[0] == [1, 0]
    world.add(wall, "transform", scale_x=-1)
    assert drawn(world)[0] == [0, 1]
    world.add(other, "sprite", layer=-1)
    assert drawn(world)[0] == [1, 0]


def test_a_games_own_cell_of_that_name_stays_as_it_was(write_game):
    files = {"game.yaml": f"name: test\n{VIEW}", "cells/footprint.json": '{"width": 0, "height": 0}'}
    world = cellengine.load(write_game(files)).new_world()
    building(world, 0, 0, 0, 6, 1), walker(world, 1, 0.5, 1.5)
    assert list(world.game.cells["footprint"].fields) == ["width", "height"] and drawn(world)[0] == [1, 0]


@pytest.mark.parametrize("way", ["tile", "object", "own", "drawn", "rectangle"])
def test_a_footprint_from_tiled(way, maps):
    """A wall from (0, 0) to (3, 1), whose picture is 16 x 16. Tiles and sprites stand around it."""
    size = maps.properties(("footprint.width", "int", 3), ("footprint.height", "float", 1))
    outline = '<object type="footprint" x="4" y="8"><polygon points="0,0 12,6 8,8 -4,2"/></object>'
    about = {"own": "", "drawn": f"<objectgroup>{outline}</objectgroup>"}.get(way, size)
    offset = '<tileoffset x="0" y="4"/>' * (way == "tile")
    walls = maps.tileset(size=(16, 16), inside=f'{offset}<tile id="0">{about}</tile>')
    rows = [[int(way == "tile"), 0, 0, 3], [3, 3, 3, 3]]
    placed = {"tile": "", "rectangle": '<object type="wall" width="12" height="4"/>'}.get(
        way, f'<object gid="1" x="10" y="6">{size * (way == "own")}</object>'
    )
    sorts = maps.properties(("sorted", "bool", "true"))
    parts = walls, maps.tileset("tall", 3), maps.layer(rows, inside=sorts), maps.objects(sorts, placed)
    wall = "cells: {footprint: {}, sprite: {width: 16, height: 16, anchor_x: 0.25}}"
    text = maps.tmx(*parts, size=(4, 2), tile=(8, 4), orientation="isometric")
    world = maps.world(text, {"prefabs/wall.yaml": wall}, VIEW)
    for number, (x, y) in enumerate(itertools.product((0.1, 2.9), (-0.1, 1.1))):
        walker(world, number, x, y)
    order, low, high = drawn(world)
    (at,) = np.flatnonzero(np.isclose(high - low, 16).all(1))
    assert np.allclose([*low[at], *high[at]], [-4, -8, 12, 8])
    assert sorted(order[:at]) == [0, 2] and sorted(order[at + 1 :]) == [1, 3, *[255] * 5]


def test_a_crowd_on_one_tile_is_split_by_each_wall_that_crosses_it(game):
    world, rng = game.new_world(), np.random.default_rng(1)
    building(world, 200, -3, 0.4, 6, 0.2)
    x, y = rng.uniform(0, 1, (2, 3000))
    y += np.where(y > 0.5, 0.2, -0.2)
    color = np.full((3000, 4), 255)
    color[:, 0] = y > 0.5
    world.spawn_many(None, 3000, transform={"x": x, "y": y}, sprite={"width": 4, "height": 8, "color": color})
    assert [red for red, _ in itertools.groupby(drawn(world)[0])] == [0, 200, 1]
