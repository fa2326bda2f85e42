"""Whole frames in GL: streaming, static runs, passes, shapes, seams and the shader's variants."""

import math

import numpy as np
import pytest
from cellengine.renderers import _gl_painter
from cellengine.renderers._gl_programs import ShaderVariant
from cellengine.renderers._gl_stream import FRAMES_IN_FLIGHT, Orphans, Ring

from cellengine import Color, DrawList
from cellengine.draw import Camera, StaticSprites

ZOOMS = [0.13, 0.25, 1 / 3, 0.5, 0.77, 1, 1.3, 1.5, 2, 2.5, 3.7]


def shot(renderer, frame):
    renderer.render(frame)
    return renderer.pixels().astype(int)


def noise(side, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (side, side, 4), np.uint8)


def crowd(count):
    random, frame = np.random.default_rng(count), DrawList()
    x, y, size, turn = random.uniform([-30, -22, 2, 0], [30, 22, 9, 7], (count, 4)).T
    look = {"color": random.integers(0, 256, (count, 4)), "additive": random.random(count) < 0.1}
    frame.add_sprites(
        x, y, texture=random.choice(["", "t"], count), width=size, height=5, rotation=turn, **look
    )
    return frame


def test_the_ring_and_orphaning_give_equal_pixels_as_frames_grow_and_shrink(make_renderer, monkeypatch):
    ring = make_renderer({"t": noise(8)})
    if not isinstance(ring._backend._painter.stream, Ring):
        pytest.skip("this driver has no buffer storage")
    monkeypatch.setenv("CELLENGINE_GL_RING", "0")
    orphans = make_renderer()
    assert isinstance(orphans._backend._painter.stream, Orphans)
    for counts in ([1], [50], [60], [70], [9000], [20, 30, 5000, 40, 30000, 25], [1, 2, 3, 4, 5]):
        # Frames that nobody reads are still in flight when the next is written.
        for frame in map(crowd, counts):
            ring.render(frame)
            orphans.render(frame)
        assert ring.pixels()[..., :3].any()
        assert np.array_equal(ring.pixels(), orphans.pixels())
        assert ring.stats == orphans.stats


def test_a_part_of_the_ring_is_written_again_only_after_its_fence(make_renderer):
    renderer = make_renderer({"t": noise(8)})
    ring = renderer._backend._painter.stream
    if not isinstance(ring, Ring):
        pytest.skip("this driver has no buffer storage")
    waits, wait, busy = [], ring._calls.glClientWaitSync, 0x911B
    # Each fence turns its waiter away once.
    ring._calls.glClientWaitSync = lambda *given: (
        waits.append(given[0]) or (busy if len(waits) % 2 else wait(*given))
    )
    fences = []
    for frame in range(8):
        renderer.render(crowd(5))
        fences.append(ring._fences[ring._part])
        if frame >= FRAMES_IN_FLIGHT:
            assert waits[-2:] == [fences[frame - FRAMES_IN_FLIGHT]] * 2


def test_a_driver_without_buffer_storage_gets_orphaning(make_renderer, monkeypatch):
    gl = make_renderer()._backend._gl
    monkeypatch.setattr(gl, "version_code", 410)
    monkeypatch.setattr(gl, "_extensions", set())
    with gl:
        assert isinstance(_gl_painter.open_stream(gl), Orphans)


def test_ten_thousand_tiles_are_one_draw_call_and_upload_once(make_renderer):
    renderer = make_renderer({f"t{n}": noise(4, n) for n in range(20)}, (400, 400))
    x, y = np.indices((100, 100)).reshape(2, -1) * 4 - 198
    names = [f"t{n % 20}" for n in range(10_000)]
    tiles, static, moving = StaticSprites(x, y, texture=names), DrawList(), DrawList()
    static.add_static(tiles)
    moving.add_sprites(x, y, texture=names)
    first = shot(renderer, static)
    assert renderer.stats.bytes_uploaded > 120_000
    assert np.array_equal(shot(renderer, moving), first)
    assert 120_000 <= renderer.stats.bytes_uploaded < 120_200
    static.clear()
    static.add_static(tiles, 8, 0, opacity=0.5)
    np.testing.assert_allclose(shot(renderer, static)[:, 8:, :3], first[:, :-8, :3] / 2, atol=1.5)
    assert (renderer.stats.draw_calls, renderer.stats.instances, renderer.stats.bytes_uploaded) == (
        1,
        10_000,
        0,
    )
    static.clear()
    del tiles
    renderer.render(static)
    assert not renderer._backend._painter._residents


