"""Keeps the index's own copy of the colliders equal to the world's, and passes each change on.

The write logs say which slots to read again. Where they say "all", whole blocks of slots are compared.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.hulls import BOX_SHAPE, CIRCLE_SHAPE
from cellengine.addons.collision.index import buckets, squares, tree
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.state import READY, STALE, State, local, part, reserve, state_at
from cellengine.addons.collision.index.vectors import LANES, bytes_with, count_bits, lowest_bit, unequal
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import call_c
from cellengine.core.store.buffers import BLOCK
from cellengine.core.store.hierarchy_kernels import CHILD, NEXT, PARENT, compose
from cellengine.core.store.wrapping import wrapped
from cellengine.core.store.write_log import ALL, RING

PATIENCE = 6
"""After everything has moved, this many queries cost less by testing every collider than by building."""


class ColliderColumns(NamedTuple):
    """The words of the bitmask that hold the two cells' bits, and their fields."""

    transforms: Array
    colliders: Array
    x: Array
    y: Array
    shape: Array
    radius: Array
    width: Array
    height: Array
    layer: Array


class Ancestry(NamedTuple):
    """What else `compose` takes, with room for the results of one block."""

    links: Array
    z: Array
    rotation: Array
    scale_x: Array
    scale_y: Array
    marks: Array
    known: Array
    order: Array
    stack: Array
    slots: Array
    places: Array
    matrix: Array


@subroutine
def _compose(state: State, columns: Any, above: Any, count: Any) -> None:
    # Native code cannot unpack into a call.
    compose(
        above.links, above.marks, above.known, above.order, above.stack, above.slots[:count],
        columns.transforms, np.uint64(state.transform_bit), columns.x, columns.y, above.z,
        above.rotation, above.scale_x, above.scale_y, above.places, above.matrix,
    )  # fmt: skip


@kernel(inline=True)
def _read(columns: Any, boxes: bool, slot: int, x: float, y: float, member: bool) -> Any:
    """The outline and the layer of a collider at this place. Those of one that cannot be found are zeros.

    Without `boxes`, it is known to be a circle.
    """
    box = columns.shape[slot] == BOX_SHAPE if boxes else False
    width, height = columns.width[slot], columns.height[slot]
    size, layer = 1.0 * columns.radius[slot], np.uint32(columns.layer[slot])
    half_x, half_y, radius = (
        (0.5 * width if box else 0.0),
        (0.5 * height if box else 0.0),
        (0.0 if box else size),
    )
    finite = radius + half_x + half_y + abs(x) + abs(y) < INF
    real = member & finite & (half_x >= 0) & (half_y >= 0) & (radius >= 0) & (layer != 0)
    return (x, y, half_x, half_y, radius, layer) if real else (0.0, 0.0, 0.0, 0.0, 0.0, np.uint32(0))


@kernel(inline=True)
def _inside(state: State, x: float, y: float) -> tuple[float, float]:
    return wrapped(x, state.space_left, state.space_width), wrapped(y, state.space_top, state.space_height)


@subroutine
def _read_hull(state: State, slot: int, x: float, y: float, layer: Any) -> Any:
    """`_read` for a polygon or a capsule. Until Python has set `hull_code`, each counts as unsound."""
    state.hull_slot = slot
    if not state.has_hulls:
        state.unsound = slot
    elif call_c(state.hull_code, state.hull_frame):
        raise MemoryError
    x, y = _inside(state, x + state.hull_x, y + state.hull_y)
    if state.has_hulls and abs(x) + abs(y) < INF and layer:
        return x, y, state.hull_half_x, state.hull_half_y, state.hull_radius, np.uint32(layer)
    return 0.0, 0.0, 0.0, 0.0, 0.0, np.uint32(0)


@kernel(inline=True)
def _pass_on(state: State, slot: int, was_present: bool) -> None:
    if state.grid != STALE:
        buckets.update(state, slot, was_present)
    if state.square_room > 0:
        squares.update(state, slot, was_present)
    if state.tree == READY:
        tree.update(state, slot, was_present)


