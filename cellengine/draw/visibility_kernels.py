"""The native loops that hand `visible` and `opacity` down the tree."""

import numpy as np

from cellengine.compiler.native.declared import bool_1d, f32_1d, i32_1d, i32_2d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel


@kernel
def read(word: u8_1d, bit: int, visible: bool_1d, opacity: f32_1d, out: f32_1d) -> None:
    """A cell's own opacity for each slot, from 0 to 1. It is -1 where the slot lacks the cell."""
    for slot in range(len(out)):
        amount = min(opacity[slot], 1) if visible[slot] and opacity[slot] > 0 else 0
        out[slot] = amount if word[slot] & bit else -1


@kernel
def inherit(links: i32_2d, opacity: f32_1d, done: bool_1d, trail: i32_1d) -> None:
    """Multiply each slot's opacity by those of its ancestors. `done` starts clear, and `trail` is scratch."""
    for start in range(len(opacity)):
        slot, depth = start, 0
        while slot and not done[slot]:
            trail[depth], done[slot] = slot, True
            slot, depth = int(links[slot, 0]), depth + 1
        for step in range(depth - 1, -1, -1):
            opacity[trail[step]] *= opacity[slot]
            slot = int(trail[step])


@kernel
def faded(color: u8_2d, opacity: f32_1d, out: u8_2d) -> None:
    """Multiply each alpha by its opacity. `color` may have one row for all."""
    for row in range(len(out)):
        source = min(row, len(color) - 1)
        for channel in range(3):
            out[row, channel] = color[source, channel]
        out[row, 3] = np.uint8(color[source, 3] * opacity[row] + 0.5)
