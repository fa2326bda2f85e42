"""Transfers that are cut short by real signals. Each trial has its own Redis, town, caves and client.

As a program it is the warm parent: it reads a line of trials, forks them all, and writes a line of results.
"""

import json
import signal
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from benchmarks import instances_stored
from benchmarks.instances_processes import FORK, wait_until
from benchmarks.instances_stage import TICKET_SECONDS, Instance, Stage, warm_game
from cellengine.hosting.database import handover, leases, tables
from cellengine.hosting.database.client import DatabaseClient
from cellengine.hosting.database.transaction import transact

TARGET_STEPS = "presented", "redeemed", "admitted"
# Many more would starve one another on two cores, until no ticket could be used in time.
SIDE_BY_SIDE = 3


class Trapped(Instance):
    """Holds its thread at a step, once, if a file says so. Files outlive any process that is killed."""

    def __init__(self, stage, place):
        self.folder, start_db = stage.folder, DatabaseClient.__init__

        def with_trap(made, *arguments, **options):
            self.db = made
            start_db(made, *arguments, **options, on_step=self.on_step)

        DatabaseClient.__init__ = with_trap
        super().__init__(stage, place)

    def on_step(self, step, player):
        armed, sprung = self.folder / f"{self.place} at {step}", self.folder / "sprung"
        if armed.exists():
            armed.rename(sprung)
            wait_until("the trap was opened", lambda: not sprung.exists())

    def idle(self):
        return self.db.idle and self.db.epoch is not None and self.db.database_up

    def database_up(self):
        return self.db.database_up

    def epoch(self):
        return self.db.epoch


class Unfenced(Trapped):
    """A fault on purpose: the caves go on writing their world and players after their epoch has ended."""

    def __init__(self, stage, place):
        def write(tx, name, epoch, save, expires):
            tx.put(tables.CHECKPOINTS, name, save.world)
            for player, record in save.records.items():
                tx.put(tables.RECORDS, player, record)
            return tables.Receipt({}, {move.player: "unreachable" for move in save.moves}, expires)

        def held(tx, lease):
            row = tx.get(tables.INSTANCES, lease.name)
            if row.holder != lease.holder:
                handover._write, row.holder = write, lease.holder
            return row

        if place == "caves":
            leases.held = held
        super().__init__(stage, place)


@contextmanager
def held_at(stage, step, source, target):
    """Send the player to `target`, and hold the transfer at a step for the length of the `with`."""
    player, sprung = stage.players["ada"], stage.folder / "sprung"
    while True:
        (stage.folder / f"{target if step in TARGET_STEPS else source} at {step}").touch()
        player.call("head_for", target)
        wait_until(f"the transfer was {step}", sprung.exists)
        # On a slow machine the ticket may have expired, and a return is settled too.
        if step != "settled" or instances_stored.locate(stage.cluster, "ada").instance == target:
            break
        sprung.unlink()
    player.call("head_for")
    player.call("enter_by")
    yield
    sprung.unlink()


def kill(stage, victim, step):
    source, target = hosts = stage.hosts.values()
    parties = {"source": source, "target": target, "client": stage.players["ada"], "redis": stage.redis}
    with held_at(stage, step, "town", "caves"):
        parties[victim].kill()
    expired = time.monotonic() + TICKET_SECONDS
    if victim == "redis":
        wait_until("the outage was seen", lambda: not any(each.call("database_up") for each in hosts))
        stage.redis.start()
    # The others see the transfer out before a dead host or client comes back.
    if victim == "source":
        wait_until(
            "the ticket was used or had expired",
            lambda: (
                instances_stored.locate(stage.cluster, "ada").state != "moving" or time.monotonic() > expired
            ),
        )
    else:
        wait_until("the source had an outcome", lambda: source.call("idle"))
    belongs = instances_stored.locate(stage.cluster, "ada").instance
    if victim != "redis":
        parties[victim].start()
    place, live = rest(stage)
    logins = stage.players["ada"].call("logins")
    # One more transfer shows that nothing is stuck.
    go(stage, "caves" if place == "town" else "town")
    return {"belongs": belongs, "logins": logins, **verdict(stage, place, live)}


def freeze(stage, step):
    """The caves sleep in mid-transfer, lose the player to a login at the town, and then wake."""
    caves, player = stage.hosts["caves"], stage.players["ada"]
    go(stage, "caves")
    epoch = caves.call("epoch")
    with held_at(stage, step, "caves", "town"):
        caves.send_signal(signal.SIGSTOP)
    player.kill()
    player.start()
    player.call("enter_by", "town")
    wait_until("the town took the player", lambda: stage.at_rest("ada") == "town")
    # A player whose hand-over was committed is taken without ending the epoch, so ask for that too.
    wait_until(
        "the epoch ended", lambda: transact(stage.cluster.backend, lambda tx: leases.vacate(tx, "caves"))
    )
    asleep = instances_stored.checkpoint(stage.cluster, "caves")
    caves.send_signal(signal.SIGCONT)
    wait_until("the caves wrote again", lambda: instances_stored.checkpoint(stage.cluster, "caves") != asleep)
    return {"new_epoch": caves.call("epoch") != epoch, **verdict(stage, *rest(stage))}


def go(stage, place):
    stage.players["ada"].call("head_for", place)
    wait_until(f"the player got to the {place}", lambda: stage.at_rest("ada") == place)
    stage.players["ada"].call("head_for")


def rest(stage):
    """The place and the census, once nothing is under way. It does not wait for them to be right."""

    def look():
        place = stage.at_rest("ada")
        if place and all(host.call("idle") for host in stage.hosts.values()):
            census = stage.live_census()
            return census and place == stage.at_rest("ada") and (place, census)

    stage.players["ada"].call("enter_by", "town", "caves")
    # A last request to travel may still be on its way.
    time.sleep(0.2)
    return wait_until("the player came to rest", look)


def verdict(stage, place, live):
    """From a census of the running worlds, and one of the store after they have closed."""
    censuses = live, stage.final_census()
    return {
        "client_is_in": place,
        "avatars_are_in": [hero.place for hero in live.heroes],
        "lost": [each for census in censuses for each in census.lost(stage.keepsakes, stage.hosts)],
        "duplicated": [each for census in censuses for each in census.duplicated()],
    }


def attempt(trial):
    kind, *arguments = trial
    action, instance = {"kill": (kill, Trapped), "freeze": (freeze, Trapped), "unfenced": (freeze, Unfenced)}[
        kind
    ]
    try:
        with (
            tempfile.TemporaryDirectory() as folder,
            Stage(GAME, Path(folder), ["ada"], ["town", "caves"], instance) as stage,
        ):
            return action(stage, *arguments)
    except Exception:
        print(trial, traceback.format_exc(), file=sys.stderr)
        return {"failure": traceback.format_exc()}


if __name__ == "__main__":
    GAME = warm_game()
    for line in sys.stdin:
        trials = json.loads(line)
        with ProcessPoolExecutor(SIDE_BY_SIDE, FORK) as pool:
            results = list(pool.map(attempt, trials))
        print(json.dumps(results), flush=True)
