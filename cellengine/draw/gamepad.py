"""A gamepad's sticks and triggers as buttons that are pressed by degrees."""

import math
from collections.abc import Mapping

HELD = 0.5
"""The level from which a button counts as held."""
_STICKS = frozenset(f"pad_{side}_{axis}" for side in ("left", "right") for axis in "xy")


def pad_levels(state: Mapping[str, float], dead_zone: float) -> dict[str, float]:
    """Each button from 0 to 1. The dead zone of a stick is round, so that it bends no direction."""

    def live(amount: float) -> float:
        return min(max(amount - dead_zone, 0.0) / (1 - dead_zone), 1.0)

    levels = {name: level for name, level in state.items() if name not in _STICKS}
    for side in ("left", "right"):
        levels[f"pad_{side}_trigger"] = live(state.get(f"pad_{side}_trigger", 0.0))
        x, y = state.get(f"pad_{side}_x", 0.0), state.get(f"pad_{side}_y", 0.0)
        if length := math.hypot(x, y):
            for direction, amount in (("left", -x), ("right", x), ("up", -y), ("down", y)):
                levels[f"pad_{side}_stick_{direction}"] = max(amount, 0.0) / length * live(length)
    return levels
