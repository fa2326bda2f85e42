"""Edits of images, atlases, fonts, shaders and the view, as an open renderer shows them."""

import numpy as np
import pytest
from PIL import ImageFont

SHADER = "vec4 shade(vec4 color, vec2 uv) {{ return vec4({}, 1.0); }}"
RED, GREEN = [255, 0, 0], [0, 255, 0]


@pytest.fixture
def show(run, gl):
    """Run a game whose carp has these cells. It gets `look`, which draws a frame."""
    renderers = []

    def start(cells, files):
        game = run({"prefabs/fish.yaml": f"cells: {{transform: {{}}, {cells}}}", **files})
        renderers.append(renderer := game.world.game.open_renderer())
        game.look = lambda: renderer.render(game.world.draw()) or renderer.pixels()[..., :3]
        game.middle = lambda: game.look()[24, 32].tolist()
        return game

    yield start
    for renderer in renderers:
        renderer.close()


def test_an_image_changes_its_pixels_and_size_and_a_bad_one_is_refused(show, png):
    game = show("sprite: {texture: carp}", {"assets/carp.png": png("red")})
    assert game.middle() == RED
    game.edit({"assets/carp.png": png("lime", (20, 10))})
    assert (game.look() == GREEN).all(-1).sum() == 200
    game.refuse({"assets/carp.png": png("red")[:30]}, "carp.png")
    game.refuse({"assets/carp.png": None}, "was not found")
    assert game.middle() == GREEN


def test_an_image_that_only_an_entity_names_is_checked_without_a_renderer(run, png):
    game = run({"assets/weed.png": png("red")})
    game.world.spawn(sprite={"texture": "weed"})
    game.refuse({"assets/weed.png": b"no"}, "weed.png")


def test_an_image_that_was_missing_all_along_stops_no_reload(run):
    game = run({"prefabs/weed.yaml": "cells: {sprite: {texture: weed}}"})
    game.edit({"prefabs/fish.yaml": ("2", "3")})
    assert game.get().speed == 3


def test_an_atlas_is_cut_anew(show, png):
    def atlas(width):
        frames = {"carp": {"frame": {"x": 0, "y": 0, "w": width, "h": 4}}}
        return {"assets/sheet.json": {"frames": frames, "meta": {"image": "sheet.png"}}}

    game = show("sprite: {texture: sheet#carp}", {"assets/sheet.png": png("red"), **atlas(4)})
    assert (game.look() == RED).all(-1).sum() == 16
    game.edit(atlas(8))
    assert (game.look() == RED).all(-1).sum() == 32


def test_a_font_is_read_anew(show):
    font = bytearray(ImageFont.load_default(16).font_bytes)
    game = show("text: {value: Hi, font: own, size: 8}", {"assets/own.ttf": bytes(font)})
    small = game.look()
    # Half as many units to the em make each glyph twice the size.
    table = font.index(b"head")
    units = int.from_bytes(font[table + 8 : table + 12]) + 18
    font[units : units + 2] = (int.from_bytes(font[units : units + 2]) // 2).to_bytes(2)
    game.edit({"assets/own.ttf": bytes(font)})
    large = game.look()
    assert np.count_nonzero(large[..., 0]) > np.count_nonzero(small[..., 0]) > 0
    game.refuse({"assets/own.ttf": b"no"}, "own.ttf")
    assert (game.look() == large).all()


def test_a_shader_is_recompiled_and_a_bad_one_takes_the_other_edits_with_it(show, png):
    files = {"assets/glow.glsl": SHADER.format("color.rgb"), "assets/carp.png": png("red")}
    game = show("sprite: {texture: carp}, material: {name: glow}", files)
    assert game.middle() == RED
    game.edit({"assets/glow.glsl": SHADER.format("color.grb")})
    assert game.middle() == GREEN
    game.refuse({"assets/glow.glsl": SHADER.format("colour"), "assets/carp.png": png("blue")}, "glow.glsl:1")
    assert game.middle() == GREEN


def test_a_shader_that_nothing_shows_yet_is_compiled_too(show):
    files = {
        "assets/glow.glsl": SHADER.format("color.rgb"),
        "prefabs/eel.yaml": "cells: {material: {name: glow}}",
    }
    show("fish: {}", files).refuse({"assets/glow.glsl": SHADER.format("colour")}, "glow.glsl:1")


def test_the_view_changes_and_a_draw_system_that_raises_is_refused(show):
    game = show("fish: {}", {})
    game.edit({"game.yaml": ('[64, 48], background: "#000080"', '[70, 50], background: "#ff0000"')})
    assert (game.look().shape, game.middle()) == ((50, 70, 3), RED)
    bad = "from cellengine import System\nclass Ripple(System):\n  def update(self): 1 / 0"
    files = {"systems/ripple.py": bad, "game.yaml": ("[70, 50], ", "[8, 8], ")}
    game.write(files)
    game.refuse({"game.yaml": ("start:", "draw: [Ripple]\nstart:")}, "division", ZeroDivisionError)
    assert game.look().shape == (50, 70, 3)
