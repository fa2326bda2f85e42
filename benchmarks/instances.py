"""1,000 transfers between three instances on Redis, while hosts, clients and Redis are killed at random.

Every party is a process, and the players are whole clients on WebSockets. A transfer counts once its client
has the avatar in the new instance without having logged in again, and is timed from first asking to go there.
"""

import itertools
import random
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import redis

from benchmarks.harness import Row, require
from benchmarks.instances_census import Census
from benchmarks.instances_processes import Child, Redis, wait_until
from benchmarks.instances_stage import Stage, warm_game

PLAYERS, CALM_TRANSFERS = 8, 100
TRANSFERS_BETWEEN_KILLS, LONGEST_DEATH = (5, 30), 0.3


def rows(transfers: int = 1000) -> list[Row]:
    """It forks, and so needs a process without threads."""
    names = [f"player{number}" for number in range(PLAYERS)]
    with tempfile.TemporaryDirectory() as folder, Stage(warm_game(), Path(folder), names) as stage:
        idle = _redis_load(stage, lambda: time.sleep(3)) / 3
        for player in stage.players.values():
            _roam(stage, player)
        busy = _redis_load(stage, partial(_wait_for_trips, stage, CALM_TRANSFERS))
        calm = stage.trips()
        kills = _kill_at_random(stage, len(calm) + transfers)
        stormy = stage.trips()[len(calm) :]
        for player in stage.players.values():
            player.call("head_for")
        censuses = [wait_until("all came to rest", partial(_census_at_rest, stage)), stage.final_census()]
    lost = {each for census in censuses for each in census.lost(stage.keepsakes, stage.hosts)}
    duplicated = {each for census in censuses for each in census.duplicated()}
    require(len(kills) == 3, "hosts, clients and Redis were all killed")
    run = f"{len(stormy):,} transfers under kills of " + ", ".join(
        f"{who} ({n})" for who, n in sorted(kills.items())
    )
    found = [
        Row(f"lost in {run}", len(lost), 0, "allowed", "players or items", "none", not lost),
        Row(
            f"duplicated in {run}", len(duplicated), 0, "allowed", "players or items", "none", not duplicated
        ),
    ]
    for label, share in ("median", 50), ("95th percentile", 95), ("99th percentile", 99), ("slowest", 100):
        ours, peer = (1000 * float(np.percentile(each, share)) for each in (stormy, calm))
        found.append(Row(f"transfer latency under kills, {label}", ours, peer, "with no kills", "ms"))
    each, second = busy / len(calm), idle / len(stage.hosts)
    return [*found, Row("Redis's CPU time a transfer", each, second, "a second of a quiet instance", "ms")]


def _roam(stage: Stage, player: Child) -> None:
    player.call("enter_by", *stage.hosts)
    player.call("head_for", *stage.hosts)


def _wait_for_trips(stage: Stage, count: int) -> None:
    """It gives up only if they stop coming."""
    while (done := len(stage.trips())) < count:
        wait_until(f"transfer {done + 1} was made", lambda: len(stage.trips()) > done)


def _kill_at_random(stage: Stage, until: int) -> Counter[str]:
    """Kills are spaced by transfers and not by time, so a slow machine gets as many as a quick one."""
    rng, kills = random.Random(1), Counter[str]()
    parties: dict[str, list[Child] | list[Redis]] = {
        "hosts": list(stage.hosts.values()),
        "clients": list(stage.players.values()),
        "Redis": [stage.redis],
    }
    turns = itertools.cycle(["hosts", "clients", "Redis", "hosts"])
    while (done := len(stage.trips())) < until:
        _wait_for_trips(stage, done + rng.randint(*TRANSFERS_BETWEEN_KILLS))
        party = next(turns)
        victim = parties[party][rng.randrange(len(parties[party]))]
        victim.kill()
        kills[party] += 1
        time.sleep(rng.uniform(0, LONGEST_DEATH))
        victim.start()
        if party == "clients" and isinstance(victim, Child):
            _roam(stage, victim)
    return kills


def _census_at_rest(stage: Stage) -> Census | None:
    """The worlds are counted one after another, which is sound only if nobody moved meanwhile."""

    def places() -> tuple[int, list[str | None]]:
        return len(stage.trips()), [stage.at_rest(name) for name in stage.players]

    before = places()
    time.sleep(0.5)
    census = stage.live_census()
    time.sleep(0.5)
    return census if all(before[1]) and places() == before else None


def _redis_load(stage: Stage, during: Callable[[], None]) -> float:
    """Milliseconds of Redis's processor time."""

    def used() -> float:
        with redis.Redis.from_url(stage.redis.url) as client:
            cpu: Any = client.info("cpu")
        return 1000 * float(cpu["used_cpu_sys"] + cpu["used_cpu_user"])

    before = used()
    during()
    return used() - before
