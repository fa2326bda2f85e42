"""Draws a frame's passes and runs into a texture, with one instanced draw call a run."""

import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from cellengine import Assets, CellEngineError, Color, Problem
from cellengine.draw import Affine, Frame, FrameStats, Hook, Material, Pass, Run, Sprites

from ._gl_atlas import TextureAtlas
from ._gl_blend import WHOLE_VIEWPORT, Peeler, area_of, blend_function
from ._gl_calls import color_texture
from ._gl_programs import ShaderVariant, choose, compile_material, compile_variant, distinct, lit_level
from ._gl_shader import (
    NUMBERS_UNIT,
    PAGE_UNIT,
    REGIONS_UNIT,
    GLShader,
    Placed,
    default_inputs,
    inputs,
    upload,
)
from ._gl_stream import Orphans, Ring, open_stream, padded

if TYPE_CHECKING:
    from cellengine.draw import Lighting

    from ._gl_effects import EffectPainter
    from ._gl_lights import LightMapper

_SPARE = padded(1)
_LOGIC_OP = 0x0BF2

_WASH_FRAGMENT = """#version 330 core
uniform vec4 color;
out vec4 fragment;
void main() { fragment = color; }
"""


@dataclass(frozen=True)
class _Resident:
    """A static run's columns on the GPU, which stay while its sprites live."""

    owner: weakref.ref[Sprites]
    buffer: moderngl.Buffer
    placed: Placed
    table: moderngl.Texture

    def release(self) -> None:
        self.buffer.release()
        self.table.release()


