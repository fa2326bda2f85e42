"""A database meets a game that has changed, or is damaged."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import cellengine
from cellengine.hosting.database.backend import GuardedWrite
from cellengine.hosting.database.cluster import open_cluster
from cellengine.net import Server


def everything(database, game="inn"):
    with open_cluster(database, game) as cluster:
        return cluster.backend.scan_many(cluster.backend.tables())


def overwrite(database, table, name, value):
    with open_cluster(database, "inn") as cluster:
        assert cluster.backend.apply(GuardedWrite(writes={(table, name): value}))


def test_a_renamed_game_keeps_its_players(inn, database):
    inn.fill(database)
    inn.edit("game.yaml", "name: inn", "name: tavern\nwas: inn")
    assert "ada" in inn.store("list", "--cluster", database).out
    assert inn.gold(database) == (1000, 999)
    inn.edit("game.yaml", "was: inn", "")
    assert inn.gold(database) == (1000, 999)


def test_an_instance_is_renamed_and_an_orphan_is_refused(inn, database):
    inn.add_instances("{town: {}, crypt: {on_demand: true}}")
    with inn.host(database) as host:
        host.open_instance("crypt/7")
        host.step(3)
    inn.fill(database)
    before = everything(database)
    inn.edit("game.yaml", "{town: {}, crypt: {", "{city: {}, tomb: {")
    with pytest.raises(cellengine.CellEngineError, match=r'(?s)"crypt/7".*was: crypt.*"town".*was: town'):
        inn.gold(database)
    assert everything(database) == before
    inn.edit("game.yaml", "{city: {}, tomb: {", "{city: {was: town}, tomb: {was: crypt, ")
    with inn.host(database) as host:
        world, avatar = inn.join(host, "ada")
        assert world.get(avatar, "transform").x == 7
        worlds = [server.world for server in host.servers.values()]
        found = {w.resource("this_instance").name: w.get(w.find("bank"), "purse").gold for w in worlds}
        assert found == {"city": 999, "tomb/7": 999}


def test_stored_portals_and_names_lead_to_a_renamed_instance(inn):
    inn.add_instances("{town: {}, caves: {}}")
    inn.edit("prefabs/hall.yaml", "purse: {}", "purse: {}, portal: {to: caves}")
    inn.fill()
    inn.edit("game.yaml", "caves: {}", "mines: {was: caves}")
    with inn.host() as host:
        town, client = host.servers["town"], host.connect_local("ada")
        assert list(town.world.query("portal").portal.to) == ["mines"]
        town.transfer(client.id, "caves")
        for each in [host, client] * 20:
            each.step()
        assert client.instance == "mines"


@pytest.mark.parametrize("instances", ["{town: {}, caves: {}}", "{town: {}, caves: {was: main}}"])
def test_a_game_that_gains_instances_keeps_its_world(inn, instances):
    inn.fill()
    inn.add_instances(instances)
    assert inn.gold() == (1000, 999)


def test_a_rename_replaces_no_world(inn):
    inn.add_instances("{town: {}, city: {}}")
    inn.fill()
    inn.edit("game.yaml", "town: {}, city: {}", "city: {was: town}")
    assert "holds a world for each" in inn.serve().err
    assert (inn.store("reset", "city").status, inn.gold()) == (0, (1000, 999))


@pytest.mark.parametrize("instances", ["{a: {was: b}, b: {}}", "{a: {was: c}, b: {was: c}}"])
def test_a_former_name_must_be_free(inn, instances):
    inn.add_instances(instances)
    with pytest.raises(cellengine.CellEngineError, match=r"instances\.\w\.was"):
        cellengine.load(inn.folder)


def test_what_would_be_lost_is_refused_at_the_start_and_by_a_dry_run(inn, database, cli):
    inn.fill(database, **dict.fromkeys(["ada", "bob", "cy", "di", "ed"], 1000))
    before = everything(database)
    inn.edit("cells/purse.json", ', "debt": 0', "")
    for ran in inn.serve("--cluster", database), cli("check", inn.folder, "--store", "--cluster", database):
        assert ran.status == 1 and "Serving" not in ran.out
        assert 'the checkpoint of "main": purse.debt' in ran.err
        assert 'the records of "ada", "bob", "cy" and 2 more: purse.debt' in ran.err
    inn.edit("game.yaml", "name: inn", "name: inn\ndropped: [purse.debt]")
    assert cli("check", inn.folder, "--store", database).status == 0
    assert everything(database) == before
    assert inn.gold(database) == (1000, 999)


def test_one_value_that_no_longer_fits_is_found_among_many_players(inn, cli):
    inn.edit("prefabs/hero.yaml", "novice: {}}", "quests: {giver: map}}\nchildren: [{name: map}]")
    inn.fill(ada=5, bob=1000, bank=1)
    inn.serve()
    records = everything("inn.sqlite")["records"]
    with open_cluster("inn.sqlite", "inn") as cluster:
        cluster.backend.apply(
            GuardedWrite(writes={("records", f"p{n}"): records["ada"] for n in range(1200)})
        )
    overwrite("inn.sqlite", "records", "p7", records["ada"].replace(b'"data":[2]', b'"data":[2,2]'))
    inn.edit("cells/purse.json", '"default": 10', '"default": 10, "max": 100')
    places = [each["file"] for each in cli("check", inn.folder, "--store", "--json").json()["problems"]]
    assert places == ['the record of "bob"', 'the record of "p7"']


KEEPER = """
from cellengine import System

