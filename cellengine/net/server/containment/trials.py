"""Runs a tick that failed in different ways, to see which of them work."""

import math
import time
from collections.abc import Callable, Sequence
from itertools import chain
from typing import TypeVar

from cellengine.app.savepoint import Savepoint
from cellengine.net.server.containment.plan import TickPlan
from cellengine.standard.api import World

T = TypeVar("T")
SEARCH_SECONDS = 1.0
"""The processor time allowed for each search that grows with the world. No client is served meanwhile."""


class Trials:
    """Runs trial ticks. Each starts from `savepoint`, and leaves the world as it ended."""

    def __init__(self, world: World, savepoint: Savepoint) -> None:
        self.world, self.savepoint = world, savepoint

    def runs(
        self, *plans: TickPlan, start: Savepoint | None = None, prepare: Callable[[], None] | None = None
    ) -> bool:
        """Whether these plans run without raising."""
        (start or self.savepoint).restore()
        try:
            if prepare is not None:
                prepare()
            for plan in plans:
                plan.run(self.world)
        except Exception:
            return False
        return True

    def least(self, remedies: Sequence[T], plan_with: Callable[[list[T]], TickPlan]) -> TickPlan | None:
        """The plan with only those of `remedies` that it needs, or None if it fails even with all of them."""
        if not (remedies and self.runs(plan_with(list(remedies)))):
            return None
        return plan_with(needed(remedies, lambda some: self.runs(plan_with(some))))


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
        if not works(kept + list(chain(*untried))):
            if len(part) == 1:
                kept += part
            else:
                untried[:0] = _halves(part)
    return kept + list(chain(*untried))


def _halves(items: list[T]) -> list[list[T]]:
    return [items[: len(items) // 2], items[len(items) // 2 :]]
