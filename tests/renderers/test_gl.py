"""The GL back end's pixels, against values worked out here."""

import math
import os
import subprocess
import sys

import moderngl
import numpy as np
import pytest

from cellengine import Assets, CellEngineError, Color, DrawList
from cellengine.draw import View
from cellengine.draw.renderer import open_renderer

BLACK, WHITE = (0, 0, 0, 255), (255, 255, 255, 255)
RED, GREEN, BLUE = (255, 0, 0, 255), (0, 255, 0, 255), (0, 0, 255, 255)
QUARTERS = np.array([[RED, GREEN], [BLUE, WHITE]])


def shot(renderer, x=0, y=0, z=0, **sprites):
    frame = DrawList()
    frame.add_sprites(x, y, z, **sprites)
    renderer.render(frame)
    return renderer.pixels().astype(int)


def picture(left, top, pixels, size=(64, 48)):
    expected = np.full((size[1], size[0], 4), BLACK)
    expected[top : top + len(pixels), left : left + len(pixels[0])] = pixels
    return expected


def noise(width, height, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8) | np.uint8(BLACK)


def test_before_any_sprite_the_picture_is_the_background(make_renderer):
    pixels = make_renderer(size=(5, 3), background=Color(1, 2, 3)).pixels()
    assert pixels.dtype == np.uint8
    assert pixels.tolist() == [[[1, 2, 3, 255]] * 5] * 3


def test_a_rectangle_is_centred_on_its_position_with_y_down_and_the_last_frame_is_gone(make_renderer):
    renderer = make_renderer()
    shot(renderer, width=99, height=99)
    assert np.array_equal(
        shot(renderer, 10, 5, width=8, height=4, color=RED), picture(38, 27, [[RED] * 8] * 4)
    )


@pytest.mark.parametrize("size", [(64, 48), (65, 49)])
def test_a_texture_at_its_own_size_is_copied_exactly(make_renderer, size):
    renderer = make_renderer({"t": noise(10, 6)}, size)
    assert np.array_equal(shot(renderer, texture="t"), picture(27, 21, noise(10, 6), size))


def test_a_size_of_zero_is_the_textures_own_and_magnified_texels_stay_crisp(make_renderer):
    renderer = make_renderer({"t": noise(4, 2)})
    assert np.array_equal(shot(renderer, texture="t", width=12), picture(26, 23, noise(4, 2).repeat(3, 1)))
    assert np.array_equal(shot(renderer, texture="t", height=8), picture(30, 20, noise(4, 2).repeat(4, 0)))
    assert np.array_equal(shot(renderer, matrix=[[4, 0], [0, 2]]), picture(30, 23, [[WHITE] * 4] * 2))


def test_positive_rotation_is_clockwise_about_the_anchor(make_renderer):
    renderer = make_renderer({"t": noise(6, 4)})
    pixels = shot(renderer, texture="t", anchor_x=0, anchor_y=0, rotation=math.pi / 2)
    assert np.array_equal(pixels, picture(28, 24, np.rot90(noise(6, 4), -1)))


def test_negative_scale_mirrors(make_renderer):
    pixels = shot(make_renderer({"t": noise(6, 4)}), texture="t", anchor_x=0, matrix=[[-1, 0], [0, 1]])
    assert np.array_equal(pixels, picture(26, 22, noise(6, 4)[:, ::-1]))


def test_isometric_moves_a_sprite_but_does_not_skew_it(make_renderer):
    renderer = make_renderer({"t": noise(6, 4)}, projection="isometric", tile=(16, 8), z_scale=5)
    # (3 - 1) * 8 pixels to the right, and (3 + 1) * 4 - 2 * 5 down.
    assert np.array_equal(shot(renderer, 3, 1, 2, texture="t"), picture(45, 28, noise(6, 4)))


def test_tint_and_alpha_multiply_and_blend_over_what_is_behind(make_renderer):
    renderer = make_renderer({"t": [[(200, 100, 50, 128)]]}, background=Color(0, 80, 160))
    cover = 128 / 255 * 0.6
    expected = np.array([200, 100 * 0.2, 50 * 0.8]) * cover + np.array([0, 80, 160]) * (1 - cover)
    pixels = shot(renderer, texture="t", width=4, height=4, color=(255, 51, 204, 153))
    np.testing.assert_allclose(pixels[24, 32], [*expected, 255], atol=1.5)


def test_the_colour_of_transparent_texels_never_shows(make_renderer):
    renderer = make_renderer({"t": [[RED, (0, 255, 0, 0)] * 8] * 16})
    for size in (5, 16, 37):
        pixels = shot(renderer, 0.3, 0.3, texture="t", width=size, height=size, rotation=0.4)
        assert pixels[..., 0].max() > 100
        assert pixels[..., 1].max() == 0