@kernel(inline=True)
def _read_slot(state: State, columns: Any, above: Any, slot: int) -> None:
    layers = part(state, "layer")
    member = columns.colliders[slot] & state.collider_bit and columns.transforms[slot] & state.transform_bit
    was_present = layers[slot] != 0
    if member:
        x, y = 1.0 * columns.x[slot], 1.0 * columns.y[slot]
        if above is not None and above.links[slot, PARENT]:
            above.slots[0] = slot
            _compose(state, columns, above, 1)
            x, y = above.places[0, 0], above.places[1, 0]
        if state.has_hulls:
            part(state, "hull_at")[slot] = 0
        if columns.shape[slot] > BOX_SHAPE:
            x, y, half_x, half_y, radius, layer = _read_hull(state, slot, x, y, columns.layer[slot])
        else:
            x, y = _inside(state, x, y)
            x, y, half_x, half_y, radius, layer = _read(columns, True, slot, x, y, True)
        part(state, "x")[slot], part(state, "y")[slot], part(state, "radius")[slot] = x, y, radius
        state.has_boxes |= half_x + half_y > 0
        if state.has_boxes:
            part(state, "half_x")[slot], part(state, "half_y")[slot] = half_x, half_y
        layers[slot] = layer
        state.layers |= layer
        if layer:
            state.largest = max(state.largest, max(half_x, half_y) + radius)
            state.least_radius = min(state.least_radius, radius)
    elif was_present:
        layers[slot] = 0
    else:
        return
    if was_present != (layers[slot] != 0):
        block = slot // BLOCK
        part(state, "present")[block] ^= 1 << slot % BLOCK
        state.count += -1 if was_present else 1
        state.first_block, state.stop_block = min(state.first_block, block), max(state.stop_block, block + 1)
    _pass_on(state, slot, was_present)


@kernel(inline=True)
def _read_logs(state: State, columns: Any, above: Any) -> bool:
    """Read each reported slot, and those below it. Returns False if comparing all is needed, or quicker."""
    effort = 64 + len(columns.colliders) // 16
    for number in range(3):
        log, seen = part(state, "transform_log"), state.transform_seen - state.lag
        if number:
            log = part(state, "collider_log") if number == 1 else part(state, "node_log")
            seen = state.collider_seen if number == 1 else state.node_seen
        if log[0] - seen > min(RING, effort):
            return False
        last = 0
        for count in range(seen, log[0]):
            top = slot = log[1 + count % RING]
            while slot and top != last:
                _read_slot(state, columns, above, slot)
                if above is None or number == 1:
                    break
                effort -= 1
                if effort < 0:
                    return False
                slot = _next_below(above.links, top, slot)
            last = top
    return True


@kernel(inline=True)
def _next_below(links: Any, top: int, slot: int) -> int:
    """The next slot in a walk over those below `top`, or 0."""
    if links[slot, CHILD]:
        return int(links[slot, CHILD])
    while slot != top and not links[slot, NEXT]:
        slot = links[slot, PARENT]
    return 0 if slot == top else int(links[slot, NEXT])


@kernel(inline=True)
def _keep(values: Any, copy: Any, base: int, compares: bool) -> int:
    """Returns a bit for each that differs from before, or all bits."""
    differs = unequal(copy, base, values) if compares else -1
    for lane in range(BLOCK):
        copy[base + lane] = values[lane]
    return int(differs)


@kernel(inline=True)
def _read_block(
    state: State, columns: Any, above: Any, base: int, members: int, compares: bool
) -> tuple[int, int]:
    """Returns a bit for each slot that has a collider now, and one for each that differs from before."""
    xs, ys, radii, layers = local("f8", BLOCK), local("f8", BLOCK), local("f8", BLOCK), local("u4", BLOCK)
    half_xs, half_ys = local("f8", BLOCK), local("f8", BLOCK)
    across, down = local("f8", BLOCK), local("f8", BLOCK)
    for lane in range(BLOCK):
        across[lane], down[lane] = columns.x[base + lane], columns.y[base + lane]
    if above is not None:
        count = 0
        for lane in range(BLOCK):
            above.slots[count] = base + lane
            count += (members >> lane & 1) & (above.links[base + lane, PARENT] != 0)
        _compose(state, columns, above, count)
        for child in range(count):
            lane = above.slots[child] - base
            across[lane], down[lane] = above.places[0, child], above.places[1, child]
    for lane in range(BLOCK if state.space_width + state.space_height > 0 else 0):
        across[lane], down[lane] = _inside(state, across[lane], down[lane])
    if state.has_hulls:
        part(state, "hull_at")[base : base + BLOCK] = 0
    all_layers, boxes = np.uint32(0), 0
    has_box = members & unequal(columns.shape, base, CIRCLE_SHAPE)
    if has_box:
        for lane in range(BLOCK):
            read = _read(columns, True, base + lane, across[lane], down[lane], members >> lane & 1 != 0)
            xs[lane], ys[lane], half_xs[lane], half_ys[lane], radii[lane], layers[lane] = read
            boxes |= int(read[2] + read[3] > 0)
        others = has_box & unequal(columns.shape, base, BOX_SHAPE)
        while others:
            lane, others = lowest_bit(others), others & (others - 1)
            read = _read_hull(state, base + lane, across[lane], down[lane], columns.layer[base + lane])
            xs[lane], ys[lane], half_xs[lane], half_ys[lane], radii[lane], layers[lane] = read
            boxes |= int(read[2] + read[3] > 0)
    else:
        for lane in range(BLOCK):
            read = _read(columns, False, base + lane, across[lane], down[lane], members >> lane & 1 != 0)
            xs[lane], ys[lane], half_xs[lane], half_ys[lane], radii[lane], layers[lane] = read
    for lane in range(BLOCK):
        all_layers = np.uint32(all_layers | layers[lane])
    present = unequal(layers, 0, 0)
    state.layers |= all_layers
    state.has_boxes |= boxes
    if has_box or present & unequal(radii, 0, state.least_radius):
        # Floats that are not negative are in the order of their bits, and only that way does this vectorise.
        most, least = 0, np.float64(state.least_radius).view(np.int64)
        for lane in range(BLOCK):
            most = max(most, abs(max(half_xs[lane], half_ys[lane]) + radii[lane]).view(np.int64))
            least = min(least, np.abs(radii[lane] if layers[lane] else INF).view(np.int64))
        state.largest = max(state.largest, np.int64(most).view(np.float64))
        state.least_radius = least.view(np.float64)
    changed = _keep(xs, part(state, "x"), base, compares) | _keep(ys, part(state, "y"), base, compares)
    changed |= _keep(radii, part(state, "radius"), base, compares)
    changed |= _keep(layers, part(state, "layer"), base, compares)
    if state.has_boxes:
        changed |= _keep(half_xs, part(state, "half_x"), base, compares)
        changed |= _keep(half_ys, part(state, "half_y"), base, compares)
    return present, changed


