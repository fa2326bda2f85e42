"""Recent ticks' times and events. Each has a serial number, so that a page can ask for only the new ones."""

import dataclasses
import itertools
import sys
from collections import deque

from cellengine.app.inspection.values import Plain, as_dicts, to_plain
from cellengine.core.save.state import unpack
from cellengine.core.schema.cell import Cell
from cellengine.core.store.event_bus import EventBatch, Inbox
from cellengine.standard.api import World

SAMPLES, EVENTS, SHOWN, MEAN_OF = 240, 200, 8, 60


class Activity:
    def __init__(self, world: World) -> None:
        self._world = world
        self._serial = itertools.count(1)
        self._seconds: list[float] = []
        self._inboxes: list[Inbox] = []
        self.samples: deque[Plain] = deque(maxlen=SAMPLES)
        self.events: deque[Plain] = deque(maxlen=EVENTS)
        self.valid_from = 0
        """A reader whose entries are older than this serial number must drop them, and ask for all."""
        self._draws: dict[str, deque[tuple[int, float]]] = {}

    def forget_after(self, tick: int) -> None:
        """Drop what happened in ticks that have been discarded."""
        for entries in (self.samples, self.events):
            while entries and entries[-1]["tick"] > tick:
                entries.pop()
                self.valid_from = next(self._serial)

    def restart(self) -> None:
        """Forget the times, after a reload that may have changed the systems."""
        self.samples.clear()
        self._draws.clear()

    def note_draws(self) -> None:
        """Call once a frame."""
        for runner in self._world.schedule.drawing:
            totals = self._draws.setdefault(runner.definition.key, deque(maxlen=MEAN_OF + 1))
            if not totals or totals[-1][0] != runner.runs:
                totals.append((runner.runs, runner.seconds))

    def means(self) -> dict[str, float]:
        """Each timed system's mean seconds per tick, or per frame for a draw system."""
        recent = [each["ms"] for each in list(self.samples)[-MEAN_OF:]]
        columns = zip(self.system_names(), zip(*recent, strict=True), strict=False)
        means = {name: sum(column) / len(column) / 1e3 for name, column in columns}
        for name, totals in self._draws.items():
            if runs := totals[-1][0] - totals[0][0]:
                means[name] = (totals[-1][1] - totals[0][1]) / runs
        return means

    def listen(self) -> None:
        """Open an inbox for each event. Subscribing instead would stop a reload from removing an event."""
        self.stop_listening()
        store = self._world.store
        # With the event's own limit, this inbox could overflow where the game's would not, and fail a tick.
        cells = [dataclasses.replace(table.cell, limit=sys.maxsize) for table in store.events.values()]
        self._inboxes = [store.event_bus.open(Inbox(cell, "the inspector")) for cell in cells]

    def stop_listening(self) -> None:
        while self._inboxes:
            self._world.store.event_bus.close(self._inboxes.pop())

    def _log_events(self, cell: Cell, batch: EventBatch) -> None:
        strings, columns = self._world.store.strings, []
        for name, field in cell.fields.items():
            first = batch.columns[name][:SHOWN]
            columns.append(
                to_plain(field, first if field.element.type == "str" else unpack(field, first, strings).data)
            )
        items = as_dicts(cell.fields, columns, min(len(batch), SHOWN))
        entry = {"tick": self._world.tick, "event": cell.name, "count": len(batch), "items": items}
        self.events.append({"n": next(self._serial), **entry})

    def system_names(self) -> list[str]:
        return [runner.definition.key for runner in self._world.schedule.ticking]

    def _totals(self) -> list[float]:
        return [runner.seconds for runner in self._world.schedule.ticking]

    def begin_tick(self) -> None:
        self._seconds = self._totals()

    def end_tick(self) -> None:
        before, self._seconds = self._seconds, []
        if len(before) == len(totals := self._totals()):
            spent = [round((now - then) * 1e3, 4) for now, then in zip(totals, before, strict=True)]
            entry = {"tick": self._world.tick, "ms": spent, "entities": len(self._world)}
            self.samples.append({"n": next(self._serial), **entry})
        for inbox in self._inboxes:
            if inbox.count:
                self._log_events(inbox.cell, inbox.peek())
                inbox.replace(None)
