"""Cameras, the HUD and shapes as entities; world to screen and back; and picking."""

import io
import math

import numpy as np
import pytest
from PIL import Image

from cellengine import NO_ENTITY, CellEngineError, CellEngineWarning

CLICK = """
    from cellengine import System

    class Click(System):
        def update(self):
            self.despawn(self.world.pick(50, 30))
"""
BOX = {"width": 10, "height": 10}


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.array(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


@pytest.fixture(scope="module")
def game(make_game):
    config = "name: a\ntick_rate: 10\nsystems: [CameraFollow]\nview: {size: [100, 60]}"
    half = png([[[9, 9, 9, 1], [9, 9, 9, 0]]])
    return make_game({"game.yaml": config, "assets/left.png": half, "cells/unit.json": {}})


@pytest.fixture
def world(game):
    return game.new_world()


def passes(world):
    return world.draw().frame(world.game.view, world.game.assets).passes


def test_with_no_camera_the_origin_is_in_the_middle_of_any_frame(world):
    assert world.to_screen(3, 4) == (53, 34)
    assert world.to_world(0, 0, size=(400, 200)) == (-200, -100)


def test_to_world_undoes_to_screen_through_any_camera(make_game):
    world = make_game({"game.yaml": "name: a\nview: {projection: isometric}"}).new_world()
    place = {"x": 5, "y": -2, "z": 1, "rotation": 0.7}
    camera = world.spawn(transform=place, camera={"zoom": 1.5, "viewport": [0.5, 0, 0.5, 1]})
    assert world.to_screen(5, -2, 1) == pytest.approx((600, 300))
    x, y, z = np.random.default_rng(0).uniform(-50, 50, (3, 4, 5))
    np.testing.assert_allclose(world.to_world(*world.to_screen(x, y, z), z, camera=camera), [x, y])


def test_each_point_uses_the_topmost_camera_there(world):
    mini = {"viewport": [0.8, 0, 0.2, 0.5], "zoom": 0.25, "order": 1, "background": "#000000"}
    minimap = world.spawn(camera=mini)
    world.spawn(transform={"x": 1000}, camera={})
    assert [each.viewport for each in passes(world)] == [(0, 0, 100, 60), (80, 0, 20, 30)]
    assert world.to_world([50, 91, 500], 15)[0].tolist() == [1000, 4, 1450]
    assert (world.to_screen(1000, 0), world.to_screen(4, 0, camera=minimap)) == ((50, 30), (91, 15))

    home = world.spawn(transform={}, sprite=BOX)
    wall = world.spawn(transform={"x": 1000}, sprite={"width": 200, "height": 200})
    assert world.pick([50, 90, 82, 500], 15).tolist() == [wall, home, NO_ENTITY, NO_ENTITY]


def test_a_camera_under_a_mirrored_parent_stays_upright(world):
    player = world.spawn(transform={"x": 20, "scale_x": -1})
    world.spawn(node={"parent": player}, camera={})
    assert world.to_screen(25, 5) == (55, 35)


def test_following_is_exact_without_smoothing_and_stays_where_the_target_died(world):
    target = world.spawn(transform={"x": 30})
    world.spawn(transform={}, camera={"follow": target})
    assert world.to_world(50, 30) == (30, 0)
    world.step()
    world.despawn(target)
    world.step()
    assert world.to_world(50, 30) == (30, 0)


@pytest.mark.parametrize("parent", [None, {"x": 0, "rotation": 1, "scale_x": 2}])
def test_smoothing_is_state_that_a_snapshot_carries(world, parent):
    holder = parent and world.spawn(transform=parent)
    target = world.spawn(transform={})
    world.spawn(node={"parent": holder}, transform={}, camera={"follow": target, "smoothing": 0.1})
    world.step()
    world.get(target, "transform").x = 80
    world.step()
    snapshot = world.snapshot()
    world.step()
    assert world.to_world(50, 30) == pytest.approx((60, 0), abs=1e-3)
    world.restore(snapshot)
    assert world.to_world(50, 30) == pytest.approx((40, 0), abs=1e-3)


def test_smoothing_without_its_system_is_pointed_out(make_game):
    world = make_game().new_world()
    world.spawn(transform={}, camera={"follow": world.spawn(transform={}), "smoothing": 1})
    with pytest.warns(CellEngineWarning, match="CameraFollow"):
        world.draw()


def test_the_hud_takes_children_along_and_is_picked_first(world):
    world.spawn(transform={"x": 500}, camera={"zoom": 4})
    ground = world.spawn(transform={"x": 500}, sprite={"width": 900, "height": 900, "layer": 99})
    panel = world.spawn(transform={"x": -20, "y": -10}, hud={"anchor_x": 1, "anchor_y": 1})
    group = world.spawn(node={"parent": panel})
    button = world.spawn(node={"parent": group}, transform={"x": 5}, sprite=BOX)
    dial = world.spawn(node={"parent": group}, transform={"x": -20}, shape={"kind": "circle"})
    assert world.pick([85, 60, 5], 50).tolist() == [button, dial, ground]
    assert world.pick([85, 285], [50, 190], size=(300, 200)).tolist() == [ground, button]
    assert [len(each.runs[0].sprites) for each in passes(world)] == [1, 2]


def test_picking_sees_through_transparency_and_follows_depth(world):
    above = world.spawn(transform={"z": 1, "rotation": math.pi}, sprite={"texture": "left", **BOX})
    below = world.spawn(transform={}, sprite=BOX, unit={})
    world.spawn(transform={"z": 2}, sprite={"color": "#ffffff00", **BOX})
    world.spawn(transform={"z": 2, "scale_x": 0}, sprite=BOX)
    assert world.pick([44.5, 47, 53, 55.5], 30).tolist() == [NO_ENTITY, below, above, NO_ENTITY]
    assert world.pick(53, 30, having="unit") == below
    assert type(world.pick(53, 30)) is int


def test_shapes_are_picked_by_their_outline(world):
    ring = world.spawn(transform={"x": -30}, shape={"kind": "circle", "radius": 10, "thickness": 1})
    turned = {"x": 20, "rotation": math.pi / 2}
    line = world.spawn(transform=turned, shape={"kind": "line", "to_x": 20, "thickness": 4})
    bar = world.spawn(transform={}, shape={"width": 8, "height": 2, "anchor_x": 0})
    points = {(20, 30): ring, (29, 39): 0, (71, 48): line, (73, 48): 0, (57, 30): bar, (49, 30): 0}
    assert world.pick(*zip(*points, strict=True)).tolist() == list(points.values())


def test_a_tick_system_may_pick(make_game):
    config = "name: a\nsystems: [Click]\nview: {size: [100, 60]}"
    world = make_game({"game.yaml": config, "systems/click.py": CLICK}).new_world()
    ids = world.spawn_many(None, 3, transform={"z": [0, 2, 1]}, sprite=BOX)
    world.step(2)
    assert world.alive(ids).tolist() == [True, False, False]


def test_a_walker_passes_behind_and_in_front_of_a_tall_tile(make_game):
    world = make_game({"game.yaml": "name: a\nview: {projection: isometric}"}).new_world()
    walker = world.spawn(transform={}, sprite={"width": 12, "height": 60, "anchor_y": 1})
    tall = {"width": 64, "height": 128, "anchor_y": 112 / 128}
    tower = world.spawn(transform={"x": 0.5, "y": 0.5}, sprite=tall)
    for along in np.linspace(0.15, 0.85, 8):
        faces = {(-0.1, along): tower, (along, -0.1): tower, (1.1, along): walker, (along, 1.1): walker}
        for (x, y), expected in faces.items():
            world.add(walker, "transform", x=x, y=y)
            assert world.pick(*world.to_screen(x, y, 1)) == expected


def test_a_game_with_wider_fields_is_drawn_alike(make_game):
    wide = {name: {"type": "f64"} for name in ("x", "rotation")}
    files = {"cells/transform.json": wide, "cells/sprite.json": {"layer": {"type": "i32"}}}
    world = make_game(files).new_world()
    world.spawn_many(None, 2, transform={"x": [1, 2]}, sprite={"layer": [1, 0]})
    assert passes(world)[0].runs[0].sprites.x.tolist() == [2, 1]


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda world: world.to_world(0, 0, camera=world.spawn(transform={})), "is not a camera"),
        (lambda world: world.pick(0, 0, size=(0, 5)), "frame's size"),
        (lambda world: world.pick(0, 0, size=5), "frame's size"),
        (lambda world: world.pick([1, 2], [1, 2, 3]), "do not match"),
        (lambda world: world.to_screen("1", 2), "not a number"),
        (lambda world: world.pick(0, 0, having=["unti"]), 'Did you mean "unit"'),
        (lambda world: (world.spawn(camera={"zoom": 0}), world.draw()), "entity 1: a camera's zoom is 0"),
    ],
)
def test_mistakes_are_explained(world, mistake, cause):
    with pytest.raises(CellEngineError, match=cause):
        mistake(world)
