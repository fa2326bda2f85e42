"""How many sockets the system lets one loop hold."""

import contextlib
import sys

SELECT_SOCKETS = 500
"""Python's `select` takes 512 on Windows, and raises if given more. The loop has a few of its own."""
_OTHER_FILES = 512
"""Left for the database, which each instance opens, and for saves, assets and the game's own files."""


def most_sockets(wanted: int) -> int:
    """As many of `wanted` as can be had. The process's soft limit on open files is raised to fit them."""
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
