"""Materials and draw hooks, through a game as a user writes one."""

import moderngl
import numpy as np
import pytest
from cellengine.renderers._gl_programs import explain

from cellengine import CellEngineError, DrawList
from cellengine.draw.assets.material import parse_material

KEEP = "vec4 shade(vec4 color, vec2 uv) { return color; }\n"
FILES = {
    "game.yaml": "name: test\ntick_rate: 10\nview: {size: [40, 10]}",
    "cells/heat.json": {
        "level": 0.2,
        "tint": {"type": "color"},
        "label": "",
        "spot": {"type": "f32", "shape": [2]},
    },
    "cells/sky.json": {"$kind": "resource", "light": 0.6, "haze": {"type": "color", "default": "#003300"}},
}
SQUARE = {"width": 10, "height": 10}


@pytest.fixture
def play(gl, make_game):
    """A world and a renderer for a game with the material `m`."""
    opened = []

    def start(glsl, **files):
        game = make_game(FILES | {"assets/m.glsl": glsl} | files)
        opened.append(game.open_renderer())
        return game.new_world(), opened[-1]

    yield start
    for renderer in opened:
        renderer.close()


def squares(renderer, frame):
    """The RGB in the middle of each of the four squares that fit."""
    renderer.render(frame)
    return renderer.pixels()[5, 5::10, :3].tolist()


def test_fields_come_from_cells_and_uniforms_from_resources_the_file_and_the_clock(play):
    world, renderer = play("""
        in float level = heat.level;  // déjà vu: uniform mat4 ignored;
        uniform float light = sky.light;
        uniform float time;
        uniform vec2 gain = vec2(1.0, 2.0);
        float scaled(in float x) { return x * gain.y; }
        vec4 shade(vec4 color, vec2 uv) { return vec4(level, light * color.g, scaled(time), 1.0); }
    """)
    shaded = {"sprite": SQUARE, "material": {"name": "m"}}
    world.spawn_many(None, 2, transform={"x": [-15, -5]}, heat={"level": [1.0, 0.4]}, **shaded)
    world.spawn(transform={"x": 5}, **shaded)
    world.spawn(transform={"x": 15}, sprite=SQUARE, material={})
    assert squares(renderer, world.draw()) == [[255, 153, 0], [102, 153, 0], [51, 153, 0], [255] * 3]
    assert renderer.stats.draw_calls == 2
    world.resource("sky").light = 0.2
    world.step(4)
    before = world.hash()
    assert squares(renderer, world.draw())[0] == [255, 51, 204]
    assert world.hash() == before


def test_colours_and_lists_are_vectors(play):
    world, renderer = play("""
        in vec4 tint = heat.tint;
        flat in vec2 spot = heat.spot;
        uniform vec4 haze = sky.haze;
        vec4 shade(vec4 color, vec2 uv) { return vec4(tint.r, haze.g, spot.y, 1.0); }
    """)
    shaded = {"sprite": SQUARE, "material": {"name": "m"}}
    world.spawn(transform={"x": -15}, heat={"tint": "#660000", "spot": [0, 0.8]}, **shaded)
    world.spawn(transform={"x": -5}, **shaded)
    assert squares(renderer, world.draw())[:2] == [[102, 51, 204], [255, 51, 0]]


def test_a_material_that_changes_nothing_draws_what_none_does(make_renderer, tmp_path):
    (tmp_path / "m.glsl").write_text(KEEP)
    renderer = make_renderer({"t": np.random.default_rng(1).integers(0, 256, (8, 8, 4))})
    pictures = []
    for material in ("", "m"):
        frame = DrawList()
        look = {"width": 21, "height": 17, "color": "#ff804099", "additive": [False, True, False]}
        frame.add_sprites([-9, 0, 9], 0, texture=["t", "t", ""], rotation=0.3, material=material, **look)
        renderer.render(frame)
        pictures.append(renderer.pixels())
    assert pictures[0][..., 0].max() > 150
    np.testing.assert_allclose(*pictures, atol=1)


