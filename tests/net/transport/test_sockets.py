"""A server and its clients over real WebSockets on the loopback."""

import contextlib
import shutil
import socket
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect as open_socket

from cellengine import CellEngineError
from cellengine.net import connect
from cellengine.net.protocol.messages import Hello


@pytest.fixture
def beside(until):
    """Call something that blocks, while the server ticks."""

    def call(server, function, *arguments, **keywords):
        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(function, *arguments, **keywords)
            until(future.done, server.step)
        return future.result()

    return call


@pytest.fixture
def join(beside):
    with contextlib.ExitStack() as stack:
        yield lambda server, url, *arguments, **keywords: stack.enter_context(
            beside(server, connect, server.world.game, url, *arguments, **keywords)
        )


@pytest.fixture
def raw(until):
    """A bare WebSocket that has been admitted."""
    with contextlib.ExitStack() as stack:

        def admit(server, url, **options):
            count = len(server.clients)
            opened = stack.enter_context(open_socket(url, proxy=None, close_timeout=0, **options))
            opened.send(Hello(server._schema.hash).write())
            until(lambda: len(server.clients) > count, server.step)
            return opened

        yield admit


def plain(url):
    return socket.create_connection(("127.0.0.1", int(url.rpartition(":")[2])), timeout=60)


def test_a_client_plays_over_a_socket_and_says_goodbye(serve, join, until, hear):
    server = serve()
    url, left = server.listen(), hear(server.world, "client_left")
    client = join(server, url, "ada")
    receipts = hear(client.world, "receipt")
    client.command("buy", price=3)
    until(lambda: receipts and client.avatar and server.clients[client.id].latency, server.step, client.poll)
    client.close()
    until(lambda: left, server.step)
    assert url.startswith("ws://127.0.0.1:") and left[0].reason == "left"


def test_each_send_is_one_binary_message_and_nothing_is_compressed(serve, raw):
    server = serve()
    opened = raw(server, server.listen())
    assert "permessage-deflate" in opened.request.headers["Sec-WebSocket-Extensions"]
    assert "Sec-WebSocket-Extensions" not in opened.response.headers
    server.step(3)
    assert [opened.recv(60) for _ in range(5)][2:] == [b"\0\2"] * 3


def test_a_busy_port_and_a_silent_server_are_explained(serve, town):
    url = serve().listen()
    with pytest.raises(CellEngineError, match="cannot listen"):
        serve().listen(port=int(url.rpartition(":")[2]))
    with pytest.raises(CellEngineError, match=r"did not answer|no answer"):
        connect(town, url, timeout=0.1)
    with pytest.raises(CellEngineError, match="not an address to join"):
        connect(town, url.replace("ws", "http"))


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"timeout": None}, "timeout is"),
        ({"timeout": float("nan")}, "timeout is"),
        ({"tls": "cert.pem"}, "tls is"),
        ({"tls": ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)}, "has no TLS"),
    ],
)
def test_mistakes_in_connecting_are_explained(serve, town, options, complaint):
    with pytest.raises(CellEngineError, match=complaint):
        connect(town, serve().listen(), **options)


