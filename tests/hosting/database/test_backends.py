"""Real threads, processes and servers, and the mistakes that can be made in opening a store."""

import sqlite3
import subprocess
import sys
import threading
import time
import traceback
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import instances_stored
from cellengine import CellEngineError, CellEngineWarning
from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.hosting.database.client import DatabaseClient
from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.database.events import (
    Admitted,
    Cleared,
    Departed,
    Opened,
    Reason,
    Refused,
    Transferred,
)
from cellengine.hosting.database.shared_state import Timing

from .rig import Rig

CLAIMER = """
import sys
from cellengine.hosting.database.cluster import open_cluster
cluster, mine = open_cluster(sys.argv[1], sys.argv[2]), []
print(flush=True)
input()
while order := cluster.claim(sys.argv[3], ["dungeon"], mine, seconds=600):
    mine.append(order.name)
print(*mine)
"""


def until(db, kind):
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        for event in db.poll():
            if isinstance(event, kind):
                return event
        time.sleep(0.002)
    raise AssertionError(f"no {kind}")


def test_threads_and_processes_claim_each_launch_once(cluster, store):
    names = [f"crypt{number:02}" for number in range(20)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda name: cluster.open_instance(name, "dungeon"), names * 2))
    command = [sys.executable, "-c", CLAIMER, str(store), cluster.game]
    hosts = [subprocess.Popen([*command, host], stdin=-1, stdout=-1, text=True) for host in "ab"]
    for host in hosts:
        host.stdout.readline()
    with ThreadPoolExecutor(2) as pool:
        outputs = pool.map(lambda host: host.communicate("\n", timeout=60)[0], hosts)
    assert sorted(name for output in outputs for name in output.split()) == names


def test_instances_survive_a_killed_redis(new_redis):
    with new_redis() as server, open_cluster(server.url, "game") as cluster:
        timing = Timing(lease=600, ticket=600, patience=600, poll=0.005)
        town, caves = (DatabaseClient(cluster, name, name, timing=timing) for name in ("town", "caves"))
        until(town, Opened), until(caves, Opened)
        town.login("ann")
        until(town, Admitted)
        town.transfer("ann", "caves")
        until(town, Cleared)
        town.save(b"world", {"ann": b"sword"}, departing=["ann"])
        ticket = until(town, Departed).ticket
        town.login("bob")
        until(town, Admitted)
        server.kill()
        caves.redeem(ticket)
        town.transfer("bob", "caves")
        assert until(town, Refused).reason == Reason.UNAVAILABLE
        server.start()
        assert until(caves, Admitted).record == b"sword"
        until(town, Transferred)
        assert instances_stored.checkpoint(cluster, "town") == b"world"
        assert town.close(60)
        assert caves.close(60)


def test_an_agent_that_was_stopped_earlier_has_that_much_less_time_to_close():
    with open_cluster(":memory:", "game") as cluster:
        rig = Rig(cluster)
        db = rig.open("town")
        db.save(b"world", {})
        rig.down = True
        db.start()
        db.stop(0)
        assert not db.close(threading.TIMEOUT_MAX / 2)


def test_unsafe_settings_warn_and_passwords_stay_hidden(new_redis):
    with new_redis(("--requirepass", "hunter2", "--maxmemory-policy", "allkeys-lru")) as server:
        url = server.url.replace("redis://", "valkey://:hunter2@")
        needs = "appendonly yes, appendfsync always, maxmemory-policy noeviction"
        with pytest.warns(CellEngineWarning, match=needs) as caught:
            cluster = open_cluster(url, "game")
        with pytest.raises(CellEngineError, match="refused the login") as refused:
            open_cluster(url.replace("hunter2", "hunter3"), "game")
    with cluster, pytest.raises(DatabaseUnavailableError) as gone:
        instances_stored.instances(cluster)
    assert "hunter" not in f"{cluster} {caught[0].message} {refused.value} {gone.value}"


def test_safe_settings_do_not_warn(redis_server):
    with warnings.catch_warnings(action="error"):
        open_cluster(redis_server.url, "quiet").close()


@pytest.mark.parametrize(
    "form",
    [
        "redis://:hun/ter@{}",
        "redis://:hun#ter@{}",
        "reds://:hunter@{}",
        "redis:/:hunter@{}",
        "redis://:hunter@{}/one",
        "redis://:hunter@{}?db=hunter",
        "redis://{}?hunter=1",
    ],
)
def test_a_bad_url_is_refused_and_not_shown(redis_server, form):
    url = form.format(f"127.0.0.1:{redis_server.port}")
    with pytest.raises(CellEngineError, match="URL") as caught:
        open_cluster(url, "game")
    assert "hun" not in "".join(traceback.format_exception(caught.value))


def test_a_missing_client_names_the_extra(redis_server, monkeypatch):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(CellEngineError, match=r"cellengine\[cluster\]"):
        open_cluster(redis_server.url, "game")


def test_other_files_are_left_alone(tmp_path):
    (tmp_path / "notes").write_text("not a database, and long enough to tell")
    database = sqlite3.connect(tmp_path / "other")
    database.execute("CREATE TABLE mine (x)")
    database.close()
    for path in tmp_path / "notes", tmp_path / "other":
        before = path.read_bytes()
        with pytest.raises(CellEngineError, match=path.name):
            open_cluster(path, "game")
        assert path.read_bytes() == before


def test_many_can_create_one_file_at_once(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        clusters = list(pool.map(lambda _: open_cluster(tmp_path / "new" / "db", "game"), range(6)))
    assert len({cluster.backend.scan("meta")["secret"] for cluster in clusters}) == 1
    for cluster in clusters:
        cluster.close()


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda db: db.save(b"", {}), 'disagree about the player "ann"'),
        (lambda db: db.save(b"", {"ann": b"", "bob": b""}), 'disagree about the player "bob"'),
        (lambda db: db.save(b"", {"ann": b""}, departing=["ann"]), "not been cleared"),
        (lambda db: db.save(b"", {"ann": None}), "must be bytes"),
        (lambda db: db.login("a\nb"), "cannot name a player"),
        (lambda db: db.send("town", bytes(70000)), "at most"),
        (lambda db: Timing(lease=float("nan")), "not a time"),
        (lambda db: open_cluster(":memory:", "game", secret=b"short"), "too weak"),
    ],
)
def test_misuse(misuse, message):
    with open_cluster(":memory:", "game") as cluster:
        rig = Rig(cluster)
        db = rig.open("town")
        rig.join(db, "ann")
        with pytest.raises(CellEngineError, match=message):
            misuse(db)
        assert db.players == {"ann"}