def test_a_transparent_background_gives_straight_alpha(make_renderer):
    pixels = shot(make_renderer(background=Color(0, 0, 0, 0)), width=4, height=4, color=(200, 100, 0, 128))
    np.testing.assert_allclose(pixels[24, 32], [200, 100, 0, 128], atol=2)
    assert pixels[0, 0].tolist() == [0, 0, 0, 0]


def test_a_shrunk_texture_is_averaged_and_does_not_shimmer(make_renderer):
    lines = np.where(np.arange(256)[None, :, None] % 8 == 0, WHITE, BLACK).repeat(256, 0)
    pixels = shot(make_renderer({"t": lines}), texture="t", width=20, height=20)
    np.testing.assert_allclose(pixels[14:34, 22:42, :3], 255 / 8, atol=1.5)


@pytest.mark.parametrize("projection", ["top_down", "isometric"])
def test_random_scenes_match_a_painter_that_works_pixel_by_pixel(make_renderer, projection):
    random, count = np.random.default_rng(5), 40
    renderer = make_renderer({"t": QUARTERS}, (200, 160), projection=projection, tile=(2, 1), z_scale=3)
    x, y = random.integers(-5, 6, (2, count)) * 10
    z, layer = random.integers(0, 3, (2, count))
    width, height = random.uniform(15, 50, (2, count))
    anchor_x, anchor_y, turn = random.uniform(0, 1, (3, count))
    color, texture = random.integers(60, 256, (count, 4)), random.choice(["", "t"], count)
    shape = {"width": width, "height": height, "anchor_x": anchor_x, "anchor_y": anchor_y}
    pixels = shot(
        renderer, x, y, z, rotation=turn * math.tau, color=color, texture=texture, layer=layer, **shape
    )

    isometric = projection == "isometric"
    points = np.arange(200)[None, :] - 99.5 + 1j * (np.arange(160)[:, None] - 79.5)
    expected, unsure = np.zeros((160, 200, 3)), np.zeros((160, 200), bool)
    for i in sorted(range(count), key=lambda i: (layer[i], (x[i] + y[i]) * isometric, z[i])):
        centre = complex(x[i] - y[i], (x[i] + y[i]) / 2 - 3 * z[i]) if isometric else complex(x[i], y[i])
        local = (points - centre) * np.exp(-1j * turn[i] * math.tau)
        u, v = local.real + (anchor_x[i] - 0.5) * width[i], local.imag + (anchor_y[i] - 0.5) * height[i]
        outside = np.maximum(abs(u) - width[i] / 2, abs(v) - height[i] / 2)
        texel = QUARTERS[(v > 0) * 1, (u > 0) * 1, :3] / 255 if texture[i] else 1
        cover = (outside < 0)[..., None] * color[i, 3] / 255
        expected = texel * color[i, :3] * cover + expected * (1 - cover)
        # A shape's edges are soft, and a texture's are hard.
        unsure |= (abs(outside) < (0.05 if texture[i] else 0.5)) | (outside < 0) & bool(texture[i]) & (
            np.minimum(abs(u), abs(v)) < 0.55
        )
    assert unsure.mean() < 0.15 and expected.any(axis=-1).mean() > 0.3
    np.testing.assert_allclose(pixels[~unsure][:, :3], expected[~unsure], atol=3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("projection", ["top_down", "isometric"])
@pytest.mark.parametrize("field", ["x", "y", "z", "width", "anchor_y", "rotation"])
def test_a_sprite_with_nan_or_infinity_is_not_drawn_and_spoils_nothing(make_renderer, projection, field):
    sprites = {"x": [0] * 4, "width": 4, "height": 4, "color": [RED, GREEN, RED, RED]}
    sprites[field] = [math.nan, {"width": 4, "anchor_y": 0.5}.get(field, 0), math.inf, -math.inf]
    pixels = shot(make_renderer(projection=projection), **sprites)
    assert np.array_equal(pixels, picture(30, 22, [[GREEN] * 4] * 4))


def test_interleaved_textures_on_a_growing_page_are_one_draw_call_and_do_not_bleed(
    make_renderer, monkeypatch
):
    colors = [(3 * i, 255 - 3 * i, i % 2 * 255, 255) for i in range(80)]
    images = {f"t{i}": np.full((90 + 3 * i, 300 - i, 4), color) for i, color in enumerate(colors)}
    renderer = make_renderer(images, (80 * 7, 7))
    calls, render = [], moderngl.VertexArray.render
    monkeypatch.setattr(moderngl.VertexArray, "render", lambda *a, **k: calls.append(render(*a, **k)))
    # Textures arrive over several frames, which makes the atlas grow.
    for count in (1, 30, 80):
        x = np.arange(count) * 7 - 280
        pixels = shot(renderer, x, 0.5, texture=list(images)[:count], width=7, height=7, anchor_x=0)
        assert np.array_equal(pixels, picture(0, 0, [np.repeat(colors[:count], 7, 0)] * 7, (560, 7)))
    assert len(calls) == 3
    for name, color in list(zip(images, colors, strict=True))[::9]:
        pixels = shot(renderer, 0.3, 0.3, texture=name, matrix=[[1.5, 0], [0, 1.5]], anchor_y=1)
        assert {tuple(pixel) for pixel in pixels.reshape(-1, 4)} == {color, BLACK}


def test_a_texture_larger_than_a_page_joins_those_already_loaded(make_renderer):
    renderer = make_renderer({"small": noise(4, 4), "wide": noise(2100, 48, 1), "tall": noise(64, 1100, 2)})
    shot(renderer, texture="small")
    assert np.array_equal(shot(renderer, 32, texture="wide", anchor_x=1), noise(2100, 48, 1)[:, -64:])
    assert np.array_equal(shot(renderer, 0, 24, texture="tall", anchor_y=1), noise(64, 1100, 2)[-48:])
    assert np.array_equal(shot(renderer, texture="small"), picture(30, 22, noise(4, 4)))


def test_all_missing_textures_are_reported_and_the_renderer_carries_on(make_renderer):
    renderer = make_renderer({"orc": noise(2, 2)})
    with pytest.raises(CellEngineError, match='Did you mean "orc"') as caught:
        shot(renderer, [0, 0, 0], texture=["ork", "orc", "elf"])
    assert len(caught.value.problems) == 2
    assert np.array_equal(shot(renderer, texture="orc"), picture(31, 23, noise(2, 2)))


def test_two_renderers_keep_out_of_each_others_way(make_renderer):
    first, second = make_renderer({"a": noise(4, 4, 1)}), make_renderer({"b": noise(2, 2, 2)}, (8, 8))
    shot(first, texture="a")
    assert np.array_equal(shot(second, texture="b"), picture(3, 3, noise(2, 2, 2), (8, 8)))
    assert np.array_equal(first.pixels(), picture(30, 22, noise(4, 4, 1)))
    first.close()
    first.close()
    assert (first.closed, second.closed) == (True, False)
    assert np.array_equal(shot(second, texture="a"), picture(2, 2, noise(4, 4, 1), (8, 8)))
    with pytest.raises(CellEngineError, match="closed"):
        first.pixels()


def test_a_view_too_large_for_the_gpu_is_refused(make_renderer):
    with pytest.raises(CellEngineError, match=r"view\.size: 1000000 x 1 is larger"):
        make_renderer(size=(1_000_000, 1))


def test_an_unknown_renderer_gets_a_suggestion():
    with pytest.raises(CellEngineError, match='Did you mean "gl"'):
        open_renderer("GL", View(), Assets("."), window=False)


@pytest.mark.skipif(sys.platform != "linux", reason="takes away what Linux draws with")
@pytest.mark.parametrize(
    ("window", "environment", "advice"),
    [
        (False, {"GLCONTEXT_LINUX_LIBEGL": "libabsent.so"}, "apt-get install libegl1 libgl1 libgl1-mesa-dri"),
        (True, {"DISPLAY": "", "WAYLAND_DISPLAY": ""}, "--headless"),
        (True, {"PYGLFW_LIBRARY": "libabsent.so"}, "libglfw3"),
    ],
)
def test_what_is_missing_is_said(window, environment, advice):
    code = f"""if True:
        from cellengine import CellEngineError
        from cellengine import Assets
        from cellengine.draw import View
        from cellengine.draw.renderer import open_renderer
        try:
            open_renderer("gl", View(), Assets("."), window={window})
        except CellEngineError as failure:
            print(failure)
    """
    run = subprocess.run([sys.executable, "-c", code], env=os.environ | environment, capture_output=True)
    assert advice in run.stdout.decode()
    assert not run.stderr


def test_no_shader_ends_in_a_directive(make_renderer, monkeypatch):
    """moderngl strips the last line break, and NVIDIA's compiler then refuses the line."""
    sources, program = [], moderngl.Context.program
    monkeypatch.setattr(
        moderngl.Context, "program", lambda gl, *texts: sources.extend(texts) or program(gl, *texts)
    )
    shot(make_renderer(), width=4, height=4)
    assert sources and not any(source.strip().splitlines()[-1].startswith("#") for source in sources)
