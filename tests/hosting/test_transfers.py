"""Moving players between instances."""

import time

import pytest

from benchmarks import instances_stored
from cellengine import CellEngineError
from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.net.protocol.messages import GOODBYE, LEAVING, REDIRECT, STAY, UNREACHED, WELCOME

from .players import Wire, body, hear, places, player, set_database_clock, sword


def test_a_transfer_moves_the_family_and_the_client_follows(host, until):
    client = host.connect_local("ada")
    town, caves = host.servers["town"], host.servers["caves"]
    left, joined = hear(town.world, "client_left"), hear(caves.world, "client_joined")
    sword(town, "ada").gold, sword(town, "ada").holder = 41, player(town, "ada").avatar
    assert town.transfer(client.id, "caves")
    assert not town.transfer(client.id, "caves")
    until(lambda: left and joined and client.world.game.tick_rate == 10 and client.avatar, host, client)
    assert places("ada", host) == ["caves"]
    assert (sword(caves, "ada").gold, sword(caves, "ada").holder) == (41, player(caves, "ada").avatar)
    assert (body(caves, "ada").x, body(caves, "ada").y) == (300, 300)
    assert (left[0].reason, left[0].avatar, joined[0].returning) == ("it went to caves", 0, True)
    assert client.connected


def test_a_portal_does_not_send_back_one_who_arrives_in_it(host, until):
    client = host.connect_local("ada")
    town, caves = host.servers["town"], host.servers["caves"]
    host.step(2)
    body(town, "ada").x = -100
    until(lambda: caves.clients and not town.clients, host, client)
    for _ in range(50):
        host.step()
        client.step()
    assert (places("ada", host), body(caves, "ada").x) == (["caves"], 700)
    body(caves, "ada").x = 600
    host.step(4)
    body(caves, "ada").x = 700
    until(lambda: town.clients, host, client)
    assert (body(town, "ada").x, body(town, "ada").y) == (30, 40)


def test_a_full_target_leaves_the_player_and_tells_both_sides(host, until):
    clients = [host.connect_local(name) for name in ("ada", "bob", "cy")]
    town = host.servers["town"]
    refused, told = hear(town.world, "transfer_refused"), hear(clients[2].world, "transfer_refused")
    sword(town, "cy").gold = 9
    for client in clients:
        town.transfer(client.id, "caves")
    until(lambda: refused and told and len(town.clients) == 1, host, *clients)
    assert [(each.name, each.to, each.code) for each in refused] == [("cy", "caves", "full")]
    assert (refused[0].avatar, told[0].reason) == (player(town, "cy").avatar, "the instance is full")
    assert (places("cy", host), sword(town, "cy").gold, body(town, "cy").x) == (["town"], 9, 1)


def frozen(host, until):
    wire = Wire(host._gateway, name="ada")
    until(lambda: WELCOME in wire.said, host, wire)
    town = host.servers["town"]
    sword(town, "ada").gold = 41
    town.transfer(wire.said[WELCOME]["client"], "caves")
    until(lambda: REDIRECT in wire.said, host, wire)
    assert (places("ada", host), wire.said[LEAVING]) == ([], {"instance": "caves"})
    return wire, town


def test_a_client_that_cannot_follow_is_put_back_and_its_ticket_is_void(host, until):
    wire, town = frozen(host, until)
    wire.link.send(bytes([UNREACHED]) + b"caves")
    until(lambda: STAY in wire.said, host, wire)
    late = Wire.following(wire.said[REDIRECT])
    until(lambda: late.said, host, late)
    assert (wire.said[STAY]["code"], late.said[GOODBYE]["code"]) == ("unreachable", "ticket")
    assert (places("ada", host), sword(town, "ada").gold) == (["town"], 41)


