"""The mixer's native code, which a sound device calls on its own thread, without the GIL.

Python writes an *order* for each voice. The mixer copies the orders whenever it can take the lock without
waiting, and otherwise plays on by the last ones. So nothing that Python does can make it late.
"""

from numpy import float32 as f32
from numpy import float64 as f64

from cellengine.compiler.codegen import ir
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.raw_memory import call_c, copy_bytes, peek, poke, put, stack_words
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import SINGLE, Typed, tuple_of

# The words of the mixer: a count, addresses of arrays, addresses of C functions, and the limiter's state.
SLOTS, MIXED, LOCK, SENT_ORDERS, SENT_ENDED, ORDERS, ENDED, VOICES, WINDOWS, DELAY = range(10)
TRY_LOCK, UNLOCK, READ_FRAMES, SEEK_FRAME, LIMIT, LIMIT_SUM, LIMIT_HOLD = range(10, 17)
MIXER_WORDS = 17
# The words of an order. A new SERIAL starts a voice, from SAMPLES in memory or else from DECODER.
SERIAL, SAMPLES, DECODER, LENGTH, FIRST_FRAME, LOOP_START, FILTER, GROUPS, STOPPED, HELD = range(10)
STEP, LEFT, RIGHT, FADE, FIRST_LEVEL = range(10, 15)
ORDER_WORDS = 15
# The words of a voice. Its window holds FILLED frames, of which the last SILENT are past the clip's end.
PLAYING, CURSOR, FILLED, SILENT, RAMP_LEFT = range(5)
POSITION, GAIN_LEFT, GAIN_RIGHT, GOAL_LEFT, GOAL_RIGHT, LEVEL = range(5, 11)
VOICE_WORDS = 11

FRAME = 8
"""The bytes of a frame: two f32."""
BLOCK = 128
"""The most frames over which a gain is a straight line."""
RAMP, ATTACK, RELEASE = 384, 96, 96
"""The frames over which a gain changes, a clip begins and a clip ends. Anything quicker clicks."""
TAPS, MOST_GROUPS, PHASES = 32, 8, 128
"""A resampling filter has GROUPS times TAPS weights for each of PHASES + 1 positions between two frames."""
MOST_STEP = 32
HISTORY = TAPS * MOST_GROUPS // 2
READ_AHEAD = 512
WINDOW = BLOCK * MOST_STEP + 2 * HISTORY + READ_AHEAD + 8
LOOK_AHEAD, HOLD = 64, 960
"""The limiter lowers its gain over so many frames before a peak, and keeps it down for so many after."""
CEILING, RECOVERY = 0.98, 1.0002
USER_DATA = 6
"""The word of a `ma_device` that holds `pUserData`."""


