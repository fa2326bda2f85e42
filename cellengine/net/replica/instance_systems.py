"""Gives a client's world the systems of another instance, and leaves running those that both have."""

from dataclasses import replace

from cellengine.addons.networking import side_of
from cellengine.addons.networking.sides import ClientSpawns
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.runner import Runner
from cellengine.net.replica.sides import replica_systems
from cellengine.standard.api import Game, World


class InstanceSystems:
    """Call `change`, then `SideRules.apply`, then `start`.

    A client system keeps its object, which may know of a camera or a HUD. A shared one is made anew, since it
    has to compute what the server's does, and that was made for the new tick rate.
    """

    def __init__(self, world: World) -> None:
        self._world, self._spawns = world, ClientSpawns(entity_hooks=False)
        self._new: list[Runner] = []
        world.hooks.add(self._spawns)

    def change(self, game: Game) -> None:
        world, schedule = self._world, self._world.schedule
        wanted = {each.key: (each, programs) for each, programs in replica_systems(game)}
        kept: dict[str, Runner] = {}
        for runner in list(schedule.runners):
            key = runner.definition.key
            if key in wanted and side_of(runner.definition) == side_of(wanted[key][0]) == "client":
                kept[key] = runner
            else:
                self._remove(runner)
        world.game, self._new = game, []
        world.services.made.pop("maps", None)
        for key, (definition, programs) in wanted.items():
            if key in kept:
                _update_settings(kept[key], definition, game.tick_rate)
            else:
                kept[key] = schedule.add_system(definition, programs)
                self._new.append(kept[key])
        schedule.set_order([kept[key] for key in wanted])
        world.hooks.resume()

    def start(self) -> None:
        """Start the systems that are new. The client's get `on_enter` for what they match already."""
        for runner in self._new:
            members = runner.match.members().slots.copy()
            runner.start()
            if side_of(runner.definition) == "client":
                runner.call_for("on_enter", members)
        self._world.schedule.prepare()

    def _remove(self, runner: Runner) -> None:
        if side_of(runner.definition) == "client":
            runner.call_for("on_exit", runner.match.members().slots)
        for ids in self._spawns.by_runner.pop(runner, ()):
            self._world.despawn(ids)
        self._world.schedule.remove_system(runner)


def _update_settings(runner: Runner, new: Definition, tick_rate: float) -> None:
    old = runner.definition
    fresh = new.new_object(runner.store, tick_rate)
    for name in {*old.parameters, *new.parameters}:
        if old.parameters.get(name) != new.parameters.get(name):
            setattr(runner.system, name, getattr(fresh, name))
    runner.system.dt, runner.every = fresh.dt, new.every
    runner.definition = replace(old, every=new.every, parameters=new.parameters, options=new.options)
