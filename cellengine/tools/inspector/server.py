"""The inspector's server: a thread that answers each page's requests, and sends nothing unasked."""

import asyncio
import logging
import socket
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import orjson
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode

from cellengine.core.errors import CellEngineError, error, show
from cellengine.tools.inspector.request_filter import RequestFilter

Reply = tuple[Any, bytes]
"""Plain data, and a picture's file or nothing."""
Answer = Callable[[str, dict[str, Any]], Awaitable[Reply]]

MOST_BYTES, MOST_PAGES = 2**20, 8
_MOST_WAITING, _CLOSING_SECONDS = 16, 1.0

# A refused or broken connection is no news for the game's terminal.
_QUIET = logging.Logger(__name__, logging.CRITICAL)


class PageServer:
    """A request is `{id, ask, with}`. A reply is `{id, result}` or `{id, error}`, a line feed and a file."""

    def __init__(self, port: int, answer: Answer) -> None:
        if type(port) is not int or not 0 <= port <= 65535:
            raise error(f"{show(port)} is not a port", "Give 1 to 65535, or 0 for any free one.")
        try:
            listener = socket.create_server(("127.0.0.1", port))
        except OSError as failure:
            cause = f"the inspector cannot listen on port {port} ({failure.strerror})"
            raise error(cause, "Choose another, or 0 for any free one.") from None
        self._filter, self._answer = RequestFilter(), answer
        self.port: int = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/{self._filter.token}/"
        self._pages: set[ServerConnection] = set()
        self._ending: Future[dict[str, str]] = Future()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener)), name="inspector", daemon=True
        )
        self._thread.start()

    def close(self, failure: str, unsaved: str) -> None:
        """Tell the pages that the game has ended, why if it failed, and where unsaved changes are."""
        if not self._ending.done():
            self._ending.set_result({"ended": failure, "unsaved": unsaved})
            self._thread.join(5 * _CLOSING_SECONDS)

    async def _serve(self, listener: socket.socket) -> None:
        server = await serve(
            self._serve_page,
            sock=listener,
            process_request=lambda _, request: self._filter.answer(request),
            compression=None,
            server_header=None,
            max_size=MOST_BYTES,
            max_queue=4,
            # A game at a breakpoint holds this thread up too, and its page should still be there after it.
            ping_timeout=None,
            logger=_QUIET,
        )
        last_message = _packed(await asyncio.wrap_future(self._ending))
        server.close(close_connections=False)
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSING_SECONDS):
                await asyncio.gather(*(_send_and_close(page, last_message) for page in self._pages))
        for page in self._pages:
            page.transport.abort()

    async def _serve_page(self, page: ServerConnection) -> None:
        if len(self._pages) >= MOST_PAGES:
            await page.close(CloseCode.TRY_AGAIN_LATER, f"{MOST_PAGES} pages are open already.")
            return
        self._pages.add(page)
        # A page that reads no replies soon has none of its requests read.
        room, replies = asyncio.Semaphore(_MOST_WAITING), set[asyncio.Task[None]]()
        try:
            with suppress(ConnectionClosed):
                async for message in page:
                    if (request := _request(message)) is None:
                        await page.close(CloseCode.POLICY_VIOLATION, "That is not a request.")
                        break
                    await room.acquire()
                    replies.add(reply := asyncio.create_task(self._reply(page, *request)))
                    reply.add_done_callback(replies.discard)
                    reply.add_done_callback(lambda _: room.release())
        finally:
            self._pages.discard(page)
            for reply in replies:
                reply.cancel()

    async def _reply(self, page: ServerConnection, number: int, ask: str, given: dict[str, Any]) -> None:
        try:
            result, file = await self._answer(ask, given)
            message = _packed({"id": number, "result": result}, file)
        except Exception as failure:
            message = _packed({"id": number, "error": describe(failure)})
        with suppress(ConnectionClosed):
            await page.send(message)


def describe(failure: BaseException) -> str:
    """What went wrong, as text that UTF-8 can hold."""
    named = "" if isinstance(failure, CellEngineError) else f"{type(failure).__name__}: "
    text = "\n".join([f"{named}{failure}", *getattr(failure, "__notes__", ())])
    return text[:10_000].encode("utf-8", "replace").decode()


def _request(message: str | bytes) -> tuple[int, str, dict[str, Any]] | None:
    with suppress(orjson.JSONDecodeError):
        match orjson.loads(message):
            case {"id": int(number), "ask": str(ask), "with": dict(given)}:
                return number, ask, given
    return None


def _packed(header: dict[str, Any], file: bytes = b"") -> bytes:
    return b"\n".join([orjson.dumps(header, option=orjson.OPT_SERIALIZE_NUMPY), file])


async def _send_and_close(page: ServerConnection, last_message: bytes) -> None:
    with suppress(ConnectionClosed):
        await page.send(last_message)
        await page.close()