def test_tls_is_verified(serve, join, until, tmp_path, unavailable):
    if not shutil.which("openssl"):
        unavailable("openssl is not installed")
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out cert.pem -config own.cnf"
    # Not every openssl comes with a configuration.
    (tmp_path / "own.cnf").write_text(
        "[req]\nx509_extensions = ca\n[ca]\nbasicConstraints = critical,CA:true\n"
    )
    subprocess.run(["openssl", *make.split()], cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    server = serve(limits={"waiting": 2})
    url = server.listen(tls=context)
    with pytest.raises(CellEngineError, match="cannot be trusted"):
        join(server, url)
    with pytest.raises(CellEngineError, match="cannot reach"):
        join(server, url.replace("wss", "ws"))
    trusting = ssl.create_default_context(cafile=tmp_path / "cert.pem")
    clients = [join(server, url, tls=trusting) for _ in range(3)]
    until(lambda: clients[2].avatar, server.step, clients[2].poll)


def test_the_game_goes_on_while_a_login_hangs(serve, town, until):
    asked, release = threading.Event(), threading.Event()
    server = serve(authenticate=lambda *_: asked.set() or release.wait(), limits={"login_seconds": 60})
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(connect, server.world.game, server.listen(), timeout=60)
        until(asked.is_set, server.step)
        server.step(10)
        assert not server.clients
        release.set()
        until(future.done, server.step)
    with future.result() as client:
        assert client.id in server.clients


@pytest.mark.parametrize("limit", ["waiting", "waiting_per_address"])
def test_connections_that_say_nothing_are_limited_but_players_do_not_count(serve, join, until, limit):
    server = serve(limits={limit: 2, "login_seconds": 60})
    url = server.listen()
    for _ in range(3):
        join(server, url)
    with plain(url), plain(url), plain(url) as third:
        assert third.recv(1) == b""
    acceptor = server._login_queue.listeners[0].acceptor
    until(lambda: all(each.fileno() < 0 for each in acceptor.waiting))
    assert join(server, url).connected


def test_connections_that_say_nothing_time_out(serve, beside):
    server = serve(limits={"login_seconds": 0.3})
    url = server.listen()
    with plain(url) as mute, open_socket(url, proxy=None) as opened:
        assert b"no hello came in time" in beside(server, opened.recv, 60)
        assert mute.recv(1) == b""


def flood(opened):
    for _ in range(5000):
        opened.ping()


@pytest.mark.parametrize(
    ("abuse", "reason"),
    [
        (lambda opened: opened.send("text"), "messages are binary"),
        (lambda opened: opened.send(bytes(5000)), "more than 4,096 bytes"),
        (lambda opened: opened.send(b"\x7f"), "malformed"),
        (lambda opened: opened.socket.sendall(b"\xff" * 20), "rules of WebSocket"),
        (lambda opened: opened.send(iter([b""] * 5000)), "messages a second"),
        (flood, "messages a second"),
    ],
)
def test_abuse_drops_that_socket_alone(serve, raw, until, hear, abuse, reason):
    server = serve()
    url, left = server.listen(), hear(server.world, "client_left")
    raw(server, url, max_queue=None)
    with contextlib.suppress(ConnectionClosed):
        abuse(raw(server, url, max_queue=None))
    until(lambda: left, server.step)
    assert reason in left[0].reason and [each.connected for each in server.clients.values()] == [True]


def test_pings_count_against_a_client_only_within_one_spell_of_not_reading(serve, raw, until, hear):
    server = serve()
    opened, left = raw(server, server.listen(), max_queue=None), hear(server.world, "client_left")
    connection = server._sessions.by_id[1].link._connection
    for _ in range(3):
        connection.pause_writing()
        assert all(opened.ping().wait(60) for _ in range(60))
        connection.resume_writing()
    connection.pause_writing()
    with contextlib.suppress(ConnectionClosed):
        for _ in range(150):
            opened.ping()
    until(lambda: left, server.step)
    assert left[0].reason == "it sent pings and read no answers"


def test_a_socket_that_is_not_read_holds_little_and_is_dropped(serve, raw, until, hear):
    server = serve(limits={"backlog_bytes": 20_000, "drop_seconds": 0.5, "reconnect_seconds": 0})
    url, left = server.listen(), hear(server.world, "client_left")
    raw(server, url, max_queue=1)
    link, most = server._sessions.by_id[1].link, [0]
    server.world.spawn_many(None, 2000, transform={})
    movers = server.world.query("transform")

    def stir():
        movers.transform.x += 1
        server.step()
        most[0] = max(most[0], link._connection.transport.get_write_buffer_size())

    until(lambda: left, stir)
    assert most[0] < 100_000
    until(link._connection.transport.is_closing, server.step)


@pytest.mark.parametrize("noticed", [False, True])
def test_a_client_reconnects_whether_or_not_the_old_socket_is_known_dead(serve, join, beside, until, noticed):
    server = serve()
    client = join(server, server.listen())
    until(lambda: client.avatar, server.step, client.poll)
    player = server.clients[client.id]
    if noticed:
        client._session.home.link.abandon()
        until(lambda: not player.connected and not client.connected, server.step, client.poll)
    beside(server, client.reconnect)
    server.world.get(player.avatar, "purse").gold = 5
    until(
        lambda: client.avatar and client.world.get(client.avatar, "purse").gold == 5, server.step, client.poll
    )
    assert list(server.clients.values()) == [player] and player.connected
