"""How fields' values lie in the 64-bit words of a native loop's records.

A float is the bits of an f64, a list is its stored bytes, and anything else is its stored number. An array
has a word for each element, row after row.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.programs import RECORD_HEAD, Site
from cellengine.core.schema.field import FLOAT_TYPES, Field


def width_of(field: Field) -> int:
    return field.dtype.itemsize // 8 if field.item else math.prod(field.shape)


def positions_of(site: Site) -> dict[Field, int]:
    """The first word of each field that a site sets."""
    positions, position = {}, RECORD_HEAD
    for field in site.fields:
        positions[field], position = position, position + width_of(field)
    return positions


def stored_values(field: Field, records: NDArray[np.int64], position: int) -> NDArray[Any]:
    """Each record's value, as a view if it can be. Numbers have 64 bits, and fit the field's dtype."""
    if field.item:
        return np.ascontiguousarray(records[:, position : position + width_of(field)]).view(field.dtype)[:, 0]
    words = records.view(np.float64) if field.type in FLOAT_TYPES else records
    if field.shape:
        return words[:, position : position + width_of(field)].reshape(len(records), *field.shape)
    return words[:, position]


def words_of(field: Field, stored: Any) -> list[int]:
    dtype = field.dtype if field.item else np.float64 if field.type in FLOAT_TYPES else np.uint64
    words: list[int] = np.array([stored], field.dtype).ravel().astype(dtype).view(np.int64).tolist()
    return words
