"""Decides which HTTP requests the inspector answers, and answers those for the page's own files."""

import hmac
import re
import secrets
from http import HTTPStatus
from pathlib import Path

from websockets.datastructures import Headers
from websockets.http11 import Request, Response

_PAGE = Path(__file__).with_name("page")
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
# Any port, as a tunnel may change it. It is the name that a rebound DNS record cannot forge.
_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:[0-9]{1,5})?")
_SOCKET = "socket"


class RequestFilter:
    """Every address starts with the run's token, so the page's relative links carry it."""

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self._files = {path.name: path for path in _PAGE.iterdir() if path.suffix in _TYPES}

    def answer(self, request: Request) -> Response | None:
        """None lets the request go on to open the WebSocket."""
        hosts, origins = request.headers.get_all("Host"), request.headers.get_all("Origin")
        if len(hosts) != 1 or not _HOST.fullmatch(hosts[0]):
            return _refusal(HTTPStatus.FORBIDDEN, "The inspector answers only as 127.0.0.1 or localhost.")
        token, slash, name = request.path.partition("?")[0].removeprefix("/").partition("/")
        if not hmac.compare_digest(token.encode("utf-8", "replace"), self.token.encode()):
            return _refusal(HTTPStatus.FORBIDDEN, "Open the whole address that this run printed.")
        if origins != [f"http://{hosts[0]}"] and (origins or name == _SOCKET):
            return _refusal(HTTPStatus.FORBIDDEN, "The inspector answers only its own page.")
        if not slash:
            return _response(HTTPStatus.FOUND, b"", {"Location": f"/{self.token}/"})
        if name == _SOCKET:
            return None
        if (path := self._files.get(name or "index.html")) is None:
            return _refusal(HTTPStatus.NOT_FOUND, "The inspector has no such file.")
        policy = (
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; "
            f"connect-src ws://{hosts[0]}; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
            "require-trusted-types-for 'script'"
        )
        headers = {"Content-Type": f"{_TYPES[path.suffix]}; charset=utf-8", "Content-Security-Policy": policy}
        return _response(HTTPStatus.OK, path.read_bytes(), headers)


def _refusal(status: HTTPStatus, text: str) -> Response:
    return _response(status, f"{text}\n".encode(), {"Content-Type": "text/plain; charset=utf-8"})


def _response(status: HTTPStatus, body: bytes, headers: dict[str, str]) -> Response:
    always = {
        "Content-Length": str(len(body)),
        "Connection": "close",
        "Cache-Control": "no-store",
        "Referrer-Policy": "no-referrer",
        "X-Content-Type-Options": "nosniff",
        "Cross-Origin-Resource-Policy": "same-origin",
    }
    return Response(status.value, status.phrase, Headers(always | headers), body)
