"""The records that the solver's kernels share, and what they all need to know about one.

A solid has a `number`, its place among all solids in slot order, by which the world remembers it. Those
that take part in a tick also have an index into `solids`. A body is one solid, its leader, and the parts
that `next` links to it.
"""

from typing import Annotated, Any, TypeAlias

import numpy as np

from cellengine.addons.collision.convex import Convex, convex_at, rounded_box
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel

FIXED, BLOCK, PUSH, BOUNCE = range(4)
NONE = -1
"""No solid. A lower number is a tile: `TILE` less its index among the padded tiles."""
TILE = -2
ROUNDING = 2.0**-22
"""A few times what storing a place in 32 bits can move it by, as a part of its size."""
DROWSY = 0.25
"""For how many seconds all of an island must be calm before it sleeps."""


def _record(**names: str) -> np.dtype[Any]:
    """From the names of the fields of each type. The bytes are the same on every platform."""
    return np.dtype([(name, f"<{type}") for type, each in names.items() for name in each.split()], align=True)


STATE = _record(
    i8="id signature",
    f8="x y",
    f4="vx vy drift_x drift_y calm",
    i4="support island",
    i1="kind waited",
    i2="lull",
)
"""What the world remembers of a solid: how it ended the last tick, and a hash of how it came to that tick.

The hash is 0 for a body that is far from sleep.

`support` is the fixed solid at the bottom of what it stands on, and `drift` the speed at which those between
carry it. `calm` is for how long it has hardly moved, `lull` for how many thousandths of a second its
island has, and `island` is NONE unless it is asleep. `waited` is for how many ticks it has had a velocity
that nothing applied. For a fixed solid, `vx` and `vy` are its last move, and `calm` is 1 if it has ever
changed.
"""
TOUCH = _record(i4="a b", f4="impulse grip")
"""Two solids that touched, by number, and the impulses between them. A negative `b` is a side of a tile."""
SOLID = _record(
    f8="x y dx dy half_x half_y radius left top right bottom z z_top skin size margin plan_x plan_y "
    "aim_x aim_y lull "
    "vx vy carry_x carry_y drift_x drift_y gravity_x gravity_y weight mass restitution friction "
    "found_x found_y found_vx found_vy",
    u4="layer mask",
    i4="hull number row slot body next support",
    u1="kind tiled on_grid drops steered one_way guessed wedged in_the_open",
)
"""A solid in this tick, in the world's axes.

It starts at (x, y) and moves by (dx, dy), of which `carry` is due to what it stands on. Only a leader's move
and velocity count. `plan` is as far as walls alone would let it go, `aim` is that less the fall which its
support will stop, and `found` is how Collide found it.
`left` to `bottom` bound it from its place, and `size` is half its thickness. An overlap of less than `skin`
is none, and what lies within `margin` is a neighbour. `weight` is the length of its gravity.
`slot` is the entity that it moves with, and `hull` its record among the corners, or 0.
"""
CONTACT = _record(
    f8="normal_x normal_y gap time", f4="impulse grip", i4="a b", u1="firm touched touching bounced"
)
"""Solid `a` may not move more than `gap` against the normal, relative to `b`. Walls count as still.

`time` is how far through the tick they met. One that is not `firm` only gives events.
"""
NEAR = _record(f8="x y dx dy half_x half_y radius", i4="hull wall", u1="one_way")
"""A wall that is near some body: where it starts, and its move."""
HIT = _record(f8="normal_x normal_y time", i4="part wall")
NODE = _record(f8="left top right bottom", u4="layer mask", i4="item skip")

States: TypeAlias = Annotated[Array, STATE, 1]
Touches: TypeAlias = Annotated[Array, TOUCH, 1]
Solids: TypeAlias = Annotated[Array, SOLID, 1]
ContactRecords: TypeAlias = Annotated[Array, CONTACT, 1]
NearWalls: TypeAlias = Annotated[Array, NEAR, 1]
Hits: TypeAlias = Annotated[Array, HIT, 1]
Nodes: TypeAlias = Annotated[Array, NODE, 1]
Box: TypeAlias = tuple[float, float, float, float]
Pair: TypeAlias = tuple[float, float]


@kernel(inline=True)
def outline(corners: Array, record: Any) -> Convex:
    """The shape of a SOLID or of a NEAR."""
    if record.hull:
        return convex_at(corners, record.hull)
    return rounded_box(corners, record.half_x, record.half_y, record.radius)


@kernel(inline=True)
def can_meet(a: Any, b: Any) -> bool:
    """Whether two solids are of different bodies, and their layers and heights agree."""
    agree = (a.layer & b.mask != 0) & (b.layer & a.mask != 0)
    return bool(agree & (a.slot != b.slot) & (a.z <= b.z_top) & (b.z <= a.z_top))


@kernel(inline=True)
def lift_of(body: Any, x: float, y: float) -> float:
    """How much of a normal opposes a body's gravity, times its weight."""
    return float(-(x * body.gravity_x + y * body.gravity_y))


@kernel(inline=True)
def swept_box(solid: Any, sx: float, sy: float, dx: float, dy: float, margin: float) -> Box:
    """Round a solid that moves by (dx, dy), from (sx, sy) beside its start."""
    x, y = solid.x + sx, solid.y + sy
    return (
        x + min(dx, 0.0) + solid.left - margin,
        y + min(dy, 0.0) + solid.top - margin,
        x + max(dx, 0.0) + solid.right + margin,
        y + max(dy, 0.0) + solid.bottom + margin,
    )


@kernel(inline=True)
def strayed_by(body: Any, dx: float, dy: float) -> float:
    """How far a move ends outside the box round the body's plan."""
    across = max(min(body.plan_x, 0.0) - dx, dx - max(body.plan_x, 0.0))
    return float(max(across, min(body.plan_y, 0.0) - dy, dy - max(body.plan_y, 0.0), 0.0))


@kernel(inline=True)
def set_size(solid: Any, half_x: float, half_y: float, radius: float, skin: float) -> None:
    """Even a point has a size, so that it cannot slip between two walls that touch."""
    half_x, half_y = max(half_x, 2 * skin - radius), max(half_y, 2 * skin - radius)
    solid.half_x, solid.half_y, solid.radius, solid.skin, solid.hull = half_x, half_y, radius, skin, 0
    solid.left, solid.right = -half_x - radius, half_x + radius
    solid.top, solid.bottom = -half_y - radius, half_y + radius
    solid.size = min(half_x, half_y) + radius
