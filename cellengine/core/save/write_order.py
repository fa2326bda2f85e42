"""Makes this process's writes to one file land in the order in which they were asked for."""

import os
import re
import threading
from pathlib import Path

_AGE = re.compile(r"\.[0-9]+(?=\.|$)")
_open: list["WriteTicket"] = []

if hasattr(os, "register_at_fork"):
    # The threads that would end these turns do not exist in a child.
    os.register_at_fork(after_in_child=_open.clear)


class WriteTicket:
    """A place in line, taken when it is made. Entering it, in any thread, waits for those ahead.

    "auto.1.json" shares a line with "auto.json", since an autosave of that moves it along.
    """

    def __init__(self, path: Path) -> None:
        beside = os.path.join(os.path.realpath(path.parent), _AGE.sub("", path.name))
        self._names = {os.path.realpath(path).casefold(), beside.casefold()}
        self._thread: int | None = None
        self._ended = threading.Event()
        _open.append(self)

    def __enter__(self) -> None:
        self._thread = threading.get_ident()
        try:
            line = _open.copy()
            ahead = [ticket for ticket in line[: line.index(self)] if ticket._names & self._names]
            # A write that is part of another, or interrupts it, would wait for itself.
            if all(ticket._thread != self._thread for ticket in ahead):
                for ticket in ahead:
                    ticket._ended.wait()
        except BaseException:
            self.end()
            raise

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self) -> None:
        if self in _open:
            _open.remove(self)
        self._ended.set()
