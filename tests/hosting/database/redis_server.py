"""A redis-server of our own on loopback, which can be killed and started again on the same data."""

import socket
import subprocess
import time
from pathlib import Path

DURABLE = ("--appendonly", "yes", "--appendfsync", "always")


class RedisServer:
    def __init__(self, folder, options=DURABLE):
        self.folder, self.options, self.process = Path(folder), options, None
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"redis://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        """Return once it has loaded its data. Does nothing if it is running."""
        if self.process:
            return
        log = self.folder / "redis.log"
        command = [
            "redis-server",
            "--bind",
            "127.0.0.1",
            "--port",
            str(self.port),
            "--save",
            "",
            *self.options,
        ]
        with log.open("wb") as output:
            self.process = subprocess.Popen(command, cwd=self.folder, stdout=output, stderr=output)
        deadline = time.monotonic() + 60
        while b"Ready to accept connections" not in log.read_bytes():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"redis-server did not start:\n{log.read_text()}")
            time.sleep(0.005)

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()
            self.process = None
