"""Finds, by halving, which of several remedies a failure needs."""

import math
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

T = TypeVar("T")


def needed(remedies: Sequence[T], works: Callable[[list[T]], bool], deadline: float = math.inf) -> list[T]:
    """Some of `remedies` that work, given that all of them together do and none at all do not.

    Earlier ones are given up first. It takes about two trials for each halving of each one that is needed.
    Once `thread_time` passes the `deadline`, those that have not been tried yet are kept.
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
