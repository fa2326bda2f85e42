"""Ways to find a player, and a client that does only what a test tells it to."""

import orjson

from cellengine.hosting.gateway import gateway_at
from cellengine.net.protocol.messages import Hello
from cellengine.net.transport import keys
from cellengine.net.transport.local import Conditions


def places(name, *hosts):
    """The instances whose worlds hold the player's avatar."""
    return [
        instance
        for host in hosts
        for instance, server in host.servers.items()
        for each in server.world.query("net_avatar").net_avatar.name
        if each == name
    ]


def player(server, name):
    (found,) = [each for each in server.clients.values() if each.name == name]
    return found


def body(server, name):
    return server.world.get(player(server, name).avatar, "transform")


def sword(server, name):
    return server.world.get(server.world.find("sword", under=player(server, name).avatar), "item")


def hear(world, event):
    heard = []
    world.subscribe(event, heard.extend)
    return heard


def set_database_clock(host, clock):
    """So that tickets expire when the test says, however slow the machine."""
    backend = host._cluster.backend
    read = backend.read
    backend.read = lambda keys: (clock(), read(keys)[1])


class Wire:
    """`said` has the newest message of each kind that is not a packet."""

    def __init__(self, gateway, **hello):
        self.link, self.said, self.packets = gateway.open_link(Conditions(), 0), {}, 0
        hello |= keys.sign(hello["name"], keys.IN_PROCESS) if hello.get("name") else {}
        self.link.send(Hello(gateway.schema.hash, **hello).write())

    @classmethod
    def following(cls, way):
        return cls(gateway_at(way["address"]), ticket=way["ticket"], instance=way["instance"])

    def step(self):
        for _, message in self.link.receive():
            if message[0] >= 0x80:
                self.said[message[0]] = orjson.loads(message[1:])
            else:
                self.packets += 1
