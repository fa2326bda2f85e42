"""Shapes from Tiled as colliders. The oracle is the picture of tiles that are painted as they collide."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw

import cellengine
from cellengine import CellEngineError
from cellengine.addons.tilemap.colliders.cutting import convex_parts, hull
from cellengine.tools.cli.map_preview import frame_of

SQUARE = '<object x="0" y="0" width="8" height="8"/>'
SLOPE = '<object x="0" y="8"><polygon points="0,0 8,-8 8,0"/></object>'
STAR = [(2, 2), (20, 10), (38, 1), (30, 16), (39, 30), (20, 20), (3, 31), (12, 15)]


def described(number, *shapes, more="", properties=""):
    return f'<tile id="{number}" {more}>{properties}<objectgroup>{"".join(shapes)}</objectgroup></tile>'


def solid(world, x, y):
    found = np.zeros(np.shape(x), bool)
    found.flat[world.spatial.within(np.ravel(x), np.ravel(y), 0)[:, 0]] = True
    return found


def count(world):
    return len(world.query("collider"))


def inside(points, x, y):
    """By the even-odd rule."""
    result = np.zeros(np.shape(x), bool)
    for (a, b), (c, d) in zip(points, [*points[1:], points[0]], strict=True):
        if b != d:
            result ^= ((b > y) != (d > y)) & (x < a + (y - b) * (c - a) / (d - b))
    return result


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=3, max_size=14), st.integers(4, 8))
def test_any_polygon_is_cut_into_convex_parts_that_cover_it_once(points, most):
    x, y = np.random.default_rng(0).uniform(0, 9, (2, 500))
    parts = convex_parts(points, most)
    assert all(len(part) <= most and hull(part) == part for part in parts)
    assert np.array_equal(sum((inside(part, x, y) for part in parts), 0 * x), inside(points, x, y))


def test_a_convex_polygon_stays_whole():
    octagon = [(1, 0), (2, 0), (3, 1), (3, 2), (2, 3), (1, 3), (0, 2), (0, 1)]
    assert [sorted(part) for part in convex_parts(octagon, 8)] == [sorted(octagon)]


def painted(maps):
    """A tileset of four tiles of 40 x 32, and its picture."""
    sheet = Image.new("RGBA", (160, 32))
    pen = ImageDraw.Draw(sheet)
    pen.polygon(STAR, "red")
    pen.ellipse((44, 4, 73, 19), "red")
    pen.rounded_rectangle((82, 14, 115, 29), 8, "red")
    pen.polygon([(130, 2), (130 + 21.2, 23.2), (130 + 14.1, 30.3), (130 - 7.1, 9.1)], "red")
    star = " ".join(f"{x - 5},{y}" for x, y in STAR)
    shapes = [
        f'<object x="5" y="0"><polygon points="{star}"/></object>',
        '<object x="4" y="4" width="30" height="16"><ellipse/></object>',
        '<object x="2" y="14" width="34" height="16"><capsule/></object>',
        '<object x="10" y="2" width="30" height="10" rotation="45"/>',
    ]
    tiles = "".join(described(number, shape) for number, shape in enumerate(shapes))
    tileset = maps.tileset(size=(40, 32), inside=f'<tileoffset x="3" y="-2"/>{tiles}')
    return tileset, {"assets/ground.png": maps.encoded(np.array(sheet))}


@pytest.mark.parametrize(
    ("orientation", "more", "view"),
    [
        ("orthogonal", "", ""),
        ("isometric", "", "view: {projection: isometric, tile: [64, 48]}"),
        ("hexagonal", 'hexsidelength="30" staggeraxis="x" staggerindex="even"', ""),
        ("oblique", 'skewx="10" skewy="-4"', ""),
    ],
)
def test_tiles_and_tile_objects_collide_where_they_are_drawn(orientation, more, view, maps, preview):
    tileset, files = painted(maps)
    rows = np.zeros((8, 18), np.int64)
    rows[1:5, 1:17] = np.arange(1, 5)[:, None] + (np.arange(16) << 28)
    objects = [
        f'<object gid="{1 + n + n % 2 * maps.H}" x="{100 + 150 * n}" y="320"'
        f' width="60" height="36" rotation="{n * 25}"/>'
        for n in range(4)
    ]
    parts = tileset, maps.layer(rows), maps.objects(*objects)
    path = maps.write(
        maps.tmx(*parts, size=(18, 8), tile=(64, 48), orientation=orientation, more=more), files, game=view
    )
    world, drawn = cellengine.load(path.parent.parent).new_world(), preview(path)[..., 3] > 127
    left, top, _, _ = frame_of(world.tiles("floor").grid.map)
    around = [np.roll(drawn, (y, x), (0, 1)) for x in (-2, 0, 2) for y in (-2, 0, 2)]
    y, x = (np.all(around, 0) | ~np.any(around, 0))[::3, ::3].nonzero()
    found = solid(world, *world.game.view.unproject(3 * x + 0.5 + left, 3 * y + 0.5 + top))
    assert found.sum() > 1000 and (found != drawn[3 * y, 3 * x]).sum() <= 2


def test_shapes_on_a_tilesets_isometric_grid_lie_on_the_ground(maps):
    shapes = '<grid orientation="isometric" width="8" height="4"/>'
    shapes += described(0, '<object x="0" y="0" width="4" height="2"/>')
    text = maps.tmx(
        maps.tileset("tall", inside=shapes), maps.layer([[0, 1, 1]]), tile=(8, 4), orientation="isometric"
    )
    world = maps.world(text, game="view: {projection: isometric, tile: [8, 4]}")
    x, y = np.array([[1.05, 0.05], [2.95, 0.45], [0.95, 0.2], [2, 0.55]]).T
    assert count(world) == 1 and solid(world, x, y).tolist() == [True, True, False, False]


@pytest.fixture(scope="module")
def level(maps):
    spikes = maps.properties(("collider.response", "string", "trigger"), ("hurt", "int", 3))
    tiles = [
        described(0, SQUARE),
        described(1, SLOPE),
        described(2, properties=maps.properties(("one_way", "bool", "true"))),
        described(3, SQUARE, more='type="spikes"', properties=spikes),
        described(4, '<object x="0" y="2"><polyline points="0,0 8,0"/></object>'),
    ]
    rows = np.zeros((6, 20), np.int64)
    rows[4:], rows[3, 2], rows[0:2, 5:8], rows[3, 10:12], rows[0, 10:13] = 1, 2, 3, 4, 5
    off = maps.properties(("collider", "bool", "false"))
    decoration = maps.layer(rows, "off", inside=off), maps.layer(rows, "far", 'parallaxx="0.5"')
    text = maps.tmx(maps.tileset(inside="".join(tiles)), maps.layer(rows), *decoration, size=(20, 6))
    system = """
