"""Finds players whose mere presence makes a system fail, such as one player more than it expects."""

import time
from dataclasses import replace
from functools import partial

from cellengine.addons.input.queue import Queued
from cellengine.net.server.containment.plan import TickPlan
from cellengine.net.server.containment.trials import SEARCH_SECONDS, Trials, needed
from cellengine.standard.api import World


def clients_at_fault(trials: Trials, plan: TickPlan, settled: int) -> list[int]:
    """The clients to remove so that `plan` needs to leave out no system, preferring the newest.

    Clients with ids above `settled` joined after the last complete tick. Older ones are blamed only if
    someone can stay, because a system that fails for every player is not a player's fault.
    """
    trials.savepoint.restore()
    world = trials.world
    clients = sorted(each["client"] for each in world.resource("net_players").online or ())
    whole = replace(plan, commands=(), queued=Queued(), dropped=(), left_out=frozenset())

    def runs_without(some: list[int]) -> bool:
        return trials.runs(whole, prepare=partial(_take_out, world, some))

    if not clients or not runs_without(clients) or runs_without([]):
        return []
    deadline = time.thread_time() + SEARCH_SECONDS
    found = needed(clients, runs_without, deadline)
    if time.thread_time() >= deadline:
        return []
    return found if len(found) < len(clients) or found[0] > settled else []


def _take_out(world: World, clients: list[int]) -> None:
    """Remove these clients from the world, along with all unread events, which may name their avatars."""
    players, owned = world.resource("net_players"), world.query("net_avatar", "net_owner")
    numbers = {each["player"] for each in players.online if each["client"] in clients}
    players.online = [dict(each) for each in players.online if each["client"] not in clients]
    world.despawn(owned.ids[[each in numbers for each in owned.net_owner.player.tolist()]])
    for inbox in world.store.event_bus.inboxes.values():
        inbox.replace(None)
