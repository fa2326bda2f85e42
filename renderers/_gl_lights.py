"""Draws a pass's lights into a map of the ground, from which each lit sprite then takes its light."""

import math
from importlib.resources import files
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from cellengine.draw import Lighting, Pass, Run

from ._gl_shader import DEPTHS_UNIT, LIGHT_MAP_UNIT, WALLS_UNIT

_MOST_TEXELS = 400_000
"""Light changes slowly from pixel to pixel, so its map has half the viewport's resolution, or less."""
_MOST_SOFTWARE_TEXELS = 400_000
"""Without a GPU, the map is made coarser until all the lights together cover no more than this."""
_LIGHTS_AT_ONCE = 1024
"""Each has a row in a texture, and every GPU allows this many."""
_BACKDROP = """#version 330 core
uniform mat3 from_clip;
out vec2 _ground;
flat out vec4 _stance;
void main() {
    vec2 corner = vec2(gl_VertexID & 1, gl_VertexID >> 1) * 2.0 - 1.0;
    gl_Position = vec4(corner, 0.0, 1.0);
    _ground = (from_clip * vec3(corner, 1.0)).xy;
    _stance = vec4(1.0, 0.0, 0.0, 0.0);
}
"""
_BACKDROP_MAIN = "uniform vec4 color; out vec4 fragment; void main() { fragment = _lit(color); }"
_NO_WALLS = np.zeros((1, 1), np.uint8)


