"""A clip: frames in the order in which they play, and how long each lasts."""

import re
from collections.abc import Iterable, Sequence

from cellengine.core.schema.quick_dataclass import dataclass

DIRECTIONS = ("forward", "reverse", "pingpong", "pingpong_reverse")

_EXTENSION = re.compile(r"\.(png|jpe?g|gif|bmp|tga|tiff?|webp|psd|svg|ase|aseprite)\Z", re.IGNORECASE)


@dataclass(frozen=True)
class Clip:
    """An animation of an atlas, from `Assets.clip`."""

    frames: tuple[str, ...]
    """The textures of one cycle, in the order in which they play."""
    durations: tuple[int, ...]
    """The milliseconds for which each frame is shown."""
    length: int
    """The milliseconds that it lasts when played to its end, which may be part of a cycle or many."""
    loops: bool
    """False if the file says how many times it plays."""


def make_clip(
    frames: Sequence[str], durations: Sequence[int], direction: str = "forward", repeat: int = 0
) -> Clip:
    """Build a clip. As in Aseprite, one repeat of a ping-pong goes one way, and the frame at a turn is shown
    once.
    """
    order = list(range(len(frames)))
    if direction.endswith("reverse"):
        order.reverse()
    steps = len(order) * (repeat or 1)
    if direction.startswith("pingpong") and len(order) > 1:
        steps = 1 + (len(order) - 1) * (repeat or 2)
        order += order[-2:0:-1]
    times = tuple(durations[index] for index in order)
    cycles, rest = divmod(steps, len(order))
    length = cycles * sum(times) + sum(times[:rest])
    return Clip(tuple(frames[index] for index in order), times, length, not repeat)


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def split_number(name: str) -> tuple[str, int] | None:
    """Split a name into its stem and trailing number: ("walk", 2) for "walk_02.png", "walk/2"
    or "walk (2)".
    """
    name = without_extension(name).removesuffix(")")
    start = name.rstrip("0123456789")
    return (start.rstrip("-_ ./("), int(name[len(start) :])) if 0 < len(name) - len(start) < 10 else None


def numbered_runs(names: Iterable[str]) -> dict[str, list[int]]:
    """Groups names such as "walk_2" and "walk_10": for "walk", their indices in order of number."""
    runs: dict[str, list[tuple[int, int]]] = {}
    for index, name in enumerate(names):
        if (parts := split_number(name)) and parts[0]:
            runs.setdefault(parts[0], []).append((parts[1], index))
    return {stem: [index for _, index in sorted(run)] for stem, run in runs.items()}
