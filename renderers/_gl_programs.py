"""The variants of the sprite shader, the choice of the cheapest that can draw a run, and materials."""

import math
import re
from enum import Enum
from importlib.resources import files
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from cellengine import CellEngineError, Problem
from cellengine.draw import Affine, Material, Run, Sprites

from ._gl_atlas import LEVELS, WHITE

_SWITCHES = ("TEXTURED", "TINTED", "SHARP", "SHAPES", "SEAMLESS", "MATERIAL", "PEELS")
GLSL_TYPES = {1: "float", 2: "vec2", 3: "vec3", 4: "vec4"}
# Mesa writes `0:7(3): error: `, NVIDIA `0(7) : error C1008: `, and Apple, AMD and Intel `ERROR: 0:7: `.
_COMPLAINT = re.compile(
    r"(?:ERROR: \d+:(\d+):|\d+:(\d+)\(\d+\): (?:preprocessor )?error:|\d+\((\d+)\) : error \w+:)\s*(.*)"
)


class ShaderVariant(Enum):
    """The switches of sprite.vert and sprite.frag that are on."""

    PLAIN = "TEXTURED"
    SOLID = "TINTED"
    TINTED = "TEXTURED TINTED"
    SHARP = "TEXTURED TINTED SHARP"
    SEAMLESS = "TEXTURED TINTED SHARP SEAMLESS"
    SHAPES = "TEXTURED TINTED SHARP SHAPES"
    SEAMLESS_SHAPES = "TEXTURED TINTED SHARP SEAMLESS SHAPES"
    MATERIAL = "TEXTURED SHARP SHAPES MATERIAL"
    PEELS = "TEXTURED TINTED SHARP PEELS"
    SEAMLESS_PEELS = "TEXTURED TINTED SHARP SEAMLESS PEELS"


def distinct(column: NDArray[Any]) -> NDArray[Any]:
    """A broadcast column cut to its one row. Any other column is returned as it is."""
    return column if column.strides[0] else column[:1]


def _any(column: NDArray[Any] | None) -> bool:
    return column is not None and bool(column.any() if len(column) > 1 else column.item(0))


def choose(run: Run, affine: Affine) -> ShaderVariant:
    """The cheapest shader variant that can draw a run. `affine` includes the run's offset. Testing a
    column of one row takes constant time.
    """
    sprites, (a, b, _) = run.sprites, affine[0]
    zoom, given = math.hypot(a, b), sprites.given
    if run.material:
        return ShaderVariant.MATERIAL
    seams = "seamless" in given and _any(given["seamless"]) and _between_pixels(run, affine)
    soft = _any(given.get("ellipse")) or _any(given.get("border"))
    if soft or ("" in sprites.textures and (b or not _upright_and_thick(sprites, zoom))):
        return ShaderVariant.SEAMLESS_SHAPES if seams else ShaderVariant.SHAPES
    if sprites.textures == ("",):
        return ShaderVariant.SOLID
    if seams:
        return ShaderVariant.SEAMLESS
    if _may_magnify(sprites, zoom):
        return ShaderVariant.SHARP
    white = run.opacity == 1 and not ("color" in given and given["color"].tobytes().strip(b"\xff"))
    return ShaderVariant.PLAIN if white and not _any(given.get("additive")) else ShaderVariant.TINTED


def lit_level(run: Run, lighting: Any) -> int:
    """The value of the switch LIT: 0 for no lighting, 1 if all of the run lies flat, and otherwise 2."""
    if not run.lit or run.blend != "normal":
        return 0
    anchors = run.sprites.given.get("anchor_y")
    return 2 if lighting.upright and anchors is not None and anchors.max() > 0.5 else 1


def _between_pixels(run: Run, affine: Affine) -> bool:
    """Whether the edges of the run's tiles may fall between pixels."""
    sprites, ((a, b, across), (_, _, down)) = run.sprites, affine
    if b or a % 1 or across % 1 or down % 1:
        return True
    if run.key is not None:
        return False
    # A streamed run has its layer's offset in its positions. Snapping leaves them off by rounding.
    pixels = np.array([sprites.x, sprites.y]) * np.float32(a)
    return bool(((abs(pixels - np.rint(pixels)) > 1 / 256) & sprites.seamless).any())


