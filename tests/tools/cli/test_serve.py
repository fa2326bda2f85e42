"""`cellengine serve` and `cellengine join`."""

import signal

import pytest
from PIL import Image

import cellengine
from cellengine.net import connect

GAME = """
name: inn
systems: [Greet]
view: {size: [80, 60]}
net: {replicate: {transform: [x], guest: [visits]}, avatar: guest, remember: true, authenticate: inn.check}
"""
CODE = """
from cellengine import System

def check(name, credentials):
    return credentials == "open sesame"

class Greet(System):
    def update_all(self):
        self.world.scatter_add(self.read("client_joined").avatar, "guest", "visits", 1)
"""


@pytest.fixture(scope="module")
def inn(write_game):
    guest = 'cells: {guest: {}, transform: {}, sprite: {width: 20, height: 20, color: "#ff0000"}}'
    files = {"cells/guest.json": {"visits": {"type": "u8"}}, "prefabs/guest.yaml": guest}
    return write_game({"game.yaml": GAME, "systems/inn.py": CODE, **files})


def test_a_guest_is_drawn_and_is_known_again_after_a_restart(
    inn, start, finish, cli, wait_for, gl, monkeypatch
):
    flags = ("serve", inn, "--port", 0, "--save", "inn.json", "--resume", "--autosave", 0.1)
    server = start(*flags)
    url = server.stdout.readline().split()[-1]
    refused = cli("join", inn, url, "--headless", "--name", "ada")
    assert (refused.status, refused.err) == (1, "the server refused: the login was not accepted.\n")
    monkeypatch.setenv("CELLENGINE_CREDENTIALS", "open sesame")
    played = cli("join", inn, url, "--headless", "--name", "ada", "--ticks", 5, "--screenshot", "ada.png")
    assert played.status == 0 and Image.open("ada.png").getpixel((40, 30))[:3] == (255, 0, 0)

    game = cellengine.load(inn)
    with connect(game, url, "ada", "open sesame") as client:
        wait_for(client.poll)
        server.send_signal(signal.SIGTERM)
        ended = finish(server)
        wait_for(lambda: not client.poll() and client.reason)
    assert ended.status == 0 and "(ada) joined as player" in ended.err and "Traceback" not in ended.err
    assert client.reason == "the server is closing"

    server = start(*flags)
    with connect(game, server.stdout.readline().split()[-1], "ada", "open sesame") as client:
        wait_for(lambda: client.poll() and client.avatar)
        assert client.world.get(client.avatar, "guest").visits >= 2


def test_ticks_are_counted_from_what_was_loaded(inn, cli):
    assert cli("serve", inn, "--port", 0, "--ticks", 2, "--save", "a.json").status == 0
    ran = cli("serve", inn, "--port", 0, "--ticks", 3, "--load", "a.json", "--save", "b.json")
    assert "Serving inn at ws://127.0.0.1:" in ran.out and cellengine.load(inn).load_world("b.json").tick == 5


def test_a_tick_that_fails_is_not_saved(write_game, cli, tmp_path):
    broken = "from cellengine import System\nclass Greet(System):\n    def update_all(self):\n        1 / 0"
    game = write_game(
        {"game.yaml": "name: a\nsystems: [Greet]\nnet: {replicate: {}}", "systems/a.py": broken}
    )
    ran = cli("serve", game, "--port", 0, "--save", "a.json")
    assert ran.status == 1 and "ZeroDivisionError" in ran.err and "was not saved" in ran.err
    assert not list(tmp_path.glob("**/a.json"))


def test_local_plays_alone(inn, cli):
    ran = cli("join", inn, "local", "--headless", "--ticks", 3, "--credentials", "open sesame")
    assert ran.status == 0 and "1 entity" in ran.out


@pytest.mark.parametrize(
    ("command", "flags", "message"),
    [
        ("serve", ["--resume"], "--resume has no file"),
        ("serve", ["--tls-key", "k.pem"], "has no certificate"),
        ("serve", ["--tls-cert", "none.pem"], "none.pem: the certificate or its key cannot be used"),
        ("join", ["local", "--tls-ca", "c.pem"], "Start it with wss://"),
        ("join", ["nonsense", "--headless"], "not an address to join"),
    ],
)
def test_mistakes_have_no_traceback(inn, cli, command, flags, message):
    ran = cli(command, inn, *flags)
    assert ran.status == 1 and message in ran.err and "Traceback" not in ran.err
