"""`cellengine serve` as an orchestrator sees it: real processes, probes, JSON logs and SIGTERM."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

import cellengine
from benchmarks import instances_stored
from cellengine.hosting.database.cluster import open_cluster
from cellengine.net import connect

from ..database.redis_server import DURABLE, RedisServer

PASSWORD, SECRET, CREDENTIALS = "store-pass-3141", "ticket-secret-27182818", "login-word-1618"
NAME = 'a"}{"level": "error'
PLAIN = """
name: watched
tick_rate: 20
net: {avatar: hero, remember: true, replicate: {transform: [x, y], purse: [gold]}}
"""
INSTANCES = (
    "instances: {town: {checkpoint_seconds: 3600}, caves: {fallback: town, checkpoint_seconds: 3600}}\n"
)
FILES = {
    "prefabs/hero.yaml": "cells: {transform: {}, purse: {}}",
    "cells/purse.json": {"gold": {"type": "i32"}},
    "systems/earn.py": """
        from cellengine import System

        class Earn(System):
            cells = ["purse"]

            def update_all(self, purse):
                purse.gold += 1
    """,
}


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(folder, *flags, **variables):
            log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
            command = [sys.executable, "-m", "cellengine", "serve", folder, "--port", "0", *flags]
            process = subprocess.Popen(
                [*command, "--monitor-port", "0", "--log-format", "json"],
                cwd=tmp_path,
                env=os.environ | variables,
                stdout=subprocess.PIPE,
                stderr=stack.enter_context(log.open("w")),
                text=True,
            )
            stack.enter_context(process)
            stack.callback(process.kill)
            return SimpleNamespace(process=process, log=log)

        yield start


@pytest.fixture
def ready(fetch, wait_for):
    def wait(server):
        said = {}
        while len(said) < 2:
            words = server.process.stdout.readline().split()
            assert words, server.log.read_text()
            said.setdefault(words[0], words[-1])
        server.url, server.monitor = said["Serving"], said["Monitoring"]
        wait_for(lambda: fetch(server.monitor, "/readyz").status == 200)
        return server

    return wait


@pytest.fixture
def join(wait_for):
    """A client who has earned gold that no checkpoint holds yet."""
    with ExitStack() as stack:

        def call(game, server):
            client = stack.enter_context(connect(game, server.url, NAME, CREDENTIALS, timeout=60))
            wait_for(lambda: gold(client) >= 3)
            return client

        yield call


def gold(client):
    client.poll()
    return client.world.get(client.avatar, "purse").gold if client.avatar else 0


def stored_gold(game, cluster):
    world = game.new_world()
    (avatar,) = world.import_(json.loads(instances_stored.locate(cluster, NAME).record))
    return world.get(int(avatar), "purse").gold


def entries(server):
    text = server.log.read_text()
    assert [secret for secret in (PASSWORD, SECRET, CREDENTIALS) if secret in text] == []
    return [json.loads(line) for line in text.splitlines()]


def new_game(write_game, more=""):
    return cellengine.load(write_game({"game.yaml": f"{PLAIN}systems: [Earn]\n{more}", **FILES}))


def test_a_plain_server_is_watched_and_saves_on_sigterm(
    write_game, serve, ready, join, scrape, wait_for, tmp_path
):
    game = new_game(write_game)
    server = ready(serve(game.folder, "--save", "world.json"))
    client = join(game, server)
    wait_for(lambda: scrape(server.monitor)["cellengine_players", "watched"] == 1)
    assert scrape(server.monitor)["cellengine_tick_seconds_count", "watched"] > 0
    earned = gold(client)
    server.process.terminate()
    assert server.process.wait(60) == 0
    wait_for(lambda: client.poll() == 0 and not client.connected)
    assert "closing" in client.reason
    assert game.load_world(tmp_path / "world.json").query("purse").purse.gold[0] >= earned
    assert [entry["level"] for entry in entries(server) if NAME in entry["message"]] == ["info", "info"]


def test_one_monitor_covers_a_process_each(write_game, serve, ready, join, scrape, wait_for, tmp_path):
    game = new_game(write_game, INSTANCES)
    server = ready(serve(game.folder, "--processes"))
    client = join(game, server)
    wait_for(lambda: scrape(server.monitor)["cellengine_players", "town"] == 1)
    assert scrape(server.monitor)["cellengine_running", "caves"] == 1
    earned = gold(client)
    server.process.terminate()
    assert server.process.wait(60) == 0
    with open_cluster(tmp_path / "watched.sqlite", game.name) as cluster:
        assert (
            instances_stored.locate(cluster, NAME).state == "offline" and stored_gold(game, cluster) >= earned
        )
        assert not any(each.live for each in instances_stored.instances(cluster))
    opened = {entry["instance"]: entry["pid"] for entry in entries(server) if entry.get("event") == "opened"}
    assert opened.keys() == {"town", "caves"} and len(set(opened.values())) == 2


def test_a_drain_hands_players_over_and_waits_for_the_store(
    write_game, serve, ready, join, fetch, scrape, wait_for, unavailable, tmp_path
):
    if not shutil.which("redis-server"):
        unavailable("redis-server is not installed")
    game = new_game(write_game, INSTANCES.replace("{fallback", "{entry: true, fallback"))
    with RedisServer(tmp_path, (*DURABLE, "--requirepass", PASSWORD)) as redis:
        store = redis.url.replace("//", f"//:{PASSWORD}@")
        variables = {"CELLENGINE_CLUSTER": store, "CELLENGINE_TICKET_SECRET": SECRET}
        started = [
            serve(game.folder, "--instance", name, "--drain-seconds", "60", **variables)
            for name in ("town", "caves")
        ]
        town, caves = map(ready, started)
        client = join(game, caves)
        assert client.instance == "caves"
        earned = gold(client)

        caves.process.terminate()
        wait_for(lambda: gold(client) and client.instance == "town")
        assert gold(client) > earned and caves.process.wait(60) == 0
        wait_for(lambda: scrape(town.monitor)["cellengine_admissions_total", "town", "admitted"] == 1)

        redis.kill()
        wait_for(lambda: fetch(town.monitor, "/readyz").text == "town cannot reach the database\n")
        earned = gold(client)
        wait_for(lambda: gold(client) > earned)
        town.process.terminate()
        wait_for(lambda: fetch(town.monitor, "/readyz").text == "the host is draining\n")
        assert fetch(town.monitor, "/healthz").status == 200
        with pytest.raises(cellengine.CellEngineError, match="no new players"):
            connect(game, town.url, "late", timeout=60)
        redis.start()
        assert town.process.wait(60) == 0
        with open_cluster(store, game.name) as cluster:
            assert (
                instances_stored.locate(cluster, NAME).state == "offline"
                and stored_gold(game, cluster) > earned
            )

    (moved,) = (entry for entry in entries(caves) if entry.get("event") == "transferred")
    assert (moved["instance"], moved["player"], moved["target"]) == ("caves", NAME, "town")
    events = [entry["event"] for entry in entries(town) if "event" in entry]
    assert [each for each in events if each.startswith("store")][-2:] == ["store_away", "store_back"]
