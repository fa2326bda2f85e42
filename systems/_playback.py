"""The native loops of Animate."""

import math

import numpy as np

from cellengine import Array, native, u64

# Six ticks of 1/60 s add up to just under 0.1 s, and must still end a frame of 100 ms.
_SLACK = 1e-6
_FAR = 1e9


@native
def in_use(codes: Array) -> tuple[Array, Array]:
    """A table with a place for each of these codes, and the distinct ones."""
    top = np.uint32(0)
    for code in codes:
        top = max(top, code)
    table = np.zeros(top + 1, np.intp)
    for code in codes:
        table[min(code, top)] = 1  # Plainly within the table, so the compiler leaves out its check.
    return table, table.nonzero()[0]


@native
def advance(
    clips: tuple[Array, Array],
    playing: tuple[Array, Array],
    textures: tuple[Array, Array],
    tables: tuple[Array, Array, Array, Array],
    speeds: Array,
    loop: Array,
    seconds: float,
    out: tuple[Array, Array, Array, Array],
) -> tuple[int, int]:
    """Move every animation on, and return how many switched clips and how many turned to another frame.

    A text field comes as its codes, and the number in `tables` for each code. `tables` has, for each clip, a
    row of `shift`, cycle, length and whether it loops, and the frame at each multiple of `2**shift`
    milliseconds; and for each frame, its end within the cycle and its texture. `out` is the times, which are
    also read, whether each has finished, and the rows and new numbers of those that switched and that turned.
    """
    (clip_codes, clip_of), (played_codes, played_of), (texture_codes, texture_of) = clips, playing, textures
    table, guides, ends, shown = tables
    times, finished, switches, turns = out
    turned_rows, turned_to = turns[0], turns[1]
    switched, turned = 0, u64(0)
    # Native code checks each index. Equal lengths, `zip` and unsigned indexes let it leave out many checks.
    assert len(finished) == len(times) and len(shown) == len(ends)
    assert table.shape == (len(guides), 4)
    for i, (clip_code, played_code, texture_code, given_speed, may_loop, time) in enumerate(
        zip(clip_codes, played_codes, texture_codes, speeds, loop, times, strict=False)
    ):
        clip, played = clip_of[clip_code], played_of[played_code]
        if clip != played:
            switches[0, switched], switches[1, switched] = i, clip
            switched += 1
        if clip == 0:
            times[i], finished[i] = 0.0, False
            continue
        row = table[u64(clip)]
        shift, cycle, loops = row[0], row[1], may_loop and row[3] != 0
        length = cycle if loops else row[2]
        end, speed = length / 1000, float(given_speed)
        if not (abs(speed) <= _FAR and abs(time) <= _FAR):
            speed = 0.0 if math.isnan(speed) else min(max(speed, -_FAR), _FAR)
            time = 0.0 if math.isnan(time) else min(max(time, -_FAR), _FAR)
        # An entity's first clip keeps the time it was given, so that a crowd need not walk in step.
        if clip != played and (played != 0 or time == 0):
            time = end if speed < 0 else 0.0

        # A clip that has run back to its start rests at minus zero, so a plain zero asks to play it again.
        rested = time == 0 and math.copysign(1.0, time) < 0 and clip == played
        if time == 0 and speed < 0 and not (loops or rested):
            time = end

        time += speed * seconds
        if loops and not 0 <= time + _SLACK < end:
            time -= np.floor((time + _SLACK) / end) * end
        time = min(max(time, 0.0), end)
        moment = int((time + _SLACK) * 1000)
        finished[i] = not loops and (time < _SLACK if speed < 0 else moment >= length)
        times[i] = -0.0 if time == 0 and (rested or (speed < 0 and not loops)) else time

        if moment >= length:
            moment = length - 1
        if moment >= cycle:
            moment %= cycle
        # Searching all the frames would cost several branches that the processor cannot predict.
        frame = u64(guides[u64(clip), u64(moment) >> (shift & 63)])
        while ends[frame] <= moment:
            frame += 1
        wanted = shown[frame]
        turned_rows[turned], turned_to[turned] = i, wanted
        turned += wanted != texture_of[texture_code]
    return switched, int(turned)
