"""Hiding and fading, down the tree, and a camera's offset."""

import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

BOX = {"width": 8, "height": 8}
MAP = {
    "tilesets": [{"firstgid": 1, "name": "t", "tilecount": 1, "columns": 0, "tilewidth": 8, "tileheight": 8}],
    "layers": [
        {"type": "tilelayer", "id": 1, "name": "a", "width": 1, "height": 1, "data": [1]},
        {
            "type": "objectgroup",
            "id": 2,
            "name": "b",
            "objects": [{"id": 1, "gid": 1, "x": 0, "y": 8, **BOX}],
        },
    ],
}
MAP |= {"type": "map", "orientation": "orthogonal", "width": 1, "height": 1, "tilewidth": 8, "tileheight": 8}
MAP["tilesets"][0]["tiles"] = [{"id": 0, "image": "dot.png", "imagewidth": 8, "imageheight": 8}]


@pytest.fixture(scope="module")
def game(make_game):
    Image.new("RGBA", (8, 8), "white").save(dot := io.BytesIO(), "PNG")
    settings = "name: a\nplugins: [ui]\nsystems: [Tween]"
    return make_game({"game.yaml": settings, "assets/dot.png": dot.getvalue(), "assets/yard.tmj": MAP})


def alphas(world):
    frame = world.draw().frame(world.game.view, world.game.assets)
    runs = [run for each in frame.passes for run in each.runs]
    return [round(alpha * run.opacity) for run in runs for alpha in run.sprites.color[:, 3].tolist()]


OPACITIES = st.sampled_from([1, 1, 0, 0.5, 2, -1])
NODES = st.tuples(
    st.integers(0, 30), st.sampled_from([None, True, True, False]), st.none() | OPACITIES, OPACITIES
)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(NODES, min_size=1, max_size=12))
def test_opacity_is_the_product_down_the_tree(game, nodes):
    world = game.new_world()
    ids, expected = (
        [world.spawn(transform={}) for _ in nodes][::-1],
        [],
    )  # Children come before their parents.
    for number, (parent, visible, opacity, of_sprite) in enumerate(nodes):
        own = (visible is not False) * np.clip(1 if opacity is None else opacity, 0, 1)
        if visible is not None:
            world.add(ids[number], "sprite", **BOX, visible=visible, opacity=of_sprite)
            own *= np.clip(of_sprite, 0, 1)
        if opacity is not None:
            world.add(ids[number], "visibility", opacity=opacity)
        if (parent := parent % (number + 1)) < number:
            world.set_parent(ids[number], ids[parent])
            own *= expected[parent]
        expected.append(own)
    assert world.services["scene"].opacity(ids).tolist() == expected
    drawn = [int(255 * each + 0.5) for each, node in zip(expected, nodes, strict=True) if each and node[1]]
    assert alphas(world) == drawn[::-1]


def test_everything_below_a_node_fades_and_hides(game):
    world = game.new_world()
    root = world.spawn(visibility={})
    below = {"node": {"parent": root}, "transform": {}}
    world.spawn("yard", **below)
    world.spawn(shape={}, **below)
    world.spawn(text={"value": "a[color=#f00]b[/color]", "markup": True}, **below)
    world.spawn(label={"text": "c"}, node={"parent": root})
    assert len(full := alphas(world)) >= 6
    world.spawn(tween={"field": "visibility.opacity", "to": 0, "seconds": 1, "target": root})
    world.step(48)
    assert alphas(world) == [round(each / 5) for each in full] and world.pick(400, 300)
    world.get(root, "visibility").visible = False
    assert alphas(world) == [] and not world.pick(400, 300)
    world.despawn(world.query("tween").ids)
    world.remove(root, "visibility")
    assert alphas(world) == full


def test_hiding_one_cell_leaves_the_entitys_others(game):
    world = game.new_world()
    under = world.spawn(transform={}, sprite=BOX)
    both = world.spawn(transform={}, sprite=BOX | {"visible": False}, text={"value": "a"})
    world.spawn(transform={"x": 50}, shape={}, node={"parent": both})
    assert len(alphas(world)) == 3 and world.pick(400, 300) == under
    world.get(both, "text").visible = False
    assert len(alphas(world)) == 1
    world.get(both, "sprite").visible = world.get(both, "text").visible = True
    world.get(both, "text").opacity = 0.6
    world.spawn(tween={"field": "sprite.opacity", "to": 0.2, "seconds": 0, "target": both})
    world.step()
    assert alphas(world) == [255, 51, 153, 153]


def test_a_games_own_fields_of_these_names_are_left_alone(make_game):
    files = {
        "sprite": {"visible": False, "opacity": 0},
        "visibility": {"opacity": 0},
        "camera": {"offset_x": 9},
    }
    world = make_game({f"cells/{name}.json": cell for name, cell in files.items()}).new_world()
    world.spawn(transform={}, sprite=BOX, visibility={}, camera={})
    assert alphas(world) == [255] and world.to_screen(0, 0) == (400, 300)


def test_a_cameras_offset_is_smooth_and_stays_in_bounds(game):
    world = game.new_world()
    camera = world.spawn(transform={}, camera={"bounds": [-1000, -310, 2000, 620], "offset_y": 50})
    world.spawn(tween={"field": "camera.offset_x", "to": 600, "seconds": 1, "target": camera})
    world.draw()
    world.step(2)
    assert np.allclose(world.to_screen(0, 0), (380, 290))
    assert world.draw(0.5).cameras[0].x == pytest.approx(15)