def test_a_shader_can_look_elsewhere_in_its_own_sprite(make_renderer, tmp_path):
    body = "return sprite_color(uv + vec2(1.0, 0.0) / sprite_size());"
    (tmp_path / "m.glsl").write_text(f"vec4 shade(vec4 color, vec2 uv) {{ {body} }}")
    renderer, frame = (
        make_renderer({"t": [[(red, 0, 0, 255) for red in (10, 20, 30, 40)]] * 2}, (4, 2)),
        DrawList(),
    )
    frame.add_sprites(0, 0, texture="t", material="m")
    renderer.render(frame)
    assert renderer.pixels()[0, :, 0].tolist() == [20, 30, 40, 40]


def test_values_from_python_last_for_their_call_only(play):
    _, renderer = play("""
        uniform vec3 base = vec3(0.0, 0.0, 1.0);
        in float x;
        in float unused;
        vec4 shade(vec4 color, vec2 uv) { return vec4(base + vec3(x, 0.0, 0.0), 1.0); }
    """)

    def draw(**values):
        frame = DrawList()
        frame.add_sprites([-15, -5], 0, material="m", values=values, **SQUARE)
        return squares(renderer, frame)[:2]

    assert draw(base=[[0, 1, 0]], x=[0.2, 0.4], unused=3) == [[51, 255, 0], [102, 255, 0]]
    assert draw() == [[0, 0, 255]] * 2
    for values, complaint in [
        ({"bass": 1}, 'Did you mean "base"'),
        ({"base": 1}, r'm\.glsl:1: "base" holds 3 a sprite, and is given 1'),
        ({"base": [[0, 0, 0], [1, 1, 1]]}, "differ from sprite to sprite"),
    ]:
        with pytest.raises(CellEngineError, match=complaint):
            draw(**values)


@pytest.mark.parametrize(
    ("glsl", "line", "words"),
    [
        (
            "/* one\ntwo */\nin float a\n= heat.level;\nvec4 shade(vec4 c, vec2 uv) {\nreturn oops;\n}",
            6,
            "oops",
        ),
        (KEEP + "float broken( {\n", 2, "syntax"),
        ("\nvec4 shade(vec4 c, vec2 uv) { return c;\n", 2, "syntax"),
        (KEEP + "#error stop\n", 2, "stop"),
        ("vec4 shade(vec4 c) { return c; }", None, "cannot be linked"),
        ("void main() {}", 1, "no function shade"),
        ("#version 330\n" + KEEP, 1, "version"),
        (KEEP + "uniform sampler2D other;", 2, "not supported"),
        (KEEP + "in float a, b;", 2, "not supported"),
        (KEEP + "in float a = 1.0;", 2, "cell.field"),
        (KEEP + "".join(f"in float f{n};\n" for n in range(5)), 6, "at most 4"),
        (KEEP + "in float a = haet.level;", 2, 'Did you mean "heat"'),
        (KEEP + "in float a = heat.levle;", 2, 'Did you mean "level"'),
        (KEEP + "in float a = heat.tint;", 2, "Declare it as vec4"),
        (KEEP + "in float a = heat.label;", 2, "cannot read heat.label"),
        (KEEP + "in float a = sky.light;", 2, '"uniform"'),
        (KEEP + "uniform float a = heat.level;", 2, '"in"'),
    ],
)
def test_a_mistake_names_the_file_and_line_and_the_renderer_carries_on(play, glsl, line, words):
    world, renderer = play(glsl.encode())
    entity = world.spawn(transform={"x": -15}, sprite=SQUARE, material={"name": "m"})
    with pytest.raises(CellEngineError) as caught:
        renderer.render(world.draw())
    problem = caught.value.problems[0]
    assert (problem.file, problem.line) == ("assets/m.glsl", line)
    assert words in str(problem)
    world.remove(entity, "material")
    assert squares(renderer, world.draw())[0] == [255] * 3


