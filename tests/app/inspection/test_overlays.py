"""Overlays lie where the renderer draws, in every projection."""

import io
import math
from unittest.mock import Mock

import numpy as np
import pytest
from PIL import Image

from cellengine import CellEngineError, DrawList, Loop
from cellengine.app.inspection.overlays import KINDS, draw_overlays, overlays

VIEWS = [
    {},
    {"projection": "isometric"},
    {"projection": "dimetric", "tile": [40, 30], "z_scale": 11},
    {"projection": "matrix", "matrix": [[8, 2, 1], [-1, 6, -5]]},
]


@pytest.fixture(scope="module", params=VIEWS, ids=lambda view: view.get("projection", "top_down"))
def game(request, make_game):
    png = io.BytesIO()
    Image.new("RGBA", (12, 20), "red").save(png, "PNG")
    return make_game({"game.yaml": {"name": "a", "view": request.param}, "assets/tree.png": png.getvalue()})


def child(world, **cells):
    parent = world.spawn(transform={"x": 1, "y": 2, "z": 1, "rotation": 0.5, "scale_x": 2})
    return world.spawn(node={"parent": parent}, transform={"x": 1, "z": 1, "rotation": 0.3}, **cells), parent


def quads(game, draw_list):
    return np.concatenate(
        [run.sprites.quads() for run in draw_list.frame(game.view, game.assets).passes[-1].runs]
    )


def segments(world, kind, **more):
    return overlays(world, [kind], **more)[kind].segments


@pytest.mark.parametrize(
    "cells",
    [
        {"sprite": {"texture": "tree", "height": 9, "anchor_x": 0.2, "anchor_y": 1}},
        {"shape": {"width": 30, "anchor_x": -1}},
    ],
)
def test_a_wireframe_is_the_drawn_quad_and_its_anchor_points_to_the_middle(game, cells):
    world = game.new_world()
    entity, _ = child(world, **cells)
    (quad,) = quads(game, world.draw())
    corners = np.array([[0, 0, 1], [1, 0, 1], [1, 1, 1], [0, 1, 1]]) @ quad.T
    assert segments(world, "wireframes")[:, :2] == pytest.approx(corners, abs=1e-3)
    at = np.array(game.view.project(*world.world_position(entity)))
    *diamond, stem = segments(world, "anchors")
    assert stem == pytest.approx([*at, *corners.mean(axis=0)], abs=1e-3)
    assert np.hypot(*(np.array(diamond)[:, :2] - at).T) == pytest.approx([7] * 4, abs=1e-3)


def test_circles_and_lines_are_outlined_as_drawn(game):
    world = game.new_world()
    entity, _ = child(world, shape={"kind": "circle", "radius": 9, "to_x": 2, "to_y": 1, "to_z": 1})
    (quad,) = quads(game, world.draw())
    inside = np.linalg.solve(quad[:, :2], (segments(world, "wireframes")[:, :2] - quad[:, 2]).T)
    assert np.hypot(*(inside - 0.5)) == pytest.approx(0.5, abs=1e-4)
    world.get(entity, "shape").kind = "line"
    (quad,) = quads(game, world.draw())
    ends = [*quad @ [0, 0.5, 1], *quad @ [1, 0.5, 1]]
    assert segments(world, "wireframes")[0] == pytest.approx(ends, abs=1e-3)


def test_links_and_positions(game):
    world = game.new_world()
    entity, parent = child(world)
    (px, py), (x, y) = (game.view.project(*world.world_position(each)) for each in (parent, entity))
    assert segments(world, "links") == pytest.approx(np.array([[px, py, x, y]]), abs=1e-3)
    cross = np.array([[x - 2, y, x + 2, y], [x, y - 2, x, y + 2]])
    assert segments(world, "positions", only=[entity], pixel=0.5) == pytest.approx(cross, abs=1e-3)


def test_colliders_lie_on_the_ground_unturned_and_unscaled(game):
    world = game.new_world()
    entity, _ = child(world, collider={"radius": 3, "width": 2, "height": 4})
    x, y, z = world.world_position(entity)
    u, v = game.view.unproject(*segments(world, "colliders")[:, :2].T, z)
    assert np.hypot(u - x, v - y) == pytest.approx(3, abs=1e-4)
    world.add(entity, "collider", shape="box", z_height=2)
    found = segments(world, "colliders").reshape(-1, 2)
    corners = [game.view.project(x + a, y + b, z + c) for a in (-1, 1) for b in (-2, 2) for c in (0, 2)]
    gaps = np.linalg.norm(found[:, None] - np.array(corners), axis=-1)
    assert max(gaps.min(axis=0).max(), gaps.min(axis=1).max()) < 1e-3


@pytest.mark.parametrize("shape", ["polygon", "capsule"])
def test_polygons_and_capsules_are_outlined_where_queries_find_them(game, shape):
    world = game.new_world()
    collider = {"shape": shape, "radius": 3, "height": 10, "points": [[0, 0], [8, 0], [8, -5]]}
    entity, _ = child(world, collider=collider)
    u, v = game.view.unproject(*segments(world, "colliders")[:, :2].T, world.world_position(entity)[2])
    for stretch, found in (0.95, len(u)), (1.05, 0):
        x, y = (each.mean() + (each - each.mean()) * stretch for each in (u, v))
        assert len(world.spatial.within(x, y, 0)) == found


@pytest.mark.parametrize("hud", [False, True])
def test_the_draw_list_gets_the_same_lines(game, hud):
    world = game.new_world()
    _, parent = child(world, sprite={"width": 10, "height": 6})
    if hud:
        world.add(parent, "hud", anchor_x=0.5, anchor_y=0.25)
    (sprite,), lines = quads(game, world.draw()), DrawList()
    draw_overlays(world, lines, ["wireframes"])
    starts = sorted((quads(game, lines) @ [0, 0.5, 1]).round(2).tolist())
    corners = sorted((sprite @ [u, v, 1]).round(2).tolist() for u in (0, 1) for v in (0, 1))
    assert np.array(starts) == pytest.approx(np.array(corners), abs=0.02)


def test_of_a_crowd_the_nearest_are_shown_and_nan_is_left_out(world):
    world.switch_scene(None)
    assert not any(len(lines.segments) for lines in overlays(world, KINDS).values())
    ids = world.spawn_many(None, 100, transform={"x": np.arange(100.0)})
    lost = world.spawn(transform={"x": math.nan})
    lines = overlays(world, ["positions"], region=(40, -5, 60, 5), limit=3)["positions"]
    assert set(lines.owners.tolist()) == set(ids[49:52].tolist())
    assert not len(segments(world, "positions", only=lost))
    with pytest.raises(CellEngineError, match='Did you mean "links"'):
        overlays(world, ["lniks"])


def test_overlays_follow_the_frame_between_ticks(world, hero):
    world.draw()
    world.step()
    assert segments(world, "positions", only=hero, alpha=0.5)[1, 0] == 11


def test_function_keys_toggle_them_in_any_window(world):
    loop, sizes = Loop(world, debug=True), []
    loop.paused = True
    presses = [["f9"], ["f8"], ["f10"], ["f8", "f10", "f1"], ["f1"]]
    window = Mock(closed=False, refresh_rate=240, device_events=list, gamepads=dict)
    window.render = lambda draw_list: sizes.append(len(draw_list) - 1)

    def poll():
        if len(presses) == 1:
            loop.stop()
        return presses.pop(0)

    window.poll = poll
    loop.run_in_real_time(None, window)
    box, crosses, diamond, links = 4, 3 * 2, 4, 1
    assert sizes == [0, 0, box, box + crosses + diamond, links, 0]