class LightMapper:
    """The shaders and textures for lighting. The painter restores its own target after `paint`."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl, self._software = gl, "llvmpipe" in gl.info["GL_RENDERER"]
        self._rows = gl.buffer(reserve=_LIGHTS_AT_ONCE * 9 * 4, dynamic=True)
        self._octagons: dict[bool, moderngl.VertexArray] = {}
        self._backdrop = gl.vertex_array(
            gl.program(_BACKDROP, _source("lit.frag", "LIT 1") + _BACKDROP_MAIN), []
        )
        self._textures: dict[int, moderngl.Texture] = {}
        self._target: moderngl.Framebuffer | None = None
        self._uniforms: dict[str, Any] = {}

    def paint(self, view: Pass, lighting: Lighting) -> int:
        """Make the light map of a pass. Returns the number of draw calls."""
        affine, ground = np.array([*view.affine, (0, 0, 1)]), np.eye(3)
        ground[:2, :2] = lighting.ground
        left, top, width, height = lighting.area
        step = self._step(lighting, abs(np.linalg.det(affine @ ground)), width * height)
        size = math.ceil(width / step), math.ceil(height / step)
        self._use_map(size, lighting.ambient)
        to_texels = np.array([[1 / step, 0, -left / step], [0, 1 / step, -top / step], [0, 0, 1]]) @ affine
        to_light, from_tile = np.diag([1 / size[0], 1 / size[1], 1]) @ to_texels, np.eye(3)
        if walls := lighting.walls:
            from_tile[:2] = (walls.width, 0, walls.x), (0, walls.height, walls.y)
        self._write(WALLS_UNIT, walls.opaque.view(np.uint8) if walls else _NO_WALLS, "f1")
        self._uniforms = {
            "_light_map": LIGHT_MAP_UNIT,
            "_walls": WALLS_UNIT,
            "_to_light": to_light,
            "_to_tile": np.linalg.inv(ground @ from_tile),
            "_tile_to_light": _mat3(to_light @ ground @ from_tile),
        }
        if not len(lighting.lights):
            return 0
        # Positions are measured from the map's middle, so that they are exact far from the world's origin.
        to_clip = np.array([[2 / size[0], 0, -1], [0, 2 / size[1], -1], [0, 0, 1]]) @ to_texels @ ground
        origin = np.linalg.solve(to_clip, (0, 0, 1))[:2]
        to_clip[:2, 2] = 0
        rows, depths = lighting.lights.copy(), lighting.depths
        rows[:, :2] -= origin
        octagons = self._octagons_for(depths is not None)
        octagons.program["to_clip"] = _mat3(to_clip)
        if depths is not None:
            rows[depths.min(1) >= rows[:, 2], 8] *= -1
            octagons.program["tiles"] = *(from_tile[:2, 2] - origin), from_tile[0, 0], from_tile[1, 1]
        self._gl.blend_func = moderngl.ONE, moderngl.ONE
        starts = range(0, len(rows), _LIGHTS_AT_ONCE)
        for start in starts:
            self._rows.orphan()
            self._rows.write(part := rows[start : start + _LIGHTS_AT_ONCE].astype(np.float32))
            if depths is not None:
                self._write(DEPTHS_UNIT, depths[start : start + _LIGHTS_AT_ONCE], "f4")
            octagons.render(moderngl.TRIANGLE_STRIP, vertices=8, instances=len(part))
        return len(starts)

    def uniforms(self, run: Run) -> dict[str, Any]:
        """Bind the last map for a run, and return what a lit shader needs to know of it."""
        for unit in LIGHT_MAP_UNIT, WALLS_UNIT:
            self._textures[unit].use(unit)
        shift = np.eye(3)
        shift[:2, 2] = run.offset
        moved = {name: _mat3(self._uniforms[name] @ shift) for name in ("_to_light", "_to_tile")}
        return self._uniforms | moved | {"_only_walls_stand": run.key is not None}

    def wash(self, view: Pass, color: tuple[float, float, float, float]) -> None:
        """Cover the viewport with a lit colour."""
        program, (width, height) = self._backdrop.program, view.viewport[2:]
        to_pixels = np.array([[width / 2, 0, width / 2], [0, height / 2, height / 2], [0, 0, 1]])
        program["from_clip"] = _mat3(np.linalg.solve([*view.affine, (0, 0, 1)], to_pixels))
        program["_light_map"], program["_to_light"] = LIGHT_MAP_UNIT, _mat3(self._uniforms["_to_light"])
        program["color"] = color
        self._textures[LIGHT_MAP_UNIT].use(LIGHT_MAP_UNIT)
        self._gl.enable_only(moderngl.BLEND if color[3] < 1 else moderngl.NOTHING)
        self._backdrop.render(moderngl.TRIANGLE_STRIP, vertices=4)
        self._gl.enable_only(moderngl.BLEND)

    def _step(self, lighting: Lighting, unit_area: float, area: float) -> int:
        """The side of a texel in pixels."""
        least = area / _MOST_TEXELS
        if self._software:
            covered = np.minimum(lighting.lights[:, 2] ** 2 * (math.pi * unit_area), area).sum()
            least = max(least, min(covered / _MOST_SOFTWARE_TEXELS, 64))
        return max(math.ceil(math.sqrt(least)), 2)

    def _use_map(self, size: tuple[int, int], ambient: tuple[float, float, float]) -> None:
        """Draw into a map of this size, cleared to the ambient level."""
        if self._target is None or self._target.size != size:
            if self._target is not None:
                self._target.release()
                self._textures[LIGHT_MAP_UNIT].release()
            texture = self._textures[LIGHT_MAP_UNIT] = self._gl.texture(size, 4, dtype="f2")
            texture.repeat_x = texture.repeat_y = False
            self._target = self._gl.framebuffer(texture)
        self._target.use()
        red, green, blue = (min(each, 1e4) for each in ambient)
        self._target.clear(red, green, blue)

    def _write(self, unit: int, values: NDArray[Any], dtype: str) -> None:
        texture, size = self._textures.get(unit), (values.shape[1], values.shape[0])
        if texture is None or texture.size != size:
            if texture is not None:
                texture.release()
            texture = self._textures[unit] = self._gl.texture(size, 1, dtype=dtype)
            texture.filter = moderngl.NEAREST, moderngl.NEAREST
        texture.write(np.ascontiguousarray(values))
        texture.use(unit)

    def _octagons_for(self, shadows: bool) -> moderngl.VertexArray:
        if shadows not in self._octagons:
            program = self._gl.program(
                _source("light.vert"), _source("light.frag", f"SHADOWS {int(shadows)}")
            )
            if shadows:
                program["depths"], program["walls"] = DEPTHS_UNIT, WALLS_UNIT
            content = [(self._rows, "3f 3f 3f/i", "place", "strength", "beam")]
            self._octagons[shadows] = self._gl.vertex_array(program, content)
        return self._octagons[shadows]


def _source(file: str, define: str = "") -> str:
    head = "#version 330 core\n" + (f"#define {define}\n" if define else "")
    return head + files(__package__).joinpath(file).read_text("utf-8")


def _mat3(matrix: NDArray[Any]) -> tuple[float, ...]:
    return tuple(matrix.T.ravel().tolist())
