"""Finds what in the world's state makes a tick fail even without input. A plan without input is `quiet`."""

import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from cellengine.addons.input import INPUT
from cellengine.addons.networking.plugin import net_config
from cellengine.addons.pools import POOL_MEMBER
from cellengine.addons.states import STATE
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.allocator import Ids
from cellengine.core.store.column import Column
from cellengine.core.store.table import Table
from cellengine.net.server.containment.plan import Revert, TickPlan, remember
from cellengine.net.server.containment.tick_log import TickLog
from cellengine.net.server.containment.trials import SEARCH_SECONDS, Trials, needed

_ENGINE_OWN = ("node", "this_instance", POOL_MEMBER, INPUT, STATE)


class StateRecovery:
    """Recovers by hiding or reverting state.

    The more `reverts` there were lately, the further back it goes.
    """

    def __init__(self, trials: Trials, log: TickLog, reverts: int) -> None:
        self._trials, self._world, self._store = trials, trials.world, trials.world.store
        self._log, self._reverts = log, reverts
        self.runners = [each for each in self._world.schedule.runners if each.definition.phase == "tick"]

    def drop_events(self, quiet: TickPlan) -> TickPlan | None:
        self._trials.savepoint.restore()
        inboxes = self._store.event_bus.inboxes
        unread = [(reader, row) for reader, inbox in inboxes.items() for row in range(inbox.count)]
        return self._trials.least(unread, lambda some: replace(quiet, dropped=(*quiet.dropped, *some)))

    def mend(self, quiet: TickPlan) -> TickPlan | None:
        """A plan that works by hiding cells, or by reverting or hiding resource fields, or None."""
        if self._broken_by_its_host(quiet):
            return None
        cells = self._cells_to_set_aside(quiet)
        self._trials.savepoint.restore()
        # If every entity with a cell seems to be at fault, a resource that they all use is more likely.
        some_only = all(len(ids) < len(table.slots()) for table, ids in cells.items())
        found = _hiding(quiet, cells) if cells else None
        if found and (some_only or self._reverts):
            return found
        return self._revert_resources(quiet) or self._mask_resources(quiet) or found

    def leave_out_systems(self, quiet: TickPlan) -> TickPlan | None:
        def without(runners: list[Runner]) -> TickPlan:
            return replace(quiet, left_out=frozenset(runners))

        return self._trials.least(self.runners, without)

    def _broken_by_its_host(self, quiet: TickPlan) -> bool:
        """Whether the cause is a change that the embedding program made since the last tick."""
        self._trials.savepoint.restore()
        players = self._world.resource("net_players")
        online = list(players.online)
        return any(
            self._trials.runs(*plans, quiet, start=start) and players.online == online
            for start, plans in self._log.marks()[:1]
        )

    @property
    def _resource_fields(self) -> list[Column]:
        return [each for table in _of_the_game(self._store.resources) for each in table.columns.values()]

    def _revert_resources(self, quiet: TickPlan) -> TickPlan | None:
        def reverting(some: list[Revert]) -> TickPlan:
            return replace(quiet, reverted=(*quiet.reverted, *some))

        marks, attributes = self._log.marks(), self._world.schedule.attributes
        for start, _ in marks[self._reverts :] or marks[-1:]:
            start.restore()
            earlier = list(map(remember, self._resource_fields))
            if start.failure is None:
                put_back = partial(attributes.restore, attributes.capture())
                earlier += [
                    Revert(f"the state of {key}", partial(put_back, [key])) for key in attributes.systems
                ]
            if found := self._trials.least(earlier, reverting):
                return found
        return None

    def _mask_resources(self, quiet: TickPlan) -> TickPlan | None:
        """Hide fields whose bad value is older than every savepoint, and any cells that are also at fault."""
        fields = self._resource_fields
        masked = quiet.hiding(fields)
        if fields and not self._trials.runs(masked):
            quiet = _hiding(quiet, self._cells_to_set_aside(masked))
            if self._trials.runs(quiet):
                return quiet
        return self._trials.least(fields, quiet.hiding)

    def _cells_to_set_aside(self, quiet: TickPlan) -> dict[Table, Ids]:
        """The fewest cells to hide so that the tick runs. Empty if hiding cells does not help."""
        self._trials.savepoint.restore()
        store, deadline = self._store, time.thread_time() + SEARCH_SECONDS
        holders = {table: store.allocator.ids[table.slots()] for table in _of_the_game(store.tables)}

        def runs_without(tables: list[Table]) -> bool:
            return self._trials.runs(_hiding(quiet, {table: holders[table] for table in tables}))

        def runs_if_only(table: Table, ids: list[int]) -> bool:
            return self._trials.runs(_hiding(quiet, {**cells, table: np.array(ids, np.int64)}))

        # If a system needs two cells, hiding the rarer one affects fewer other systems.
        held = [table for table, ids in holders.items() if len(ids)]
        common_first = sorted(held, key=lambda table: -len(holders[table]))
        choices = [common_first, *([table] for table in reversed(common_first))]
        tables = next(filter(runs_without, choices), [])
        cells = {table: holders[table] for table in needed(tables, runs_without)}
        for table in cells:
            guilty = needed(cells[table].tolist(), partial(runs_if_only, table), deadline)
            cells[table] = np.array(guilty, np.int64)
        return {} if time.thread_time() >= deadline or self._fails_when_new(quiet, cells) else cells

    def _fails_when_new(self, quiet: TickPlan, cells: Mapping[Table, Ids]) -> bool:
        """Whether the tick also fails with these cells reset to their values in the start or
        avatar prefab.
        """
        game = self._world.game
        names = filter(None, (game.config.start, net_config(game).session.avatar))
        nodes = [node for name in names for node in game.prefabs[name].nodes]
        given = {table: node[table.cell.name] for node in nodes for table in cells if table.cell.name in node}

        def renew() -> None:
            for table, fields in given.items():
                values = dict(table.defaults)
                for column in (table.columns[name] for name in fields):
                    if column.field.element.type != "entity":
                        values[column] = column.stored(fields[column.field.name])
                table.attach(self._store.allocator.slots(cells[table]), values)

        others = {table: ids for table, ids in cells.items() if table not in given}
        return bool(given) and not self._trials.runs(_hiding(quiet, others), prepare=renew)


def _hiding(plan: TickPlan, cells: Mapping[Table, Ids]) -> TickPlan:
    added = {table: np.union1d(ids, plan.aside.get(table, ids)) for table, ids in cells.items()}
    return replace(plan, aside={**plan.aside, **added})


def _of_the_game(tables: Mapping[str, Table]) -> Iterator[Table]:
    return (each for name, each in tables.items() if not (name.startswith("net_") or name in _ENGINE_OWN))
