"""An index's numbers and arrays. Kernels reach all of them from one address, and allocate them as needed."""

from typing import Any

import numpy as np

from cellengine.addons.collision.index.linking import subroutine
from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import word
from cellengine.compiler.native import arrays
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import call_c, peek, poke
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import (
    ArrayType,
    RowType,
    StaticType,
    Typed,
    element_type,
    integer,
    known_number,
)

State = Any
"""In a kernel, the one row of an array of STATE."""
STALE, READY, UNSUITED = range(3)
"""What `grid` and `tree` may be."""

OWNED = {
    # By slot, each collider in the world's axes. `layer` is 0 where there is none, or it is not finite.
    **dict.fromkeys(("x", "y", "half_x", "half_y", "radius"), "f8"),
    "layer": "u4",
    "present": "i8",  # A bit for each slot whose layer is not 0.
    # See `hull_records`.
    **dict.fromkeys(("corners", "spare_corners"), "f8"),
    **dict.fromkeys(("hull_at", "hull_home", "hull_room"), "i8"),
    # Slots on their way to being an answer. See `order`.
    **dict.fromkeys(("found", "ordered", "merged"), "i4"),
    **dict.fromkeys(("marks", "marked_words"), "i8"),
    # See `buckets`.
    **dict.fromkeys(("centres", "large_corners"), "f4"),
    "tested": "i8",
    **dict.fromkeys(("members", "fill", "older", "cell_of", "grid_place", "large"), "i4"),
    # See `squares`.
    "square_layers": "u1",
    **dict.fromkeys(("square_first", "square_next", "square_of"), "i4"),
    # See `tree`.
    "boxes": "f8",
    "entry_layers": "u4",
    **dict.fromkeys(("least", "tree_place"), "i4"),
    **dict.fromkeys(("keys", "spare_keys"), "i8"),
}
"""The arrays that the index allocates, with their dtypes."""
_LINE = 64
_PARTS = (
    OWNED | {"colliders": "u1"} | dict.fromkeys(("ids", "transform_log", "collider_log", "node_log"), "i8")
) | dict.fromkeys(("given_left", "given_top", "given_width", "given_height"), "f8")
_WHOLE = (
    *("transform_seen", "collider_seen", "node_seen", "sync_code", "sync_frame"),
    *("layers_behind", "lag", "most_lag", "square_shift"),
    *("transform_bit", "collider_bit", "plain_entry"),
    *("has_hulls", "hull_code", "hull_frame", "hull_slot", "corners_used", "unsound"),
    *("count", "layers", "has_boxes", "one_radius", "all_moved", "first_block", "stop_block"),
    *("grid", "grid_asked", "grid_patience", "grid_changes", "grid_room"),
    *("wrap", "stride", "widest", "free_bucket", "used_buckets", "large_count"),
    *(
        "tree",
        "tree_asked",
        "tree_patience",
        "tree_debt",
        "distant_mask",
        "tree_worn",
        "first_leaf",
        "stop_leaf",
        "leaf_room",
    ),
)
_REAL = (
    *("scale", "reach", "usual_reach", "least_asked", "largest", "least_radius", "shrink", "crowding"),
    *("square_scale", "square_x", "square_y", "square_room", "square_radius"),
    *("hit_x", "hit_y", "hit_distance", "normal_x", "normal_y", "score"),
    *("hull_x", "hull_y", "hull_half_x", "hull_half_y", "hull_radius"),
    *("space_left", "space_top", "space_width", "space_height"),
)
STATE = np.dtype(
    [(name, "i8") for name in _WHOLE]
    + [(name, "f8") for name in _REAL]
    + [(name + suffix, "i8") for name in _PARTS for suffix in ("", "_length", "_block")]
)


def offset_of(name: str) -> int:
    """In bytes."""
    return int(STATE.fields[name][1])  # type: ignore[index]


def _text(name: Typed) -> str:
    assert isinstance(name.type, StaticType)
    return str(name.type.value)


@Intrinsic
def state_at(code: FunctionCode, address: Typed) -> Typed:
    return Typed(RowType(STATE), (code.reinterpret(address.operand, ir.POINTER), word(0)))


@Intrinsic
def part(code: FunctionCode, state: Typed, name: Typed) -> Typed:
    """One of the arrays. It is good until that one is reserved again."""
    place = arrays.field_of(code, state, _text(name))[1]
    parts = code.load(ir.POINTER, place), word(0), code.load(ir.I64, code.offset(place, word(8)))
    return Typed(ArrayType(element_type(np.dtype(_PARTS[_text(name)])), 1, True), parts)


@Intrinsic
def reserve(code: FunctionCode, state: Typed, name: Typed, length: Typed) -> None:
    """See that an array is at least so long. If it has to grow, it is all zeros afterwards."""
    place = code.reinterpret(arrays.field_of(code, state, _text(name))[1], ir.I64)
    code.invoke(_reserve, integer(place), integer(word(np.dtype(OWNED[_text(name)]).itemsize)), length)


@subroutine
def _reserve(place: Any, size: Any, length: Any) -> None:
    if length > peek(place, 1):
        length = max(length, 2 * peek(place, 1))
        memory = call_c("PyMem_RawCalloc", length * size + _LINE, 1)
        if not memory:
            raise MemoryError("there is no room for the spatial index")
        call_c("PyMem_RawFree", peek(place, 2))
        poke(place, 0, (memory + _LINE) & -_LINE)
        poke(place, 1, length)
        poke(place, 2, memory)


@Intrinsic
def local(code: FunctionCode, dtype: Typed, length: Typed) -> Typed:
    """An array on the stack, of a constant length. The optimiser knows that nothing else overlaps it."""
    element, count = element_type(np.dtype(_text(dtype))), known_number(length)
    address = code.reserve(element.layout[0], count, align=32)
    return Typed(ArrayType(element, 1, True), (address, word(0), word(count)))


@kernel(inline=True)
def outline_of(state: State, slot: int) -> tuple[float, float, float, float, float]:
    """Each array is another miss of the cache, so one that is the same for all colliders is not read."""
    x, y, radii = part(state, "x")[slot], part(state, "y")[slot], part(state, "radius")
    if state.has_boxes:
        return x, y, part(state, "half_x")[slot], part(state, "half_y")[slot], radii[slot]
    return x, y, 0.0, 0.0, state.largest if state.one_radius else radii[slot]


@kernel(inline=True)
def is_wanted(state: State, slot: int, mask: int, skipped: int) -> bool:
    wanted: bool = (slot != skipped) & (not state.layers & ~mask or part(state, "layer")[slot] & mask != 0)
    return wanted
