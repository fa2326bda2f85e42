"""Makes this process's writes to one file land in the order in which they were asked for."""

import os
import re
import threading
from pathlib import Path

_AGE = re.compile(r"\.[0-9]+(?=\.|$)")
_open: list["WriteTicket"] = []

if hasattr(os, "register_at_fork"):
    # A forked child does not have the threads that would end these tickets.
    os.register_at_fork(after_in_child=_open.clear)


class WriteTicket:
    """A place in the queue of writes to a file. Entering it, in any thread, waits for earlier tickets.

    "auto.1.json" shares a queue with "auto.json", since an autosave of that renames it.
    """

    def __init__(self, path: Path) -> None:
        beside = os.path.join(os.path.realpath(path.parent), _AGE.sub("", path.name))
        self.names = {os.path.realpath(path).casefold(), beside.casefold()}
        self.thread: int | None = None
        self.ended = threading.Event()
        _open.append(self)

    def __enter__(self) -> None:
        self.thread = threading.get_ident()
        try:
            queue = _open.copy()
            ahead = [ticket for ticket in queue[: queue.index(self)] if ticket.names & self.names]
            # Do not wait if this thread holds an earlier ticket, as in a nested write: that would deadlock.
            if all(ticket.thread != self.thread for ticket in ahead):
                for ticket in ahead:
                    ticket.ended.wait()
        except BaseException:
            self.end()
            raise

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self) -> None:
        if self in _open:
            _open.remove(self)
        self.ended.set()
