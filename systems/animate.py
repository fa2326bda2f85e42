"""The standard system that plays clips."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine import Assets, System

from ._playback import advance, in_use

# Assigning one name to some rows costs about as much as assigning this many names, one to a row.
_ROWS_PER_NAME = 64
_GUIDE_BITS = 7

Numbers = NDArray[np.intp]


class Animate(System):
    """Advances each animation, and writes the frame that it has reached to `sprite.texture`."""

    side = "client"
    cells = ["animation", "sprite"]
    services = ["assets"]
    assets: Assets

    def __init__(self) -> None:
        self._clips = _ClipTable()
        self._changes = np.empty((2, 2, 0), np.intp)

    def start(self) -> None:
        """Give what the world starts with its first frame, for a picture taken before any tick.

        It runs with no animations too, so that the first to appear does not wait for native code to compile.
        """
        query = self.world.query("animation", "sprite")
        self._play(query.animation, query.sprite, 0.0)

    def update_all(self, animation: Any, sprite: Any) -> None:
        if len(animation):
            self._play(animation, sprite, self.dt)

    def _play(self, animation: Any, sprite: Any, seconds: float) -> None:
        count, reel, playing, texture = len(animation), self._clips, animation.playing, sprite.texture
        time, finished = np.array(animation.time), np.empty(count, np.bool_)
        if self._changes.shape[2] < count:
            self._changes = np.empty((2, 2, 2 * count), np.intp)
        switches, turns = self._changes
        switched, turned = advance(
            _numbered(animation.clip, lambda name: reel.number(name, self.assets)),
            _numbered(playing, lambda name: reel.clips.get(name, -1)),
            _numbered(texture, lambda name: reel.numbers.get(name, -1)),
            (reel.clip_table, reel.guides, reel.ends, reel.shown),
            np.ascontiguousarray(animation.speed),
            np.ascontiguousarray(animation.loop),
            float(seconds),
            (time, finished, switches, turns),
        )
        animation.time, animation.finished = time, finished
        _assign(playing, switches[0, :switched], switches[1, :switched], reel.names)
        _assign(texture, turns[0, :turned], turns[1, :turned], reel.textures)


class _ClipTable:
    """The timing of every clip used so far, in whole milliseconds, as arrays for `advance`.

    It is only a cache of the atlas files: its order depends on history, but no result depends on that order.
    Clip 0 is the empty name.
    """

    def __init__(self) -> None:
        self.names, self.clips = [""], {"": 0}
        self.textures, self.numbers = [""], {"": 0}
        self.clip_table = np.array([[0, 1, 1, False]], np.int64)
        self.guides = np.zeros((1, 1 << _GUIDE_BITS), np.int32)
        self.ends, self.shown = np.ones(1, np.int64), np.zeros(1, np.intp)

    def number(self, name: str, assets: Assets) -> int:
        if name not in self.clips:
            clip, first = assets.clip(name), len(self.ends)
            for frame in clip.frames:
                if self.numbers.setdefault(frame, len(self.textures)) == len(self.textures):
                    self.textures.append(frame)
            self.shown = np.append(self.shown, [self.numbers[frame] for frame in clip.frames])
            ends = np.cumsum(clip.durations)
            shift = max(int(ends[-1]).bit_length() - _GUIDE_BITS, 0)
            guide = first + ends.searchsorted(np.arange(1 << _GUIDE_BITS) << shift, "right")
            self.ends = np.append(self.ends, ends)
            self.guides = np.vstack([self.guides, guide], dtype=np.int32)
            self.clip_table = np.vstack([self.clip_table, (shift, ends[-1], clip.length, clip.loops)])
            self.clips[name] = len(self.names)
            self.names.append(name)
        return self.clips[name]


def _numbered(labels: Any, number: Callable[[str], int]) -> tuple[NDArray[Any], Numbers]:
    """Each entity's text code, and a table from code to `number(text)`. `number` is called once per distinct
    text.
    """
    codes, names = np.ascontiguousarray(labels.codes), labels.names
    table, used = in_use(codes)
    table[used] = [number(names[code]) for code in used.tolist()]
    return codes, table


def _assign(labels: Any, rows: Numbers, numbers: Numbers, names: Sequence[str]) -> None:
    """Give each of these rows the name of its number."""
    if not len(rows):
        return
    counts = np.bincount(numbers)
    used = counts.nonzero()[0]
    if len(rows) < _ROWS_PER_NAME * len(used):
        labels[rows] = list(map(names.__getitem__, numbers.tolist()))
        return
    # Narrow the numbers first, because numpy radix-sorts small integer types.
    rows, start = rows[numbers.astype(np.min_scalar_type(len(names))).argsort(kind="stable")], 0
    for number, count in zip(used.tolist(), counts[used].tolist(), strict=True):
        labels[rows[start : start + count]] = names[number]
        start += count
