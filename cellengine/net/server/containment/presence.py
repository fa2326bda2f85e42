"""Finds players who make a system fail just by being in the world, as one seat too many can."""

import time
from dataclasses import replace
from functools import partial

from cellengine.addons.input.queue import Queued
from cellengine.net.server.containment.plan import TickPlan
from cellengine.net.server.containment.search import needed
from cellengine.net.server.containment.trials import SEARCH_SECONDS, Trials
from cellengine.standard.api import World


def clients_at_fault(trials: Trials, plan: TickPlan, settled: int) -> list[int]:
    """The clients without whom `plan` need leave out no system, the newest by preference.

    Those with ids above `settled` have joined since the last whole tick. Others are blamed only if somebody
    can stay: a system that has begun to fail for every player is no player's doing.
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
    """Unread events go too, as they may name the avatars."""
    players, owned = world.resource("net_players"), world.query("net_avatar", "net_owner")
    numbers = {each["player"] for each in players.online if each["client"] in clients}
    players.online = [dict(each) for each in players.online if each["client"] not in clients]
    world.despawn(owned.ids[[each in numbers for each in owned.net_owner.player.tolist()]])
    for inbox in world.store.event_bus.inboxes.values():
        inbox.replace(None)