class GLPainter:
    """Draws frames into a texture. Its GL context must be current for every call."""

    def __init__(self, gl: moderngl.Context, assets: Assets, size: tuple[int, int]) -> None:
        self._gl, self._assets = gl, assets
        self._make_target(size)
        self.atlas = TextureAtlas(gl, assets)
        self.stream: Ring | Orphans = open_stream(gl)
        self._shaders: dict[tuple[ShaderVariant | Material, int], GLShader] = {}
        self._lights: LightMapper | None = None
        self._effects: EffectPainter | None = None
        self._residents: dict[int, _Resident] = {}
        self._tables: dict[tuple[str, ...], moderngl.Texture] = {}
        self._wash: moderngl.VertexArray | None = None
        self._peeler: Peeler | None = None
        self._query: moderngl.Query | None = None
        self._opaque = True
        self._defaults = upload(gl, default_inputs())
        self._packed: list[Any] | None = None
        """What `_pack_images` was last asked for."""
        self._calls = self._instances = self._bytes = 0
        self._reset_state()

    def paint(self, frame: Frame) -> FrameStats:
        self._calls = self._instances = self._bytes = self.atlas.bytes_uploaded = 0
        runs, room = [], 0
        for each in frame.passes:
            for run in each.runs:
                if type(run) is Run:
                    runs.append(run)
                    room += _room(run) if run.key is None else 0
        self._pack_images(runs)
        if frame.size != self.picture.size:
            stale = self.target, self.picture
            self._make_target(frame.size)
            for old in stale:
                old.release()
        if self.state_lost:
            self._take_over()
        self._aim((0, 0, *frame.size))
        self.target.clear(*_premultiplied(frame.background))
        self._opaque = frame.background.a == 255
        self.stream.begin(room)
        try:
            for each in frame.passes:
                self._paint_pass(each)
                if each.effects:
                    self._paint_effects(each, frame.scale)
        finally:
            self.stream.end()
        return FrameStats(self._calls, self._instances, self._bytes + self.atlas.bytes_uploaded)

    def switch_assets(self, assets: Assets, materials: Sequence[Material]) -> None:
        self._assets = self.atlas.assets = assets
        self._forget_images()
        for kind in [kind for kind in self._shaders if isinstance(kind[0], Material)]:
            quads = self._shaders.pop(kind).quads
            quads.program.release()
            quads.release()
        if self._effects is not None:
            self._effects.forget_materials()
        for material in materials:
            self._shader(material, 0)

    def _make_target(self, size: tuple[int, int]) -> None:
        largest = self._gl.info["GL_MAX_TEXTURE_SIZE"]
        if max(size) > largest:
            cause = f"{size[0]} x {size[1]} is larger than the {largest} pixels a side that this GPU can draw"
            raise CellEngineError(Problem(cause, "Choose a smaller size.", field="view.size"))
        self.picture = color_texture(self._gl, size)
        self.picture.filter = moderngl.NEAREST, moderngl.NEAREST
        self.target = self._gl.framebuffer(self.picture)
        self._viewport: tuple[int, int, int, int] | None = None
        self.state_lost = True
        """Whether the target, blending or the atlas may no longer be in use."""

    def _pack_images(self, runs: list[Run]) -> None:
        """Pack the runs' images into the atlas, and make a lookup table for each streamed run's texture
        names.
        """
        for key in [key for key, resident in self._residents.items() if resident.owner() is None]:
            self._residents.pop(key).release()
        if (wanted := [run.key or run.sprites.textures for run in runs]) == self._packed:
            return
        self._packed, self.state_lost = None, True
        streamed = dict.fromkeys(run.sprites.textures for run in runs if run.key is None)
        for names in self._tables.keys() - streamed.keys():
            self._tables.pop(names).release()
        new = [names for names in streamed if names not in self._tables]
        new += [
            run.sprites.textures for run in runs if run.key is not None and run.key not in self._residents
        ]
        if (
            new
            and not self._add(new)
            and not self._add([run.sprites.textures for run in runs], at_any_cost=True)
        ):
            cause = "the GPU has no room for all the textures of this frame"
            raise CellEngineError(Problem(cause, "Use fewer or smaller images."))
        self._tables |= {names: self.atlas.numbers(names) for names in streamed if names not in self._tables}
        self._packed = wanted

    def _add(self, lists: list[tuple[str, ...]], *, at_any_cost: bool = False) -> bool:
        """Add images to the atlas. If they do not fit, clear it and return False."""
        with suppress(MemoryError):
            if self.atlas.add(chain.from_iterable(lists), at_any_cost=at_any_cost):
                return True
        self._forget_images()
        return False

    def _forget_images(self) -> None:
        self.atlas.clear()
        self._packed = None
        while self._residents:
            self._residents.popitem()[1].release()
        while self._tables:
            self._tables.popitem()[1].release()

    def _aim(self, viewport: tuple[int, int, int, int]) -> None:
        if viewport != self._viewport:
            self._viewport = self.target.viewport = self.target.scissor = viewport

    def _take_over(self) -> None:
        self.state_lost = False
        self.target.use()
        self._gl.enable_only(moderngl.BLEND)
        self.atlas.page.use(PAGE_UNIT)
        self.atlas.regions.use(REGIONS_UNIT)

    def _reset_state(self) -> None:
        """Set all the GL state that drawing relies on but the viewport, since a hook may have changed any."""
        gl, self._viewport = self._gl, None
        gl.disable_direct(_LOGIC_OP)
        gl.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        gl.blend_equation = moderngl.FUNC_ADD, moderngl.FUNC_ADD
        gl.wireframe = False
        gl.clear_samplers(PAGE_UNIT, NUMBERS_UNIT + 1)
        self.target.color_mask = True, True, True, True
        self._take_over()  # Last, because moderngl passes a mask on to GL reliably only in `use`.

    def _paint_pass(self, view: Pass) -> None:
        self._aim(view.viewport)
        if view.lighting is not None:
            self._light(view, view.lighting)
        elif view.background is not None:
            if self._wash is None:
                self._wash = self._gl.vertex_array(self._gl.program(WHOLE_VIEWPORT, _WASH_FRAGMENT), [])
            self._wash.program["color"] = _premultiplied(view.background)
            self._wash.render(moderngl.TRIANGLE_STRIP, vertices=4)
            self._calls += 1
        for run in view.runs:
            if isinstance(run, Hook):
                (a, b, e), (c, d, f) = view.affine
                across, down = 2 / view.viewport[2], 2 / view.viewport[3]
                to_clip = (a * across, b * across, e * across - 1), (c * down, d * down, f * down - 1)
                try:
                    run.function(self._gl, _mat3(to_clip))
                finally:
                    self._reset_state()
                    self._aim(view.viewport)
            else:
                self._paint_run(run, view)

    def _paint_effects(self, view: Pass, scale: float) -> None:
        if self._effects is None:
            from ._gl_effects import EffectPainter

            self._effects = EffectPainter(self._gl)
        own = {"_viewport": view.viewport, "_scale": scale, "_least_alpha": self._opaque}
        try:
            for name, values, opacity in view.effects:
                self._effects.paint(self._assets.material(name), values, self.target, _opacity=opacity, **own)
                self._calls += 1
        finally:
            self._reset_state()

    def _light(self, view: Pass, lighting: "Lighting") -> None:
        """Make the pass's light map, and paint its backgrounds in that light."""
        if self._lights is None:
            from ._gl_lights import LightMapper

            self._lights = LightMapper(self._gl)
        self._calls += self._lights.paint(view, lighting)
        self._reset_state()
        self._aim(view.viewport)
        # The frame is cleared to the backdrop already, and no light changes black.
        backdrop = lighting.backdrop if lighting.backdrop and any(lighting.backdrop[:3]) else None
        for color in backdrop, view.background:
            if color is not None:
                self._lights.wash(view, _premultiplied(color))
                self._calls += 1

    def _paint_run(self, run: Run, view: Pass) -> None:
        ((a, b, e), (c, d, f)), (x, y) = view.affine, run.offset
        # Rounded, so that an offset which was worked out to land on a whole pixel does.
        e, f = e + a * x + b * y, f + c * x + d * y
        affine = (a, b, round(e, 6) if e % 1 else e), (c, d, round(f, 6) if f % 1 else f)
        variant, function = choose(run, affine), None
        if run.blend != "normal" and not (function := blend_function(run.blend, opaque=self._opaque)):
            variant = ShaderVariant.SEAMLESS_PEELS if "SEAMLESS" in variant.value else ShaderVariant.PEELS
            self._prepare_peeler()
        material = self._assets.material(run.material) if run.material else None
        lit = 0 if view.lighting is None else lit_level(run, view.lighting)
        shader = self._shader(material or variant, lit)
        if lit and self._lights:
            shader.set(**self._lights.uniforms(run))
        if run.key is None:
            columns, placed = inputs(run.sprites), Placed()
            if material:
                columns |= _apply(material, run, shader)
            for name, column in columns.items():
                if name in shader.members:
                    placed[name] = self.stream.write(column), column
                    self._bytes += column.nbytes
            shader.bind(self.stream.buffer, placed)
            self._tables[run.sprites.textures].use(NUMBERS_UNIT)
        else:
            resident = self._residents.get(run.key) or self._settle(run.key, run.sprites)
            shader.bind(resident.buffer, resident.placed)
            resident.table.use(NUMBERS_UNIT)
        width, height = self.atlas.page.size
        shader.set(
            _to_pixels=_mat3(affine),
            _viewport_size=view.viewport[2:],
            _opacity=run.opacity,
            _texel_size=(1 / width, 1 / height),
        )
        if "_to_projected" in shader.members:
            to_frame = np.array([*affine, (0, 0, 1)])
            to_frame[:2, 2] += view.viewport[:2]
            shader.set(_to_projected=tuple(np.linalg.pinv(to_frame).T.flat))
        count = len(run.sprites)
        self._instances += count
        if run.blend == "normal":
            shader.quads.render(moderngl.TRIANGLES, vertices=6, instances=count)
            self._calls += 1
            return
        draw = partial(shader.quads.render, moderngl.TRIANGLES, vertices=6, instances=count)
        if function:
            self._gl.blend_func = function
            draw()
            self._calls += 1
        elif self._peeler and min((area := area_of(run, affine, view.viewport))[2:]) > 0:
            self._calls += self._peeler.paint(run.blend, draw, self.target, area, count)
        self._reset_state()
        self._aim(view.viewport)

    def _prepare_peeler(self) -> None:
        if self._peeler is None or self._peeler.size != self.picture.size:
            if self._peeler is not None:
                self._peeler.release()
            self._query = self._query or self._gl.query(samples=True)
            self._peeler = Peeler(self._gl, self.picture.size, self._query)
            self._take_over()

    def _shader(self, kind: ShaderVariant | Material, lit: int) -> GLShader:
        if (shader := self._shaders.get((kind, lit))) is None:
            gl = self._gl
            if isinstance(kind, ShaderVariant):
                program = compile_variant(gl, kind, lit)
            else:
                program = compile_material(gl, kind, lit)
            shader = self._shaders[kind, lit] = GLShader(gl, program, self._defaults)
        return shader

    def _settle(self, key: int, sprites: Sprites) -> _Resident:
        columns = inputs(sprites)
        buffer, placed = upload(self._gl, columns)
        self._bytes += sum(column.nbytes for column in columns.values())
        resident = self._residents[key] = _Resident(
            weakref.ref(sprites), buffer, placed, self.atlas.numbers(sprites.textures)
        )
        return resident


