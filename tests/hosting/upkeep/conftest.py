"""A small game that tests edit between runs, and databases of both kinds for it."""

from contextlib import contextmanager

import pytest

import cellengine
from cellengine.hosting import Host

from ..database.conftest import new_redis as new_redis

FILES = {
    "game.yaml": """
        name: inn
        tick_rate: 100
        start: hall
        net: {avatar: hero, remember: true, replicate: {transform: [x, y], purse: [gold]}}
    """,
    "cells/purse.json": '{"gold": {"type": "i32", "default": 10}, "debt": 0}',
    "cells/novice.json": {},
    "cells/quests.json": {"done": {"type": "u8"}, "giver": {"type": "entity"}, "tint": {"type": "color"}},
    "prefabs/hero.yaml": "cells: {transform: {}, purse: {}, novice: {}}\n",
    "prefabs/hall.yaml": "children:\n  - {name: bank, cells: {purse: {}}}\n",
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CELLENGINE_JIT", "0")


@pytest.fixture(scope="package")
def durable_redis(new_redis):
    with new_redis() as server:
        yield server


@pytest.fixture
def redis_client(durable_redis):
    import redis

    with redis.Redis.from_url(durable_redis.url) as client:
        client.flushall()
        yield client


@pytest.fixture(params=["sqlite", "redis"])
def database(request, tmp_path):
    if request.param == "sqlite":
        return tmp_path / "named.sqlite"
    request.getfixturevalue("redis_client")
    return request.getfixturevalue("durable_redis").url


class Inn:
    def __init__(self, folder, cli):
        self.folder, self._cli = folder, cli

    def edit(self, name, old, new):
        path = self.folder / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))

    def add_instances(self, text):
        self.edit("game.yaml", "start:", f"instances: {text}\nstart:")

    def serve(self, *flags):
        return self._cli("serve", self.folder, "--port", 0, "--ticks", 1, *flags)

    def store(self, command, *more):
        return self._cli("store", command, self.folder, *more)

    @contextmanager
    def host(self, database="inn.sqlite"):
        with Host(cellengine.load(self.folder), database) as host:
            host.step(3)
            yield host

    def join(self, host, name, credentials=""):
        """The world and the avatar."""
        client = host.connect_local(name, credentials)
        server = host.servers[client.instance or "main"]
        return server.world, server.clients[client.id].avatar

    def fill(self, database="inn.sqlite", bank=999, **gold):
        with self.host(database) as host:
            for server in host.servers.values():
                server.world.get(server.world.find("bank"), "purse").gold = bank
            for name, amount in (gold or {"ada": 1000}).items():
                world, avatar = self.join(host, name)
                world.get(avatar, "purse").gold, world.get(avatar, "transform").x = amount, 7

    def gold(self, database="inn.sqlite", name="ada"):
        """The player's, and that of the bank where they are."""
        with self.host(database) as host:
            world, avatar = self.join(host, name)
            return world.get(avatar, "purse").gold, world.get(world.find("bank"), "purse").gold


@pytest.fixture
def inn(write_game, cli):
    return Inn(write_game(FILES), cli)
