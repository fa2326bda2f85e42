"""Lights, measured in rendered pixels."""

import io
import math
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

ROWS = "\n".join(["." * 9] * 4 + ["......#.."] + ["." * 9] * 4)
GLSL = (
    "".join(f"in float {name};" for name in "abcd")
    + "vec4 shade(vec4 k, vec2 uv) { return k + a + b + c + d; }"
)
DARK = {"color": "#202020"}


def png(pixels):
    Image.fromarray(np.array(pixels, np.uint8)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def opened(make_game, view):
    padded = np.full((64, 32, 4), 255)
    padded[:24] = 0
    files = {"assets/plain.glsl": GLSL, "assets/block.png": png(padded)}
    game = make_game({"game.yaml": {"name": "lit", "plugins": ["lights"], "view": view}, **files})
    with game.open_renderer() as renderer:

        def shoot(world, draw_list=None):
            renderer.render(draw_list or world.draw())
            return renderer.pixels()[..., :3].astype(int)

        yield game, shoot


@pytest.fixture(scope="module")
def flat(gl, make_game):
    yield from opened(make_game, {"size": [180, 180], "background": "#ffffff"})


@pytest.fixture(scope="module")
def isometric(gl, make_game):
    view = {"size": [288, 200], "background": "#ffffff", "projection": "isometric", "tile": [32, 16]}
    yield from opened(make_game, view)


def room(game, size=20, **grid):
    """Nine tiles by nine around (0, 0), with a pillar two tiles along x."""
    world = game.new_world()
    corner = {"x": -4.5 * size, "y": -4.5 * size}
    world.spawn(transform=corner, tile_grid={"rows": ROWS, "tile_size": size, **grid}, ambient_light=DARK)
    return world


def test_a_light_fades_by_its_formula_and_changes_no_hash(flat):
    game, shoot = flat
    world = game.new_world()
    assert (shoot(world) == 255).all()
    world.spawn(ambient_light={"color": "#202020", "intensity": 0.5})
    assert (shoot(world) == 16).all()
    world.spawn(transform={}, light={"radius": 80, "color": "#ff8000", "intensity": 0.75})
    before, squares = world.hash(), np.minimum((np.hypot(*np.indices((180, 180)) - 89.5) / 80) ** 2, 1)
    expected = 16 + ((1 - squares) ** 2 / (1 + squares))[..., None] * 0.75 * np.array([255, 128, 0])
    assert abs(shoot(world) - expected).max() < 2 and world.hash() == before


def test_a_dim_gradient_has_no_bands(flat):
    world = flat[0].new_world()
    world.spawn(
        ambient_light={"intensity": 0}, transform={"y": 3000}, light={"radius": 6000, "intensity": 0.2}
    )
    rows = flat[1](world)[..., 0].mean(1)
    assert rows[-1] - rows[0] > 1.5 and abs(np.diff(rows)).max() < 0.2


@pytest.mark.parametrize("layout", ["square", "hex_rows"])
def test_a_wall_is_lit_and_casts_a_shadow_until_it_is_opened(flat, layout):
    world = room(flat[0], layout=layout)
    (x,), (y,) = world.grid.solid_tiles()
    light = world.spawn(transform={"x": x - 40, "y": y}, light={"radius": 200})
    row, wall = round(y) + 90, round(x) + 90
    assert (shown := flat[1](world))[row, wall + 25, 0] == 32 and shown[row, wall - 3, 0] > 200
    world.get(light, "light").shadows = False
    assert flat[1](world)[row, wall + 25, 0] > 200
    world.get(light, "light").shadows = True
    world.grid.set_opaque(x, y, False)
    assert flat[1](world)[row, wall + 25, 0] > 200


def test_the_floor_is_lit_where_the_grid_has_a_line_of_sight(flat):
    world, random = room(flat[0]), np.random.default_rng(3)
    x, y = world.grid.to_world(*random.integers(0, 9, (2, 12)))
    world.grid.set_solid(x, y)
    world.grid.set_solid(0, 0, False)
    world.spawn_many(None, 1100, transform={}, light={"radius": 1})  # More than one draw call takes.
    world.spawn(transform={"x": 3, "y": -4}, light={"radius": 3000, "intensity": 0.5})
    lit, (y, x) = flat[1](world)[..., 0] - 32, np.indices((180, 180)) - 89.5
    near = [(x + dx, y + dy) for dx in range(-6, 7) for dy in range(-6, 7) if 6 in (abs(dx), abs(dy))]
    seen = np.array([world.grid.line_of_sight(3, -4, *each) for each in near])
    floor = ~np.array([world.grid.opaque_at(*each) for each in near]).any(0)
    assert lit[seen.all(0)].min() > 90 and lit[floor & ~seen.any(0)].max() <= 2


def test_a_torch_in_a_wall_shines_from_its_nearest_side(flat):
    world = room(flat[0])
    world.spawn(transform={"x": 35}, light={"radius": 200})
    assert (row := flat[1](world)[90, :, 0])[100] > 200 and row[160] == 32


def test_a_beam_turns_with_its_entity_and_a_flame_wavers_by_game_time(flat):
    world = room(flat[0])
    world.spawn(transform={"rotation": math.pi / 2}, light={"cone": 1, "flicker": 0.5, "intensity": 0.8})
    start, levels = world.snapshot(), []
    for _ in range(6):
        levels.append((shown := flat[1](world))[110, 90, 0])
        assert shown[70, 90, 0] == shown[110, 110, 0] == 32
        world.step(7)
    world.restore(start)
    assert min(levels) > 110 and len(set(levels)) > 3 and flat[1](world)[110, 90, 0] == levels[0]


def test_what_stays_unlit(flat):
    world, box = flat[0].new_world(), {"width": 8, "height": 8}
    world.spawn(ambient_light=DARK | {"layers": [0, 4]})
    world.spawn(hud={}, transform={"x": 90, "y": 90}, light={})
    parent = world.spawn(unlit={}, transform={})
    cases = [
        (32, {"sprite": box}),
        (32, {"sprite": box, "material": {"name": "plain"}}),
        (32, {"shape": box}),
        (255, {"sprite": box | {"layer": 5}}),
        (255, {"sprite": box | {"additive": True}}),
        (255, {"sprite": box, "node": {"parent": parent}}),
        (255, {"shape": box, "node": {"parent": parent}}),
        (255, {"text": {"value": "I", "size": 60, "align": "center", "valign": "middle"}, "unlit": {}}),
        (255, {"sprite": box, "hud": {"anchor_x": 0.5, "anchor_y": 0.5}}),
    ]
    for number, (_, cells) in enumerate(cases):
        world.spawn(transform={"x": 16 * number - 80}, **cells)
    with (draw_list := world.draw()).unlit():
        draw_list.add_sprites(64, 0, **box)
    assert flat[1](world, draw_list)[90, 10:160:16, 0].tolist() == [*(level for level, _ in cases), 255]


def test_each_camera_is_lit_by_itself(flat):
    world = flat[0].new_world()
    world.spawn(ambient_light=DARK, transform={"x": 1e5}, light={"radius": 20})
    world.spawn(transform={"x": 1e5}, camera={"viewport": [0, 0, 0.5, 1], "zoom": 2})
    world.spawn(transform={}, camera={"viewport": [0.5, 0, 0.5, 0.5]})
    world.spawn(transform={}, camera={"viewport": [0.5, 0.5, 0.5, 0.5]}, unlit={})
    shown = flat[1](world)[..., 0]
    assert shown[90, 45] == 255 and 100 < shown[110, 45] < 180 and shown[135, 45] == 32
    assert (shown[:90, 90:] == 32).all() and (shown[90:, 90:] == 255).all()


def test_standing_sprites_take_the_light_at_their_feet_and_blocks_on_their_sides(isometric):
    world = room(isometric[0], size=1)
    world.spawn(transform={"x": 2}, sprite={"texture": "block", "anchor_y": 56 / 64})
    world.spawn(transform={"x": 2, "y": 2}, sprite={"width": 6, "height": 30, "anchor_y": 1})
    light = world.spawn(transform={"x": 0, "y": 3}, light={"radius": 30, "intensity": 0.8})

    def levels():
        shown, (x, y) = isometric[1](world)[..., 0], map(round, world.to_screen(2, 0))
        behind = shown[tuple(map(round, world.to_screen(4, -3)))[::-1]]
        return shown[y - 24, x], shown[y - 6, x - 8], shown[y - 6, x + 8], behind, shown[104:131, 144]

    top, left, right, behind, figure = levels()
    assert top > 200 and left > 200 and right < 110 and behind == 32 and np.ptp(figure) <= 1 < 200 < figure[0]
    world.get(light, "transform").x, world.get(light, "transform").y = 5, -2
    top, left, right, behind, _ = levels()
    assert top > 200 and left < 110 and right > 200 and behind > 200


def test_a_hidden_light_is_off_and_svg_draws_the_others(flat, tmp_path):
    world = room(flat[0])
    world.spawn(transform={}, light={}, visibility={"visible": False})
    assert (flat[1](world) == 32).all()
    world.spawn(transform={}, light={"radius": 80})
    with flat[0].open_renderer("svg") as renderer:
        renderer.render(world.draw())
        renderer.screenshot(tmp_path / "a.svg")
    (polygon,) = ElementTree.parse(tmp_path / "a.svg").findall(".//{*}polygon")
    reach = [80 * math.hypot(*map(float, each.split(","))) for each in polygon.get("points").split()]
    assert 30 <= reach[0] < 40 and reach[len(reach) // 2] == pytest.approx(80, 0.01)


def test_light_crosses_the_seam_of_a_space_that_wraps(gl, make_game):
    view, space = (
        {"size": [180, 180], "background": "#ffffff"},
        {"left": -90, "top": -90, "width": 180, "height": 180},
    )
    game = make_game({"game.yaml": {"name": "lit", "plugins": ["lights"], "view": view, "wrap": space}})
    (world := room(game)).spawn(transform={"x": -80}, light={"radius": 89})
    with game.open_renderer() as renderer:
        renderer.render(world.draw())
        row = renderer.pixels()[90, :, 0]
    assert row[170] > 220 and 80 < row[130] < 90 and row[114] == 32
