"""The keys that control time in a window, and the title that shows their effect."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cellengine.app.loop.loop import Loop

# F5 and F9 are left for a game's quick save and load, and F1 for help.
SLOWER, NORMAL_SPEED, FASTER, PAUSE, STEP = "f2", "f3", "f4", "f6", "f7"
FULLSCREEN = "f11"
_SLOWEST, _FASTEST = 1 / 16, 16.0


def press(loop: "Loop", key: str) -> None:
    if key == STEP:
        loop.paused = True
        loop.step()
    elif key == PAUSE:
        loop.paused = not loop.paused
    elif key in (SLOWER, FASTER):
        scale = loop.time_scale * (2 if key == FASTER else 0.5)
        loop.time_scale = min(max(scale, _SLOWEST), _FASTEST)
    elif key == NORMAL_SPEED:
        loop.time_scale = 1.0


def title(loop: "Loop") -> str:
    """Such as `mygame | 60 fps | 0.12 ms per tick | x2 | paused at tick 90`."""
    metrics = loop.metrics
    parts = [loop.world.game.name, f"{metrics.fps:.0f} fps", f"{metrics.tick_seconds * 1e3:.2f} ms per tick"]
    if loop.time_scale != 1:
        parts.append(f"x{loop.time_scale:g}")
    if loop.paused:
        parts.append(f"paused at tick {loop.world.tick}")
    return " | ".join(parts)
