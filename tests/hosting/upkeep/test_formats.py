"""What a release has stored must open for ever. Never regenerate the files under formats/.

In both databases ada is offline in the caves, bob is playing in the town, Zoë is in a dungeon, and the
hand-over of cat to the caves is committed and not redeemed. In the save, bob and a guest are online.
"""

import json
import shutil
from pathlib import Path

import pytest

import cellengine
from benchmarks import instances_stored
from cellengine.hosting import Host
from cellengine.hosting.database.cluster import open_cluster

FORMAT_1 = Path(__file__).parent / "formats" / "1"


def gold_of(world, entity):
    return world.get(entity, "purse").gold


def assert_returns(host, name, instance, gold):
    client = host.connect_local(name)
    server = host.servers[instance]
    world, avatar = server.world, server.clients[client.id].avatar
    sword = world.get(world.find("sword", under=avatar), "item")
    assert (gold_of(world, avatar), world.get(avatar, "transform").x) == (gold, gold / 2)
    assert (sword.title, sword.holder) == (f"{name}'s", avatar)


@pytest.fixture
def released(database):
    """Its servers are gone. Whether their leases have expired would depend on today's date."""
    if isinstance(database, Path):
        shutil.copy(FORMAT_1 / "realm.sqlite", database)
    else:
        import redis

        with redis.Redis.from_url(database) as client:
            for key, rows in json.loads((FORMAT_1 / "realm.redis.json").read_bytes()).items():
                encoded = {name.encode("latin-1"): value.encode("latin-1") for name, value in rows.items()}
                client.hset(key.encode("latin-1"), mapping=encoded)
    with open_cluster(database, "realm") as cluster:
        for each in instances_stored.instances(cluster):
            cluster.revoke(each.name)
    return database


def test_a_database_of_format_1_opens_whole(released, cli):
    checked = cli("check", FORMAT_1 / "realm", "--store", "--cluster", released)
    assert (checked.status, "Checked 3 worlds and 4 players" in checked.out) == (0, True)
    with Host(cellengine.load(FORMAT_1 / "realm"), released) as host:
        host.step(5)
        worlds = {name: server.world for name, server in host.servers.items()}
        banks = {name: (len(world), gold_of(world, world.find("bank"))) for name, world in worlds.items()}
        assert banks == {"town": (2, 1), "caves": (2, 2), "dungeon/7": (2, 3)}
        assert_returns(host, "ada", "caves", 100)
        assert_returns(host, "bob", "town", 200)
        assert_returns(host, "Zoë", "dungeon/7", 300)
        assert_returns(host, "cat", "town", 400)


def test_a_plain_servers_save_opens_with_its_players(cli, tmp_path):
    save = shutil.copy(FORMAT_1 / "inn.json", tmp_path)
    for _ in range(2):
        assert (
            cli("serve", FORMAT_1 / "inn", "--port", 0, "--ticks", 2, "--save", save, "--resume").status == 0
        )
    # The save that was written holds them all too.
    flags = "--port", 0, "--ticks", 1, "--load", save, "--cluster", tmp_path / "other.sqlite"
    assert "2 entities at tick 10" in cli("serve", FORMAT_1 / "inn", *flags).out
    for database in ("inn.json.sqlite", "other.sqlite"):
        with Host(cellengine.load(FORMAT_1 / "inn"), tmp_path / database) as host:
            for name, gold in (("ada", 100), ("bob", 200), ("Zoë", 300)):
                assert_returns(host, name, "main", gold)
            world = host.servers["main"].world
            assert (len(world), gold_of(world, world.find("bank"))) == (8, 1)


@pytest.mark.parametrize("name", ["ada", "bob"])
def test_a_released_player_gets_a_cell_that_is_new(cli, tmp_path, name):
    game = Path(shutil.copytree(FORMAT_1 / "inn", tmp_path / "inn"))
    (game / "cells/quests.json").write_text('{"done": 0}')
    hero = game / "prefabs/hero.yaml"
    hero.write_text(hero.read_text().replace("purse: {}", "purse: {}, quests: {done: 2}"))
    assert cli("serve", game, "--port", 0, "--ticks", 1, "--load", FORMAT_1 / "inn.json").status == 0
    with Host(cellengine.load(game), "inn.sqlite") as host:
        assert_returns(host, name, "main", {"ada": 100, "bob": 200}[name])
        assert list(host.servers["main"].world.query("quests", "net_avatar").quests.done) == [2]


def test_a_released_player_who_stays_away_gets_all_that_is_gained_later(cli, tmp_path):
    game = Path(shutil.copytree(FORMAT_1 / "inn", tmp_path / "inn"))
    assert cli("serve", game, "--port", 0, "--ticks", 1, "--load", FORMAT_1 / "inn.json").status == 0
    hero = game / "prefabs/hero.yaml"
    hero.write_text(hero.read_text().replace("purse: {}", "purse: {}, item: {}") + "  - {name: lamp}\n")
    with Host(cellengine.load(game), "inn.sqlite") as host:
        assert_returns(host, "ada", "main", 100)
        world = host.servers["main"].world
        (avatar,) = world.query("item", "net_avatar").ids.tolist()
        assert world.find("lamp", under=avatar)