from cellengine import System
class Dig(System):
    cells = ["digger"]
    def update(self, digger):
        floor = self.world.tiles("floor")
        floor.set(digger.column, 4, 0)
        floor.set(digger.column, 2, 2, flip_x=True)
        digger.column += 5
        self.spawn(transform={})
"""
    files = {"systems/dig.py": system, "cells/digger.json": '{"column": {"type": "i32"}}'}
    return maps.game(text, files, "systems: [Dig]")


def test_neighbouring_rectangles_are_merged_in_each_chunk_and_keep_their_properties(level):
    world = level.new_world()
    assert count(world) == 2 + 1 + 2 + 1 + 1  # The ground, the slope, one-way rows, spikes and a line.
    ledge, spikes = (world.spatial.ray(x, 10, x, 30).entity for x in (44, 84))
    assert world.get(ledge, "collider").one_way and world.get(ledge, "collider").response == "fixed"
    assert world.get(spikes, "collider").response == "trigger"
    about = world.get(spikes, "tile_collider")
    assert (about.kind, about.properties["hurt"]) == ("spikes", 3)
    assert world.spatial.ray(18, 0, 18, 40).y == pytest.approx(30)
    assert world.spatial.ray(100, -5, 100, 20).y == pytest.approx(2)


def test_colliders_follow_edits_and_the_layer_and_only_those_that_differ_are_replaced(level):
    world = level.new_world()
    floor, slope = world.tiles("floor"), world.spatial.within(23, 31, 0).item()
    floor.set([4, 4], [4, 5], 0)
    assert not solid(world, 36.0, 40.0) and solid(world, 30.0, 40.0) and world.alive(slope)
    floor.set(4, 4, 1)
    assert solid(world, 36.0, 36.0)
    world.add(world.find("level"), "transform", x=1000, scale_x=2)
    assert solid(world, 1000 + 319.0, 36.0) and not solid(world, 1000 + 72.0, 44.0)
    world.remove(floor.entity, "tile_collision")
    assert count(world) == 0


def test_a_systems_edits_agree_across_snapshots_and_saves(level, tmp_path):
    world = level.new_world()
    world.spawn(digger={})
    world.step()
    assert not solid(world, 4.0, 36.0) and solid(world, 1.0, 23.0)
    snapshot = world.snapshot()
    world.save(tmp_path / "save")
    world.step(3)
    expected, loaded = world.hash(), level.load_world(tmp_path / "save")
    world.restore(snapshot)
    assert solid(world, 44.0, 36.0)
    for each in (world, loaded):
        each.step(3)
        assert each.hash() == expected


def test_a_save_gets_shapes_that_were_redrawn_in_its_first_tick(maps, tmp_path):
    old, new = (
        maps.game(maps.tmx(maps.tileset(inside=described(0, shape)), maps.layer([[1, 0, 0]])))
        for shape in (SQUARE, SLOPE)
    )
    old.new_world().save(tmp_path / "save")
    world = new.load_world(tmp_path / "save")
    assert solid(world, 1.0, 1.0)
    world.step()
    assert count(world) == 1 and not solid(world, 1.0, 1.0) and solid(world, 7.0, 7.0)


@pytest.mark.parametrize("axis", "xy")
def test_a_layer_that_asks_for_colliders_is_solid_wherever_it_has_tiles(axis, maps):
    layer = maps.layer([[1, 0, 1], [0, 1, 1]], inside=maps.properties(("collider", "bool", "true")))
    world = maps.world(
        maps.tmx(
            maps.tileset(), layer, orientation="hexagonal", more=f'hexsidelength="2" staggeraxis="{axis}"'
        )
    )
    (x, y), floor = np.random.default_rng(1).uniform(-4, 30, (2, 1000)), world.tiles("floor")
    assert np.array_equal(solid(world, x, y), floor.get(*floor.to_tile(x, y)) != 0)


def test_objects_collide_if_they_or_their_layer_say_so(maps):
    def box(name, x, inside="", more=""):
        return f'<object name="{name}" x="{x}" y="0" width="10" height="4" {more}>{inside}</object>'

    exit = maps.properties(("collider.response", "string", "trigger"), ("collider.layer", "int", 4))
    plain = maps.objects(
        box("zone", 0),
        box("exit", 20, exit),
        box("lift", 40, maps.properties(("one_way", "bool", "true")), 'type="lift"'),
        box("orc", 60, more='type="orc"'),
    )
    walls = maps.objects(
        box("wall", 80, more='rotation="90"'),
        box("gap", 100, maps.properties(("collider", "bool", "false"))),
        box("rock", 120, "<ellipse/>"),
        box("hill", 140, '<polygon points="0,0 5,3 10,0 10,4 0,4"/>'),
    ).replace("things", "Collisions")
    files = {
        "prefabs/lift.yaml": "cells: {transform: {scale_x: 2}, collider: {shape: polygon, response: fixed}}",
        "prefabs/orc.yaml": "cells: {collider: {radius: 1}}",
    }
    world = maps.world(maps.tmx(plain, walls), files)
    assert not world.game.warnings
    hit = {x: world.spatial.ray(x, -5, x, 20) for x in (5, 25, 49, 51, 60, 65, 78, 85, 105, 125, 145)}
    assert [x for x in hit if hit[x].entity] == [25, 49, 60, 78, 125, 145]
    assert [hit[x].entity for x in (25, 49, 60, 78)] == list(map(world.find, ["exit", "lift", "orc", "wall"]))
    assert (hit[125].y, hit[145].y) == pytest.approx((0, 3), abs=1e-4)
    assert world.get(hit[145].entity, "node").parent == world.find("hill")
    exit, lift = (world.get(world.find(name), "collider") for name in ("exit", "lift"))
    assert (exit.response, exit.layer, lift.one_way) == ("trigger", 4, True)


def test_a_prefabs_own_fields_keep_their_names_and_its_tile_gives_it_a_shape(maps):
    own = maps.properties(("one_way", "bool", "true"), ("points", "int", 5))
    spikes = maps.properties(("collider.response", "string", "trigger"))
    objects = [f'<object type="{kind}" width="4" height="4">{own}</object>' for kind in ("door", "coin")]
    tileset = maps.tileset(inside=described(0, SLOPE, more='type="spikes"', properties=spikes))
    files = {
        "cells/prize.json": '{"one_way": false, "points": 0}',
        "prefabs/door.yaml": "cells: {prize: {}}",
        "prefabs/coin.yaml": "cells: {prize: {}, collider: {}}",
        "prefabs/spikes.yaml": "cells: {prize: {}}",
    }
    world = maps.world(maps.tmx(tileset, maps.objects(*objects, '<object gid="1" x="20" y="8"/>')), files)
    assert world.get(world.find("coin"), "prize").points == 5 and not world.has(
        world.find("door"), "collider"
    )
    assert world.spatial.within(27, 7, 0).tolist() == [world.find("spikes")]
    assert world.get(world.find("spikes"), "collider").response == "trigger"


@pytest.mark.parametrize("kind", ["", "door"])
def test_a_tile_objects_colliders_follow_its_tile_size_and_flips(kind, maps, tmp_path):
    hot = f'<object x="0" y="0" width="8" height="8">{maps.properties(("heat.degrees", "int", 9))}</object>'
    two = '<object width="2" height="8"/><object x="6" width="2" height="8"/>'
    tileset = maps.tileset(inside=described(1, SLOPE) + described(2, hot) + described(3, two))
    system = """