def test_an_avatar_that_the_game_respawned_meanwhile_gives_way_to_the_real_one(host, until):
    wire, town = frozen(host, until)
    town.world.spawn("hero", net_owner={"player": wire.said[WELCOME]["player"]}, net_avatar={"name": "ada"})
    wire.link.send(bytes([UNREACHED]) + b"caves")
    until(lambda: STAY in wire.said, host, wire)
    assert (places("ada", host), sword(town, "ada").gold) == (["town"], 41)


def test_a_host_that_is_stepped_by_hand_may_rest_for_longer_than_a_lease(new_host, until, monkeypatch):
    host = new_host(lease_seconds=10)
    client, town = host.connect_local("ada"), host.servers["town"]
    refused = hear(town.world, "transfer_refused")
    set_database_clock(host, lambda: time.time() + 60)
    for each in host.instances.values():
        monkeypatch.setattr(each.db._shared, "clock", lambda: time.monotonic() + 60)
    town.transfer(client.id, "caves")
    until(lambda: refused or not town.clients, host, client)
    assert places("ada", host) == ["caves"]


@pytest.mark.parametrize("head_start", [False, True])
def test_one_who_is_kicked_on_the_way_does_not_get_in_by_the_ticket(new_host, until, head_start):
    source, target = new_host("town"), new_host("caves")
    wire, town = frozen(source, until)
    town.kick(wire.said[WELCOME]["client"], "for cheating")
    late = Wire.following(wire.said[REDIRECT])
    until(lambda: late.said, *([] if head_start else [source]), target, late)
    until(lambda: GOODBYE in late.said, source, target, late)
    assert (WELCOME in late.said) == head_start
    assert late.said[GOODBYE]["code"] == ("kicked" if head_start else "ticket")
    until(lambda: instances_stored.locate(source._cluster, "ada").state == "offline", source, target)
    back = Wire((target if head_start else source)._gateway, name="ada")
    until(lambda: back.said, source, target, back)
    (place,) = places("ada", source, target)
    assert sword({**source.servers, **target.servers}[place], "ada").gold == 41


@pytest.mark.parametrize("how", ["transfer", "quit", "restart"])
def test_a_rider_is_no_part_of_the_avatar_that_carries_it(new_host, until, how):
    host = new_host()
    ada, bob, town = host.connect_local("ada"), host.connect_local("bob"), host.servers["town"]
    sword(town, "bob").gold, body(town, "ada").x = 41, 20
    town.world.set_parent(player(town, "bob").avatar, player(town, "ada").avatar)
    if how == "restart":
        host.close()
        host = new_host()
        town = host.servers["town"]
        host.connect_local("bob")
    else:
        town.transfer(ada.id, "caves") if how == "transfer" else ada.close()
        until(lambda: len(town.clients) == 1, host, ada, bob)
        host.step(2)
        assert body(town, "bob").x == 21
    host.connect_local("ada")
    assert (len(places("ada", host)), places("bob", host), sword(town, "bob").gold) == (1, ["town"], 41)


def test_a_ticket_works_once(host, until):
    wire, _ = frozen(host, until)
    first, second = Wire.following(wire.said[REDIRECT]), Wire.following(wire.said[REDIRECT])
    until(lambda: first.said and second.said and GOODBYE in wire.said, host, wire, first, second)
    assert (first.said[WELCOME]["instance"], second.said[GOODBYE]["code"]) == ("caves", "ticket")
    assert (places("ada", host), wire.said[GOODBYE]["code"]) == (["caves"], "transferred")


@pytest.mark.parametrize("logs_in_at_once", [False, True])
def test_a_client_that_quits_on_the_way_loses_nothing(new_host, until, logs_in_at_once):
    host = new_host(ticket_seconds=0.5)
    set_database_clock(host, lambda: host._time)
    wire, town = frozen(host, until)
    wire.link.close()
    until(lambda: logs_in_at_once or host.instances["town"].running.empty, host)
    host.connect_local("ada")
    host.step(5)
    assert (places("ada", host), sword(town, "ada").gold) == (["town"], 41)


