"""Puts an edited game inside a World object, so that whatever holds the world goes on holding it."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from cellengine.addons.input.queue import Input
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.hooks import Observer
from cellengine.core.plugin.code import is_game_code
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.store import Store
from cellengine.core.world.build import take_on
from cellengine.standard.api import Game, World
from cellengine.tools.reload.instances import follow_edit
from cellengine.tools.reload.live_state import migrated, with_those_set_aside

_ASIDE = "attributes"


@contextmanager
def swapping(world: World, game: Game, services: Mapping[str, Any]) -> Iterator[Store]:
    """Inside, the world is of `game`. If anything raises, it is exactly as it was. Gives the old store."""
    old = copy.copy(world)
    try:
        _rebuild(old, world, game, services)
        subscribers = _subscribers(old.store, game)
        yield old.store
    except BaseException:
        world.__dict__ = vars(old)
        raise
    new, world.__dict__ = vars(world), vars(old)
    old.hooks.before_replace()
    world.__dict__ = new
    world.hooks.add(*old.hooks.of(Observer))
    _carry_subscribers(old.store, world.store, subscribers)
    world.services.made["input"] = _carry_input(old.input, world.input)
    world.hooks.after_replace()


def _rebuild(old: World, world: World, game: Game, services: Mapping[str, Any]) -> None:
    state = migrated(old, game)
    World.__init__(world, game, Store(game.cells, state.seed), game.definitions, services)
    state.attributes, aside = with_those_set_aside(
        state.attributes, old.store.notes.get(_ASIDE), game.save_schema
    )
    take_on(world, state, adjust=lambda: follow_edit(old, world))
    world.store.notes[_ASIDE] = aside


def _subscribers(store: Store, game: Game) -> list[Inbox]:
    """Those from outside the game. What its own systems subscribed goes with their code."""
    kept = [
        inbox
        for inbox, deliver in store.event_bus.subscribers.items()
        if not any(is_game_code(each.cell_contents) for each in getattr(deliver, "__closure__", None) or ())
    ]
    for inbox in kept:
        if (cell := game.cells.get(inbox.cell.name)) is None or cell.kind != "event":
            cause = f"the event {show(inbox.cell.name)} is gone, but the running world has a subscriber to it"
            raise error(cause, "Put it back, or start the game again.", file=inbox.cell.file or None)
    return kept


def _carry_subscribers(old: Store, store: Store, kept: list[Inbox]) -> None:
    """A subscription holds the old mail and the event's old table, so those become views of the new."""
    bus = store.event_bus
    for inbox in kept:
        name = inbox.cell.name
        inbox.cell = store.cells[name]
        inbox.replace(None)
        bus.subscribers[bus.open(inbox)] = old.event_bus.subscribers[inbox]
        store.events[name] = _as_view(old.events[name], store.events[name])
    # The containers themselves are handed on, since the mails of earlier reloads share them.
    for name in ("subscribers", "recipients"):
        shared = getattr(old.event_bus, name)
        shared.clear()
        shared.update(getattr(bus, name))
        setattr(bus, name, shared)


def _carry_input(old: Input, new: Input) -> Input:
    """The commands that are waiting stay, if their controls do."""
    with old._lock:
        waiting = [
            *old._waiting,
            *(each[-1] for each in sorted([*old._untimed, *(t[1:] for t in old._timed)])),
        ]
        for command in waiting:
            try:
                new.send(command)
            except CellEngineError:
                continue
        new._lock = old._lock
        kept: Input = _as_view(old, new)
    return kept


def _as_view(old: Any, new: Any) -> Any:
    old.__dict__ = vars(new)
    return old


def _stale(self: object, name: str) -> NoReturn:
    raise error("this was taken from the world before a reload", "Ask the world for it again.")


def retire(store: Store) -> None:
    """Make queries, rows and layers of an old store raise, where they would answer from the past."""
    for table in store.tables.values():
        for arrays in table.held_arrays():
            arrays.close()
    stale = type("Stale", (), {"__getattr__": _stale})
    for part in (*store.matches.values(), *store.tables.values(), *store.resources.values()):
        vars(part).clear()
        part.__class__ = stale
    for name in set(Store.__slots__) - {"__weakref__"}:
        delattr(store, name)
    store.__class__ = type("Stale", (Store,), {"__slots__": (), "__getattr__": _stale})
