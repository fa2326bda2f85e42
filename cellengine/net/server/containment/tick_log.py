"""A log of a server's last few seconds: some savepoints, and the plan of every tick since."""

from collections import deque
from itertools import islice

from cellengine.app.savepoint import Savepoint
from cellengine.net.server.containment.plan import Hidden, TickPlan

_SECONDS_APART = 5
_INPUTS_APART = 2000
"""A busy server takes savepoints more often and keeps less history, because its ticks replay slowly."""

Mark = tuple[int, Savepoint]
"""The number of ticks recorded so far, and a savepoint from just before the next one."""


class TickLog:
    """Recent ticks. They can be replayed only from a mark since which nothing else has changed the world."""

    def __init__(self, tick_rate: float) -> None:
        self._apart = max(round(_SECONDS_APART * tick_rate), 1)
        self._timed: deque[Mark] = deque(maxlen=3)
        self._after_changes: deque[Mark] = deque(maxlen=2)
        self._latest: deque[Mark] = deque(maxlen=1)
        self._plans: deque[TickPlan] = deque()
        self._inputs, self._last_command = 0, -1
        self.count = 0

    def record(self, before: Savepoint, plan: TickPlan, *, changed: bool) -> None:
        """Log a tick. `changed`: something else, such as a join, changed the world since the last one."""
        mark = self.count, before
        self._latest.append(mark)
        # Only commands are ever undone, so ticks before the first command need not be kept.
        if idle := self._last_command < self.count - len(self._plans):
            self._plans.clear()
        if plan.commands:
            self._last_command = self.count
        if changed or (idle and plan.commands):
            self._after_changes.append(mark)
        if not self._timed or self.count - self._timed[-1][0] >= self._apart or self._inputs > _INPUTS_APART:
            self._timed.append(mark)
            self._inputs = 0
            while len(self._plans) > self.count - self._timed[0][0]:
                self._plans.popleft()
        self._plans.append(plan)
        self._inputs += 0 if idle else len(plan.commands) + len(plan.queued)
        self.count += 1

    @property
    def last_hidden(self) -> list[Hidden]:
        return self._plans[-1].hidden if self._plans else []

    def marks(self) -> list[tuple[Savepoint, list[TickPlan]]]:
        """Each savepoint, newest first, with the plans of the ticks since, or with none if
        they were dropped.
        """
        marks = dict([*self._timed, *self._after_changes, *self._latest])
        first = self.count - len(self._plans)
        return [
            (marks[at], list(islice(self._plans, at - first, None)) if at >= first else [])
            for at in sorted(marks, reverse=True)
        ]

    def rewrite(self, plans: list[TickPlan]) -> None:
        """Replace the last plans with those that were replayed, and drop the marks that are now stale."""
        start = self.count - len(plans)
        for marks in (self._timed, self._after_changes, self._latest):
            while marks and marks[-1][0] > start:
                marks.pop()
        for _ in plans:
            self._plans.pop()
        self._plans += plans
