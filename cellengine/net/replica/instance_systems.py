"""Gives a client's world the systems of another instance, and leaves running those that both have."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from cellengine.addons.networking import side_of
from cellengine.addons.networking.sides import call_within
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.runner import Runner
from cellengine.core.store.allocator import Ids
from cellengine.net.replica.sides import replica_systems

if TYPE_CHECKING:
    from cellengine.standard.api import Game, World


class Crew:
    """Make it before the world's `Fence`, and make a new fence between `change` and `begin`.

    A client system keeps its object, which may know of a camera or a HUD. A shared one is made anew, since it
    has to compute what the server's does, and that was made for the new tick rate.
    """

    def __init__(self, world: "World") -> None:
        self._world = world
        self._observers = list(world.structure.observers)
        """As they are without a fence."""
        self._spawned: dict[Runner, list[Ids]] = {}
        self._new: list[Runner] = []
        for runner in world.schedule.runners:
            self._note_spawns(runner)

    def change(self, game: "Game") -> None:
        world = self._world
        schedule, structure = world.schedule, world.structure
        wanted = {each.key: (each, programs) for each, programs in replica_systems(game)}
        kept: dict[str, Runner] = {}
        for runner in schedule.runners:
            key = runner.definition.key
            if key in wanted and side_of(runner.definition) == side_of(wanted[key][0]) == "client":
                kept[key] = runner
            else:
                self._dismiss(runner)
        for name in ("apply_spawn", "apply_spawn_one", "apply_despawn"):
            vars(structure).pop(name, None)
        world.game, structure.observers[:] = game, self._observers
        world.services.made.pop("maps", None)
        self._new = []
        for key, (definition, programs) in wanted.items():
            if key in kept:
                _retune(kept[key], definition, game.tick_rate)
            else:
                kept[key] = Runner(definition, programs, world, structure, schedule.attributes)
                self._note_spawns(kept[key])
                self._new.append(kept[key])
        self._observers = list(structure.observers)
        schedule.set_runners([kept[key] for key in wanted])
        world.hooks.resume()

    def begin(self) -> None:
        """Start the systems that are new, and tell the client's of what they match already."""
        for runner in self._new:
            members = runner.match.members().slots.copy()
            if "start" in runner.definition.methods:
                runner.call("start", runner.system.start)  # type: ignore[attr-defined]
            _tell(runner, "on_enter", members[runner.match.test(members)])
        self._world.schedule.prepare()

    def _dismiss(self, runner: Runner) -> None:
        world, key = self._world, runner.definition.key
        _tell(runner, "on_exit", runner.match.members().slots.copy())
        for ids in self._spawned.pop(runner):
            world.despawn(ids)
        self._observers = [each for each in self._observers if not _is_of(each, runner)]
        world.store.baselines.pop(key, None)
        world.schedule.attributes.remove(key)
        bus = world.store.event_bus
        for name in runner.inboxes:
            bus.recipients[name].remove(bus.inboxes.pop((key, name)))

    def _note_spawns(self, runner: Runner) -> None:
        self._spawned[runner] = []
        if side_of(runner.definition) == "client":
            call_within(runner, partial(self._noting, runner))

    @contextmanager
    def _noting(self, runner: Runner) -> Iterator[None]:
        world = self._world
        before = world.query().ids.copy()
        yield
        alive = [ids for ids in self._spawned[runner] if world.alive(ids).any()]
        self._spawned[runner] = [*alive, np.setdiff1d(world.query().ids, before)]


def _is_of(observer: Any, runner: Runner) -> bool:
    hook = observer.entered or observer.leaving
    return isinstance(hook, partial) and getattr(hook.func, "__self__", None) is runner


def _tell(runner: Runner, hook: str, slots: Any) -> None:
    if side_of(runner.definition) == "client" and hook in runner.definition.methods:
        runner.call(hook, partial(runner._hook, hook, slots))


def _retune(runner: Runner, new: Definition, tick_rate: float) -> None:
    old = runner.definition
    fresh = new.new_object(runner.store, tick_rate)
    for name in {*old.parameters, *new.parameters}:
        if old.parameters.get(name) != new.parameters.get(name):
            setattr(runner.system, name, getattr(fresh, name))
    runner.system.dt, runner.every = fresh.dt, new.every
    runner.definition = replace(old, every=new.every, parameters=new.parameters, options=new.options)
