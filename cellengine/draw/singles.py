"""Collects things that are drawn one call at a time. numpy's fixed cost is then paid once for them all."""

import math
import struct
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.color import Color, parse_color
from cellengine.draw.columns import DEFAULTS, DrawRows, shrunk
from cellengine.draw.scratch import sealed

_LINE_ENDS = "to_x", "to_y", "to_z"
_FLOATS = "x", "y", "z", "width", "height", "border", "depth", "anchor_x", "anchor_y", *_LINE_ENDS
_DEFAULTS = DEFAULTS | dict.fromkeys(_LINE_ENDS, DEFAULTS["x"])
_FIELDS = *_FLOATS, "matrix", "screen", "color", "layer", "additive", "ellipse"
_RECORD = np.dtype([(name, _DEFAULTS[name].dtype, _DEFAULTS[name].shape[1:]) for name in _FIELDS])
_PACK = struct.Struct("=18f4sh??").pack
_DEFAULT_BYTES = np.frombuffer(b"".join(_DEFAULTS[name].tobytes() for name in _FIELDS), np.uint8)
_PLACES = {name: (at, at + kind.itemsize) for name, (kind, at, *_) in (_RECORD.fields or {}).items()}
_ABSENT = {name: _DEFAULTS[name].item() for name in _FLOATS}
_IN_WORLD, _UPRIGHT = (math.nan, math.nan), (1.0, 0.0, 0.0, 1.0)
NUMBERS = frozenset([float, int, bool, np.float32, np.float64, np.int32, np.int64])


@lru_cache(256)
def _written(color: str) -> bytes:
    return bytes(parse_color(color) or ())


def single_row(given: Mapping[str, Any]) -> bytes | None:
    """A record of the arguments of a draw list's method, but for its texture. None unless all are plain and
    right, which leaves the rest and every error to `ColumnReader`.
    """
    get = given.get
    numbers, rotation = tuple(map(get, _FLOATS, _ABSENT.values())), get("rotation", 0.0)
    color, additive = given["color"], get("additive", False)
    screen = _IN_WORLD if given["screen"] is None else given["screen"]
    if not (
        type(screen) in (tuple, list)
        and NUMBERS.issuperset(map(type, (*numbers, rotation, *screen)))
        and (type(get("texture", "")), type(material := get("material", "")), type(additive))
        == (str, str, bool)
        and not material
        and get("matrix") is get("parallax") is get("values") is None
        and type(color) in (str, tuple, list, Color)
    ):
        return None
    try:
        rgba = _written(color) if type(color) is str else bytes(color)
        cos, sin = math.cos(rotation), math.sin(rotation)
        matrix = (cos, -sin, sin, cos) if rotation else _UPRIGHT
        record = _PACK(
            *numbers, *matrix, *screen, rgba + b"\xff", given["layer"], additive, "radius" in given
        )
    except (TypeError, ValueError, OverflowError, struct.error):
        return None
    return record if len(rgba) in (3, 4) else None


def glyph_rows(record: bytes, glyphs: Mapping[str, NDArray[Any]]) -> bytes:
    """A record once for each glyph of a text, with the glyph's anchor and size."""
    rows = np.frombuffer(bytearray(record * len(glyphs["texture"])), _RECORD)
    for name in glyphs.keys() & ("anchor_x", "anchor_y", "width", "height"):
        rows[name] = glyphs[name]
    return rows.tobytes()


class SingleRows:
    """The records that a stage has been given since `take`, with their textures. All are lines, or none."""

    def __init__(self) -> None:
        self.records: list[bytes] = []
        self.textures: list[str] = []
        self.lines = False

    def take(self) -> DrawRows:
        """The rows as columns. There must be some, and afterwards there are none."""
        data, count = b"".join(self.records), len(self.textures)
        records, columns = np.frombuffer(data, _RECORD), DEFAULTS.copy()
        varies = (np.frombuffer(data, np.uint8).reshape(count, -1) != _DEFAULT_BYTES).any(0).tobytes()
        for name, (start, stop) in _PLACES.items():
            if self.lines if name in _LINE_ENDS else varies.find(1, start, stop) >= 0:
                columns[name] = shrunk(sealed(records[name].copy()))
        numbers = {name: number for number, name in enumerate(dict.fromkeys(self.textures))}
        if len(numbers) > 1:
            columns["texture"] = sealed(np.fromiter(map(numbers.__getitem__, self.textures), np.int32, count))
        self.records, self.textures = [], []
        return DrawRows(count, columns, tuple(numbers))
