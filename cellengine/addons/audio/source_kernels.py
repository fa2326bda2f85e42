"""Chooses the entities whose `sound` deserves a voice, and works out how loud each is in each ear."""

from typing import NamedTuple

import numpy as np

from cellengine.addons.audio.clock import HIGHEST_PITCH
from cellengine.addons.audio.listener import INAUDIBLE, LOUDEST, locate, pan, within
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_1d, f64_2d, i16_1d, i64_1d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.hierarchy_kernels import PARENT, TransformTree, compose_one

KNOWN, PLACED, PAUSES, IS_MUSIC, HELD = 1, 2, 4, 8, 16
"""The bits of `Names.buses`, and of a row's flags."""
NEW_NAME, NO_LISTENER = -1, -2
"""What `choose` returns when it must be told more."""
ROW_LENGTH = 12
JUMP = 0.25
"""A voice follows `sound.time` if that moves by more than so many seconds. A rollback moves it by less."""
KEEP = 1.25
"""A voice that is playing counts as so much louder, so that two do not take turns."""


class SoundColumns(NamedTuple):
    clip: u32_1d
    playing: u32_1d
    bus: u32_1d
    volume: f32_1d
    range: f32_1d
    time: f64_1d
    pitch: f32_1d
    loop: bool_1d
    loop_start: f64_1d
    fade: f32_1d
    variation: f32_1d
    priority: i16_1d


class Names(NamedTuple):
    """What each text stands for, by its code. 0 is one that has not been looked up."""

    lengths: f64_1d
    """A clip's seconds, or -1 if it cannot be played."""
    buses: u8_1d
    empty: int
    """The code of the empty text."""


@kernel(inline=True)
def _has_transform(tree: TransformTree, slot: int) -> bool:
    """Whether it, or an entity above it, has one."""
    while slot and not tree.word[slot] & tree.bit:
        slot = tree.links[slot, PARENT] if len(tree.links) else 0
    return slot != 0


@kernel(inline=True)
def _position(tree: TransformTree, slot: int) -> tuple[float, float, float]:
    if len(tree.links) and tree.links[slot, PARENT]:
        x, y, z, _, _, _, _ = compose_one(tree, slot)
        return x, y, z
    return float(tree.columns[0][slot]), float(tree.columns[1][slot]), float(tree.columns[2][slot])


@kernel(inline=True)
def _time(sound: SoundColumns, names: Names, slot: int) -> float:
    """It is 0 if the clip has changed since the last tick."""
    is_new = sound.playing[slot] != sound.clip[slot] and sound.playing[slot] != names.empty
    return 0.0 if is_new else within(sound.time[slot], 1e9)


@kernel
def choose(
    sound: SoundColumns,
    slots: i64_1d,
    ids: i64_1d,
    tree: TransformTree,
    listeners: f64_2d,
    names: Names,
    holding: int,
    entities: i64_1d,
    voiced: int,
    rows: f64_2d,
) -> int:
    """Fill `entities` and `rows` with those that rank highest, from the top down, and return how many.

    `entities` starts with the `voiced` that were chosen last. A bus with one of the bits `holding` waits.
    See `sources._SoundRow` for a row.
    """
    most, count, before = len(rows), 0, entities[:voiced].copy()
    for i in range(1, voiced):  # Into the order of `slots`.
        while i and before[i] & SLOT_MASK < before[i - 1] & SLOT_MASK:
            before[i], before[i - 1], i = before[i - 1], before[i], i - 1
    # For each that is chosen so far: its rank, slot, loudness and side, and whether it has a place.
    best, next_voiced = np.empty((most + 1, 5)), 0
    for slot in slots:
        if max(sound.clip[slot], sound.bus[slot]) >= len(names.buses):
            return NEW_NAME
        length, flags = names.lengths[sound.clip[slot]], names.buses[sound.bus[slot]]
        if not (length and flags):
            return NEW_NAME
        while next_voiced < voiced and before[next_voiced] & SLOT_MASK < slot:
            next_voiced += 1
        is_on = next_voiced < voiced and before[next_voiced] == ids[slot]
        if length < 0 or not (is_on or sound.loop[slot] or _time(sound, names, slot) < length + JUMP):
            continue
        placed = flags & PLACED != 0 and sound.range[slot] > 0 and _has_transform(tree, slot)
        loudness, side = within(sound.volume[slot], LOUDEST), 0.0
        if placed:
            if not len(listeners):
                return NO_LISTENER
            x, y, z = _position(tree, slot)
            level, side = locate(listeners, x, y, z, float(sound.range[slot]))
            loudness *= level
        weight = loudness * (KEEP if is_on else 1.0)
        # A silent sound with no place keeps its voice, so that the layers of a piece of music stay in step.
        if placed and weight <= INAUDIBLE:
            continue
        standing = ((flags & IS_MUSIC) << 16) + int(sound.priority[slot])
        rank, at = (2 * standing + (not placed)) * (2 * LOUDEST) + weight, count
        while at and rank > best[at - 1, 0]:
            for word in range(5):
                best[at, word] = best[at - 1, word]
            at -= 1
        best[at], count = (rank, float(slot), loudness, side, float(placed)), min(count + 1, most)
    for i in range(count):
        slot, loudness, (left, right) = int(best[i, 1]), best[i, 2], pan(best[i, 3])
        flags, pitch = names.buses[sound.bus[slot]], within(sound.pitch[slot], HIGHEST_PITCH)
        entities[i] = ids[slot]
        rows[i] = (
            left * loudness,
            right * loudness,
            _time(sound, names, slot),
            float(sound.clip[slot]),
            float(sound.bus[slot]),
            float(PLACED * int(best[i, 4]) | HELD * (pitch == 0 or flags & holding != 0)),
            pitch,
            float(sound.loop[slot]),
            within(sound.loop_start[slot], 1e9),
            within(sound.fade[slot], 3600.0),
            within(sound.variation[slot], 1.0),
            float(sound.priority[slot]),
        )
    return count
