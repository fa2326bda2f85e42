"""Tween for a few entities, where numbers are quicker than arrays. The results are the same bits."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine import World

from . import _tweened
from ._easing import ease
from .motion_rules import SLACK, Place

BEGUN = 1e-12
"""A time of exactly 0 asks for a new start, so a tween that has begun never has it."""
EXACT_FIELDS = "to", "seconds", "delay", "time", "playing_from", "playing_to"
"""These must still be f64, or else arrays would round in their own way."""


def play_few(world: World, entities: list[int], place_of: Callable[[str], Place], dt: float) -> bool:
    """Advance all of them, or none if one begins, changes, ends or has a rival. Returns whether they did."""
    tweens = {entity: world.get(entity, "tween") for entity in entities}
    times, shown = [], {}
    for tween in tweens.values():
        place, begun = place_of(tween.field), bool(tween.playing)
        target = tween.playing_on if begun else tween.target
        if (
            place.cell == "tween"
            or (target and not world.alive(target))
            or (begun and _is_changed(tween, place))
        ):
            return False
        waits = not begun and tween.after in tweens and not tweens[tween.after].finished
        if waits or tween.paused or tween.finished:
            continue
        times.append((tween, time := max(tween.time + dt, BEGUN)))
        if (time := time - tween.delay) < -SLACK:
            continue
        key = 0 if place.is_resource else target, place.cell, place.field
        if not begun or key in shown or (share := _share(tween, time)) is None:
            return False
        shown[key] = tween, place, target, share
    for tween, time in times:
        tween.time = time
    for each in shown.values():
        _write(world, *each)
    return True


def _is_changed(tween: Any, place: Place) -> bool:
    goal = int.from_bytes(bytes(tween.to_color), "little") if place.is_color else tween.to
    moved = tween.target and tween.target != tween.playing_on
    return bool(moved or tween.field != tween.playing or goal != tween.playing_to or tween.time == 0)


def _share(tween: Any, time: float) -> float | None:
    """How far along it is, before easing. None if it ends."""
    length, mode = tween.seconds, tween.mode
    if not (length >= BEGUN and time < 1e30):
        return None
    legs: float = max(time, 0.0) / length
    if mode == "once":
        return None if time + SLACK >= length else legs
    returns = mode == "ping_pong"
    if tween.times and time + SLACK >= length * (tween.times * (1.0 + returns)):
        return None
    whole = math.floor((time + SLACK) / length)
    share = min(max(legs - whole, 0.0), 1.0)
    return 1 - share if returns and whole % 2 else share


def _write(world: World, tween: Any, place: Place, target: int, share: float) -> None:
    if (easing := tween.easing) != "linear":
        share = ease(easing, np.array([share])).item()
    start, end = tween.playing_from, tween.playing_to
    if tween.relative and not place.is_color:
        end += start
    value = end if share == 1 else start + (end - start) * share
    is_plain = not (place.is_whole or place.is_resource or place.index) and place.low < value < place.high
    if is_plain and world.has(target, place.cell):
        setattr(world.get(target, place.cell), place.field, value)
    else:
        _tweened.write(world, place, np.array([target]), *np.array([[start], [end], [share]]))
