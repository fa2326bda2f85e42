"""A plan for running one tick: its input, and what is left out to make it succeed."""

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.input.queue import Queued
from cellengine.core.errors import CellEngineError
from cellengine.core.save.state import pack
from cellengine.core.schedule.runner import Runner
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import Ids
from cellengine.core.store.column import Column
from cellengine.core.store.event_bus import EventBatch
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.core.store.table import Table
from cellengine.net.server.session import Session
from cellengine.standard.api import World

Reader = tuple[str, str]
"""A system's key and an event's name."""
Hidden = tuple[Table, int] | Column
"""An entity's cell, or a resource's field, whose value is hidden from systems."""


class Revert(NamedTuple):
    """A function that restores an earlier value, and the name of that value for the log."""

    name: str
    apply: Callable[[], None]


@dataclass(frozen=True, eq=False)
class ClientCommand:
    """A validated command that is waiting for its tick."""

    session: Session
    player: int
    name: str
    values: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class TickPlan:
    """How to run one tick. From the same state, a plan always gives the same result.

    The fields after `savable` are set only when recovering from a failure.
    """

    commands: tuple[ClientCommand, ...]
    queued: Queued
    savable: bool = True
    """Whether the world could be saved before the tick. If so, its commands must leave it savable."""
    released: tuple[int, ...] = ()
    """Players whose controls are released."""
    dropped: tuple[tuple[Reader, int], ...] = ()
    """Unread events to discard, by reader and position in the inbox."""
    reverted: tuple[Revert, ...] = ()
    aside: Mapping[Table, Ids] = field(default_factory=dict)
    """Cells that are removed from these entities during the tick."""
    masked: frozenset[Column] = frozenset()
    """Resource fields that hold their defaults during the tick."""
    left_out: frozenset[Runner] = frozenset()

    def without(self, commands: Collection[ClientCommand]) -> "TickPlan":
        kept = tuple(each for each in self.commands if each not in commands)
        return self if len(kept) == len(self.commands) else replace(self, commands=kept)

    def commands_not_in(self, other: "TickPlan") -> list[ClientCommand]:
        return list(self.without(set(other.commands)).commands)

    @property
    def hidden(self) -> list[Hidden]:
        return [*((table, each) for table, ids in self.aside.items() for each in ids.tolist()), *self.masked]

    def hidden_beyond(self, other: "TickPlan") -> list[Hidden]:
        before = set(other.hidden)
        return [each for each in self.hidden if each not in before]

    def hiding(self, more: Collection[Hidden]) -> "TickPlan":
        if not more:
            return self
        cells, masked = dict[Table, list[int]](), set[Column]()
        for each in dict.fromkeys((*self.hidden, *more)):
            masked.add(each) if isinstance(each, Column) else cells.setdefault(each[0], []).append(each[1])
        aside = {table: np.array(ids, np.int64) for table, ids in cells.items()}
        return replace(self, aside=aside, masked=frozenset(masked))

    def run(self, world: World) -> list[ClientCommand]:
        """Run the tick. Returns the commands that were refused because an inbox was full."""
        store = world.store
        world.input.restore_queue(self.queued)
        for player in self.released:
            world.input.reset_player(player)
        for reader in dict.fromkeys(reader for reader, _ in self.dropped):
            _drop(store, reader, [row for each, row in self.dropped if each == reader])
        for revert in self.reverted:
            revert.apply()
        refused = deliver(world, self.commands)
        with ExitStack() as stack:
            for table, ids in self.aside.items():
                stack.enter_context(_set_aside(store, table, ids))
            for column in self.masked:
                stack.enter_context(_mask(column))
            for runner in self.left_out:
                runner.suspended = True
                stack.callback(setattr, runner, "suspended", False)
            world.step()
        if self.commands and self.savable:
            world.schedule.attributes.capture()
        return refused


def deliver(world: World, commands: tuple[ClientCommand, ...]) -> list[ClientCommand]:
    """Emit commands, and return those that were refused because an inbox was full."""
    refused = []
    for command in commands:
        try:
            world.emit(command.name, **command.values)
        except CellEngineError:
            refused.append(command)
    return refused


def remember(column: Column) -> Revert:
    """A `Revert` that restores a resource field's current value."""
    stored, strings = column.data[:1].copy(), column.store.strings
    if column.field.type == "json":
        stored[0] = freeze(stored[0])

    def put_back() -> None:
        column.data[:1] = _recoded(column, stored, strings)

    return Revert(column.field.path, put_back)


def _recoded(column: Column, stored: NDArray[Any], strings: Strings) -> NDArray[Any]:
    """Translate values stored with an older `strings` table into the store's current codes."""
    if column.field.element.type != "str":
        return stored
    return pack(column.field, strings.with_texts(column.field, stored), column.store.strings)


@contextmanager
def _mask(column: Column) -> Iterator[None]:
    revert = remember(column)
    column.data[0] = column.stored(column.field.default)
    yield
    revert.apply()


def _drop(store: Store, reader: Reader, rows: list[int]) -> None:
    inbox = store.event_bus.inboxes[reader]
    unread = inbox.peek()
    columns = {name: np.delete(column, rows, 0) for name, column in unread.columns.items()}
    inbox.replace(EventBatch(np.delete(unread.ticks, rows), columns))


@contextmanager
def _set_aside(store: Store, table: Table, ids: Ids) -> Iterator[None]:
    """Remove a cell during the block, with no hooks. Surviving entities then get their old values back."""
    slots = store.allocator.slots(ids)
    ids, slots = ids[(having := table.has(slots))], slots[having]
    strings, values = store.strings, {column: column.data[slots] for column in table.columns.values()}
    table.detach(slots)
    yield
    living = store.allocator.slots(ids) != 0
    table.attach(
        slots[living], {each: _recoded(each, kept[living], strings) for each, kept in values.items()}
    )
