"""A server and its clients in one process."""

import subprocess
import sys

import pytest

import cellengine
from cellengine import CellEngineError
from cellengine.net import Server

BARE = "name: bare\nnet:\n  replicate: {transform: [x, y]}\n"


@pytest.fixture(scope="module")
def bare(make_game):
    return make_game({"game.yaml": BARE})


def xs(client):
    return sorted(client.world.query("transform").transform.x.tolist())


def test_a_list_of_fields_is_all_that_a_game_needs(bare):
    world = bare.new_world()
    near, far = world.spawn(transform={"x": 3}), world.spawn(transform={"x": 300})
    server = cellengine.net.Server(world)
    client = server.connect_local()
    server.set_view(client.id, 0, 0, 10, 10)
    server.step()
    assert (client.poll(), xs(client), len(client.world), len(world)) == (1, [3], 1, 2)
    assert client.world.get(client.entity(server.net_id(client.id, near)), "transform").x == 3
    assert server.net_id(client.id, [near, far]).astype(bool).tolist() == [True, False]


def test_bytes_received_counts_every_byte_of_every_message(bare):
    server = Server(bare.new_world())
    client = server.connect_local()
    link, sent = server._sessions.by_id[client.id].link, []
    deliver, welcome = link.send, client.bytes_received
    link.send = lambda message: (sent.append(message), deliver(message))
    server.world.spawn_many(None, 50, transform={"x": 1})
    server.step(200)
    client.poll()
    assert welcome > 32 and client.bytes_received == welcome + sum(map(len, sent))
    assert [len(message) for message in sent[1:]] == [2] * 199


def test_the_send_rate_sets_how_many_packets_go(make_game):
    server = Server(make_game({"game.yaml": BARE + "  send_rate: 25\n"}).new_world())
    client = server.connect_local()
    server.step(60)
    client.poll()
    server.step(120)
    assert (client.poll(), client.server_tick) == (50, 180)


@pytest.mark.parametrize("start", [2**8, 2**16, 2**31, 2**32, 2**48])
def test_the_tick_counter_never_wraps(town, serve, play, start):
    world = town.new_world()
    world.store.tick = start - 5
    server = serve(world)
    client = server.connect_local(latency=0.04)
    client.world.input.set("move", 1, 0)
    play(server, client, ticks=20)
    assert client.server_tick == start + 13
    assert world.get(server.clients[client.id].avatar, "transform").x > 5


def arrivals(game, **conditions):
    server = Server(game.new_world())
    client, ticks = server.connect_local(**conditions), []
    for _ in range(100):
        server.step()
        client.poll()
        ticks.append(client.server_tick)
    return ticks


def test_latency_is_counted_in_steps_and_measured_by_the_server(bare, play):
    assert arrivals(bare, latency=0.05)[:6] == [0, 0, 0, 1, 2, 3]
    server = Server(bare.new_world())
    client = server.connect_local(latency=0.25)
    play(server, client, ticks=40)
    assert server.clients[client.id].latency == pytest.approx(0.5)


@pytest.mark.parametrize("conditions", [{"jitter": 0.1}, {"stall": 0.3, "stall_chance": 0.05}])
def test_jitter_and_stalls_follow_the_seed_and_keep_the_order(bare, conditions):
    first = arrivals(bare, seed=1, **conditions)
    assert first == arrivals(bare, seed=1, **conditions) != arrivals(bare, seed=2, **conditions)
    assert first == sorted(first) and len(set(first)) < 100


def test_a_restored_server_takes_its_clients_back_with_it(serve, play):
    server = serve()
    early = server.connect_local("early")
    play(server, early, ticks=3)
    snapshot, late = server.world.snapshot(), server.connect_local("late")
    early.world.input.set("move", 1, 0)
    server.step(200)
    play(server, early, late, ticks=3)
    server.world.restore(snapshot)
    early.world.input.set("move", 0, 0)
    play(server, early, late, ticks=10)
    assert early.connected and early.server_tick == late.server_tick == 13
    assert late.avatar and len(late.world.query("purse")) == 4
    assert server.world.get(server.clients[early.id].avatar, "transform").x < 10


def test_closing_tells_clients_and_frees_the_world(bare):
    world = bare.new_world()
    world.draw()
    hooks = world.hooks.of(cellengine.Hooks)
    with Server(world) as server:
        client = server.connect_local()
        with pytest.raises(CellEngineError, match="has a server already"):
            Server(world)
    client.poll()
    assert client.reason == "the server is closing" and world.hooks.of(cellengine.Hooks) == hooks
    with pytest.raises(CellEngineError, match="the server is closed"):
        server.step()
    assert Server(world).connect_local().id == client.id + 1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda server: server.set_view(9, 0, 0, 1, 1), "there is no client 9"),
        (lambda server: server.set_view(1, 0, 0, -1, 1), "half_width is -1"),
        (lambda server: server.set_view(1, radious=3), 'Did you mean "radius"'),
        (lambda server: server.connect_local(latency=float("nan")), "latency is nan"),
        (lambda server: server.connect_local(5), "not text"),
        (lambda server: server.emit("buy"), "not an event that goes to clients"),
        (lambda server: server.step(-1), "not a number of ticks"),
        (lambda server: server.listen(port=70_000), "not a port"),
        (lambda server: server.listen(""), "not a host"),
        (lambda server: server.listen(tls=True), "tls is True"),
    ],
)
def test_mistakes_are_explained(serve, call, message):
    server = serve()
    server.connect_local()
    with pytest.raises(CellEngineError, match=message):
        call(server)


def test_a_game_without_net_is_told_what_to_add(make_game):
    with pytest.raises(CellEngineError, match="not a networked game"):
        Server(make_game().new_world())


def test_importing_it_loads_no_sockets_and_no_gl():
    heavy = "{'websockets', 'moderngl', 'llvmlite'}"
    code = f"import sys, cellengine; cellengine.net.Server; print({heavy} & {{*sys.modules}})"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"
