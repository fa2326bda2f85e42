"""`cellengine serve` for a game with instances."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from benchmarks import instances_stored
from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.monitoring import InstanceMeter, Monitor
from cellengine.net import connect
from cellengine.tools.cli.serve.processes import _Child, _Supervisor

WINDOWS = sys.platform == "win32"
# On Windows a signal from another process kills, so this one presses its own Ctrl-Break once a file exists.
BREAKING = """
import os, runpy, signal, sys, threading, time
def watch(path):
    while not os.path.exists(path):
        time.sleep(0.02)
    signal.raise_signal(signal.SIGBREAK)
threading.Thread(target=watch, args=[sys.argv.pop(1)], daemon=True).start()
runpy.run_module("cellengine", run_name="__main__")
"""


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--save", "a.json"], "is for one world"),
        (["--lease", "nan"], "above 0"),
        (["--processes", "--host", "0.0.0.0"], "--advertise"),
    ],
)
def test_flags_that_do_not_fit(realm, cli, flags, words, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("serve", realm.folder, *flags)
    assert (result.status, words in result.err, list(tmp_path.iterdir())) == (1, True, [])


def test_it_needs_nothing_but_the_game(realm, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("serve", realm.folder, "--port", 0, "--ticks", 2).status == 0
    again = cli("serve", realm.folder, "--port", 0, "--ticks", 2)
    assert re.fullmatch(r"Serving realm at ws://127.0.0.1:\d+\n", again.out)
    assert ("town is open: resumed" in again.err, (tmp_path / "realm.sqlite").exists()) == (True, True)


def test_the_instance_of_a_dead_process_is_unready_at_once(realm):
    monitor = Monitor(clock=lambda: 0.0)
    monitor.expect("town")
    InstanceMeter("town", 20, monitor.publish).report("running", players=3, database_up=True)
    child = _Child("town", None, process=SimpleNamespace(exitcode=-9), url="ws://127.0.0.1:1")
    assert monitor.why_unready() == []
    _Supervisor(realm, [child], monitor, 20)._handle_exit(child)
    assert (monitor.why_unready(), monitor.readings()[0].players) == (["town is waiting for its lease"], 0)


def test_a_weak_secret_is_named(realm, cli, store, monkeypatch):
    monkeypatch.setenv("CELLENGINE_TICKET_SECRET", "")
    result = cli("serve", realm.folder, "--cluster", store, "--port", 0, "--ticks", 1)
    assert (result.status, "CELLENGINE_TICKET_SECRET" in result.err) == (1, True)


def test_processes_restart_and_drain(realm, store, tmp_path, wait_for):
    flags = ["--processes", "--instance", "town", "--port", "0", "--cluster", store, "--log-format", "json"]
    log, stop = tmp_path / "log", tmp_path / "stop"

    def logged(event):
        lines = map(json.loads, log.read_text().split("\n")[:-1])
        return [line for line in lines if line.get("event") == event]

    program = ["-c", BREAKING, stop] if WINDOWS else ["-m", "cellengine"]
    command = [sys.executable, *program, "serve", realm.folder, *flags, "--lease", "600"]
    with log.open("w") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as served:
        try:
            url = served.stdout.readline().decode().split()[-1]
            child = int(re.search(r"process (\d+)", logged("started")[0]["message"])[1])
            os.kill(child, signal.SIGTERM if WINDOWS else signal.SIGKILL)
            wait_for(lambda: len(logged("opened")) == 2)
            with connect(realm, url, "ada", timeout=60) as client:
                (stop.touch if WINDOWS else served.terminate)()
                deadline = time.monotonic() + 60
                while client.connected and time.monotonic() < deadline:
                    client.poll()
                    time.sleep(0.01)
                assert client.reason == "town is closing"
            assert served.wait(60) == 0
        finally:
            served.kill()
    with open_cluster(store, "realm") as cluster:
        assert (
            instances_stored.locate(cluster, "ada").state,
            b"sword" in instances_stored.locate(cluster, "ada").record,
        ) == ("offline", True)
