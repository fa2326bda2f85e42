"""Reads a material: a GLSL file with a function `shade`, its uniforms and its per-instance fields."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.quick_dataclass import dataclass

_SIZES = {"float": 1, "vec2": 2, "vec3": 3, "vec4": 4}
_COMMENT = re.compile(r"//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LANDMARK = re.compile(r"[(){}]|^[ \t]*#[ \t]*(\w*).*|\b(?:flat\s+)?(in|uniform)\b", re.MULTILINE)
_DECLARATION = re.compile(r"\s+(\w+)\s+([A-Za-z]\w*)\s*(?:=([^;]*))?;")
_SOURCE = re.compile(r"\s*([A-Za-z_]\w*)\.(\w+)\s*")


@dataclass(frozen=True)
class MaterialInput:
    """A uniform or a per-instance field of a material."""

    size: int
    """How many numbers it holds, from 1 to 4."""
    source: tuple[str, str] | None
    """The cell and the field that feed it, if the file names them."""
    line: int
    """The line of its declaration."""
    has_value: bool
    """Whether the declaration has an "="."""


@dataclass(frozen=True, eq=False, repr=False)
class Material:
    """A `.glsl` file as `Assets.material` has read it, for a back end to compile."""

    MOST_FIELDS: ClassVar[int] = 4
    """The limit on fields, which is what is left of the sixteen vertex inputs that every GPU has."""

    file: str
    """The file, as problems name it."""
    source: str
    """Plain GLSL, line for line as in the file, in which each field is a global variable."""
    fields: Mapping[str, MaterialInput]
    """The inputs declared with `in`, which have a value for each sprite."""
    uniforms: Mapping[str, MaterialInput]
    """The inputs declared with `uniform`, which have one value for a whole run."""

    def __repr__(self) -> str:
        return f"<Material {self.file}: fields {list(self.fields)}, uniforms {list(self.uniforms)}>"

    def sources(self, cells: Mapping[str, Cell]) -> dict[str, tuple[Cell, Field]]:
        """The cell and field behind each input that names one. Raises CellEngineError if any does not fit."""
        found, problems = {}, list[Problem]()
        for name, each in {**self.fields, **self.uniforms}.items():
            try:
                if each.source is not None:
                    found[name] = _resolve(cells, *each.source, each.size, uniform=name in self.uniforms)
            except CellEngineError as failure:
                problems += [replace(one, file=self.file, line=each.line) for one in failure.problems]
        if problems:
            raise CellEngineError(*problems)
        return found

    def read(self, world: Any, ids: Any, seconds: float) -> dict[str, Any]:
        """Internal: the values of the inputs that a world feeds, for some of its entities."""
        values: dict[str, Any] = {}
        if (clock := self.uniforms.get("time")) and clock.size == 1 and not clock.has_value:
            values["time"] = seconds
        for name, (cell, field) in self.sources(world.game.cells).items():
            if cell.kind == "resource":
                value = np.array([getattr(world.resource(cell.name), field.name)])
            else:
                value = world.gather(ids, cell.name, field.name, default=field.default)
            values[name] = value / 255 if field.type == "color" else value
        return values

    def check(self, values: Mapping[str, NDArray[Any]]) -> None:
        """Raises CellEngineError unless each of a run's columns suits the input of its name."""
        inputs = {**self.fields, **self.uniforms}
        for name, column in values.items():
            if name not in inputs:
                cause = f"a value is given for {show(name)}, which the material does not declare"
                raise error(cause, suggest(name, inputs, "inputs"), file=self.file)
            size, line = column.size // len(column), inputs[name].line
            if size != inputs[name].size:
                cause = f"{show(name)} holds {inputs[name].size} a sprite, and is given {size}"
                raise error(cause, "Change its type, or the value's shape.", file=self.file, line=line)
            if name in self.uniforms and column.tobytes() != column[0].tobytes() * len(column):
                cause = f"the uniform {show(name)} is given values that differ from sprite to sprite"
                raise error(cause, 'Declare it with "in" to make it a field.', file=self.file, line=line)


def _resolve(
    cells: Mapping[str, Cell], owner: str, name: str, size: int, *, uniform: bool
) -> tuple[Cell, Field]:
    kind = "resource" if uniform else "cell"
    if owner in cells and cells[owner].kind == ("cell" if uniform else "resource"):
        fix = f'Declare it with "{"in" if uniform else "uniform"}".'
        raise error(f"{show(owner)} is a {cells[owner].kind}, and this input reads a {kind}", fix)
    cell = find_cell(cells, owner, kind)
    field = cell.field(name)
    held = math.prod(field.shape) * (4 if field.type == "color" else 1)
    dimensions = len(field.shape) + (field.type == "color")
    if not (field.is_number or field.type in ("bool", "color")) or dimensions > 1 or held > 4:
        fix = "Use a number, a bool, a colour or a list of up to four numbers."
        raise error(f"a shader cannot read {field.path}", fix)
    if held != size:
        raise error(f"{field.path} does not fit this type", f"Declare it as {list(_SIZES)[held - 1]}.")
    return cell, field


def parse_material(text: str, file: str) -> Material:
    """Parse a material's file. Raises CellEngineError. The GLSL is compiled later, by the back end."""
    # Strip comments, because some drivers refuse non-ASCII characters even there.
    text = _COMMENT.sub(lambda match: " " + "\n" * match[0].count("\n"), text)
    inputs: dict[str, dict[str, MaterialInput]] = {"in": {}, "uniform": {}}
    problems, pieces = list[Problem](), list[str]()
    depth = copied = counted = 0
    line = 1
    for mark in _LANDMARK.finditer(text):
        line, counted = line + text.count("\n", counted, mark.start()), mark.start()
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if mark[1] == "version":
            problems.append(Problem("the engine sets the version, which is 330", "Remove this.", file, line))
        if depth or not (kind := mark[2]):
            continue
        declared = _DECLARATION.match(text, mark.end())
        if declared is None or declared[1] not in _SIZES:
            fix = f'Write one such as "{kind} float heat;", as a float, vec2, vec3 or vec4.'
            problems.append(Problem("this declaration is not supported", fix, file, line))
            continue
        glsl_type, name, initial = declared.groups()
        source = _SOURCE.fullmatch(initial or "")
        if kind == "in" and initial is not None and source is None:
            fix = f'Write "in {glsl_type} {name} = cell.field;", or leave the "=" out.'
            problems.append(Problem("a field can only be set to a cell's field", fix, file, line))
        field = (source[1], source[2]) if source else None
        inputs[kind][name] = MaterialInput(_SIZES[glsl_type], field, line, initial is not None)
        if kind == "in" and len(inputs[kind]) == Material.MOST_FIELDS + 1:
            cause = f"a material has at most {Material.MOST_FIELDS} fields"
            problems.append(Problem(cause, "Put several numbers in a vec4.", file, line))
        if kind == "in" or source:
            plain = f"{'' if kind == 'in' else 'uniform '}{glsl_type} {name};"
            pieces += [text[copied : mark.start()], plain, "\n" * text.count("\n", counted, declared.end())]
            copied = declared.end()
    if not re.search(r"\bshade\s*\(", text):
        fix = "Add vec4 shade(vec4 color, vec2 uv) { return color; }"
        problems.append(Problem("the material has no function shade", fix, file, 1))
    if problems:
        raise CellEngineError(*problems)
    return Material(file, "".join(pieces) + text[copied:], inputs["in"], inputs["uniform"])