def test_one_who_quits_as_a_transfer_starts_can_travel_later(host, until):
    client, town = host.connect_local("ada"), host.servers["town"]
    town.transfer(client.id, "caves")
    client.close()
    client = host.connect_local("ada")
    assert town.transfer(client.id, "caves")
    until(lambda: places("ada", host) == ["caves"], host, client)


def test_play_goes_on_while_the_store_is_away(host, until, monkeypatch):
    client, town = host.connect_local("ada"), host.servers["town"]
    refused = hear(town.world, "transfer_refused")

    def away(*_):
        raise DatabaseUnavailableError(*CellEngineError().problems)

    with monkeypatch.context() as patch:
        for method in ("read", "scan", "apply"):
            patch.setattr(host._cluster.backend, method, away)
        town.transfer(client.id, "caves")
        until(lambda: refused and client.server_tick > 30, host, client)
    assert (refused[0].code, places("ada", host)) == ("store_away", ["town"])
    host.step()
    town.transfer(client.id, "caves")
    until(lambda: places("ada", host) == ["caves"], host, client)


def test_a_bad_target_raises_for_a_caller_and_is_a_refusal_for_a_system(host, until):
    client, town = host.connect_local("ada"), host.servers["town"]
    for target, message in [
        ("cave", 'Did you mean "caves"'),
        ("dungeon", "dungeon/7"),
        ("caves/2", "only one"),
    ]:
        with pytest.raises(CellEngineError, match=message):
            town.transfer(client.id, target)
    refused = hear(town.world, "transfer_refused")
    town.world.emit("transfer", player=client.player, to="cave")
    assert until(lambda: refused, host)[0].code == "unknown"


def test_a_dungeon_opens_for_a_player_and_closes_when_empty(host, until):
    client, town = host.connect_local("ada"), host.servers["town"]
    host.step(2)
    body(town, "ada").y = 500
    until(lambda: places("ada", host) == ["dungeon/ada"] and not town.clients, host, client)
    dungeon = host.servers["dungeon/ada"]
    assert (dungeon.world.resource("this_instance").name, body(dungeon, "ada").y) == ("dungeon/ada", 2)
    client.close()
    until(lambda: "dungeon/ada" not in host.servers, host)
    assert (
        instances_stored.checkpoint(host._cluster, "dungeon/ada"),
        instances_stored.launches(host._cluster),
    ) == (None, [])
    host.connect_local("ada")
    assert places("ada", host) == ["town"]


@pytest.mark.parametrize("by_event", [False, True])
def test_closing_a_dungeon_hands_its_players_to_the_entry(host, until, by_event):
    client = host.connect_local("ada")
    assert host.open_instance("dungeon/7").result()
    host.servers["town"].transfer(client.id, "dungeon/7")
    until(lambda: places("ada", host) == ["dungeon/7"], host, client)
    if by_event:
        host.servers["dungeon/7"].world.emit("close_instance")
    else:
        host.close_instance("dungeon/7")
    until(lambda: "dungeon/7" not in host.servers, host, client)
    assert (places("ada", host), client.connected) == (["town"], True)


def test_messages_arrive_once_as_events(host, until):
    town, caves = (host.servers[name].world for name in ("town", "caves"))
    heard, bounced = hear(caves, "news"), hear(town, "message_undelivered")
    town.emit("news", to=["caves", "*", "nowhere", "dungeon/9", ""], text="héllo", number=[1, 2, 3, 4, 5])
    until(lambda: len(heard) >= 2 and len(bounced) >= 2, host)
    host.step(10)
    assert [(each.to, each.sender, each.text, each.number) for each in heard] == [
        ("", "town", "héllo", number) for number in (1, 2)
    ]
    assert [(each.to, each.code) for each in bounced] == [("nowhere", "unknown"), ("dungeon/9", "unknown")]
