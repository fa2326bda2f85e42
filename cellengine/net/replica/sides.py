"""Limits each system of a networked game to what its side may do."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from cellengine.addons.networking import side_of
from cellengine.addons.networking.cells import REMOTE
from cellengine.addons.networking.plugin import CLIENT_SPAWNS
from cellengine.core.hooks import Hooks, RecordedCommands, Refusals
from cellengine.core.schedule.runner import Runner
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.query import Terms
from cellengine.standard.api import Game, World

Activity = Literal["showing", "receiving", "predicting", "replaying"]


def keep_server_side(world: World) -> None:
    """Remove a world's client systems, and what they spawned while it started."""
    for runner in world.schedule.ticking:
        if side_of(runner.definition) == "client":
            world.schedule.remove_system(runner)
    for ids in world.store.notes.pop(CLIENT_SPAWNS, ()):
        world.despawn(ids)


def replica_systems(game: Game) -> Systems:
    """The client and shared systems. No shared one matches an entity that is the server's to move."""
    kept = []
    for definition, programs in game.definitions:
        terms = definition.terms
        if side_of(definition) == "shared" and terms != Terms():
            definition = replace(definition, terms=replace(terms, without=(*terms.without, REMOTE)))
        if side_of(definition) != "server":
            kept.append((definition, programs))
    return kept


class SideRules(Hooks):
    """Limits what a replica's systems may do, by what the replica is doing: its `activity`.

    Only the server spawns and despawns the entities that the replica mirrors, and each hook runs and each
    event is read once, however often a tick is predicted.
    """

    def __init__(self, world: World, mirrored: Callable[[], Ids]) -> None:
        self.activity: Activity = "showing"
        self._schedule, self._store, self._mirrored = world.schedule, world.store, mirrored
        self.shared: list[Runner] = []
        """The systems that prediction runs. A tick of the schedule runs only the client's own."""
        self.inboxes: list[Inbox] = []
        """Those of the shared systems."""
        world.hooks.add(self)

    def apply(self) -> None:
        """Put the schedule's systems under these rules. Call it whenever the shared ones have been made."""
        schedule = self._schedule
        self.shared = [runner for runner in schedule.ticking if side_of(runner.definition) == "shared"]
        schedule.ticking = [runner for runner in schedule.ticking if runner not in self.shared]
        self.inboxes = [inbox for runner in self.shared for inbox in runner.inboxes.values()]
        for inbox in self.inboxes:
            inbox.listening = partial(self._listens, inbox.listening)
        for runner in schedule.runners:
            runner.filter_hooked = self._for_shared_hook if runner in self.shared else self._for_client_hook

    @contextmanager
    def during(self, activity: Activity) -> Iterator[None]:
        before, self.activity = self.activity, activity
        try:
            yield
        finally:
            self.activity = before

    @property
    def _simulating(self) -> bool:
        return self.activity in ("predicting", "replaying")

    def _listens(self, listening: Callable[[], bool]) -> bool:
        """Shared systems skip the server's events, whose effects are in the state that came with them."""
        return self._simulating and listening()

    def _for_shared_hook(self, slots: Slots) -> Slots:
        return slots[:0] if self.activity == "receiving" else slots

    def _for_client_hook(self, slots: Slots) -> Slots:
        """A predicted change to a mirrored entity is reported later, when the server makes it."""
        if self.activity == "predicting":
            return slots[~np.isin(self._store.allocator.ids[slots], self._mirrored())]
        return slots[:0] if self.activity == "replaying" else slots

    def around_call(self, runner: Runner) -> AbstractContextManager[None]:
        return self.during("predicting") if runner in self.shared else nullcontext()

    def refuse_spawn(self, entities: Ids) -> Refusals:
        return self._simulating

    def refuse_despawn(self, entities: Ids) -> Refusals:
        return self.activity != "receiving" and np.isin(entities, self._mirrored())

    def allows_bulk(self, commands: RecordedCommands) -> bool:
        return True
