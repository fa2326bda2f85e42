"""The columns of `character_mover`, and what is noted of a character between the solver's stages."""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, i64_1d

STRIDE = np.dtype(
    [(name, np.int64) for name in ("body", "floor", "wall", "ceiling")]
    + [(name + axis, np.float64) for name in ("floor_", "wall_", "ceiling_", "own_", "v") for axis in "xy"]
)
"""A character's index among the solids, what it has met and their normals, and its own move and velocity.

Each y is in the character's own axes.
"""
Strides: TypeAlias = Annotated[Array, STRIDE, 1]


class MoverColumns(NamedTuple):
    """The cell's fields, by slot."""

    max_slope_degrees: f32_1d
    step_height: f32_1d
    coyote_time: f32_1d
    jump_buffer: f32_1d
    jump: f32_1d
    drop_through: bool_1d
    on_floor: bool_1d
    on_wall: bool_1d
    on_ceiling: bool_1d
    floor: i64_1d
    wall: i64_1d
    ceiling: i64_1d
    floor_normal_x: f32_1d
    floor_normal_y: f32_1d
    wall_normal_x: f32_1d
    wall_normal_y: f32_1d
    ceiling_normal_x: f32_1d
    ceiling_normal_y: f32_1d
    floor_velocity_x: f32_1d
    floor_velocity_y: f32_1d
    ledge_ahead: bool_1d
    crushed: bool_1d
    jumped: bool_1d
    landing_speed: f32_1d
    air_time: f32_1d
    coyote_left: f32_1d
    buffered_jump: f32_1d
    buffer_left: f32_1d
