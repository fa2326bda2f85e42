"""A shader program with its inputs. It remembers what it was given, since a call of GL costs more."""

from functools import cache
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray

from cellengine.draw import Sprites

from ._gl_stream import padded

PAGE_UNIT, REGIONS_UNIT, NUMBERS_UNIT, PEELED_UNIT = 0, 1, 2, 3
LIGHT_MAP_UNIT, WALLS_UNIT, DEPTHS_UNIT, PICTURE_UNIT = 6, 7, 8, 9
Inputs = dict[str, NDArray[Any]]
"""Contiguous columns, by the shader's names for them. Each has a row for each instance, or one for all."""
Placed = dict[str, tuple[int, NDArray[Any]]]
"""For each of some inputs: its offset in a buffer, and the column that is there."""

_NAMES = {name: f"_{name}" for name in (*Sprites.DEFAULTS, "lift")}
# By dtype: the kind of the shader's input, and the format of one element.
_FORMATS = {"f": ("f", "f4"), "i": ("i", "i4"), "u": ("f", "u1")}
# Metal and some AMD drivers want strides that are multiples of 4. So the shader reads four one-byte flags as
# one integer and picks its own, and the column is uploaded as it is. Its padding covers the last read.
_FLAGS_AT_ONCE = 4
_UNIFORM_FLAGS = {value: np.full(_FLAGS_AT_ONCE, value) for value in (False, True)}
# A divisor that no draw call gets past: all its instances read the first row.
_ONE_FOR_ALL = 2**31 - 1


def inputs(sprites: Sprites) -> Inputs:
    """The sprites' columns that are not at their defaults."""
    found = {}
    for name, column in sprites.given.items():
        one_flag = len(column) == 1 and column.dtype.kind == "b"
        found[_NAMES[name]] = _UNIFORM_FLAGS[column.item(0)] if one_flag else column
    return found


def default_inputs() -> Inputs:
    found = {_NAMES[name]: column for name, column in Sprites.DEFAULTS.items()}
    found["_lift"] = np.zeros(1, np.float32)
    return {name: _UNIFORM_FLAGS[False] if each.dtype.kind == "b" else each for name, each in found.items()}


@cache
def _format(dtype: str, elements: int) -> tuple[str, str, int, int]:
    """The kind of a shader's input, its layout, its stride, and the rows of a column in one stride."""
    if (type := np.dtype(dtype)).kind == "b":
        return "i", "1i4", _FLAGS_AT_ONCE, _FLAGS_AT_ONCE
    kind, element = _FORMATS[type.kind]
    return kind, f"{elements}{element}", elements * type.itemsize, 1


def upload(gl: moderngl.Context, columns: Inputs) -> tuple[moderngl.Buffer, Placed]:
    """A new buffer that holds these columns."""
    buffer = gl.buffer(reserve=sum(padded(column.nbytes) for column in columns.values()) or 1)
    placed, offset = Placed(), 0
    for name, column in columns.items():
        buffer.write(column, offset)
        placed[name] = offset, column
        offset += padded(column.nbytes)
    return buffer, placed


class GLShader:
    """A program, and the vertex array that feeds it. An input that is not bound reads `defaults`."""

    def __init__(
        self, gl: moderngl.Context, program: moderngl.Program, defaults: tuple[moderngl.Buffer, Placed]
    ) -> None:
        self.members: dict[str, Any] = {name: program[name] for name in program}
        self.quads = gl.vertex_array(program, [])
        self._defaults, self._bound = defaults, set(defaults[1])
        self._values: dict[str, Any] = {}
        self.set(_page=PAGE_UNIT, _regions=REGIONS_UNIT, _numbers=NUMBERS_UNIT, _peeled=PEELED_UNIT)
        self.first_values = {
            name: member.read()
            for name, member in self.members.items()
            if isinstance(member, moderngl.Uniform)
        }

    def set(self, **uniforms: Any) -> None:
        values = self._values
        for name, value in uniforms.items():
            if values.get(name) != value:
                if name in self.members:
                    self.members[name].value = value
                values[name] = value

    def bind(self, buffer: moderngl.Buffer, placed: Placed) -> None:
        if placed.keys() != self._bound:
            source, defaults = self._defaults
            self._point(
                source, {name: defaults[name] for name in (self._bound - placed.keys()) & defaults.keys()}
            )
            self._bound = set(placed)
        self._point(buffer, placed)

    def _point(self, buffer: moderngl.Buffer, placed: Placed) -> None:
        for name, (offset, column) in placed.items():
            if name in self.members:
                kind, layout, stride, rows = _format(column.dtype.char, column.size // len(column))
                divisor = rows if len(column) > rows else _ONE_FOR_ALL
                self.quads.bind(self.members[name].location, kind, buffer, layout, offset, stride, divisor)
