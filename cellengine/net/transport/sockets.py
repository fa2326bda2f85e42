"""Opens listening sockets, and finds how many sockets the system lets one event loop hold."""

import contextlib
import socket
import sys

from cellengine.core.errors import error, show

SELECT_SOCKETS = 500
"""On Windows, `select` raises if it is given over 512 sockets. The event loop uses a few itself."""
_OTHER_FILES = 512
"""File descriptors reserved for the database, saves, assets and the game's own files."""


def most_sockets(wanted: int) -> int:
    """How many of `wanted` sockets can be opened, after raising the process's soft limit on open files."""
    if sys.platform == "win32":
        return min(wanted, SELECT_SOCKETS)
    import resource

    def within(limit: int) -> int:
        return wanted + _OTHER_FILES if limit == resource.RLIM_INFINITY else min(limit, wanted + _OTHER_FILES)

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if within(soft) < within(hard):
        # macOS has a ceiling of its own below an unlimited hard limit.
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (within(hard), hard))
    files = within(resource.getrlimit(resource.RLIMIT_NOFILE)[0])
    return min(wanted, max(files - _OTHER_FILES, files // 2))


def listen_on(
    host: str, port: int, fix: str = "Choose another host or port.", who: str = ""
) -> socket.socket:
    """A listening TCP socket. Raises CellEngineError, whose cause starts with `who`, if that fails."""
    # The system would take an empty host to mean every network.
    if not isinstance(host, str) or not host:
        raise error(f"{show(host)} is not a host", 'Give "127.0.0.1", or "0.0.0.0" for every network.')
    if not isinstance(port, int) or not 0 <= port <= 65535:
        raise error(f"{show(port)} is not a port", "Give a number up to 65535, or 0 for any free one.")
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, UnicodeError, TypeError) as failure:
        why = getattr(failure, "strerror", None) or failure
        raise error(f"{who}cannot listen at {show(host)}, port {port}: {why}", fix) from None
