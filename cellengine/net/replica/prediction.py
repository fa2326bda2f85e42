"""Runs the shared systems ahead of the server, and runs them again when the server disagrees."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.addons.input.own_input import OwnInput
from cellengine.addons.networking.cells import REMOTE
from cellengine.addons.networking.plugin import net_config
from cellengine.core.attributes.frozen import CapturedAttributes
from cellengine.core.save.snapshot import restore, take_snapshot
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.baseline import Baseline
from cellengine.core.store.event_bus import Inbox
from cellengine.draw.plugin import scene_of
from cellengine.net.replica.entity_copies import EntityCopies, Part
from cellengine.net.replica.sides import SideRules
from cellengine.net.replica.smoothing import Smoothing
from cellengine.standard.api import World

Unread = dict[Inbox, tuple[list[Any], int]]


@dataclass
class _PredictedTick:
    """The state that the shared systems began a tick with."""

    rows: EntityCopies
    controls: list[Any]
    unread_events: Unread
    baselines: dict[str, Baseline]
    attributes: CapturedAttributes


class Prediction:
    """Predicts the entities in `ids`, which are those that the client owns."""

    def __init__(self, world: World, controls: OwnInput, rules: SideRules) -> None:
        net = net_config(world.game)
        self._world, self._controls, self._rules = world, controls, rules
        self._store = store = world.store
        self._shared_keys = [runner.definition.key for runner in rules.shared]
        self._smoothing = Smoothing(store, net.prediction.smoothing * world.game.tick_rate)
        self._sent: set[Part] = set()
        for cell in net.cells:
            if not cell.resource and (table := store.table(cell.name)) is not store.hierarchy.nodes:
                self._sent.update([table], (table.columns[each.field.name] for each in cell.fields))
        self._written: set[Part] = set()
        """The parts that shared systems have changed so far.

        The rest belong to the server or client systems.
        """
        self._placing = set[Part](self._smoothing.columns)
        self._history: dict[int, _PredictedTick] = {}
        self.ids: Ids = np.zeros(0, np.int64)
        self._told = self._now = EntityCopies(store, self.ids)
        self._told_at: int | None = None
        self._jumped = self.ids
        self.corrections = self.replayed_ticks = 0
        self.error = self.worst_error = 0.0

    def forget(self) -> None:
        self._history.clear()
        self._now = EntityCopies(self._store, self.ids[:0])

    def withdraw(self) -> None:
        """Put the server's last values back in the store, without running any hook."""
        self._told.write(self._sent, self.ids)

    def told(self, tick: int, ids: Ids, jumped: Ids) -> None:
        """Record that the store holds the server's state at `tick`, and that `ids` are to be predicted."""
        self.ids = np.sort(ids)
        self._told, self._told_at = EntityCopies(self._store, self.ids), tick
        if len(jumped):
            self._jumped = np.concatenate([self._jumped, jumped[np.isin(jumped, ids)]])
        while self._history and (oldest := next(iter(self._history))) < tick:
            del self._history[oldest]

    def reconcile(self) -> bool:
        """Compare the prediction with the state that was last `told`. Returns whether it had to be redone."""
        tick, self._told_at = self._told_at, None
        jumped, self._jumped = self._jumped, self.ids[:0]
        if tick is None:
            return False
        store, before = self._store, self._now
        moment = self._history.get(tick)
        guess = moment.rows if moment else before
        wrong = self._sent.intersection(guess.differences(self._told))
        comparable = moment is not None or tick == store.tick
        if comparable and not wrong and np.array_equal(guess.ids, self.ids):
            return False
        guess.write(self._written - self._sent, self.ids)
        self._now = self._replay(tick) if moment and len(self.ids) else EntityCopies(store, self.ids)
        self._smoothing.absorb(before, self._now, jumped)
        scene_of(self._world).last_tick.teleport(jumped & SLOT_MASK)
        if comparable and wrong & (self._written | self._placing):
            ids, gaps = self._smoothing.gaps(guess, self._told)
            gaps = gaps[:, ~np.isin(ids, jumped)]  # How far a teleport went says nothing about prediction.
            self.error = float(np.linalg.norm(gaps[:3], axis=0).max(initial=0))
            self.corrections, self.worst_error = self.corrections + 1, max(self.worst_error, self.error)
        return True

    def tick(self) -> None:
        """Run the shared systems for the current tick, whose input has been applied."""
        self._place()
        with self._rules.during("predicting"):
            self._now = self._run(EntityCopies(self._store, self.ids))
        self._smoothing.fade()

    def show(self) -> None:
        """Write the prediction to the store, smoothed for display."""
        self._place()
        self._smoothing.show(self._sent | self._written)

    def _place(self) -> None:
        self._now.write(self._sent | self._written, self.ids)

    def _run(self, before: EntityCopies) -> EntityCopies:
        store, schedule = self._store, self._world.schedule
        unread_events = _unread(self._rules.inboxes)
        attributes = schedule.attributes
        if attributes.watches_sets:
            attributes.sort_sets()
        kept = attributes.capture(self._shared_keys)
        self._history[store.tick] = _PredictedTick(
            before, self._controls.get_values(), unread_events, dict(store.baselines), kept
        )
        schedule.run_systems(self._rules.shared)
        if schedule.timed_enums:
            schedule.timed_enums.restart_changed()
        after = EntityCopies(store, self.ids)
        self._written.update(before.differences(after))
        return after

    def _replay(self, first: int) -> EntityCopies:
        """Rerun the ticks from `first` to the present, starting from the store's current values."""
        store, end = self._store, self._store.tick
        with self._aside(), self._rules.during("replaying"):
            _put_back(self._history[first].unread_events)
            store.baselines.clear()
            store.baselines.update(self._history[first].baselines)
            self._world.schedule.attributes.restore(self._history[first].attributes, self._shared_keys)
            rows = EntityCopies(store, self.ids)
            for store.tick in range(first, end):
                self._controls.set_values(self._history[store.tick].controls)
                rows = self._run(rows)
        self.replayed_ticks += end - first
        return rows

    @contextmanager
    def _aside(self) -> Iterator[None]:
        """Isolate a replay: shared systems skip local entities, and only their own inboxes
        keep any change.
        """
        store, bus, save_schema = self._store, self._store.event_bus, self._world.game.save_schema
        snapshot, subscribed, recipients = (
            take_snapshot(store, save_schema, attributes=False),
            _unread(bus.subscribers),
            bus.recipients,
        )
        versions = {table: table.version for table in (store.everyone, *store.tables.values())}
        shared = self._rules.inboxes
        bus.recipients = {name: [box for box in boxes if box in shared] for name, boxes in recipients.items()}
        remote = store.table(REMOTE)
        for runner in self._rules.shared:
            if REMOTE in runner.definition.terms.without:
                local = np.setdiff1d(runner.match.members().slots, self.ids & SLOT_MASK, assume_unique=True)
                remote.attach(local, remote.defaults)
        try:
            yield
        finally:
            untouched = {table: old for table, old in versions.items() if table.version == old}
            bus.recipients, unread = recipients, _unread(shared)
            restore(store, save_schema, snapshot)
            _put_back(subscribed | unread)
            # Otherwise everything derived from tiles, for example, would be rebuilt after each correction.
            for table, version in untouched.items():
                table.rewind(version)


def _unread(inboxes: Any) -> Unread:
    return {inbox: (inbox.items[:], inbox.count) for inbox in inboxes}


def _put_back(unread_events: Unread) -> None:
    for inbox, (items, count) in unread_events.items():
        inbox.items, inbox.count = items[:], count
