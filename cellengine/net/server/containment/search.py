"""Finds, by bisection, which of several fixes a failure needs."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def needed(remedies: Sequence[T], works: Callable[[list[T]], bool], deadline: float = math.inf) -> list[T]:
    """A minimal subset of `remedies` that works, given that all together work and the empty set does not.

    Earlier items are dropped first. Each needed item costs about two trials per halving. Once
    `time.thread_time()` passes `deadline`, the untried items are all kept.
    """
    kept: list[T] = []
    untried = _halves(list(remedies))
    if len(remedies) < 2:
        return list(remedies)
    while untried and time.thread_time() < deadline:
        part = untried.pop(0)
        if not works(kept + _joined(untried)):
            if len(part) == 1:
                kept += part
            else:
                untried[:0] = _halves(part)
    return kept + _joined(untried)


def _halves(items: list[T]) -> list[list[T]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]


def _joined(parts: list[list[T]]) -> list[T]:
    return [each for part in parts for each in part]