from cellengine import System
class Turn(System):
    cells = ["tile_object"]
    def update(self, tile_object):
        if self.tick > 9:
            tile_object.flip_x = not tile_object.flip_x
"""
    files = {"cells/heat.json": '{"degrees": 0}', "prefabs/door.yaml": "cells: {velocity: {}}"}
    door = maps.objects(f'<object name="door" type="{kind}" gid="1" x="0" y="8"/>')
    game = maps.game(maps.tmx(tileset, door), files | {"systems/turn.py": system}, "systems: [Turn]")
    world, x, y = game.new_world(), np.array([1, 4.5, 7, 12]), np.array([4, 4, 4, 7])
    cell = world.get(world.find("door"), "tile_object")
    for tile, width, wanted in [
        (0, 8, "0000"),
        (2, 8, "1110"),
        (1, 8, "0110"),
        (3, 0, "1010"),
        (1, 16, "0001"),
    ]:
        cell.tile, cell.width = f"level.tmx#ground/{tile}", width
        world.step()
        assert solid(world, x, y).tolist() == [each == "1" for each in wanted]
        assert len(world.query("heat")) == (tile == 2) and len(world.query("velocity")) == bool(kind)
    world.step(5)
    cell.width = 8
    snapshot = world.snapshot()
    world.step(2)
    world.restore(snapshot)
    world.save(tmp_path / "save")
    for each in (world, loaded := game.load_world(tmp_path / "save")):
        each.step(3)
        assert solid(each, x, y).tolist() == [True, False, False, False]
    assert world.hash() == loaded.hash()


def test_a_grids_mover_keeps_its_size_although_its_tile_has_a_shape(maps):
    text = maps.tmx(maps.tileset(inside=described(0, SQUARE)), maps.objects('<object type="hero" gid="1"/>'))
    assert count(maps.world(text, {"prefabs/hero.yaml": "cells: {grid_mover: {}}"})) == 0


def test_mistakes_are_reported_with_their_line(maps):
    wrong = described(0, SQUARE, properties=maps.properties(("collider.respons", "string", "fixed")))
    with pytest.raises(CellEngineError, match=r'level.tmx:4: .*Did you mean "response"'):
        maps.game(maps.tmx(maps.tileset(inside=wrong), maps.layer([[1, 0, 0]])))
    tangle = " ".join(f"{math.cos(n * 2.4) * 99},{math.sin(n * 2.4) * 99}" for n in range(800))
    text = maps.objects(f'<object><polygon points="{tangle}"/></object>', more='class="collision"')
    with pytest.raises(CellEngineError, match=r"level.tmx:3: .*too intricate"):
        maps.game(maps.tmx(text))
