"""Finds the input that makes a tick fail: the tick's own, or a command from an earlier tick."""

import time
from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from cellengine.addons.input.queue import Queued
from cellengine.app.savepoint import Savepoint
from cellengine.net.replication.sender import Sender
from cellengine.net.server.containment.plan import ClientCommand, TickPlan
from cellengine.net.server.containment.tick_log import TickLog
from cellengine.net.server.containment.trials import SEARCH_SECONDS, Trials, needed


class InputRecovery:
    """Recovers from a failed tick by dropping input. `players` are those who may be holding controls."""

    def __init__(self, trials: Trials, log: TickLog, sender: Sender, players: Collection[int]) -> None:
        self._trials, self._world, self._log, self._sender = trials, trials.world, log, sender
        self._players = players
        self.undone: list[ClientCommand] = []
        """The commands from earlier ticks that have been undone in the trials' savepoint."""

    def drop_input(self, plan: TickPlan) -> TickPlan | None:
        """The plan with as much of its input as works, or None if the input is not the cause."""
        if found := self._blame_players(plan):
            return found
        if not self._trials.runs(replace(plan, commands=(), queued=Queued(), released=tuple(self._players))):
            return None
        # A value that overflows its wire type even with no input is not a player's fault.
        excused = self._sender.excused
        for wire, ids in self._sender.misfits(texts=True).ids.items():
            excused[wire] = np.union1d(ids, excused.get(wire, ids))
        return self._blame_players(plan)

    def _works(self, plan: TickPlan) -> bool:
        return self._trials.runs(plan) and self._sender.misfits(texts=True).failure is None

    def _blame_players(self, plan: TickPlan) -> TickPlan | None:
        if self._works(plan):
            return plan

        def without(suspects: list[tuple[str, int]]) -> TickPlan:
            def players(what: str) -> set[int]:
                return {player for each, player in suspects if each == what}

            silenced, queued = players("commands"), plan.queued.without(players("queued"))
            commands = tuple(each for each in plan.commands if each.player not in silenced)
            return replace(plan, commands=commands, queued=queued, released=tuple(players("held")))

        new = [("commands", player) for player in dict.fromkeys(each.player for each in plan.commands)]
        new += [("queued", player) for player in sorted(plan.queued.players)]
        held = [("held", player) for player in self._players]
        for suspects in filter(None, (new, held and new + held)):
            if self._works(without(suspects)):
                found = without(needed(suspects, lambda some: self._works(without(some))))
                return self._spare_commands(plan, found)
        return None

    def _spare_commands(self, plan: TickPlan, found: TickPlan) -> TickPlan:
        """Put back as many of the offenders' commands as do no harm."""
        everything = replace(found, commands=plan.commands)
        deadline = time.thread_time() + SEARCH_SECONDS / 10
        guilty = needed(
            plan.commands_not_in(found), lambda some: self._works(everything.without(some)), deadline
        )
        return everything.without(guilty)

    def undo_commands(self, quiet: TickPlan, coming: Iterable[ClientCommand]) -> bool:
        """Replay recent ticks without the commands that make `quiet` fail. False if there are none such."""
        trials = self._trials
        trials.savepoint.restore()
        present, deadline = self._world.hash(), time.thread_time() + SEARCH_SECONDS
        ids = self._world.query().ids.copy()

        def works(start: Savepoint, plans: list[TickPlan], dropped: list[ClientCommand]) -> bool:
            unwanted = set(dropped)
            return trials.runs(*(plan.without(unwanted) for plan in plans), quiet, start=start)

        for start, plans in self._log.marks():
            commands = [each for plan in plans for each in plan.commands]
            if not (commands and time.thread_time() < deadline and works(start, plans, commands)):
                continue
            # If the replay differs, something outside those ticks changed the world, and would be lost.
            if not trials.runs(*plans, start=start) or self._world.hash() != present:
                return False
            guilty = needed(commands, partial(works, start, plans), deadline)
            start.restore()
            names_newer = not self._all_exist([*commands[commands.index(guilty[0]) + 1 :], *coming])
            plans = [plan.without(guilty) for plan in plans]
            if time.thread_time() >= deadline or not trials.runs(*plans, start=start):
                return False
            # If different entities spawned, an id in a later command could name the wrong entity.
            if names_newer and not np.array_equal(ids, self._world.query().ids):
                return False
            trials.savepoint = trials.savepoint.with_present_state()
            self.undone += guilty
            self._log.rewrite(plans)
            return True
        return False

    def _all_exist(self, commands: list[ClientCommand]) -> bool:
        """Whether every entity that they name is alive."""
        named = [
            entity
            for command in commands
            for name, field in self._world.game.cells[command.name].fields.items()
            if field.element.type == "entity"
            for entity in np.ravel(command.values[name]).tolist()
            if entity
        ]
        return bool(self._world.alive(np.array(named, np.int64)).all())
