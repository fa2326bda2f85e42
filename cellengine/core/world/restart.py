"""Starts a world over in place: for a reset, or to give its systems other parameters.

The store, the runners and the systems' objects stay the same objects, so the caller's handles stay valid.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cellengine.core.attributes.frozen import Attributes
from cellengine.core.errors import CellEngineError, error
from cellengine.core.hooks import Hooks
from cellengine.core.plugin.code import is_game_code
from cellengine.core.save.snapshot import Snapshot, restore, take_snapshot
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.parameters import WorldParameters
from cellengine.core.world.handles import WorldHandles
from cellengine.core.world.starting import as_seed, begin, configured, first_store, run_start


class Restarter:
    """Does that for one world, and keeps the states that do not depend on the seed."""

    def __init__(self, world: Any) -> None:
        self._world = world
        self._blank: Snapshot | None = None
        """The store before any system was made."""
        self._new: Snapshot | None = None
        """The world at tick 0."""
        self.failed = False
        """Whether an exception has left the systems half set up."""
        self._listeners: list[Any] = []
        """The game's own hooks and subscribers at that time."""

    def reset(self, seed: Any, parameters: Any) -> None:
        """See `World.reset`."""
        world, store = self._world, self._world.store
        if world.is_replica:
            raise error("a client's world cannot be reset: packets change it", "Reset the server's.")
        seed = store.seed if seed is None else as_seed(seed)
        systems: Systems = ()
        wanted = store.parameters
        if parameters is not None or self.failed:
            systems, wanted = configured(
                world.game.definitions, wanted.given if parameters is None else parameters
            )
        world.schedule.require_idle("reset")
        if self._new and wanted.same_as(store.parameters) and self._listeners == self._games_listeners():
            world.set_queued_input(None)
            world.restore(_with_seed(self._new, seed))
            world.hooks.after_reset()
            return
        world.hooks.before_replace()
        world.set_queued_input(None)
        with self._starting_over(seed, systems, wanted):
            begin(world, world.game.config.start)
        if self._is_repeatable():
            self._listeners = self._games_listeners()
            with suppress(CellEngineError):  # A system keeps something that cannot be saved.
                self._new = take_snapshot(store, world.game.save_schema)
        world.hooks.after_replace()
        world.hooks.after_reset()

    def adopt(self, parameters: WorldParameters, seed: int, saved: Attributes | None) -> None:
        """Set the systems up with other parameters. The caller then replaces the state.

        `start` runs too if the attributes that will be `saved` need it.
        """
        world = self._world
        with self._starting_over(seed, *configured(world.game.definitions, parameters.given)):
            if saved is not None and world.schedule.needs_start(saved):
                run_start(world, world.game.config.start)

    @contextmanager
    def _starting_over(self, seed: int, systems: Systems, parameters: WorldParameters) -> Iterator[None]:
        """Make the world blank, for the block to start it. The caller's hooks and subscribers hear nothing.

        A system that is not among `systems` keeps its parameters.
        """
        world, store, schedule = self._world, self._world.store, self._world.schedule
        blank, self._new = self._blank_state(seed), None
        opened = [key for key, owner in schedule.attributes.systems.items() if owner.open]
        callers = [each for each in world.hooks.of(Hooks) if _is_callers(each)]
        if gone := [*callers, *self._games_hooks()]:
            world.hooks.remove(*gone)
        for inbox in self._games_subscribers():
            del store.event_bus.subscribers[inbox]
            store.event_bus.close(inbox)
        subscribers = set(store.event_bus.subscribers)
        try:
            self.failed = True
            store.attributes, store.parameters = None, parameters
            restore(store, world.game.save_schema, _with_seed(blank, seed))
            if not blank.data.rolls and blank.data.origin() is not store:  # Its own restores faster.
                self._blank = take_snapshot(store, world.game.save_schema)
            world.hooks.resume()
            schedule.set_up_again([definition for definition, _ in systems], WorldHandles(world))
            world.hooks.resume()
            for inbox in store.event_bus.subscribers.keys() - subscribers:
                inbox.outlives_reload = False
            yield
            self.failed = False
        except BaseException as failure:
            store.interrupted_by = type(failure).__name__
            raise
        finally:
            world.hooks.add(*callers)
            for inbox in subscribers.difference(world.plugins_subscribers):
                inbox.replace(None)
            for key in opened:
                schedule.attributes.open(key)

    def _blank_state(self, seed: int) -> Snapshot:
        """It comes from a world with no systems, since a plugin may change a world as it attaches."""
        if self._blank:
            return self._blank
        world, game = self._world, self._world.game
        store = first_store(game, seed, {**game.config.resources, **world.first_resources})
        type(world)(game, store, (), world.services.given)
        return take_snapshot(store, game.save_schema, attributes=False)

    def _is_repeatable(self) -> bool:
        """Whether a snapshot of the new world stands for its start with any seed."""
        world, store = self._world, self._world.store
        if store.rolls or store.tick or world.queued_input():
            return False
        if any(inbox.count for inbox in store.event_bus.subscribers):
            return False
        for runner in world.schedule.runners:
            definition = runner.definition
            has_init = definition.system.__init__ is not object.__init__
            sets_up = has_init or definition.methods.keys() - {"update", "update_all"}
            if sets_up and not world.services.given.keys().isdisjoint(definition.services):
                return False  # The caller's service may answer differently each time.
        attributes = world.schedule.attributes
        return all(
            # A restore leaves another library's object as it is.
            not attributes.references.knows("$made", f"{owner.key}.{name}#1")
            and (name in owner.caches or name not in owner.rules.caches)
            for owner in attributes.systems.values()
            for name in owner.attributes()
            if owner.rules.tracks(name) or name in owner.rules.caches
        )

    def _games_hooks(self) -> list[Hooks]:
        """Those that the game's code has added since the plugins attached, and will add again."""
        attached = set(map(id, self._world.plugins_hooks))
        return [
            each for each in self._world.hooks.of(Hooks) if id(each) not in attached and is_game_code(each)
        ]

    def _games_subscribers(self) -> list[Inbox]:
        world = self._world
        return [
            inbox
            for inbox in world.store.event_bus.subscribers
            if (inbox.from_start or not inbox.outlives_reload) and inbox not in world.plugins_subscribers
        ]

    def _games_listeners(self) -> list[Any]:
        return [*self._games_hooks(), *self._games_subscribers()]


def _is_callers(hooks: Hooks) -> bool:
    return not is_game_code(hooks) and not type(hooks).__module__.startswith("cellengine.")


def _with_seed(snapshot: Snapshot, seed: int) -> Snapshot:
    return Snapshot(snapshot.tick, snapshot.data._replace(seed=seed))
