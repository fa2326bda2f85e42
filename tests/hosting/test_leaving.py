"""Logouts cost no checkpoint and lose nothing, and players cannot open rooms without end."""

import shutil

import pytest

import cellengine
from benchmarks import instances_stored
from cellengine import CellEngineError
from cellengine.hosting import Host, checkpoint, running
from cellengine.hosting.database.client import DatabaseClient
from cellengine.net.transport.local import Conditions

from .conftest import INSTANCES, NET
from .players import hear, places, player, sword


@pytest.fixture
def saves(monkeypatch):
    """The instance of each checkpoint."""
    made, save = [], DatabaseClient.save
    monkeypatch.setattr(
        DatabaseClient, "save", lambda self, *a, **k: made.append(self.name) or save(self, *a, **k)
    )
    return made


@pytest.fixture(scope="module")
def single(write_realm):
    net = NET | {"messages": None, "remember": True, "limits": {"clients": 2}}
    files = dict.fromkeys(["prefabs/town.yaml", "prefabs/caves.yaml"], "cells: {}")
    return cellengine.load(write_realm(files, net=net, instances=None, systems=[]))


@pytest.mark.parametrize("kind", ["realm", "single"])
def test_coming_and_going_makes_no_checkpoint(request, new_host, saves, kind):
    game = request.getfixturevalue(kind)
    host = new_host(game=game, checkpoint_seconds=600)
    server = next(iter(host.servers.values()))
    for visit in range(6):
        ada = host.connect_local("ada")
        assert sword(server, "ada").gold == 5 + visit
        sword(server, "ada").gold += 1
        # Every other login displaces her.
        if visit % 2:
            ada.close()
        host.connect_local(f"bot{visit}" * (visit % 2)).close()
        host.step(3)
    assert not saves
    host.close()
    again = new_host(game=game)
    again.connect_local("ada")
    assert sword(next(iter(again.servers.values())), "ada").gold == 11


@pytest.mark.parametrize(("ticks", "gold"), [(3, [5, 5]), (30, [0, 10])])
def test_a_crash_after_a_trade_and_a_logout_keeps_the_total(
    new_host, realm, store, saves, until, ticks, gold
):
    host = new_host(checkpoint_seconds=1)
    ada, _, town = host.connect_local("ada"), host.connect_local("bob"), host.servers["town"]
    saves.clear()
    until(lambda: "town" in saves, host)
    sword(town, "ada").gold, sword(town, "bob").gold = 0, 10
    ada.close()
    host.step(ticks)
    for file in list(store.parent.glob(f"{store.name}*")):
        if file.is_file():
            shutil.copy(file, file.with_name(f"crashed-{file.name}"))
    with Host(realm, store.with_name(f"crashed-{store.name}")) as again:
        for name in "town", "caves":
            again._cluster.revoke(name)
        for name in "ada", "bob":
            again.connect_local(name)
        assert [sword(again.servers["town"], name).gold for name in ("ada", "bob")] == gold


def test_a_login_at_another_host_and_a_full_instance_do_not_wait_for_the_next_checkpoint(
    new_host, write_realm, until
):
    game = cellengine.load(write_realm(instances=INSTANCES | {"town": {"capacity": 2}}))
    town, caves = (new_host(name, game=game, checkpoint_seconds=600) for name in ("town", "caves"))
    with town.connect_local("ada"):
        sword(town.servers["town"], "ada").gold = 9
    town.step(3)
    step, caves._gateway._step = caves._gateway._step, lambda: (town.step(), step())
    caves.connect_local("ada")
    assert sword(town.servers["town"], "ada").gold == 9
    for name in "bob", "cy", "dee":
        town.connect_local(name).close()
        town.step()
    assert town.servers["town"].world.tick < 200


def test_a_guest_is_forgotten_on_leaving_but_comes_back_after_a_restart(new_host, until):
    host = new_host(checkpoint_seconds=0.1)
    gone, kept = host.connect_local(), host.connect_local()
    sword(host.servers["town"], kept.name).gold = 9
    gone.close()
    host.step(10)
    host.drain()
    until(lambda: host.drained, host)
    again = new_host()
    assert instances_stored.locate(again._cluster, gone.name) is None
    with pytest.raises(CellEngineError, match="to give to guests"):
        again.connect_local(kept.name)
    link = again._gateway.open_link(Conditions(), 0)
    link.send(kept._connector._login.write())
    until(lambda: places(kept.name, again), again)
    assert sword(again.servers["town"], kept.name).gold == 9


def test_an_idle_guest_gives_way_in_a_full_instance(new_host, write_realm):
    net = NET | {"limits": {"idle_seconds": 1}}
    host = new_host(game=cellengine.load(write_realm(net=net, instances={"town": {"capacity": 1}})))
    guest = host.connect_local()
    with pytest.raises(CellEngineError, match="full"):
        host.connect_local("ada")
    host.step(25)
    assert host.connect_local("ada").connected and guest.poll() and "did nothing" in guest.reason


def test_a_player_who_keeps_leaving_a_large_world_waits_and_others_do_not(host, until, monkeypatch):
    def ticks_to_reach(client, target):
        began = town.world.tick
        host.servers[client.instance].transfer(client.id, target)
        until(lambda: client.instance == target and len(places(client.name, host)) == 1, host, ada, bob)
        host.step(3)
        return town.world.tick - began

    ada, bob, town = host.connect_local("ada"), host.connect_local("bob"), host.servers["town"]
    monkeypatch.setattr(running, "_DEPARTURE_BYTES_A_SECOND", len(checkpoint.capture(town.world)) / 5)
    trips = [(ada, "caves"), (ada, "town"), (bob, "caves"), (ada, "caves")]
    assert [ticks_to_reach(*transfer) > 40 for transfer in trips] == [False, False, False, True]


def test_rooms_are_limited_for_a_player_an_address_and_the_game(new_host, write_realm, until):
    instances = INSTANCES | {"dungeon": {"on_demand": True}}
    net = NET | {"limits": {"rooms_per_player": 1, "rooms": 5}}
    host = new_host(game=cellengine.load(write_realm(net=net, instances=instances)))
    town, clients = host.servers["town"], {}

    def goes(name, room, address=""):
        client = clients[name] = clients.get(name) or host.connect_local(name)
        here, target = host.servers[client.instance], f"dungeon/{room}"
        here.sessions.by_id[client.id].address = address
        refused = hear(client.world, "transfer_refused")
        here.transfer(player(here, name).id, target)
        until(lambda: refused or client.instance == target, host, client)
        assert not refused or (refused[0].code == "too_many_rooms" and target not in host.servers)
        return not refused

    assert goes("ada", 1, "192.0.2.1") and not goes("ada", 2)
    assert [goes(f"bot{each}", each, "192.0.2.1") for each in range(2, 6)] == [True, True, True, False]
    assert goes("ada", 2) and goes("bob", 5) and not goes("cy", 6) and player(town, "cy")
    host.close_instance("dungeon/1")
    until(lambda: len(instances_stored.launches(host._cluster)) == 4, host)
    assert goes("ada", 7)