class Lot:
    pass

class Auction(System):
    def update_all(self):
        self.lots = (Lot(), 1)
"""


def test_the_attributes_of_systems_are_checked_too(inn, cli):
    (inn.folder / "systems").mkdir()
    (code := inn.folder / "systems/auction.py").write_text(KEEPER)
    inn.edit("game.yaml", "name: inn", "name: inn\nsystems: [Auction]")
    inn.fill()
    code.write_text(KEEPER.replace("Lot", "Bid"))
    assert 'the checkpoint of "main": Auction.lots' in cli("check", inn.folder, "--store").err
    code.write_text(KEEPER)
    stored = everything("inn.sqlite")["checkpoints"]["main"]
    overwrite("inn.sqlite", "checkpoints", "main", stored.replace(b"$tuple", b"$array"))
    assert inn.gold() == (1000, 10)


def test_an_older_game_does_not_take_a_newer_ones_data_for_damage(inn):
    inn.edit("game.yaml", "name: inn", "name: inn\nversion: 2")
    inn.fill()
    before = everything("inn.sqlite")
    inn.edit("game.yaml", "version: 2", "version: 1")
    assert ("newer version" in inn.serve().err, everything("inn.sqlite")) == (True, before)


@pytest.mark.parametrize("junk", [b"", b'{"format": "cellengine save"\xff'])
def test_a_damaged_checkpoint_is_set_aside(inn, junk):
    inn.fill()
    overwrite("inn.sqlite", "checkpoints", "main", junk)
    ran = inn.serve()
    assert (ran.status, "is damaged" in ran.err, inn.gold()) == (0, True, (1000, 10))
    assert list(everything("inn.sqlite")["set_aside"].values()) == [junk]


def test_a_damaged_database_is_listed_backed_up_and_restored(inn):
    inn.fill(ada=1000, bob=5)
    inn.store("backup", "monday")
    overwrite("inn.sqlite", "accounts", "ada", b"?")
    with inn.host() as host:
        with pytest.raises(cellengine.CellEngineError, match="refused"):
            inn.join(host, "ada")
        assert inn.join(host, "bob")
    for key in ("instances main", "players ada"):
        overwrite("inn.sqlite", *key.split(), b"?")
    assert inn.store("list", "--json").json()[0]["account"] == "damaged"
    assert (inn.store("restore", "monday").status, inn.gold()) == (0, (1000, 999))


def test_damage_spreads_neither_from_a_save_nor_into_one(inn):
    inn.fill("world.json.sqlite", ada=1000, bob=5)
    overwrite("world.json.sqlite", "records", "bob", b"\xff{")
    inn.serve("--save", "world.json")
    Path("world.json").write_bytes(cut := Path("world.json").read_bytes()[:-9])
    assert (inn.serve("--save", "world.json").status, Path("world.json.1.bak").read_bytes()) == (0, cut)
    assert (inn.serve("--load", "world.json").status, inn.gold()) == (0, (1000, 999))


def test_a_damaged_record_keeps_out_only_its_player(inn, cli):
    inn.fill(ada=1000, bob=5)
    overwrite("inn.sqlite", "records", "bob", b'{"format": 3}')
    assert 'the record of "bob": it is damaged' in cli("check", inn.folder, "--store").err
    with inn.host() as host:
        with pytest.raises(cellengine.CellEngineError, match="could not make"):
            inn.join(host, "bob")
        assert inn.join(host, "ada")
    assert everything("inn.sqlite")["records"]["bob"] == b'{"format": 3}'


@pytest.mark.parametrize("junk", [b"?", b'{"epoch": "one"}'])
def test_damaged_bookkeeping_is_made_again(inn, junk):
    inn.fill()
    for key in ("instances main", "players ada", "meta epoch", "seats/main x", "orders y", "receipts main"):
        overwrite("inn.sqlite", *key.split(), junk)
    assert (inn.serve().status, inn.gold()) == (0, (1000, 999))


@pytest.mark.parametrize(
    "edit",
    [
        "value = CAST(value AS TEXT) WHERE name != 'secret'",
        "value = x'' WHERE name IN ('secret', 'epoch')",
        "value = json_set(CAST(value AS TEXT), '$.note', 'junk') WHERE tbl = 'players'",
        "value = json_set(CAST(value AS TEXT), '$.name', 'attic/1') WHERE tbl = 'orders'",
    ],
)
def test_an_edit_with_sqlites_own_tools_stops_nobody(inn, edit):
    inn.add_instances("{town: {}, crypt: {on_demand: true}}")
    inn.fill()
    with open_cluster("inn.sqlite", "inn") as cluster:
        cluster.open_instance("crypt/1", "crypt")
    with closing(sqlite3.connect("inn.sqlite", isolation_level=None)) as database:
        database.execute(f"UPDATE rows SET {edit}")
    with inn.host() as host:
        world, avatar = inn.join(host, "ada")
        assert world.get(avatar, "purse").gold == 1000
        host.servers["town"].transfer(*host.servers["town"].clients, "crypt/2")
        host.step(8)
        assert {"town", "crypt/2"} <= host.servers.keys()


GROWN = """
cells: {transform: {}, purse: {gold: 1}, novice: {}, quests: {done: 2, giver: bag/map, tint: "#102030"}}
children:
  - {name: bag, children: [{name: map}, {cells: {purse: {gold: 3}}}]}
