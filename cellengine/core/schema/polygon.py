"""The rule for a list field that holds the corners of a convex polygon."""

import math
from typing import Any

SOUND, FLATTENED, CONCAVE, NOT_FINITE = range(4)
FAULTS = {
    FLATTENED: (
        "the points enclose no area",
        "Give at least 3 that are not in one line. For a line, use a capsule whose radius is 0.",
    ),
    CONCAVE: (
        "the polygon is concave, or its sides cross",
        "List the corners in order round its edge. Cut a concave shape into convex ones, each on a child.",
    ),
    NOT_FINITE: ("a point is NaN or infinite", "Give finite numbers."),
}
"""The cause and the fix of each fault."""


def polygon_fault(numbers: Any, start: int, count: int) -> int:
    """What is wrong with `count` pairs of x and y from `start` on, or SOUND. Kernels call it too.

    Either winding will do, and so will a point that is repeated or that lies on a side.
    """
    largest, fault = 0.0, FLATTENED
    for k in range(start, start + 2 * count):
        if not abs(numbers[k]) < math.inf:
            return NOT_FINITE
        largest = max(largest, 1.0 * abs(numbers[k]))
    for k in range(start, start + 2 * count, 2):
        before = k - 2 if k > start else start + 2 * count - 2
        x, y = 1.0 * numbers[k], 1.0 * numbers[k + 1]
        across, down = x - numbers[before], y - numbers[before + 1]
        left = right = False
        for other in range(start, start + 2 * count, 2):
            to_x, to_y = numbers[other] - x, numbers[other + 1] - y
            side = across * to_y - down * to_x
            # As much as rounding the points to f32 can explain.
            noise = (abs(across) + abs(down) + abs(to_x) + abs(to_y)) * largest * 2.0**-23
            left, right = left or side > noise, right or side < -noise
        if left and right:
            return CONCAVE
        if left or right:
            fault = SOUND
    return fault
