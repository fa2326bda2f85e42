"""Logins, checkpoints, fencing and drains."""

import pytest

from benchmarks import instances_stored
from cellengine import CellEngineError
from cellengine.hosting.database.client import DatabaseClient
from cellengine.net import Server
from cellengine.net.protocol.messages import GOODBYE, REDIRECT, WELCOME, Hello
from cellengine.net.transport.local import local_pair

from .players import Wire, body, places, player, sword


def go(host, client, until, *others):
    host.servers["town"].transfer(client.id, "caves")
    everywhere = (host, *others)
    until(lambda: places(client.name, *everywhere) == ["caves"], *everywhere, client)
    until(lambda: not host.servers["town"].clients, *everywhere, client)


def test_each_instance_ticks_at_its_own_rate(host):
    before = {name: server.world.tick for name, server in host.servers.items()}
    host.step(40)
    assert {name: each.world.tick - before[name] for name, each in host.servers.items()} == {
        "town": 40,
        "caves": 20,
    }


def test_a_new_host_resumes_the_worlds_and_sends_players_home(new_host, until):
    host = new_host()
    go(host, host.connect_local("ada"), until)
    caves = host.servers["caves"]
    sword(caves, "ada").gold, body(caves, "ada").x = 41, 333
    caves.world.despawn(caves.world.find("near"))
    assert host.close()
    again = new_host()
    resumed = again.servers["caves"]
    assert resumed.world.tick > caves.world.tick
    assert (places("ada", again), resumed.world.find("near"), resumed.world.find("sword")) == ([], None, None)
    again.connect_local("ada")
    assert (places("ada", again), sword(resumed, "ada").gold, body(resumed, "ada").x) == (["caves"], 41, 333)


def test_a_login_that_comes_while_instances_open_waits_for_its_own(new_host, until, monkeypatch):
    host = new_host()
    go(host, host.connect_local("ada"), until)
    host.close()
    again, pump = new_host(step=False), DatabaseClient.pump
    wire = Wire(again._gateway, name="ada")
    with monkeypatch.context() as patch:
        patch.setattr(DatabaseClient, "pump", lambda db: db.name == "caves" or pump(db))
        again.step(5)
    wire.step()
    assert (list(again.servers), wire.said) == (["town"], {})
    until(lambda: wire.said, again, wire)
    assert wire.said[REDIRECT]["instance"] == "caves"


def test_a_host_that_waits_for_anothers_lease_says_so(host, new_host):
    with pytest.raises(CellEngineError, match="no instance is open here yet"):
        new_host(step=False).connect_local("ada")


def test_a_second_login_leaves_one_player(host, until):
    first = host.connect_local("ada")
    go(host, first, until)
    sword(host.servers["caves"], "ada").gold = 41
    second = host.connect_local("ada")
    until(lambda: not first.connected, host, first, second)
    assert "connected again" in first.reason
    assert (places("ada", host), sword(host.servers["caves"], "ada").gold) == (["caves"], 41)


def test_an_avatar_that_died_does_not_come_back_from_an_older_record(host):
    client, town = host.connect_local("ada"), host.servers["town"]
    sword(town, "ada").gold = 41
    host.step(210)
    assert b"41" in instances_stored.locate(host._cluster, "ada").record
    town.world.despawn(player(town, "ada").avatar)
    client.close()
    host.connect_local("ada")
    assert sword(town, "ada").gold == 5


def test_a_paused_host_discards_its_world_and_cannot_write(new_host, until):
    paused = new_host("town", lease_seconds=0.2)
    client, town = paused.connect_local("ada"), paused.servers["town"]
    sword(town, "ada").gold = 41
    paused.step(210)
    sword(town, "ada").gold = 666
    heir = new_host("town")
    until(lambda: heir.servers, heir)
    heir.connect_local("ada")
    town.kick(client.id)
    until(lambda: not paused.servers, paused)
    assert (places("ada", paused, heir), sword(heir.servers["town"], "ada").gold) == (["town"], 41)
    assert b"666" not in instances_stored.locate(heir._cluster, "ada").record


