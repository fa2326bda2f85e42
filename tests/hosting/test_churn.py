"""Random comings, goings and transfers never lose or copy a player."""

import random

from cellengine.net.protocol.messages import GOODBYE, REDIRECT, UNREACHED, WELCOME

from .players import Wire, places, set_database_clock, sword

NAMES = ("ada", "bob", "cy")


def test_players_stay_whole(new_host, until):
    host, chance = new_host(ticket_seconds=0.3), random.Random(3)
    set_database_clock(host, lambda: host._time)
    wires, gold = [], dict.fromkeys(NAMES, 5)
    for _ in range(250):
        for server in host.servers.values():
            for each in list(server.clients.values()):
                if each.avatar:
                    assert sword(server, each.name).gold == gold[each.name]
                    sword(server, each.name).gold = gold[each.name] = gold[each.name] + 1
                if chance.random() < 0.2:
                    server.transfer(each.id, chance.choice(["town", "caves", "dungeon/1"]))
                if chance.random() < 0.01:
                    server.kick(each.id)
        if chance.random() < 0.12:
            wires.append(Wire(host._gateway, name=chance.choice(NAMES)))
        for wire in list(wires):
            wire.step()
            if (way := wire.said.pop(REDIRECT, None)) and chance.random() < 0.8:
                wires.append(Wire.following(way))
            elif way and WELCOME in wire.said:
                wire.link.send(bytes([UNREACHED]) + way["instance"].encode())
            if GOODBYE in wire.said or chance.random() < 0.02:
                chance.choice([wire.link.close, wire.link.abandon])()
                wires.remove(wire)
        host.step()
        assert all(len(places(name, host)) <= 1 for name in NAMES)
    host.drain()
    until(lambda: host.drained, host)
    again = new_host()
    for name in NAMES:
        again.connect_local(name)
        (instance,) = places(name, again)
        assert sword(again.servers[instance], name).gold == gold[name] > 5
