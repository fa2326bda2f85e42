"""The native loops behind `Hierarchy`. None recurses, so depth has no limit.

`links` has a row per slot, with the slots of its parent, first child, next sibling and previous sibling;
0 means none. `marks` is all zeros before and after each call.
"""

from typing import NamedTuple

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, f64_2d, f64_3d, i32_1d, i32_2d, i64_1d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.maths.trigonometry import cos_sin

Affine = tuple[float, float, float, float, float, float, float]
PARENT, CHILD, NEXT, PREVIOUS = range(4)
_IDENTITY = 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 1.0


class TransformTree(NamedTuple):
    """The links, which slots have a transform, and its columns."""

    links: i32_2d
    word: u8_1d
    bit: int
    columns: tuple[f32_1d, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d]


@kernel
def adopt(links: i32_2d, slots: i64_1d, parents: i64_1d) -> None:
    """Move each slot out of its parent's list of children, and into its new parent's."""
    for i in range(len(slots)):
        slot, parent = slots[i], parents[i]
        old, after, before = links[slot, PARENT], links[slot, NEXT], links[slot, PREVIOUS]
        if old == parent:
            continue
        if before:
            links[before, NEXT] = after
        elif old:
            links[old, CHILD] = after
        if after:
            links[after, PREVIOUS] = before
        after = links[parent, CHILD]
        links[slot, PARENT], links[slot, NEXT], links[slot, PREVIOUS] = parent, after, 0
        if after:
            links[after, PREVIOUS] = slot
        if parent:
            links[parent, CHILD] = slot


@kernel
def relink(links: i32_2d, slots: i64_1d, parents: i64_1d) -> Array:
    """Set only the upward links, to try a change out. Returns what they were."""
    before = np.empty(len(slots), np.int64)
    for i in range(len(slots)):
        before[i] = links[slots[i], PARENT]
        links[slots[i], PARENT] = parents[i]
    return before


@kernel
def find_cycle(links: i32_2d, marks: i32_1d, slots: i64_1d) -> int:
    """A slot on a cycle above one of `slots`, or 0. No link is followed twice."""
    found = 0
    for i in range(len(slots)):
        slot = slots[i]
        while slot and not marks[slot]:
            marks[slot] = i + 1
            slot = links[slot, PARENT]
        if slot and marks[slot] == i + 1:
            found = slot
    for i in range(len(slots)):
        slot = slots[i]
        while marks[slot]:
            marks[slot] = 0
            slot = links[slot, PARENT]
    return found


@kernel
def descend(links: i32_2d, marks: i32_1d, slots: i64_1d, depth: int) -> Array:
    """Breadth first from `slots`, for `depth` levels or, if that is negative, all of them."""
    found = np.empty(len(links), np.int64)
    count = 0
    for slot in slots:
        if not marks[slot]:
            marks[slot], found[count] = 1, slot
            count += 1
    done = 0
    while done < count and depth:
        level = count
        for i in range(done, level):
            child = links[found[i], CHILD]
            while child:
                if not marks[child]:
                    marks[child], found[count] = 1, child
                    count += 1
                child = links[child, NEXT]
        done, depth = level, depth - 1
    for i in range(count):
        marks[found[i]] = 0
    return found[:count]


@kernel
def children(links: i32_2d, ids: i64_1d, slot: int) -> Array:
    """The ids directly below a slot, in slot order."""
    first = links[slot, CHILD] if len(links) else 0
    count, child = 0, first
    while child:
        count, child = count + 1, links[child, NEXT]
    found, child, ordered = np.empty(count, np.int64), first, True
    for i in range(count - 1, -1, -1):  # The latest child is first, and usually has the highest slot.
        found[i], ordered = child, ordered and links[child, NEXT] < child
        child = links[child, NEXT]
    if not ordered:
        found.sort()
    for i in range(count):
        found[i] = ids[found[i]]
    return found


@kernel(inline=True)
def _local(x: float, y: float, z: float, rotation: float, scale_x: float, scale_y: float) -> Affine:
    """Scale, then rotate, then move: the position, then the matrix by rows."""
    cos, sin = cos_sin(rotation) if rotation else (1.0, 0.0)
    return x, y, z, cos * scale_x, -sin * scale_y, sin * scale_x, cos * scale_y


@kernel(inline=True)
def _within(outer: Affine, inner: Affine) -> Affine:
    x, y, z, a, b, c, d = outer
    u, v, w, e, f, g, h = inner
    return (
        x + (a * u + b * v),
        y + (c * u + d * v),
        z + w,
        a * e + b * g,
        a * f + b * h,
        c * e + d * g,
        c * f + d * h,
    )


@kernel
def compose_one(tree: TransformTree, slot: int) -> Affine:
    """One slot's world transform, as `compose` gives it."""
    links, (x, y, z, rotation, scale_x, scale_y) = tree.links, tree.columns
    height, above = 0, slot
    while above:
        height, above = height + 1, links[above, PARENT] if len(links) else 0
    line, world = np.empty(height, np.int64), _IDENTITY
    for i in range(height - 1, -1, -1):
        line[i], slot = slot, links[slot, PARENT] if i else 0
    for i in range(height):
        at = line[i]
        if tree.word[at] & tree.bit:
            local = _local(x[at], y[at], z[at], rotation[at], scale_x[at], scale_y[at])
            world = _within(world, local) if i else local
    return world


@kernel(thorough=True)
def compose(
    links: i32_2d,
    marks: i32_1d,
    known: f64_2d,
    order: i64_1d,
    stack: i64_1d,
    slots: i64_1d,
    word: u8_1d,
    bit: np.uint64,
    x: f32_1d,
    y: f32_1d,
    z: f32_1d,
    rotation: f32_1d,
    scale_x: f32_1d,
    scale_y: f32_1d,
    places: f64_2d,
    matrix: f64_3d,
) -> None:
    """World transforms of `slots`. Each ancestor is composed once: `marks` gives its row in `known`."""
    count, linked = 0, len(links) > 0
    world = _IDENTITY
    for i in range(len(slots)):
        slot, height = slots[i], 0
        while slot and not marks[slot]:
            stack[height] = slot
            height += 1
            slot = links[slot, PARENT] if linked else 0
        rooted = bool(slot)
        if rooted:
            row = known[marks[slot]]
            world = row[0], row[1], row[2], row[3], row[4], row[5], row[6]
        while height:
            height -= 1
            slot = stack[height]
            if word[slot] & bit:
                local = _local(x[slot], y[slot], z[slot], rotation[slot], scale_x[slot], scale_y[slot])
                world = _within(world, local) if rooted else local
            elif not rooted:
                world = _IDENTITY
            rooted = True
            if linked and links[slot, CHILD]:
                count += 1
                marks[slot], order[count] = count, slot
                row = known[count]
                row[0], row[1], row[2], row[3], row[4], row[5], row[6] = world
        places[0, i], places[1, i], places[2, i] = world[:3]
        matrix[i, 0, 0], matrix[i, 0, 1], matrix[i, 1, 0], matrix[i, 1, 1] = world[3:]
    for k in range(1, count + 1):
        marks[order[k]] = 0