def test_a_paused_dungeon_cannot_close_its_successor(new_host, until):
    paused = new_host("dungeon")
    paused.open_instance("dungeon/7")
    until(lambda: paused.servers, paused)
    paused.servers["dungeon/7"].world.emit("close_instance")
    paused.step()
    heir = new_host("dungeon")
    heir._cluster.revoke("dungeon/7")
    until(lambda: heir.servers, heir)
    until(lambda: not paused.servers, paused)
    heir.step(5)
    assert list(heir.servers) == ["dungeon/7"]


def test_a_world_that_keeps_failing_is_not_checkpointed(new_host):
    host = new_host()
    host.servers["caves"].world.spawn(bomb={})
    host.servers["town"].world.spawn(node={"name": "kept"})
    host.step(30)
    assert list(host.servers) == ["town"]
    host.close()
    again = new_host()
    again.step(30)
    assert not len(again.servers["caves"].world.query("bomb"))
    assert again.servers["town"].world.find("kept")


def test_a_drain_hands_players_to_the_fallback(new_host, until):
    town, caves = new_host("town"), new_host("caves")
    client = town.connect_local("ada")
    go(town, client, until, caves)
    sword(caves.servers["caves"], "ada").gold = 41
    caves.drain()
    late = Wire(caves._gateway, name="bob")
    until(lambda: caves.drained, caves, town, client, late)
    assert (late.said[GOODBYE]["code"], client.connected) == ("closed", True)
    assert sword(town.servers["town"], "ada").gold == 41


def test_a_drain_with_nowhere_to_go_saves_players(new_host, until):
    host = new_host()
    client = host.connect_local("ada")
    go(host, client, until)
    sword(host.servers["caves"], "ada").gold = 41
    host.drain()
    until(lambda: host.drained and not client.connected, host, client)
    assert client.reason == "caves is closing"
    again = new_host()
    again.connect_local("ada")
    assert sword(again.servers["caves"], "ada").gold == 41


def test_a_new_player_is_sent_to_the_entry_from_any_host(new_host, until):
    caves = new_host("caves")
    with pytest.raises(CellEngineError, match="refused"):
        caves.connect_local("ada")
    town, wire = new_host("town"), Wire(caves._gateway, name="ada")
    until(lambda: wire.said, caves, wire)
    arrived = Wire.following(wire.said[REDIRECT])
    until(lambda: arrived.said, town, arrived)
    assert arrived.said[WELCOME]["instance"] == "town"


def test_the_hook_guards_logins_and_a_false_ticket_does_not_get_round_it(new_host, until):
    host = new_host(authenticate=lambda name, credentials: credentials == "open")
    with pytest.raises(CellEngineError, match="not accepted"):
        host.connect_local("ada", "shut")
    wire = Wire(host._gateway, name="ada", ticket="1.e30=.AAAA", instance="town")
    until(lambda: wire.said, host, wire)
    assert (wire.said[GOODBYE]["code"], places("ada", host)) == ("ticket", [])
    go(host, host.connect_local("ada", "open"), until)


def test_a_plain_server_takes_no_ticket(realm):
    with Server(realm.new_world(), authenticate=lambda name, credentials: False) as server:
        served, joined = local_pair(server._clock.now, server._schema.options.limits, 100, 0)
        joined.send(Hello(server._schema.hash, "ada", ticket="any").write())
        server._login_queue.enter(served)
        server.step()
        assert (joined.receive()[0][1][0], len(server.clients)) == (GOODBYE, 0)


def test_guests_get_names_and_a_lost_connection_resumes(host, until):
    first, second = host.connect_local(), host.connect_local()
    assert first.name.startswith("guest-")
    assert first.name != second.name
    was = first.id
    first.reconnect()
    assert (first.id, len(host.servers["town"].clients)) == (was, 2)


def test_misuse(host, new_host):
    for call, message in [
        (lambda: host.servers["town"].step(), "belongs to a host"),
        (lambda: host.listen(), "before the first step"),
        (lambda: host.close_instance("town"), "always open"),
        (lambda: new_host("twon"), 'Did you mean "town"'),
        (lambda: new_host(lease_seconds=0), "not a time"),
        (lambda: new_host("town", step=False).listen("0.0.0.0"), "every network"),
        (lambda: new_host(step=False).listen(advertise="example.org"), "not an address"),
    ]:
        with pytest.raises(CellEngineError, match=message):
            call()
