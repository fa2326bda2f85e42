"""Keeps each system of a networked game to what its side may do."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from cellengine.addons.networking import side_of
from cellengine.addons.networking.cells import REMOTE
from cellengine.addons.networking.plugin import net_config
from cellengine.addons.networking.sides import CLIENT_SPAWNS, call_within
from cellengine.core.commands.observers import MatchObserver
from cellengine.core.parsing.python_source import is_standard
from cellengine.core.schedule.runner import Runner
from cellengine.core.schedule.schedule import Systems
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, as_index
from cellengine.core.store.by_id import as_ids
from cellengine.core.store.query import Terms

if TYPE_CHECKING:
    from cellengine.standard.api import Game, World

Doing = Literal["showing", "receiving", "predicting", "replaying"]
Hook = Callable[[Slots], None]


def keep_server_side(world: "World") -> None:
    """Take the client systems out of a world for good, with what they spawned as it began."""
    schedule, store = world.schedule, world.store
    gone = [runner for runner in schedule.ticking if side_of(runner.definition) == "client"]
    for runners in (schedule.runners, schedule.ticking):
        runners[:] = [runner for runner in runners if runner not in gone]
    observers = world.structure.observers
    observers[:] = [observer for observer in observers if _runner_of(observer) not in gone]
    for runner in gone:
        store.baselines.pop(runner.definition.key, None)
        schedule.attributes.remove(runner.definition.key)
        for inbox in runner.inboxes.values():
            inbox.listening = lambda: False
            inbox.replace(None)
    for ids in CLIENT_SPAWNS.pop(store, ()):
        world.despawn(ids)


def replica_systems(game: "Game") -> Systems:
    """The client and shared systems. No shared one matches an entity that is the server's to move."""
    kept = []
    for definition, programs in game.definitions:
        terms = definition.terms
        if side_of(definition) == "shared" and terms != Terms():
            definition = replace(definition, terms=replace(terms, without=(*terms.without, REMOTE)))
        if side_of(definition) != "server":
            kept.append((definition, programs))
    return kept


def predicts(game: "Game") -> bool:
    """Unless game.yaml says, a game predicts if it shares a system of its own: no other reads input."""
    if (chosen := net_config(game).prediction.predict) is not None:
        return chosen
    return any(side_of(each) == "shared" and not is_standard(each.system) for each, _ in game.definitions)


def _runner_of(observer: MatchObserver) -> Runner | None:
    hook = observer.entered or observer.leaving
    return getattr(hook.func, "__self__", None) if isinstance(hook, partial) else None


class Fence:
    """What a replica's systems may do depends on what the replica is `doing`.

    Only the server makes and ends the entities that it mirrors, and each hook and event is heard once.
    """

    def __init__(self, world: "World", mirrored: Callable[[], Ids]) -> None:
        self.doing: Doing = "showing"
        self._store, self._mirrored = world.store, mirrored
        schedule, structure = world.schedule, world.structure
        self.shared = [runner for runner in schedule.ticking if side_of(runner.definition) == "shared"]
        """These are taken out of the schedule, which then runs the client systems."""
        schedule.ticking[:] = [runner for runner in schedule.ticking if runner not in self.shared]
        self.inboxes = [inbox for runner in self.shared for inbox in runner.inboxes.values()]
        for inbox in self.inboxes:
            inbox.listening = partial(self._hears, inbox.listening)
        for runner in self.shared:
            call_within(runner, partial(self.now, "predicting"))
        for at, observer in enumerate(structure.observers):
            guard = self._shared_hook if _runner_of(observer) in self.shared else self._client_hook
            entered, leaving = (
                hook and partial(guard, hook) for hook in (observer.entered, observer.leaving)
            )
            structure.observers[at] = replace(observer, entered=entered, leaving=leaving)
        world._shortcuts.despawns = False
        vars(structure).update(
            apply_spawn=partial(self._spawn, structure.apply_spawn),
            apply_spawn_one=partial(self._spawn, structure.apply_spawn_one),
            apply_despawn=partial(self._despawn, structure.apply_despawn),
        )

    @contextmanager
    def now(self, doing: Doing) -> Iterator[None]:
        before, self.doing = self.doing, doing
        try:
            yield
        finally:
            self.doing = before

    @property
    def _simulating(self) -> bool:
        return self.doing in ("predicting", "replaying")

    def _hears(self, listening: Callable[[], bool]) -> bool:
        """What an event from the server caused is in the state that came with it."""
        return self._simulating and listening()

    def _shared_hook(self, hook: Hook, slots: Slots) -> None:
        if self.doing != "receiving":
            hook(slots)

    def _client_hook(self, hook: Hook, slots: Slots) -> None:
        """It would hear of a predicted change again, when the server made it."""
        if self.doing == "predicting":
            hook(slots[~np.isin(self._store.allocator.ids[slots], self._mirrored())])
        elif self.doing != "replaying":
            hook(slots)

    def _spawn(self, apply: Callable[..., None], plan: Any, entities: int | Ids, *rest: Any) -> None:
        if not self._simulating:
            return apply(plan, entities, *rest)
        ids = as_ids(entities).ravel()
        ids = ids[np.argsort(ids & SLOT_MASK)]
        self._store.extend(int(ids[-1] & SLOT_MASK) + 1)
        self._store.allocator.free(as_index(ids & SLOT_MASK), ids)

    def _despawn(self, apply: Callable[[int | Ids], None], entities: int | Ids) -> None:
        if self.doing == "receiving":
            return apply(entities)
        ids = as_ids(entities).ravel()
        apply(ids[~np.isin(ids, self._mirrored())])