@pytest.mark.parametrize(
    "log", ["0:102(8): error: no x", "0(102) : error C1008: no x", "WARNING: 0:101: hm\nERROR: 0:102: no x"]
)
def test_each_vendors_way_of_complaining_is_understood(log):
    (problem,) = explain(log, parse_material("\n\n" + KEEP, "m.glsl"), 100)
    assert (problem.line, problem.cause) == (2, "no x")


def test_a_complaint_about_the_engines_own_lines_is_given_whole():
    (problem,) = explain("0(90) : error C3002: no shade", parse_material(KEEP, "m.glsl"), 100)
    assert problem.line is None and "cannot be linked: 0(90) : error C3002: no shade" in problem.cause


def test_a_hook_draws_in_its_place_and_whatever_it_changes_is_put_right(make_renderer):
    def hook(gl, to_clip):
        program = gl.program(
            """#version 330
            uniform mat3 to_clip;
            void main() {
                vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * vec2(20, 5) - vec2(15, 5);
                gl_Position = vec4(to_clip * vec3(corner, 1), 1);
            }""",
            "#version 330\nout vec4 color; void main() { color = vec4(0, 1, 0, 1); }",
        )
        program["to_clip"] = to_clip
        gl.vertex_array(program, []).render(moderngl.TRIANGLE_STRIP, vertices=4)
        gl.fbo.viewport = gl.fbo.scissor = 0, 0, 1, 1
        gl.fbo.color_mask = False, False, False, False
        gl.simple_framebuffer((2, 2)).use()
        gl.enable_only(moderngl.CULL_FACE | moderngl.RASTERIZER_DISCARD)
        gl.blend_func, gl.blend_equation, gl.wireframe = (moderngl.ZERO, moderngl.ZERO), moderngl.MIN, True
        for unit in (0, 1):
            gl.texture((1, 1), 4).use(unit)
            gl.sampler(filter=(moderngl.LINEAR_MIPMAP_LINEAR, moderngl.LINEAR)).use(unit)

    renderer, frame = make_renderer({"t": [[(0, 0, 255, 102)]]}, (40, 10)), DrawList()
    frame.add_sprites(0, 0, width=40, height=10, color="#ff0000")
    frame.add_hook(hook)
    frame.add_sprites(10, 0, texture="t", width=20, height=10, layer=1)
    expected = np.full((10, 40, 3), (255, 0, 0))
    expected[:5, 5:25] = 0, 255, 0
    expected[:, 20:] = expected[:, 20:] * 3 // 5 + (0, 0, 102)
    for _ in range(2):
        renderer.render(frame)
        assert np.array_equal(renderer.pixels()[..., :3], expected)


def test_a_hooks_exception_passes_through_and_the_next_frame_is_sound(make_renderer):
    def hook(gl, to_clip):
        gl.enable(moderngl.RASTERIZER_DISCARD)
        raise KeyError("mine")

    renderer, frame = make_renderer(size=(40, 10)), DrawList()
    frame.add_hook(hook)
    with pytest.raises(KeyError, match="mine"):
        renderer.render(frame)
    frame.clear()
    frame.add_sprites(-15, 0, **SQUARE)
    assert squares(renderer, frame)[:2] == [[255] * 3, [0] * 3]


@pytest.mark.parametrize(
    ("declaration", "red"),
    [("float time = 0.2", 51), ("float time = sky.light", 153), ("vec2 time", 0)],
)
def test_the_clock_feeds_only_a_float_named_time_that_has_no_value(play, declaration, red):
    world, renderer = play(f"""
        uniform {declaration};
        vec4 shade(vec4 color, vec2 uv) {{ return vec4(vec2(time).x, 1.0, 0.0, 1.0); }}
    """)
    world.spawn(transform={"x": -15}, sprite=SQUARE, material={"name": "m"})
    world.step(4)
    assert squares(renderer, world.draw())[0] == [red, 255, 0]
