"""The client's WebSocket."""

import asyncio
import contextlib
import logging
import os
import ssl
import sys
import threading
import time
import urllib.request
from collections import deque
from concurrent.futures import Future, wait
from urllib.parse import urlsplit

from websockets.asyncio.client import ClientConnection, connect
from websockets.asyncio.server import broadcast
from websockets.exceptions import ConnectionClosed, InvalidProxy, InvalidURI, WebSocketException

from cellengine.core.errors import CellEngineError, error, show
from cellengine.net.transport.keys import address_of
from cellengine.net.transport.link import LOST, MESSAGE_COST
from cellengine.net.transport.loop_thread import LoopThread
from cellengine.net.transport.remote import is_loopback
from cellengine.net.transport.sockets import SELECT_SOCKETS

LARGEST_PACKET = 2**26
_UNREAD = 2**20
"""With this many bytes waiting for `poll`, reading pauses, so that the server sees the backlog."""
_QUIET = logging.Logger("cellengine.net.websockets", logging.CRITICAL)
_NO_PROXY = "To connect without it, put the server's host in the variable no_proxy."
_lock = threading.Lock()
_shared: dict[LoopThread, set["DialedLink"]] = {}
"""The open links of each socket thread."""
if hasattr(os, "register_at_fork"):  # A forked process has none of its parent's threads.
    os.register_at_fork(after_in_child=_shared.clear)


def _thread_for(link: "DialedLink") -> LoopThread:
    """Choose a link's thread. Clients share threads where possible, so that hundreds of bots are cheap."""
    with _lock:
        roomy = (each for each in _shared if sys.platform != "win32" or len(_shared[each]) < SELECT_SOCKETS)
        thread = next(roomy, None) or LoopThread("cellengine client sockets")
        _shared.setdefault(thread, set()).add(link)
        return thread


class DialedLink:
    """A `JoinedLink` over a WebSocket that opens in the background.

    If it cannot open, `ended` is set and `failure` says why.
    """

    def __init__(self, url: str, tls: ssl.SSLContext | None, timeout: float) -> None:
        self.ended: str | None = None
        self.failure: CellEngineError | None = None
        self.reached = False
        """Whether any server answered, even one with an untrusted certificate."""
        self._inbox: deque[tuple[float, bytes]] = deque()
        self._weight_in = self._weight_out = 0
        self._connection: ClientConnection | None = None
        self._early: list[bytes] = []
        """Messages sent before the socket opened. Only the socket thread uses this list."""
        self._closing: Future[None] | None = None
        self._io = _thread_for(self)
        neighbours = _shared[self._io]
        self._running = self._io.submit(self._run(url, tls, timeout))
        self._running.add_done_callback(lambda _: neighbours.discard(self))

    @property
    def round_trip(self) -> float:
        return self._connection.latency if self._connection else 0.0

    def receive(self) -> list[tuple[float, bytes]]:
        arrived = [self._inbox.popleft() for _ in range(len(self._inbox))]
        self._weight_out += sum(len(message) + MESSAGE_COST for _, message in arrived)
        return arrived

    def send(self, message: bytes) -> None:
        self._io.loop.call_soon_threadsafe(self._write, message)

    def close(self) -> None:
        self._closing = self._closing or self._io.submit(self._close())

    def wait_closed(self) -> None:
        """Wait up to a second, so that the close frame is sent before the process exits."""
        if self._closing is not None:
            wait([self._closing], 1)

    def abandon(self) -> None:
        self._io.loop.call_soon_threadsafe(self._abort)

    def _abort(self) -> None:
        self._running.cancel()
        self.ended = LOST
        if self._connection is not None:
            self._connection.transport.abort()

    async def _close(self) -> None:
        try:
            if self._connection is not None:
                await self._connection.close()
        finally:
            self._abort()

    def _write(self, message: bytes) -> None:
        if self._connection is None:
            self._early.append(message)
        elif self._connection.transport.get_write_buffer_size() > _UNREAD:
            self._connection.transport.abort()
        elif not self._connection.transport.is_closing():
            broadcast((self._connection,), message)

    async def _run(self, url: str, tls: ssl.SSLContext | None, timeout: float) -> None:
        try:
            self._connection = connection = await self._open(url, tls, timeout)
        except ssl.SSLCertVerificationError as failure:
            self.reached = True
            cause = f"the certificate of {show(url)} cannot be trusted: {failure.verify_message}"
            self.failure = error(cause, "If it is your own, pass it as --tls-ca.")
        except ImportError:
            cause = f"a SOCKS proxy is set for {show(url)}, and using one needs the package python-socks"
            self.failure = error(cause, f"Install that with pip. {_NO_PROXY}")
        except InvalidProxy as failure:
            # Do not quote the setting: it may contain a password.
            cause = f"the proxy that is set for {show(url)} cannot be used: {failure.msg}"
            self.failure = error(cause, f"Correct the setting. {_NO_PROXY}")
        except (InvalidURI, ValueError) as failure:
            cause = f"{show(url)} is not an address to join: {failure}"
            self.failure = error(cause, "Write ws://host:port, or wss://host:port for TLS.")
        except (OSError, WebSocketException, EOFError) as failure:
            why, fix = str(failure)[:200] or "there was no answer in time", "that the server is running."
            if _is_proxied(url):
                why, fix = f"by way of the proxy that is set, {why}", f"the proxy. {_NO_PROXY}"
            self.failure = error(f"cannot reach {show(url)}: {why}", f"Check the address, and {fix}")
        else:
            self.reached = True
            for message in self._early:
                self._write(message)
            await self._read(connection)
        finally:
            self.ended = LOST

    async def _open(self, url: str, tls: ssl.SSLContext | None, timeout: float) -> ClientConnection:
        connection = await _Direct(
            url,
            ssl=(tls or True) if url.lower().startswith("wss:") else None,
            proxy=_is_proxied(url) or None,
            compression=None,
            user_agent_header=None,
            logger=_QUIET,
            open_timeout=timeout,
            close_timeout=1,
            ping_interval=5,
            ping_timeout=10,
            max_size=LARGEST_PACKET,
        )
        # The pong arrives before the welcome, and gives the first measurement of latency.
        asyncio.ensure_future(await connection.ping()).add_done_callback(
            lambda pong: pong.cancelled() or pong.exception()
        )
        return connection

    async def _read(self, connection: ClientConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            while isinstance(message := await connection.recv(), bytes):
                self._weight_in += len(message) + MESSAGE_COST
                self._inbox.append((time.perf_counter(), message))
                while self._weight_in - self._weight_out > _UNREAD:
                    await asyncio.sleep(0.02)
        connection.transport.abort()


class _Direct(connect):
    """Follows no redirect, which would hand the player's credentials to another host."""

    def process_redirect(self, exc: Exception) -> Exception:
        return exc


def _is_proxied(url: str) -> bool:
    """Whether the system or the environment sets a proxy of a kind that websockets would use."""
    parts = urlsplit(url)
    kinds = {parts.scheme, "socks", "https", "http" if parts.scheme == "ws" else "https"}
    host = parts.hostname or ""
    if host == "localhost" or is_loopback(host) or kinds.isdisjoint(urllib.request.getproxies()):
        return False
    return not urllib.request.proxy_bypass(address_of(url).partition("/")[0])