@Intrinsic
def filtered(code: FunctionCode, frames: Typed, weights: Typed, next_weights: Typed, blend: Typed) -> Typed:
    """The left and right sums of TAPS frames, each times a weight that lies between two rows of a filter."""

    def vector(address: Typed, lanes: int) -> ir.Operand:
        pointer = code.reinterpret(address.operand, ir.POINTER)
        return code.load(ir.MachineType("float", 32, lanes), pointer, align=4)

    low, high = vector(weights, TAPS), vector(next_weights, TAPS)
    row = code.add(low, code.multiply(code.subtract(high, low), code.splat(blend.operand, TAPS)))
    lanes = 2 * TAPS
    sums = code.multiply(vector(frames, lanes), code.shuffle(row, row, [lane // 2 for lane in range(lanes)]))
    while (lanes := lanes // 2) > 1:
        halves = (code.shuffle(sums, sums, range(start, start + lanes)) for start in (0, lanes))
        sums = code.add(*halves)
    return tuple_of(Typed(SINGLE, (code.extract(sums, ir.word(side)),)) for side in (0, 1))


def device_callback(device: int, output: int, _input: int, frames: int) -> int:
    """A `ma_device_data_proc`. Its last parameter has only 32 bits."""
    return mix(peek(device, USER_DATA), output, frames & 0xFFFFFFFF)


def ignore_message() -> int:
    """Stands in for ALSA's error handler, which would print at each search for a device."""
    return 0


def mix(mixer: int, output: int, frames: int) -> int:
    """Write the next frames of the mix."""
    slots, lock, ended = peek(mixer, SLOTS), peek(mixer, LOCK), peek(mixer, ENDED)
    if call_c(peek(mixer, TRY_LOCK), lock, 0) & 1:
        copy_bytes(peek(mixer, ORDERS), peek(mixer, SENT_ORDERS), slots * ORDER_WORDS * 8)
        call_c(peek(mixer, UNLOCK), lock)
    _silence(output, frames)
    for slot in range(slots):
        order = peek(mixer, ORDERS) + slot * ORDER_WORDS * 8
        voice = peek(mixer, VOICES) + slot * VOICE_WORDS * 8
        window, serial = peek(mixer, WINDOWS) + slot * WINDOW * FRAME, peek(order, SERIAL)
        if serial != peek(voice, PLAYING):
            _begin(order, voice, window)
        done = 0
        while done < frames and serial != peek(ended, slot):
            count = min(frames - done, BLOCK)
            if not _play(mixer, order, voice, window, output + done * FRAME, count):
                poke(ended, slot, serial)
            done += count
    _limit(mixer, output, frames)
    if call_c(peek(mixer, TRY_LOCK), lock, 0) & 1:
        copy_bytes(peek(mixer, SENT_ENDED), ended, slots * 8)
        call_c(peek(mixer, UNLOCK), lock)
    return 0


def _silence(frames: int, count: int) -> None:
    for index in range(count):
        put(frames + index * FRAME, f32(0))
        put(frames + index * FRAME + 4, f32(0))


def _begin(order: int, voice: int, window: int) -> None:
    for word in range(VOICE_WORDS):
        poke(voice, word, 0)
    poke(voice, PLAYING, peek(order, SERIAL))
    poke(voice, CURSOR, peek(order, FIRST_FRAME))
    poke(voice, LEVEL, peek(order, FIRST_LEVEL))
    poke(voice, FILLED, HISTORY)
    poke(voice, POSITION, float(HISTORY))
    _silence(window, HISTORY)


def _play(mixer: int, order: int, voice: int, window: int, output: int, count: int) -> bool:
    """Add up to BLOCK frames of a voice to the output. Returns whether it goes on."""
    left, right, was_level = (
        peek(voice, GAIN_LEFT, f64),
        peek(voice, GAIN_RIGHT, f64),
        peek(voice, LEVEL, f64),
    )
    fade, stopped = peek(order, FADE, f64), peek(order, STOPPED) != 0
    muted = stopped or peek(order, HELD) != 0
    if muted and left == 0 and right == 0:
        return not stopped
    goal_left = 0.0 if muted else peek(order, LEFT, f64)
    goal_right = 0.0 if muted else peek(order, RIGHT, f64)
    ramp = peek(voice, RAMP_LEFT)
    if goal_left != peek(voice, GOAL_LEFT, f64) or goal_right != peek(voice, GOAL_RIGHT, f64):
        ramp = ATTACK if peek(voice, CURSOR) == 0 and peek(voice, FILLED) == HISTORY else RAMP
        poke(voice, GOAL_LEFT, goal_left)
        poke(voice, GOAL_RIGHT, goal_right)
    new_left = left + (goal_left - left) * count / ramp if ramp > count else goal_left
    new_right = right + (goal_right - right) * count / ramp if ramp > count else goal_right
    level = min(max(was_level + fade * count, 0.0), 1.0)
    poke(voice, RAMP_LEFT, max(ramp - count, 0))
    poke(voice, GAIN_LEFT, new_left)
    poke(voice, GAIN_RIGHT, new_right)
    poke(voice, LEVEL, level)

    step = peek(order, STEP, f64)
    _fill(mixer, order, voice, window, int(step * count) + 2)
    position, before, after = peek(voice, POSITION, f64), _curve(was_level), _curve(level)
    first, last = (left * before, right * before), (new_left * after, new_right * after)
    _add(order, window, position, first, last, output, count)
    poke(voice, POSITION, position + step * count)
    over = peek(voice, SILENT) > 0 and position >= peek(voice, FILLED) - peek(voice, SILENT)
    return not over and (level > 0 or fade >= 0)


def _curve(level: float) -> float:
    """Close to a quarter of a sine, so that a cross-fade keeps its power."""
    return level * (1.5708 - level * level * (0.6416 - 0.0708 * level * level))


def _add(
    order: int,
    window: int,
    position: float,
    first: tuple[float, float],
    last: tuple[float, float],
    output: int,
    count: int,
) -> None:
    """Resample frames of a window, and add them with gains that go from `first` to `last`."""
    step, weights, groups = peek(order, STEP, f64), peek(order, FILTER), peek(order, GROUPS)
    gain_left, gain_right = f32(first[0]), f32(first[1])
    rise_left, rise_right = f32((last[0] - first[0]) / count), f32((last[1] - first[1]) / count)
    as_it_is, row = step == 1 and position == int(position), groups * TAPS * 4
    start, stride = int(position * (1 << 32)), int(step * (1 << 32))  # Fixed point is quicker to split.
    for index in range(count):
        at = start + stride * index
        frame = window + (at >> 32) * FRAME
        if as_it_is:
            left, right = peek(frame, 0, f32), peek(frame + 4, 0, f32)
        else:
            phase = (at & 0xFFFFFFFF) * PHASES
            low, blend = weights + (phase >> 32) * row, f32(phase & 0xFFFFFFFF) * f32(1 / (1 << 32))
            frame -= (groups * TAPS // 2 - 1) * FRAME
            left, right = f32(0), f32(0)
            for _ in range(groups):
                more_left, more_right = filtered(frame, low, low + row, blend)
                left, right = left + more_left, right + more_right
                frame, low = frame + TAPS * FRAME, low + TAPS * 4
        place = output + index * FRAME
        put(place, f32(peek(place, 0, f32) + left * gain_left))
        put(place + 4, f32(peek(place + 4, 0, f32) + right * gain_right))
        gain_left, gain_right = gain_left + rise_left, gain_right + rise_right


def _fill(mixer: int, order: int, voice: int, window: int, needed: int) -> None:
    """Have the window hold `needed` frames from the position on, and HISTORY more at each end.

    A loop's start is put right after its end, so the filter sees no seam.
    """
    position, filled, cursor = peek(voice, POSITION, f64), peek(voice, FILLED), peek(voice, CURSOR)
    if int(position) + needed + HISTORY <= filled:
        return
    used = int(position) - HISTORY
    filled -= used
    copy_bytes(window, window + used * FRAME, filled * FRAME)
    poke(voice, POSITION, position - used)
    wanted, loop_start = needed + 2 * HISTORY + READ_AHEAD, peek(order, LOOP_START)
    while filled < wanted and peek(voice, SILENT) == 0:
        got = _read(mixer, order, cursor, window + filled * FRAME, wanted - filled)
        filled, cursor = filled + got, cursor + got
        if got == 0:
            if loop_start < 0 or cursor <= loop_start:
                break
            cursor = loop_start
            if peek(order, DECODER):
                call_c(peek(mixer, SEEK_FRAME), peek(order, DECODER), cursor)
    _silence(window + filled * FRAME, wanted - filled)
    poke(voice, SILENT, peek(voice, SILENT) + wanted - filled)
    poke(voice, FILLED, wanted)
    poke(voice, CURSOR, cursor)


def _read(mixer: int, order: int, cursor: int, target: int, count: int) -> int:
    """Copy or decode up to `count` frames, and return how many there were."""
    remaining = peek(order, LENGTH) - cursor
    count = max(min(count, remaining), 0)
    if peek(order, SAMPLES):
        copy_bytes(target, peek(order, SAMPLES) + cursor * FRAME, count * FRAME)
    elif count:
        got = stack_words(1)
        poke(got, 0, 0)
        call_c(peek(mixer, READ_FRAMES), peek(order, DECODER), target, count, got)
        count = peek(got, 0)
    if peek(order, LOOP_START) < 0:
        for index in range(2 * max(remaining - RELEASE, 0), 2 * count):
            place = target + index * 4
            put(place, f32(peek(place, 0, f32) * (remaining - 1 - (index >> 1)) / RELEASE))
    return count


def _limit(mixer: int, output: int, frames: int) -> None:
    """Delay the mix by LOOK_AHEAD frames, and turn it down smoothly wherever it would pass CEILING.

    The gain is the mean of the last LOOK_AHEAD limits, each of which is low enough for the frame going out.
    """
    limit, total, hold = peek(mixer, LIMIT, f64), peek(mixer, LIMIT_SUM, f64), peek(mixer, LIMIT_HOLD)
    delay, mixed = peek(mixer, DELAY), peek(mixer, MIXED)
    for index in range(frames):
        place, kept = output + index * FRAME, delay + ((mixed + index) & (LOOK_AHEAD - 1)) * 24
        left, right = float(peek(place, 0, f32)), float(peek(place + 4, 0, f32))
        if not abs(left) + abs(right) < 1e6:  # A file of floats can hold anything, NaN included.
            left, right = 0.0, 0.0
        peak = max(abs(left), abs(right))
        # The margin is more than the limit can recover while this frame waits.
        if peak > CEILING and peak * limit > CEILING * 0.98:
            limit, hold = min(limit, CEILING / peak), HOLD
        elif hold > 0:
            hold -= 1
        else:
            limit = min(limit * RECOVERY, 1.0)
        put(place, f32(peek(kept, 0, f64) * total / LOOK_AHEAD))
        put(place + 4, f32(peek(kept, 1, f64) * total / LOOK_AHEAD))
        total += limit - peek(kept, 2, f64)
        poke(kept, 0, left)
        poke(kept, 1, right)
        poke(kept, 2, limit)
    poke(mixer, LIMIT, limit)
    poke(mixer, LIMIT_SUM, total)
    poke(mixer, LIMIT_HOLD, hold)
    poke(mixer, MIXED, mixed + frames)
