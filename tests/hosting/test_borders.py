"""The server's side of seams."""

from cellengine.net.protocol.messages import GOODBYE, REDIRECT, UNWATCH, WATCH, WATCHING, WELCOME

from .players import Wire, body, hear, places


def at_the_border(host, until):
    wire = Wire(host._gateway, name="ada")
    until(lambda: WELCOME in wire.said, host, wire)
    host.step(8)
    wire.step()
    assert WATCH not in wire.said
    body(host.servers["town"], "ada").x = 990
    until(lambda: WATCH in wire.said, host, wire)
    return wire


def shown(server, welcome, *nodes):
    held = server.sessions.sender.held(welcome["client"])
    return [node for node in nodes if server.world.find(node) in held]


def test_a_watcher_sees_what_is_near_its_player_and_is_no_player(host, until):
    wire, town, caves = at_the_border(host, until), host.servers["town"], host.servers["caves"]
    joined, watcher = hear(caves.world, "client_joined"), Wire.following(wire.said[WATCH])
    welcome = until(lambda: watcher.said.get(WELCOME), host, watcher)
    assert (welcome["watch"], wire.said[WATCH]["dx"]) == (True, -1000)
    assert until(lambda: shown(caves, welcome, "near", "far"), host, watcher) == ["near"]
    body(town, "ada").x = 951
    until(lambda: not shown(caves, welcome, "near"), host, watcher)
    assert (joined, dict(caves.clients), UNWATCH in wire.said) == ([], {}, False)
    body(town, "ada").x = 900
    until(lambda: UNWATCH in wire.said and GOODBYE in watcher.said, host, wire, watcher)


def test_crossing_keeps_the_position_and_the_old_connection_watches(host, until):
    wire, town, caves = at_the_border(host, until), host.servers["town"], host.servers["caves"]
    body(town, "ada").x = 1003
    until(lambda: REDIRECT in wire.said, host, wire)
    arrived = Wire.following(wire.said[REDIRECT])
    until(lambda: WATCHING in wire.said, host, wire, arrived)
    assert (places("ada", host), body(caves, "ada").x, dict(town.clients)) == (["caves"], 3, {})
    heir = host.connect_local("bob")
    assert heir.player == wire.said[WELCOME]["player"]
    until(lambda: wire.packets > 200, host, wire, arrived, heir)
    assert (GOODBYE in wire.said, WATCH in arrived.said) == (False, False)
    view = town.sessions.sender.view(wire.said[WELCOME]["client"])
    assert (view.x, view.y) == (1003, 2)
