"""Draws screen effects: materials whose texture is the picture so far."""

from typing import Any

import moderngl
import numpy as np

from cellengine import CellEngineError
from cellengine.draw import Material

from ._gl_blend import WHOLE_VIEWPORT
from ._gl_calls import color_texture
from ._gl_programs import GLSL_TYPES, explain
from ._gl_shader import PICTURE_UNIT

_BEFORE = """#version 330 core
uniform sampler2D _picture;
// In the frame's pixels: left, top, width and height.
uniform vec4 _viewport;
uniform float _scale, _opacity, _least_alpha;
out vec4 _fragment;
void _load_fields();
vec4 shade(vec4 color, vec2 uv);

vec4 _straight(vec4 color) { return vec4(color.rgb / max(color.a, 1e-6), color.a); }
vec2 screen_size() { return _viewport.zw / _scale; }
vec4 screen_color(vec2 uv) {
    vec2 pixel = _viewport.xy + clamp(uv * _viewport.zw, vec2(0.5), _viewport.zw - 0.5);
    return _straight(textureLod(_picture, pixel / vec2(textureSize(_picture, 0)), 0.0));
}
vec2 sprite_size() { return screen_size(); }
vec4 sprite_color(vec2 uv) { return screen_color(uv); }

void main() {
    _load_fields();
    vec4 before = texelFetch(_picture, ivec2(gl_FragCoord.xy), 0);
    vec4 after = clamp(shade(_straight(before), (gl_FragCoord.xy - _viewport.xy) / _viewport.zw), 0.0, 1.0);
    _fragment = mix(before, vec4(after.rgb * after.a, max(after.a, _least_alpha)), _opacity);
}
"""


class EffectPainter:
    """The shaders of the effects, and a copy of the picture for them to read."""

    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self._copy: moderngl.Framebuffer | None = None
        self._quads: dict[Material, moderngl.VertexArray] = {}

    def forget_materials(self) -> None:
        while self._quads:
            (quad := self._quads.popitem()[1]).program.release()
            quad.release()

    def paint(self, material: Material, values: Any, target: moderngl.Framebuffer, **own: Any) -> None:
        """Replace the target's viewport. `own` are the engine's uniforms. It leaves blending off."""
        quad = self._quads.get(material) or self._compile(material)
        if self._copy is None or self._copy.size != target.size:
            if self._copy is not None:
                self._copy.color_attachments[0].release()
                self._copy.release()
            self._copy = self._gl.framebuffer(color_texture(self._gl, target.size))
        self._gl.enable_only(0)
        self._gl.copy_framebuffer(self._copy, target)
        target.use()
        picture: Any = self._copy.color_attachments[0]
        picture.use(PICTURE_UNIT)
        fields = {name: f"_value{number}" for number, name in enumerate(material.fields)}
        members: dict[str, Any] = {name: quad.program[name] for name in quad.program}
        for name, value in {**values, **own}.items():
            if member := members.get(fields.get(name, name)):
                member.write(np.asarray(value, np.float32).tobytes())
        quad.render(moderngl.TRIANGLE_STRIP, vertices=4)

    def _compile(self, material: Material) -> moderngl.VertexArray:
        fields = list(enumerate(material.fields.items()))
        before = _BEFORE + "".join(f"uniform {GLSL_TYPES[each.size]} _value{n};\n" for n, (_, each) in fields)
        after = f"\nvoid _load_fields() {{ {' '.join(f'{name} = _value{n};' for n, (name, _) in fields)} }}\n"
        try:
            program = self._gl.program(WHOLE_VIEWPORT, before + material.source + after)
        except moderngl.Error as failure:
            raise CellEngineError(*explain(str(failure), material, before.count("\n"))) from None
        program["_picture"] = PICTURE_UNIT
        quad = self._quads[material] = self._gl.vertex_array(program, [])
        return quad
