"""Events on their way from whoever emitted them to each reader.

Every reader has an inbox of its own, so it sees each event once whenever it runs, and an event that nobody
reads is never kept.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error
from cellengine.core.schema.cell import Cell
from cellengine.core.store.base import StoreBase
from cellengine.core.store.table import Table, Values

Single = tuple[Any, ...]
"""One event: its tick, then each field. Emitting one from Python then needs no arrays."""


@dataclass(frozen=True, eq=False)
class EventBatch:
    """Events of one kind, oldest first. Never modified. Columns are as a store's, but text is str."""

    ticks: NDArray[np.int64]
    columns: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.ticks)


@dataclass(eq=False)
class Inbox:
    """`listening` says whether new events are put in. `owner` names it in messages."""

    cell: Cell
    owner: str
    listening: Callable[[], bool] = lambda: True
    items: list[Single | EventBatch] = field(default_factory=list)
    count: int = 0
    outlives_reload: bool = True
    """For a subscriber: false if the game or a plugin subscribed, as their new code will do so again."""
    bus: "EventBus" = field(init=False, repr=False)
    """The one that opened it last."""

    def peek(self) -> EventBatch:
        batches: list[Any] = []
        for single, run in itertools.groupby(self.items, lambda item: isinstance(item, tuple)):
            items = list(run)
            batches += [_batch(self.cell, items)] if single else items
        if len(batches) > 1:
            columns = {
                name: np.concatenate([each.columns[name] for each in batches]) for name in self.cell.fields
            }
            batches = [EventBatch(np.concatenate([each.ticks for each in batches]), columns)]
        self.items = batches
        batch: EventBatch = batches[0] if batches else _batch(self.cell, [])
        return batch

    def replace(self, batch: EventBatch | None) -> None:
        self.items, self.count = ([batch], len(batch)) if batch else ([], 0)


def _batch(cell: Cell, singles: list[Any]) -> EventBatch:
    ticks, *values = zip(*singles, strict=True) if singles else [()] * (1 + len(cell.fields))
    columns = {
        name: np.array(column, object if each.type == "str" else each.dtype).reshape(len(ticks), *each.shape)
        for (name, each), column in zip(cell.fields.items(), values, strict=True)
    }
    return EventBatch(np.array(ticks, np.int64), columns)


class EventBus:
    """`inboxes`, by system and event, are simulation state. Those of subscribers are not."""

    def __init__(self, store: StoreBase) -> None:
        self._store = store
        self.inboxes: dict[tuple[str, str], Inbox] = {}
        self.subscribers: dict[Inbox, Callable[[EventBatch], object]] = {}
        self.recipients: dict[str, list[Inbox]] = {}
        self.deferring = False
        """While true, subscribers are told nothing: the tick that runs may yet be undone."""

    def open(self, inbox: Inbox) -> Inbox:
        inbox.bus = self
        self.recipients.setdefault(inbox.cell.name, []).append(inbox)
        return inbox

    def close(self, inbox: Inbox) -> None:
        """Stop delivering to an inbox, if it is open."""
        if inbox in self.recipients.get(inbox.cell.name, ()):
            self.recipients[inbox.cell.name].remove(inbox)

    def has_readers(self, event: str) -> bool:
        """Whether any system or subscriber might get it, for those whose events take work to prepare."""
        return bool(self.recipients.get(event))

    def subscribe(
        self, event: Cell, callback: Callable[[EventBatch], object], *, outlives_reload: bool = True
    ) -> Callable[[], None]:
        inbox = self.open(Inbox(event, "a subscriber", outlives_reload=outlives_reload))
        self.subscribers[inbox] = callback

        def unsubscribe() -> None:
            inbox.bus.subscribers.pop(inbox, None)
            inbox.bus.close(inbox)

        return unsubscribe

    def take_subscribers(self, old: "EventBus") -> None:
        """Take over those that outlive a reload. Events that they had yet to hear are dropped."""
        for inbox, callback in old.subscribers.items():
            if inbox.outlives_reload:
                inbox.cell = self._store.cells[inbox.cell.name]
                inbox.replace(None)
                self.subscribers[self.open(inbox)] = callback

    def encode(self, table: Table, fields: Mapping[str, Any]) -> Single | EventBatch:
        """One event, or as many as the arrays among `fields` are long. Raises CellEngineError."""
        given = {table.column(name): value for name, value in fields.items()}
        count = next((len(value) for column, value in given.items() if column.is_per_entity(value)), None)
        if count is not None:
            return self.batch(table, table.encode(fields, count), np.full(count, self._store.tick))
        checked = (
            column.field.check(given[column]) if column in given else column.field.default
            for column in table.columns.values()
        )
        pairs = zip(table.cell.fields.values(), checked, strict=True)
        return (self._store.tick, *(each.stored(value) for each, value in pairs))

    def batch(self, table: Table, values: Values, ticks: NDArray[np.int64]) -> EventBatch:
        """From stored values, which are copied."""
        columns = {}
        for name, column in table.columns.items():
            array = np.empty((len(ticks), *column.field.shape), column.field.dtype)
            array[...] = values.get(column, column.default)
            columns[name] = self._store.strings.decode(array) if column.field.type == "str" else array
        return EventBatch(ticks, columns)

    def post(self, event: str, item: Single | EventBatch) -> None:
        """Raises CellEngineError, and delivers to nobody, if some inbox would overflow."""
        count = 1 if isinstance(item, tuple) else len(item)
        inboxes = [inbox for inbox in self.recipients.get(event, ()) if count and inbox.listening()]
        for inbox in inboxes:
            if inbox.count + count > inbox.cell.limit:
                raise error(
                    f'more than {inbox.cell.limit:,} "{event}" events are waiting for {inbox.owner}',
                    f'Read them on every run, emit fewer, or raise "$limit" in {inbox.cell.file}.',
                )
        for inbox in inboxes:
            inbox.items.append(item)
            inbox.count += count

    def notify_subscribers(self, failed: Callable[[Cell, Exception], None] | None = None) -> None:
        """With `failed`, that hears what a subscriber raises, and the rest are told all the same."""
        for inbox, callback in () if self.deferring else list(self.subscribers.items()):
            if inbox.count and inbox in self.subscribers:
                batch = inbox.peek()
                inbox.replace(None)
                try:
                    callback(batch)
                except Exception as failure:
                    if failed is None:
                        raise
                    failed(inbox.cell, failure)

    def waiting(self) -> dict[tuple[str, str], EventBatch]:
        return {key: inbox.peek() for key, inbox in self.inboxes.items() if inbox.count}

    def reset(self, waiting: Mapping[tuple[str, str], EventBatch]) -> None:
        """Go back to what `waiting` gave. Subscribers hear nothing more of the abandoned future."""
        for key, inbox in self.inboxes.items():
            inbox.replace(waiting.get(key))
        for inbox in self.subscribers:
            inbox.replace(None)