def _room(run: Run) -> int:
    """An upper bound on the bytes that a run writes to the stream."""
    room = 0
    for column in run.sprites.given.values():
        room += column.nbytes + _SPARE
    if run.material:  # A field with no value gets one row.
        room += sum(distinct(column).nbytes + _SPARE for column in run.values.values())
        room += Material.MOST_FIELDS * padded(16)
    return room


def _apply(material: Material, run: Run, shader: GLShader) -> dict[str, NDArray[Any]]:
    """Set the material's uniforms, and return its fields' columns."""
    values = {name: np.ascontiguousarray(distinct(column)) for name, column in run.values.items()}
    material.check(values)
    for name in material.uniforms.keys() & shader.first_values.keys():
        shader.members[name].write(values[name][0].tobytes() if name in values else shader.first_values[name])
    return {
        f"_value{number}": values[name] if name in values else np.zeros((1, field.size), np.float32)
        for number, (name, field) in enumerate(material.fields.items())
    }


def _mat3(affine: Affine) -> tuple[float, ...]:
    (a, b, e), (c, d, f) = affine
    return a, c, 0.0, b, d, 0.0, e, f, 1.0


def _premultiplied(color: Color) -> tuple[float, float, float, float]:
    red, green, blue, alpha = color
    return red * alpha / 255**2, green * alpha / 255**2, blue * alpha / 255**2, alpha / 255