"""


def assert_grown(world, avatar):
    quests = world.get(avatar, "quests")
    assert (quests.done, quests.giver) == (2, world.find("bag/map", under=avatar))
    assert (world.get(avatar, "purse").gold, world.has(avatar, "novice")) == (1000, False)
    assert (len(world.children(avatar)), len(world.children(world.find("bag", under=avatar)))) == (1, 2)


def test_a_returning_player_gets_what_the_prefab_gained_and_not_what_they_lost(inn):
    with inn.host() as host:
        world, avatar = inn.join(host, "ada")
        world.get(avatar, "purse").gold = 1000
        world.remove(avatar, "novice")
    (inn.folder / "prefabs/hero.yaml").write_text(GROWN)
    with inn.host() as host:
        world, avatar = inn.join(host, "ada")
        assert_grown(world, avatar)
        world.remove(avatar, "quests")
        world.despawn(world.find("bag", under=avatar))
    inn.edit("prefabs/hero.yaml", "novice: {},", "novice: {}, velocity: {x: 4},")
    with inn.host() as host:
        world, avatar = inn.join(host, "ada")
        assert (world.has(avatar, "quests"), len(world.children(avatar))) == (False, 0)
        assert world.get(avatar, "velocity").x == 4


def test_so_does_one_whom_a_server_in_one_process_remembers(inn):
    with Server(cellengine.load(inn.folder).new_world()) as server:
        with server.connect_local("ada") as client:
            server.world.get(server.clients[client.id].avatar, "purse").gold = 1000
            server.world.remove(server.clients[client.id].avatar, "novice")
        server.step(3)
        server.world.save("world.json")
    (inn.folder / "prefabs/hero.yaml").write_text(GROWN)
    with Server(cellengine.load(inn.folder).load_world("world.json")) as server:
        assert_grown(server.world, server.clients[server.connect_local("ada").id].avatar)
