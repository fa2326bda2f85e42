"""A client follows a transfer, and its world carries on."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.net.protocol.messages import REDIRECT, STAY, WATCH, write_object


def send_to(host, client, target):
    assert host.servers[client.instance].transfer(client.id, target)


def test_the_world_and_all_that_the_client_made_carry_on(hosting, run, hear, shown):
    host = hosting()
    client = host.connect_local("ada", latency=0.1)
    world, entered = client.world, hear(client.world, "instance_entered")
    run(host, client, ticks=20)
    screen, avatar = world.system("Screen"), client.avatar
    bar, camera = screen.bar, screen.camera

    def once():
        assert len(shown(client, "ff0000")) == len(shown(client, "ff00ff")) == 1 and client.avatar == avatar

    world.input.set("move", 0, -1)
    run(host, client, until=lambda: client.instance == "cave", each=once)
    assert world.world_position(camera)[:2] == pytest.approx(world.world_position(avatar)[:2], abs=10)
    run(host, client, ticks=30, each=once)
    assert client.world is world and world.system("Screen") is screen and world.alive(bar)
    assert world.query("camera").ids.tolist() == [camera] and world.get(camera, "camera").follow == avatar
    assert [(each.previous, each.instance) for each in entered] == [("", "west"), ("west", "cave")]
    assert screen.arrivals == ["west", "cave"] and screen.dt == 0.1 and world.game.tick_rate == 10
    assert not shown(client, "0000ff") + shown(client, "ffff00") and len(world.query("tile_map")) == 1
    assert "cave_map" in world.get(world.tiles("floor").entity, "tile_layer").file
    # The key is still down.
    (hero,) = host.servers["cave"].world.query("net_avatar")
    assert host.servers["cave"].world.get(hero, "velocity").y == -60


def test_prediction_uses_the_new_tick_rate_and_systems(hosting, run):
    host = hosting()
    client = host.connect_local("ada", latency=0.05)
    run(host, client, ticks=10)
    for target, blown in (("cave", True), ("east", False)):
        send_to(host, client, target)
        run(host, client, until=lambda target=target: client.instance == target)
        run(host, client, ticks=30)
        before, x = client.prediction.corrections, client.world.world_position(client.avatar)[0]
        client.world.input.set("move", 0, 0.1 if blown else -0.1)
        run(host, client, ticks=20)
        assert client.prediction.corrections == before
        assert (client.world.world_position(client.avatar)[0] > x) == blown
        assert (client.world.find("gloom") is not None) == blown
        assert ("Wind" in [each.name for each in client.world.systems]) == blown


def test_a_refusal_comes_with_its_reason(hosting, run, hear):
    host = hosting()
    first, second = host.connect_local("ada"), host.connect_local("bo")
    refusals = hear(second.world, "transfer_refused")
    send_to(host, first, "cave")
    run(host, first, second, until=lambda: first.instance == "cave")
    send_to(host, second, "cave")
    run(host, first, second, until=lambda: refusals)
    assert (refusals[0].to, refusals[0].code, refusals[0].avatar) == ("cave", "full", second.avatar)
    assert refusals[0].reason and second.instance == "west" and second.connected


def test_the_source_is_told_at_once_of_a_target_that_cannot_be_reached(hosting, run, hear, shown):
    host = hosting()
    client = host.connect_local("ada", latency=0.05)
    refusals = hear(client.world, "transfer_refused")
    client.world.input.set("move", -1, 0)
    run(host, client, ticks=10)
    avatar, client._session._open_link = client.avatar, None
    send_to(host, client, "cave")

    def once():
        assert len(shown(client, "ff0000")) == len(shown(client, "ff00ff")) == 1 and client.avatar == avatar

    run(host, client, ticks=30, until=lambda: refusals, each=once)
    assert refusals[0].code == "unreachable" and "cannot be reached" in refusals[0].reason
    run(host, client, ticks=20, each=once)
    (hero,) = (west := host.servers["west"].world).query("net_avatar")
    assert west.get(hero, "velocity").x == -60 and len(client.world.query("camera")) == 1


def test_commands_logins_and_reconnections_go_to_the_new_instance(hosting, run, hear):
    host = hosting()
    client = host.connect_local("ada")
    send_to(host, client, "cave")
    run(host, client, until=lambda: client.instance == "cave")
    avatar, waves = client.avatar, hear(host.servers["cave"].world, "wave")
    client.reconnect()
    run(host, client, ticks=10)
    client.command("wave")
    run(host, client, until=lambda: waves)
    assert client.avatar == avatar and len(client.world.query("camera")) == 1
    client.close()
    with pytest.raises(CellEngineError, match="not connected"):
        client.command("wave")
    host.step(10)
    again = host.connect_local("ada")
    run(host, again, until=lambda: again.avatar)
    assert again.instance == "cave" and again.world.game.tick_rate == 10 and again.world.find("gloom")


@pytest.mark.parametrize(
    "message",
    [
        write_object(REDIRECT, {"instance": "nowhere", "address": "", "ticket": ""}),
        write_object(REDIRECT, {"instance": "cave", "address": 5}),
        write_object(WATCH, {"instance": "east", "dx": "far"}),
        write_object(WATCH, {"instance": "east", "dx": 1e300}),
        write_object(0x9F, {"instance": "east"}),
        bytes([STAY]) + b"[",
    ],
)
def test_bad_directions_end_the_connection_with_a_reason(hosting, message):
    client = hosting().connect_local("ada")
    client._session.home.link.peer.send(message)
    client.poll()
    assert "malformed" in client.reason


@pytest.mark.parametrize("name", ["cave", None])
def test_the_client_of_a_plain_server_runs_the_systems_of_its_world(lands, run, name):
    game = lands.instance(name) if name else lands
    with cellengine.net.Server(game.new_world()) as server:
        client = server.connect_local("ada")
        run(server, client, until=lambda: client.avatar)
        assert (client.world.game, client.instance) == (game, name)
        assert (client.world.find("gloom") is not None) == (name == "cave")
        with ThreadPoolExecutor(1) as pool:
            joining = pool.submit(cellengine.net.connect, lands, server.listen(), "bob", timeout=60)
            while not joining.done():
                server.run(1)
        with joining.result() as remote:
            assert remote.world.game is game
