"""Renaming, removing and syncing a file, made to mean the same on every operating system."""

import errno
import os
import sys
import time
from collections.abc import Callable

if sys.platform != "win32":
    import fcntl

_ACCESS_DENIED, _SHARING_VIOLATION = 5, 32
_PAUSES = (0.001, 0.004, 0.015, 0.03, *[0.05] * 19)
"""In seconds, one in all. Virus scanners, indexers and sync clients hold a file for less."""

_Path = str | os.PathLike[str]


def replace(source: _Path, target: _Path) -> None:
    """`os.replace`, which on Windows waits briefly for other programs to close either file."""
    _retry_while_in_use(lambda: os.replace(source, target))


def remove(path: _Path) -> None:
    """`os.unlink`, which waits as `replace` does."""
    _retry_while_in_use(lambda: os.unlink(path))


def is_in_use(failure: OSError) -> bool:
    """Whether Windows gives this error for a file that is open. It gives one for lack of permission too."""
    return getattr(failure, "winerror", None) in (_ACCESS_DENIED, _SHARING_VIOLATION)


def _retry_while_in_use(action: Callable[[], None]) -> None:
    for pause in _PAUSES:
        try:
            return action()
        except OSError as failure:
            if not is_in_use(failure):
                raise
        time.sleep(pause)
    return action()


def sync(descriptor: int) -> None:
    """Return once what was written would survive a power cut."""
    if sys.platform == "darwin":
        # There `fsync` leaves the data in the drive's cache. Network file systems offer nothing better.
        try:
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
        except OSError as failure:
            if failure.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):
                raise
    os.fsync(descriptor)