@kernel(inline=True)
def _start_over(state: State) -> None:
    """Drop all that is built. A grid or a tree that was worth building last time is built at its next use."""
    state.grid = state.tree = STALE
    squares.drop(state, INF)
    state.grid_patience = 0 if state.grid_asked > PATIENCE else PATIENCE
    state.tree_patience = 0 if state.tree_asked > PATIENCE else PATIENCE
    state.grid_asked = state.tree_asked = 0


@subroutine
def _read_all(state: State, columns: Any, above: Any) -> None:
    present, blocks = part(state, "present"), len(columns.colliders) // BLOCK
    few, changes = 16 + state.count // 16, 0
    allowed = 16 if state.all_moved else few
    state.layers, state.largest, state.least_radius = 0, 0.0, INF
    first, stop = blocks, 0
    for block in range(blocks):
        base, before = BLOCK * block, present[block]
        members = bytes_with(columns.colliders, base, state.collider_bit)
        members &= bytes_with(columns.transforms, base, state.transform_bit)
        if members | before:
            present[block], changed = _read_block(state, columns, above, base, members, changes <= few)
            state.count += count_bits(present[block]) - count_bits(before)
            first, stop = min(first, block), block + 1
            changes += count_bits(changed)
            while changed and changes <= allowed:
                lane = lowest_bit(changed)
                changed &= changed - 1
                _pass_on(state, base + lane, before >> lane & 1 != 0)
    state.first_block, state.stop_block = first, stop
    state.all_moved = changes > few
    if changes > allowed:
        _start_over(state)


@subroutine
def _resize(state: State, slots: Any) -> None:
    """Every array by slot grows together, and so all are emptied together."""
    slots = max(slots, 2 * len(part(state, "layer")))
    reserve(state, "x", slots)
    reserve(state, "y", slots)
    reserve(state, "half_x", slots)
    reserve(state, "half_y", slots)
    reserve(state, "radius", slots)
    reserve(state, "present", slots // BLOCK)
    reserve(state, "found", slots + BLOCK + LANES)
    reserve(state, "ordered", slots + BLOCK + LANES)
    reserve(state, "marks", slots // BLOCK)
    reserve(state, "marked_words", slots // BLOCK**2 + 1)
    reserve(state, "layer", slots)
    state.count = state.has_boxes = 0
    part(state, "hull_room")[:] = 0
    state.corners_used = 1
    _start_over(state)


@partial(subroutine, thorough=True)
def catch_up(address: int, columns: ColliderColumns, above: Any) -> None:
    """`above` is an `Ancestry`, or None while no entity has a parent."""
    state = state_at(address)
    state.unsound = 0
    state.one_radius = 0  # Until all are read, `largest` and `least_radius` may speak of only some.
    grown = len(columns.colliders) > len(part(state, "layer"))
    if grown:
        _resize(state, len(columns.colliders))
    if state.has_hulls:
        reserve(state, "hull_at", len(part(state, "layer")))
    if grown or not _read_logs(state, columns, above):
        _read_all(state, columns, above)
    state.one_radius = state.largest == state.least_radius
    # Once the ring has gone round, all are compared. That is as quick only where there are few.
    most_lag = RING // 2 if len(columns.colliders) > 16 * RING else 2**62
    state.lag, state.layers_behind, state.most_lag = 0, 0, (most_lag if above is None else 0)
    state.transform_seen = part(state, "transform_log")[0]
    state.collider_seen = part(state, "collider_log")[0]
    state.node_seen = part(state, "node_log")[0] - (ALL if state.unsound else 0)
