"""The monitor's HTTP server: three read-only routes, served on their own threads."""

import contextlib
import socket
import socketserver
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client.exposition import choose_encoder

from cellengine.core.errors import error, printable
from cellengine.hosting.monitoring.meter import InstanceStats
from cellengine.hosting.monitoring.metrics import new_registry
from cellengine.net.transport.keys import address_at
from cellengine.net.transport.sockets import listen_on

_MOST_CONNECTIONS = 32
_TEXT = "text/plain; charset=utf-8"


class Endpoints(socketserver.ThreadingTCPServer):
    """Answers at `url` until closed. Raises CellEngineError if it cannot listen."""

    daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(
        self,
        host: str,
        port: int,
        readings: Callable[[], list[InstanceStats]],
        **probes: Callable[[], list[str]],
    ) -> None:
        if not host:
            raise error("the monitor has no host", 'Give "127.0.0.1", or "0.0.0.0" for every network.')
        listening = listen_on(host, port, "Choose another --monitor-host or --monitor-port.", "the monitor ")
        super().__init__(listening.getsockname(), _RequestHandler, bind_and_activate=False)
        self.socket.close()
        self.socket, self.registry = listening, new_registry(readings)
        self.probes = {f"/{name}": probe for name, probe in probes.items()}
        """For each path, the function that lists what is wrong."""
        self.url = f"http://{address_at(host, listening.getsockname()[1])}"
        self._open: list[socket.socket] = []
        threading.Thread(
            target=self.serve_forever, args=[0.1], name="cellengine monitor", daemon=True
        ).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for connection in self._open:
            _hang_up(connection)

    def process_request(self, request: Any, client_address: Any) -> None:
        # Drop the oldest connection. Refusing the newest would let idle ones fail a liveness probe.
        self._open = [each for each in self._open if each.fileno() >= 0]
        if len(self._open) >= _MOST_CONNECTIONS:
            _hang_up(self._open.pop(0))
        self._open.append(request)
        super().process_request(request, client_address)


class _RequestHandler(BaseHTTPRequestHandler):
    server: Endpoints
    timeout = 10
    error_content_type, error_message_format = _TEXT, "%(code)d\n"

    def handle(self) -> None:
        # A scraper that hangs up is not worth logging.
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case path if path in self.server.probes:
                self._verdict(self.server.probes[path]())
            case "/metrics":
                encode, kind = choose_encoder(self.headers.get("Accept", ""))
                self._answer(HTTPStatus.OK, encode(self.server.registry), kind)
            case _:
                self._answer(HTTPStatus.NOT_FOUND, b"The routes are /healthz, /readyz and /metrics.\n")

    do_HEAD = do_GET

    def _verdict(self, causes: list[str]) -> None:
        text = "".join(f"{printable(line)}\n" for line in causes or ["ok"])
        self._answer(HTTPStatus.SERVICE_UNAVAILABLE if causes else HTTPStatus.OK, text.encode())

    def _answer(self, status: HTTPStatus, body: bytes, kind: str = _TEXT) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Cache-Control", "no-store")
        self.send_header("X-Content-Type-Options", "nosniff")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def version_string(self) -> str:
        return "cellengine"

    def log_message(self, format: str, *args: Any) -> None:
        """Log nothing: probes come every few seconds, and would drown the log."""


def _hang_up(connection: socket.socket) -> None:
    with contextlib.suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)
