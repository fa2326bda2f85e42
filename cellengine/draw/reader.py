"""Checks the arguments of a draw list's methods, and turns them into columns."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, error
from cellengine.draw import arguments
from cellengine.draw.columns import DEFAULTS, DrawRows, one_row, shrunk
from cellengine.draw.scratch import Scratch, sealed
from cellengine.draw.survey import TextureNumbers, slot_list

_FLOAT = DEFAULTS["x"]
_LAYOUTS = {name: (like.dtype, like.shape[1:]) for name, like in DEFAULTS.items() if name != "texture"}
_OPTIONAL = ("matrix", "screen", "parallax", "values")
_USUAL = {
    **dict.fromkeys(("z", "width", "height", "border", "depth", "rotation"), 0.0),
    "anchor_x": 0.5,
    "anchor_y": 0.5,
    "layer": 0,
    "additive": False,
    "color": "#ffffff",
    "texture": "",
    "material": "",
}
"""The arguments that mean the defaults."""
_KINDS = {float: "f", bool: "b"}


class Labelled(Protocol):
    """A column of text, as a query gives it."""

    @property
    def codes(self) -> NDArray[Any]: ...

    @property
    def names(self) -> Sequence[str]: ...


Textures = str | Sequence[str] | Labelled


@lru_cache(256, typed=True)
def _constant(value: float, dtype: np.dtype[Any]) -> NDArray[Any]:
    with np.errstate(over="ignore"):
        return one_row(value, dtype)


@lru_cache(256)
def _written_color(method: str, text: str) -> NDArray[Any]:
    return one_row(arguments.color(method, "color", text), np.uint8)


class ColumnReader:
    """Reads one call's arguments. A read-only array of the right type is kept, and any other is copied."""

    def __init__(self, method: str, scratch: Scratch) -> None:
        self._method, self._scratch = method, scratch
        self._count: int | None = None

    def _wrong(self, name: str, value: Any, fix: str) -> CellEngineError:
        return arguments.refusal(self._method, name, value, fix)

    def rows(self, given: Mapping[str, Any], onto: DrawRows | None = None) -> DrawRows:
        """Columns for these arguments. `onto` has the count and the other columns, and is changed.

        Without it the first array sets the count, and the other columns are the defaults.
        """
        rows = onto or DrawRows(1, DEFAULTS.copy())
        self._count = onto.count if onto else None
        for name, value in given.items():
            if name == "self" or (value is None and name in _OPTIONAL):
                continue
            if onto is None and type(value) is type(usual := _USUAL.get(name, ...)) and value == usual:
                continue
            if type(value) is np.ndarray and (ready := self._ready(name, value)) is not None:
                rows.columns[name] = ready
            elif name == "texture":
                rows.textures, rows.columns[name] = self._textures(value)
            elif name == "color":
                rows.columns[name] = self._colors(value)
            elif name == "material":
                if not isinstance(value, str):
                    raise self._wrong(name, value, "Give one name for the whole call.")
                rows.material = value
            elif name == "values":
                if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
                    raise self._wrong(name, value, "Give a dict of numbers or arrays by name.")
                rows.values = {key: self._field(key, value[key]) for key in sorted(value)}
            elif name == "parallax" and not arguments.array(value, self._method, name).ndim:
                rows.columns[name] = self._column(name, (value, value), DEFAULTS[name])
            else:
                rows.columns[name] = self._column(name, value, DEFAULTS.get(name, _FLOAT))
        rows.count = 1 if self._count is None else self._count
        angle = rows.columns.pop("rotation", _FLOAT)
        if rows.count and (len(angle) > 1 or angle[0]):
            with np.errstate(all="ignore"):
                cos, sin = np.cos(angle), np.sin(angle)
                turn = np.stack([cos, -sin, sin, cos], -1).reshape(-1, 2, 2)
                rows.columns["matrix"] = sealed(rows.columns["matrix"] @ turn)
        return rows

    def _ready(self, name: str, array: NDArray[Any]) -> NDArray[Any] | None:
        """The fast path for a store's column, the commonest argument. Returns None if the array needs
        converting.
        """
        if (array.dtype, array.shape[1:]) != _LAYOUTS.get(name) or not array.ndim or array.flags.writeable:
            return None
        if len(array) != self._count:
            self._expect(name, array.shape, array.shape[1:])
        if array.flags.c_contiguous:
            return shrunk(array)
        return None if array.strides[0] or not array[:1].flags.c_contiguous else array[:1]

    def _column(self, name: str, value: Any, like: NDArray[Any]) -> NDArray[Any]:
        dtype, each = like.dtype, like.shape[1:]
        if not each and (
            dtype.kind == _KINDS.get(type(value)) or (type(value) is int and abs(value) < 2**15)
        ):
            return _constant(value, dtype)
        values = arguments.array(value, self._method, name)
        if values.dtype != dtype and dtype.kind in "iu" and values.size:
            limits = np.iinfo(dtype)
            if values.dtype.kind == "f" or values.min() < limits.min or values.max() > limits.max:
                raise self._wrong(name, value, f"Give integers from {limits.min} to {limits.max}.")
        if values.shape == each:
            values = values[None]
        else:
            self._expect(name, values.shape, each)
            if not values.strides[0]:
                values = values[:1]
        if values.dtype != dtype or values.flags.writeable or not values.flags.c_contiguous:
            copy = self._scratch.array(len(values), dtype, each)
            with np.errstate(all="ignore"):
                copy[...] = values
            values = sealed(copy)
        return shrunk(values)

    def _expect(self, name: str, shape: tuple[int, ...], each: tuple[int, ...]) -> None:
        if self._count is None:
            self._count = shape[0] if shape and name in ("x", "y", "z", "to_x", "to_y", "to_z") else 1
        if shape != (self._count, *each):
            cause = f"the `{name}` given to {self._method} has shape {shape}"
            raise error(cause, f"Give shape {each} or {(self._count, *each)}.")

    def _field(self, name: str, value: Any) -> NDArray[Any]:
        values = arguments.array(value, self._method, name)
        like = np.empty((1, *values.shape[1:2]), np.float32)
        return self._column(name, values[0] if values.shape == like.shape else values, like)

    def _colors(self, value: Any) -> NDArray[Any]:
        if isinstance(value, str):
            return _written_color(self._method, value)
        if isinstance(value, list | tuple) and value and all(isinstance(each, str) for each in value):
            value = np.concatenate([self._colors(each) for each in value])
        channels = arguments.array(value, self._method, "color")
        if channels.shape[-1:] == (3,):
            channels = np.concatenate([channels, np.full((*channels.shape[:-1], 1), 255)], axis=-1)
        return self._column("color", channels, DEFAULTS["color"])

    def _textures(self, value: Any) -> tuple[tuple[str, ...], NDArray[Any]]:
        """The names in use, and each sprite's index among them."""
        if isinstance(value, str):
            return (value,), DEFAULTS["texture"]
        codes, names = arguments.texts(self._method, "texture", value)
        if not hasattr(value, "codes"):
            return tuple(names), self._column("texture", sealed(codes), DEFAULTS["texture"])
        # Keep only the names in use: the string table holds all the world's text, not just textures.
        self._expect("texture", codes.shape, ())
        codes = shrunk(sealed(np.ascontiguousarray(codes, np.uint32).view()))
        if len(codes) <= 1:
            return tuple(names[code] for code in codes.tolist()), DEFAULTS["texture"]
        if (highest := int(codes.max())) >= len(names):
            cause = f"the `texture` given to {self._method} has a code with no name"
            raise error(cause, "Keep every code below len(names).")
        everyone = slot_list(slice(0, len(codes)))
        return TextureNumbers().read(codes, everyone, names, highest + 1, self._scratch)
