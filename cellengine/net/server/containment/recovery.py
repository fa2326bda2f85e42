"""Tries the ways of recovering from a failed tick, starting with the one that loses least."""

from dataclasses import replace

from cellengine.addons.input.queue import Queued
from cellengine.net.server.containment.input_recovery import InputRecovery
from cellengine.net.server.containment.plan import TickPlan
from cellengine.net.server.containment.state_recovery import StateRecovery
from cellengine.net.server.containment.tick_log import TickLog
from cellengine.net.server.containment.trials import Trials


def find_working_plan(
    plan: TickPlan,
    trials: Trials,
    log: TickLog,
    inputs: InputRecovery,
    state: StateRecovery,
    *,
    hopeless: bool,
) -> TickPlan | None:
    """A plan that works, or None. `hopeless`: the last tick failed too, so skip the slow searches."""
    if found := inputs.drop_input(plan):
        return found

    def cure(quiet: TickPlan) -> TickPlan | None:
        if trials.runs(quiet) or inputs.undo_commands(quiet, plan.commands):
            return quiet
        return state.drop_events(quiet) or state.mend(quiet)

    # Values that were hidden last tick, and have just been put back, are the first suspects.
    quiet = replace(plan, commands=(), queued=Queued()).hiding(log.last_hidden)
    cured = None if hopeless else cure(quiet)
    if cured is None and (cured := state.leave_out_systems(quiet)):
        failed = [each for each in state.runners if each in cured.left_out]
        # Systems that fail in the same tick may each have a cause of their own.
        for runner in failed if len(failed) > 1 and not hopeless else ():
            cured = cure(replace(cured, left_out=cured.left_out - {runner})) or cured
    return cured and inputs.drop_input(replace(cured, commands=plan.commands, queued=plan.queued))