def test_each_pass_keeps_to_its_viewport_over_its_background(make_renderer):
    renderer, frame = make_renderer({"t": [[(255, 0, 0, 255)]] * 40}, background=Color(0, 100, 0)), DrawList()
    frame.add_camera(Camera(viewport=(0, 0, 0.5, 0.5), zoom=2))
    frame.add_camera(
        Camera(x=-4, rotation=math.pi / 2, viewport=(0.5, 0.5, 0.5, 0.5), background=Color(0, 0, 255, 51))
    )
    frame.add_sprites(0, 0, texture="t", width=4, height=900)
    frame.add_rectangles(-3, -3, width=2, height=2, screen=(1, 1))
    expected = np.full((48, 64, 3), (0, 100, 0))
    expected[24:, 32:] = 0, 80, 51
    expected[:24, 12:20] = expected[30:34, 32:] = 255, 0, 0
    expected[44:46, 60:62] = 255
    assert np.array_equal(shot(renderer, frame)[..., :3], expected)


def test_additive_adds_in_the_same_draw_call(make_renderer):
    renderer, frame = make_renderer(background=Color(100, 200, 0)), DrawList()
    frame.add_sprites([-9, 9], 0, width=8, height=8, color=(250, 250, 100, 102), additive=[True, False])
    assert shot(renderer, frame)[24, [23, 41], :3].tolist() == [[200, 255, 40], [160, 220, 40]]
    assert renderer.stats.draw_calls == 1


def _turned(x, y, angle):
    return abs(x * math.cos(angle) + y * math.sin(angle)), abs(y * math.cos(angle) - x * math.sin(angle))


