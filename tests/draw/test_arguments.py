"""Every argument of every drawing call takes its natural spellings, and refuses the rest clearly."""

import inspect
import math
from contextlib import suppress

import numpy as np
import pytest

from cellengine import Assets, CellEngineError, DrawList, add_text
from cellengine.draw import Camera, StaticSprites, View

ODD = [
    None,
    "x",
    0.5,
    -1,
    10**400,
    math.nan,
    1j,
    (),
    (1,),
    (1, 2, 3),
    ("a", "b"),
    [[1], [2, 3]],
    {1: 2, "a": 3},
]
ODD += [np.zeros(2), np.array(2), object()]
VIEW, ASSETS = View(size=(64, 64)), Assets("absent")
AT = {"x": 0, "y": 0}


def added(method, **given):
    return getattr(DrawList, method), given, lambda shown, **each: getattr(shown, method)(**each)


CALLS = {
    "add_sprites": added("add_sprites", **AT),
    "add_rectangles": added("add_rectangles", **AT, width=1, height=1),
    "add_circles": added("add_circles", **AT, radius=1),
    "add_lines": added("add_lines", **AT, to_x=1, to_y=1),
    "add_static": added("add_static", sprites=StaticSprites(0, 0)),
    "add_hook": added("add_hook", function=print),
    "frame": added("frame", view=VIEW, assets=ASSETS),
    "Camera": (Camera, {}, lambda shown, **each: shown.add_camera(Camera(**each))),
    "StaticSprites": (StaticSprites, AT, lambda shown, **each: shown.add_static(StaticSprites(**each))),
    "View": (View, {"projection": "isometric"}, lambda shown, **each: shown.frame(View(**each), ASSETS)),
    "project": (VIEW.project, AT | {"z": [0, 0]}, lambda shown, **each: VIEW.project(**each)),
    "text_size": (ASSETS.text_size, {"text": "a"}, lambda shown, **each: ASSETS.text_size(**each)),
    "image": (ASSETS.image, {}, lambda shown, **each: ASSETS.image(**each)),
    "load": (ASSETS.load, {}, lambda shown, **each: ASSETS.load(**each)),
    "add_text": (
        add_text,
        AT | {"assets": ASSETS, "value": "a", "screen": (0, 0)},
        lambda shown, **each: add_text(**{"draw_list": shown} | each),
    ),
}


@pytest.mark.parametrize("call", CALLS)
def test_an_odd_argument_is_drawn_or_refused_and_never_a_raw_exception(call):
    function, usual, perform = CALLS[call]
    raw = []
    for name in inspect.signature(function).parameters.keys() - {"self"}:
        for value in ODD:
            (shown := DrawList()).add_sprites([0, 1], 0, layer=[0, 1])
            try:
                with suppress(CellEngineError):
                    perform(shown, **usual | {name: value})
                    shown.frame(VIEW, ASSETS)
            except Exception as failure:
                raw.append((name, value, failure))
    assert raw == []


@pytest.mark.parametrize("color", ["#202030", (32, 32, 48), [32, 32, 48, 255], np.array([32, 32, 48])])
def test_a_background_in_any_spelling(color):
    (shown := DrawList()).add_camera(Camera(background=color))
    frame = shown.frame(View(background=color), ASSETS)
    assert tuple(frame.background) == tuple(frame.passes[0].background) == (32, 32, 48, 255)


def test_one_number_is_the_parallax_both_ways():
    (shown := DrawList()).add_camera(Camera(8, 4))
    shown.add_static(StaticSprites(0, 0), parallax=0.25)
    shown.add_sprites(0, 0, parallax=0.25)
    static, moving = shown.frame(VIEW, ASSETS).passes[0].runs
    assert static.offset == (moving.sprites.x[0], moving.sprites.y[0]) == (6, 3)


@pytest.mark.parametrize("layer", [1.5, 99_999, "1"])
def test_a_layer_that_no_sprite_could_have_is_refused(layer):
    with pytest.raises(CellEngineError, match="the `layer` given to add_static"):
        DrawList().add_static(StaticSprites(0, 0), layer=layer)
    with pytest.raises(CellEngineError, match="the `layer` given to add_hook"):
        DrawList().add_hook(print, layer=layer)


def test_the_scene_refuses_what_is_no_cell_and_rows_that_it_lacks(make_game):
    world = make_game({}).new_world()
    world.spawn(transform={}, sprite={})
    sprite, scene = world.query("sprite").sprite, world.services["scene"]
    with pytest.raises(CellEngineError, match="does not choose among 1 entities"):
        scene.add_sprites(DrawList(), sprite, [4])
    with pytest.raises(CellEngineError, match="add_shapes was given"):
        scene.add_shapes(DrawList(), 5)