def _upright_and_thick(sprites: Sprites, zoom: float) -> bool:
    matrix = distinct(sprites.matrix)
    if matrix[:, 0, 1].any() or matrix[:, 1, 0].any():
        return False
    for axis, size in enumerate((distinct(sprites.width), distinct(sprites.height))):
        least = float((abs(size) + (size == 0)).min())
        if not least * float(abs(matrix[:, axis, axis]).min()) * zoom >= 1:
            return False
    return True


def _may_magnify(sprites: Sprites, zoom: float) -> bool:
    if (matrix := sprites.given.get("matrix")) is not None and len(matrix) > 1:
        return True
    for axis, name in enumerate(("width", "height")):
        stretch = 1.0 if matrix is None else math.hypot(matrix.item(0, 0, axis), matrix.item(0, 1, axis))
        if (size := sprites.given.get(name)) is not None and (largest := float(abs(size).max())):
            own = sprites.sizes[[bool(name) for name in sprites.textures], axis].min()
            stretch *= max(largest / max(float(own), 1), float(not size.all()))
        if not stretch * zoom <= 1.001:
            return True
    return False


def compile_variant(gl: moderngl.Context, variant: ShaderVariant, lit: int) -> moderngl.Program:
    return gl.program(_source("vert", variant, lit), _source("frag", variant, lit))


def compile_material(gl: moderngl.Context, material: Material, lit: int) -> moderngl.Program:
    """Compile a material, with field n as the attribute `_value<n>`. Raises CellEngineError with the lines at
    fault.
    """
    fields = [(n, name, GLSL_TYPES[field.size]) for n, (name, field) in enumerate(material.fields.items())]
    vertex = _source("vert", ShaderVariant.MATERIAL, lit)
    vertex += "".join(f"in {kind} _value{n}; flat out {kind} _field{n};\n" for n, _, kind in fields)
    vertex += f"void pass_fields() {{ {' '.join(f'_field{n} = _value{n};' for n, _, _ in fields)} }}\n"
    before = _source("frag", ShaderVariant.MATERIAL, lit)
    before += "".join(f"flat in {kind} _field{n};\n" for n, _, kind in fields)
    after = f"\nvoid _load_fields() {{ {' '.join(f'{name} = _field{n};' for n, name, _ in fields)} }}\n"
    try:
        return gl.program(vertex, before + material.source + after)
    except moderngl.Error as failure:
        raise CellEngineError(*explain(str(failure), material, before.count("\n"))) from None


def explain(log: str, material: Material, lines_before: int) -> list[Problem]:
    """Turn a driver's log into Problems at the material's own lines. `#line` is not used, as drivers differ
    on it.
    """
    last, fix = material.source.rstrip().count("\n") + 1, "Correct the GLSL."
    found: dict[int, str] = {}
    for match in _COMPLAINT.finditer(log):
        line = int(match[1] or match[2] or match[3]) - lines_before
        # NVIDIA reports a missing `shade` at our own call of it, which is no line of the material's.
        if line >= 1:
            # Keep only the first error on a line. Later ones usually follow from it.
            found.setdefault(min(line, last), match[4].strip())
    whole = [Problem(f"the shader cannot be linked: {' '.join(log.split())}", fix, material.file)]
    return [Problem(cause, fix, material.file, line) for line, cause in found.items()] or whole


def _source(stage: str, variant: ShaderVariant, lit: int) -> str:
    on = variant.value.split()
    parts = [
        files(__package__).joinpath(f"{name}.{stage}") for name in (["lit", "sprite"] if lit else ["sprite"])
    ]
    defines = {name: int(name in on) for name in _SWITCHES} | {"LEVELS": LEVELS, "WHITE": WHITE, "LIT": lit}
    lines = ["#version 330 core", *(f"#define {name} {value}" for name, value in defines.items())]
    # A material may use these words for names of its own. Other shaders must not end in a directive:
    # moderngl strips the last line break, without which NVIDIA refuses one.
    ending = [f"#undef {name}" for name in defines] if variant is ShaderVariant.MATERIAL else []
    return "\n".join([*lines, *(part.read_text("utf-8") for part in parts), *ending, ""])
