"""Processes to kill: a Redis server, and forks of this process that answer calls."""

import multiprocessing
import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
PATIENCE = 60.0
FORK = multiprocessing.get_context("fork")


def wait_until(what: str, condition: Callable[[], T | None]) -> T:
    deadline = time.perf_counter() + PATIENCE
    while not (result := condition()):
        if time.perf_counter() > deadline:
            raise TimeoutError(f"it never happened that {what}")
        time.sleep(0.05)
    return result


def hold_port() -> socket.socket:
    """Bound and not listening, so that no outgoing connection takes the port while its server is dead."""
    held = socket.socket()
    held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    held.bind(("127.0.0.1", 0))
    return held


class Redis:
    """With the settings of docs/hosting/persistence.md. It restarts with the same port and data."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._held = folder, hold_port()
        self._port = self._held.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self._port}"

    def start(self) -> None:
        log = self._folder / "redis.log"
        options = f"--bind 127.0.0.1 --port {self._port} --appendonly yes --appendfsync always"
        with log.open("wb") as output:
            command = ["redis-server", *options.split(), "--save", ""]
            self._process = subprocess.Popen(command, cwd=self._folder, stdout=output, stderr=output)
        try:
            wait_until("Redis started", lambda: b"Ready to accept connections" in log.read_bytes())
        except BaseException:
            self.kill()
            raise

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()


class Child:
    """Runs `main(line)` in a fork, which starts at once, as all is imported and compiled already.

    Fork only from a process that has no threads.
    """

    def __init__(self, main: Callable[["Line"], object]) -> None:
        self._main = main

    def start(self) -> None:
        self._pipe, theirs = FORK.Pipe()
        self._process = FORK.Process(target=self._main, args=[Line(theirs)])
        self._process.start()
        theirs.close()

    def call(self, name: str, *arguments: object) -> Any:
        self._pipe.send((name, arguments))
        if not self._pipe.poll(PATIENCE):
            raise TimeoutError(f"there was no answer to {name}")
        return self._pipe.recv()

    def send_signal(self, number: signal.Signals) -> None:
        assert self._process.pid is not None
        os.kill(self._process.pid, number)

    def kill(self) -> None:
        """With SIGKILL. Raises if the process had failed by itself, which a restart must not hide."""
        self._process.kill()
        self._process.join()
        self._pipe.close()
        if self._process.exitcode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"a process failed by itself, with status {self._process.exitcode}")


class Line:
    """A child's end of the pipe."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe, self._parent = pipe, os.getpid()

    def answer(self, answerer: object, seconds: float) -> None:
        """Wait this long for a call, and make it on `answerer`. A child whose parent has gone ends here."""
        if os.getppid() != self._parent:
            os._exit(1)
        if self._pipe.poll(max(seconds, 0)):
            name, arguments = self._pipe.recv()
            self._pipe.send(getattr(answerer, name)(*arguments))
