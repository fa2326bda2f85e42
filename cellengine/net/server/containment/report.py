"""Logs contained errors, and counts them for the metrics."""

import math
import time
import traceback
from collections import Counter
from collections.abc import Mapping
from typing import Literal, get_args

from cellengine.core.errors import MisfitError, from_game_code, printable, show
from cellengine.core.store.column import Column
from cellengine.net.log import log
from cellengine.net.server.containment.plan import ClientCommand, TickPlan
from cellengine.net.server.session import Session

Kind = Literal["input", "event", "resource", "cell", "system", "hook", "subscriber", "send", "client"]
_QUIET_SECONDS = 10.0


class ErrorLog:
    """Logs an error from the same line at most once in ten seconds, so that no client can fill the log."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self._logged: dict[object, tuple[float, int]] = {}
        """For each sort of error, when it was last logged and how often it has happened since."""

    def count_in(self, counts: Counter[str]) -> None:
        """Count into `counts` from now on. Each kind starts at 0, or Prometheus would miss its first rise."""
        counts.update(dict.fromkeys(get_args(Kind), 0))
        self.counts = counts

    def report(self, kind: Kind, failure: Exception, outcome: str, player: str | None = None) -> None:
        """Count and log an error. `outcome` is a clause that says what was done about it."""
        self.counts[kind] += 1
        place = [(frame.f_code, line) for frame, line in traceback.walk_tb(failure.__traceback__)][-1:]
        sort, now = (kind, type(failure), *place), time.perf_counter()
        logged_at, unlogged = self._logged.get(sort, (-math.inf, 0))
        if now - logged_at < _QUIET_SECONDS:
            self._logged[sort] = logged_at, unlogged + 1
            return
        self._logged[sort] = now, 0
        more = f" There were {unlogged:,} more like it since the last." if unlogged else ""
        extra = {"event": "error_contained", "reason": kind, "player": player}
        log.error("An error was contained: %s.%s", printable(outcome), more, exc_info=failure, extra=extra)


def report_recovery(
    errors: ErrorLog,
    failure: Exception,
    plan: TickPlan,
    found: TickPlan,
    undone: list[ClientCommand],
    playing: Mapping[int, Session],
) -> list[Session]:
    """Log how the plan that ran, `found`, differs from the one that failed. Returns who lost input."""
    reported, lost = errors.counts.total(), []
    for commands, fate in (undone, "undone"), (plan.commands_not_in(found), "dropped"):
        for command in commands:
            command.session.refused += 1
            lost.append((command.session, f"the command {show(command.name)}", fate))
    players = {*found.released, *plan.queued.players - found.queued.players} & playing.keys()
    lost += [(playing[player], "the input", "dropped") for player in sorted(players)]
    for session, what, fate in lost:
        errors.report("input", failure, f"{what} of {session.label} was {fate}", session.seat.name or None)
    for (system, event), _ in found.dropped:
        errors.report("event", failure, f"a {show(event)} event was kept from {system}")
    for each in found.hidden_beyond(plan):
        if isinstance(each, Column):
            errors.report("resource", failure, f"systems see the default of {each.field.path}")
        else:
            errors.report(
                "cell", failure, f"the {each[0].cell.name} cell of entity {each[1]} is hidden from systems"
            )
    for revert in found.reverted:
        errors.report("resource", failure, f"{revert.name} went back to an earlier value")
    for runner in found.left_out:
        errors.report("system", failure, f"{runner.definition.key} was left out of a tick")
    # A value that overflows its wire type through no player's fault is reported when it is sent.
    off_the_wire = isinstance(failure, MisfitError) and not from_game_code(failure)
    if errors.counts.total() == reported and not off_the_wire:
        errors.report("system", failure, "the tick was run again, and then did not fail")
    return list(dict.fromkeys(session for session, _, _ in lost))
