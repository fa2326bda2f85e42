"""Delivers events to the systems and subscribers that read them.

Every reader has an inbox of its own, so it sees each event once whenever it runs. An event that nobody reads
is not kept.
"""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.base import StoreBase
from cellengine.core.store.table import Table, Values

Single = tuple[Any, ...]
"""A single event as a tuple: its tick, then each field. Emitting it from Python needs no arrays."""


@dataclass(frozen=True, eq=False)
class EventBatch:
    """Events of one kind, oldest first. Never modified. Columns are as a store's, but text is str."""

    ticks: NDArray[np.int64]
    columns: Mapping[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self.ticks)


@dataclass(eq=False)
class Inbox:
    """The events of one kind that one reader has yet to read.

    `listening` says whether new events are put in. `owner` names the reader in error messages.
    """

    cell: Cell
    owner: str
    listening: Callable[[], bool] = lambda: True
    items: list[Single | EventBatch] = field(default_factory=list)
    count: int = 0
    outlives_reload: bool = True
    """For a subscriber: false if the game or a plugin subscribed, as their new code will do so again."""
    from_start: bool = False
    """For a subscriber: whether a `start` subscribed, as it will again if the world is reset."""
    bus: "EventBus" = field(init=False, repr=False)
    """The bus that this inbox was last opened on. A hot reload moves subscribers to a new bus."""

    def peek(self) -> EventBatch:
        """All its events as one batch. They stay in the inbox."""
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
        name: np.array(list(column), each.text_dtype).reshape(len(ticks), *each.shape)
        for (name, each), column in zip(cell.fields.items(), values, strict=True)
    }
    return EventBatch(np.array(ticks, np.int64), columns)


class EventBus:
    """A world's inboxes. `inboxes`, by system and event, are simulation state; subscribers' are not."""

    def __init__(self, store: StoreBase) -> None:
        self._store = store
        self.inboxes: dict[tuple[str, str], Inbox] = {}
        self.subscribers: dict[Inbox, Callable[[EventBatch], object]] = {}
        self.recipients: dict[str, list[Inbox]] = {}
        self.deferring = False
        """While true, subscribers are not called, because the running tick may still be undone."""

    def open(self, inbox: Inbox) -> Inbox:
        inbox.bus = self
        self.recipients.setdefault(inbox.cell.name, []).append(inbox)
        return inbox

    def close(self, inbox: Inbox) -> None:
        """Stop delivering to an inbox, if it is open."""
        if inbox in self.recipients.get(inbox.cell.name, ()):
            self.recipients[inbox.cell.name].remove(inbox)

    def has_readers(self, event: str) -> bool:
        """Whether any system or subscriber reads this event. Check it before preparing costly events."""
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
        """Move the subscribers that outlive a reload from the old bus to this one. Their unread events are
        dropped.
        """
        for inbox, callback in old.subscribers.items():
            if inbox.outlives_reload:
                inbox.cell = self._store.cells[inbox.cell.name]
                inbox.replace(None)
                self.subscribers[self.open(inbox)] = callback

    def encode(self, table: Table, fields: Mapping[str, Any]) -> Single | EventBatch:
        """Check an event's fields, and return one event, or a batch if any field is an array. Raises
        CellEngineError.
        """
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
        """A batch made of copies of stored values."""
        columns = {}
        for name, column in table.columns.items():
            array = np.empty((len(ticks), *column.field.shape), column.field.dtype)
            array[...] = values.get(column, column.default)
            columns[name] = self._store.strings.with_texts(column.field, array)
        return EventBatch(ticks, columns)

    def post(self, event: str, item: Single | EventBatch) -> None:
        """Deliver events. Raises CellEngineError, and delivers to nobody, if an inbox would overflow."""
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
        """Call each subscriber with its events. If given, `failed` gets whatever one raises."""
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
        """Restore the systems' inboxes from a result of `waiting`. Subscribers lose their
        undelivered events.
        """
        for key, inbox in self.inboxes.items():
            inbox.replace(waiting.get(key))
        for inbox in self.subscribers:
            inbox.replace(None)
