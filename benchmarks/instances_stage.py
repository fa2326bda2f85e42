"""A cluster on loopback: Redis, a host for each instance and a client for each player, each a process."""

import gc
import importlib
import random
import time
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Self

import cellengine
from benchmarks import instances_census, instances_stored
from benchmarks.harness import GAMES
from benchmarks.instances_census import MINTED, Census
from benchmarks.instances_processes import Child, Line, Redis, hold_port, wait_until
from cellengine import CellEngineError, Game
from cellengine.hosting import Host
from cellengine.hosting.database.cluster import open_cluster
from cellengine.net import Client, connect

LEASE_SECONDS, TICKET_SECONDS = 4.0, 6.0
_ASK_AGAIN_SECONDS = 0.5


def warm_game() -> Game:
    """The game, with all that a transfer runs imported and compiled, so that no fork does either."""
    for module in "redis", "cellengine.net.transport.dialer":
        importlib.import_module(module)
    game = cellengine.load(GAMES / "instances")
    with Host(game) as host:
        client = host.connect_local("warm")
        for tick in range(100):
            host.step()
            client.step()
            if client.avatar and tick % 20 == 0:
                client.command("pack", hero=client.avatar)
                client.command("travel", hero=client.avatar, to="caves")
    # The collector would otherwise touch, and so copy, every page in each fork.
    gc.freeze()
    return game


class Instance:
    """A host's process. The parent calls its methods between ticks."""

    def __init__(self, stage: "Stage", place: str) -> None:
        self.place, self._period, self._closed = place, 1 / stage.game.tick_rate, False
        self.host = Host(
            stage.game,
            stage.redis.url,
            instances=[place],
            lease_seconds=LEASE_SECONDS,
            ticket_seconds=TICKET_SECONDS,
        )
        self.host.listen("127.0.0.1", stage.ports[place])

    def run(self, line: Line) -> None:
        due = time.perf_counter()
        while not self._closed:
            if time.perf_counter() >= due:
                self.host.step()
                due = max(due + self._period, time.perf_counter())
            line.answer(self, due - time.perf_counter())

    def census(self) -> Census | None:
        """None while the instance is not open."""
        server = self.host.servers.get(self.place)
        return None if server is None else instances_census.of_world(server.world, self.place)

    def close(self) -> None:
        self.host.close()
        self._closed = True


class Player:
    """A client's process. It logs in again whenever it is cut off, and notes each trip in a file."""

    def __init__(self, stage: "Stage", name: str) -> None:
        self._stage, self._name = stage, name
        self._client: Client | None = None
        self._doors: list[str] = []
        self._goals: list[str] = []
        self._asked: dict[str, float] = {}
        self._ask_at, self._logins, self._random = 0.0, 0, random.Random(name)

    def run(self, line: Line) -> None:
        while True:
            if self._client is not None and self._client.connected:
                self._client.step()
                self._travel(self._client)
            elif self._doors:
                self._log_in()
            line.answer(self, 0.01 if self._goals else 0.05)

    def enter_by(self, *doors: str) -> None:
        """The instances at which to log in."""
        self._doors = list(doors)

    def head_for(self, *goals: str) -> None:
        """Keep asking to go to one of these, other than where the player is."""
        self._goals, self._ask_at = list(goals), 0.0

    def where(self) -> str | None:
        client = self._client
        return client.instance if client is not None and client.connected and client.avatar else None

    def logins(self) -> int:
        return self._logins

    def pack(self) -> None:
        if self._client is not None and self.where():
            self._client.command("pack", hero=self._client.avatar)

    def _log_in(self) -> None:
        self._asked.clear()
        url = f"ws://127.0.0.1:{self._stage.ports[self._random.choice(self._doors)]}"
        try:
            self._client = connect(self._stage.game, url, self._name)
            self._logins += 1
        except CellEngineError:
            time.sleep(0.1)

    def _travel(self, client: Client) -> None:
        if (here := self.where()) is None:
            return
        now = time.perf_counter()
        if here in self._asked:
            with self._stage.trips_file.open("a") as trips:
                trips.write(f"{now - self._asked[here]}\n")
            self._asked, self._ask_at = {}, now
        if now >= self._ask_at and (goals := [each for each in self._goals if each != here]):
            goal, self._ask_at = self._random.choice(goals), now + _ASK_AGAIN_SECONDS
            self._asked.setdefault(goal, now)
            client.command("travel", hero=client.avatar, to=goal)


class Stage:
    """Leaving the `with` kills every process. Players start in the first of `places`."""

    def __init__(
        self,
        game: Game,
        folder: Path,
        names: Iterable[str],
        places: Iterable[str] = MINTED,
        instance: type[Instance] = Instance,
    ) -> None:
        self.game, self.folder, self.trips_file = game, folder, folder / "trips"
        self.redis = Redis(folder)
        self._held = {place: hold_port() for place in places}
        self.ports = {place: held.getsockname()[1] for place, held in self._held.items()}
        self.hosts = {place: Child(partial(self._act, instance, place)) for place in self.ports}
        self.players = {name: Child(partial(self._act, Player, name)) for name in names}
        self.keepsakes: dict[str, tuple[int, ...]] = {}

    def _act(self, role: type[Instance] | type[Player], name: str, line: Line) -> None:
        role(self, name).run(line)

    def __enter__(self) -> Self:
        self.trips_file.touch()
        processes: list[Redis | Child] = [self.redis, *self.hosts.values(), *self.players.values()]
        with ExitStack() as stack:
            for process in processes:
                process.start()
                stack.callback(process.kill)
            self.cluster = stack.enter_context(open_cluster(self.redis.url, self.game.name))
            wait_until("the instances opened", self.live_census)
            for player in self.players.values():
                player.call("enter_by", next(iter(self.hosts)))
            for name in self.players:
                self.keepsakes[name] = wait_until(f"{name}'s bag was saved", partial(self._pack, name))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def _pack(self, name: str) -> tuple[int, ...] | None:
        self.players[name].call("pack")
        heroes = instances_census.of_record(self.game, self.cluster, name).heroes
        return heroes[0].keepsakes if heroes else None

    def trips(self) -> list[float]:
        """For each transfer that a client saw through, the seconds from asking to having the avatar there."""
        return [float(line) for line in self.trips_file.read_text().split("\n")[:-1]]

    def at_rest(self, name: str) -> str | None:
        """Where the player is, if their client and the store agree that they play there."""
        here, stored = self.players[name].call("where"), instances_stored.locate(self.cluster, name)
        return here if stored and (stored.state, stored.instance) == ("playing", here) else None

    def live_census(self) -> Census | None:
        """None unless every instance is open."""
        parts = [host.call("census") for host in self.hosts.values()]
        return sum(parts, Census()) if all(parts) else None

    def final_census(self) -> Census:
        """Close the hosts, and count what they leave in the store."""
        for host in self.hosts.values():
            host.call("close")
        return instances_census.of_store(self.game, self.cluster, self.players, self.hosts)