SHAPES = {
    "disc": ("circles", {"radius": 13.3}, lambda x, y: np.hypot(x, y) < 13.3),
    "ring": ("circles", {"radius": 15, "border": 2.5}, lambda x, y: abs(np.hypot(x, y) - 13.75) < 1.25),
    "hair ring": ("circles", {"radius": 15, "border": 0.4}, lambda x, y: abs(np.hypot(x, y) - 14.8) < 0.2),
    "filled ring": ("circles", {"radius": 9, "border": 20}, lambda x, y: np.hypot(x, y) < 9),
    "ellipse": ("circles", {"radius": 5, "matrix": [[4, 0], [0, -2]]}, lambda x, y: np.hypot(x / 2, y) < 10),
    "frame": (
        "rectangles",
        {"width": 24, "height": 24, "border": 3, "rotation": 0.4},
        lambda x, y: abs(np.maximum(*_turned(x, y, 0.4)) - 10.5) < 1.5,
    ),
    "line": (
        "lines",
        {"to_x": 16.3, "to_y": 12.2, "width": 2},
        lambda x, y: (
            np.maximum(*(_turned(x - 8, y - 6, math.atan2(3, 4)) / np.reshape([10, 1], (2, 1, 1)))) < 1
        ),
    ),
    "hair line": (
        "lines",
        {"to_x": 20.3, "to_y": 0.2, "width": 0.3},
        lambda x, y: (abs(x - 10) < 10) & (abs(y) < 0.15),
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_a_shape_covers_each_pixel_as_much_as_finely_sampling_it_says(make_renderer, shape):
    (method, given, inside), frame = SHAPES[shape], DrawList()
    getattr(frame, f"add_{method}")(0.3, 0.2, **given)
    y, x = (np.indices((48 * 20, 64 * 20)) + 0.5) / 20
    expected = inside(x - 32.3, y - 24.2).reshape(48, 20, 64, 20).mean((1, 3))
    cover = shot(make_renderer(), frame)[..., 0] / 255
    np.testing.assert_allclose(cover, expected, atol=0.13)
    assert cover.sum() == pytest.approx(expected.sum(), rel=0.01)


def views():
    random = np.random.default_rng(2)
    for zoom in ZOOMS:
        for x, y in [(0, 0), (0.5 / zoom, 0.5 / zoom), *random.uniform(-9, 9, (2, 2))]:
            yield Camera(x, y, zoom=zoom)
        yield Camera(0.3, 0.1, zoom=zoom, rotation=0.5)


@pytest.mark.parametrize("static", [False, True])
def test_square_tiles_show_no_seam_and_none_of_their_neighbours_on_the_page(make_renderer, static):
    colors = {"a": (0, 0, 255, 255), "tile": (0, 255, 0, 128), "z": (0, 0, 255, 255)}
    renderer = make_renderer(
        {n: np.full((16, 16, 4), c) for n, c in colors.items()}, background=Color(255, 0, 0)
    )
    frame = DrawList()
    frame.add_sprites([0] * 3, 0, texture=list(colors))
    renderer.render(frame)
    x, y = np.indices((44, 44)).reshape(2, -1) * 16 - 352
    tiles = StaticSprites(x, y, texture="tile")
    for camera in views():
        frame.clear()
        frame.add_camera(camera)
        frame.add_static(tiles) if static else frame.add_sprites(x, y, texture="tile")
        # Translucent, so that an overlap shows as well as a gap.
        assert abs(shot(renderer, frame) - (127, 128, 0, 255)).max() <= 2, camera


def test_diamond_tiles_let_no_ground_through_at_any_zoom(make_renderer):
    v, u = np.indices((16, 32)) + 0.5
    diamond = (abs(u - 16) / 16 + abs(v - 8) / 8 < 1)[..., None] * (0, 255, 0, 255)
    renderer = make_renderer(
        {"t": diamond}, projection="isometric", tile=(32, 16), background=Color(255, 0, 0)
    )
    tiles = StaticSprites(*np.indices((70, 70)).reshape(2, -1) - 35, texture="t")
    for camera in views():
        frame = DrawList()
        frame.add_camera(Camera(camera.x / 32, -camera.y / 32, zoom=camera.zoom, rotation=camera.rotation))
        frame.add_static(tiles)
        assert shot(renderer, frame)[..., 0].max() <= 1, camera


@pytest.mark.parametrize(
    ("variant", "given"),
    [
        (ShaderVariant.PLAIN, {"texture": "t"}),
        (ShaderVariant.PLAIN, {"texture": "odd"}),
        (ShaderVariant.PLAIN, {"texture": "t", "width": 5, "height": 7}),
        (ShaderVariant.PLAIN, {"texture": "t", "matrix": [[-1, 0], [0, 1]]}),
        (ShaderVariant.PLAIN, {"texture": "t", "rotation": 0.5}),
        (ShaderVariant.SOLID, {"width": 5, "height": 4, "color": "#80c040a0"}),
        (ShaderVariant.TINTED, {"texture": "t", "color": "#fffffff0"}),
        (ShaderVariant.TINTED, {"texture": "t", "additive": True}),
        (ShaderVariant.SHARP, {"texture": "t", "width": 13}),
        (ShaderVariant.SHARP, {"texture": "t", "width": [0, 4, 4], "matrix": [[1.2, 0], [0, 1]]}),
        (ShaderVariant.SHAPES, {"width": 5, "height": [0.5, 2, 2]}),
    ],
)
def test_the_cheapest_shader_is_chosen_and_draws_what_the_fullest_would(
    make_renderer, monkeypatch, variant, given
):
    renderer, frame = make_renderer({"t": noise(12), "odd": noise(11)}), DrawList()
    frame.add_sprites([-20, 0.3, 18.5], [-10, 0.6, 9.5], **given)
    cheap = shot(renderer, frame)
    assert list(renderer._backend._painter._shaders) == [(variant, 0)]
    monkeypatch.setattr(_gl_painter, "choose", lambda *_: ShaderVariant.SHAPES)
    np.testing.assert_allclose(cheap, shot(renderer, frame), atol=5)
