"""Keeps LLVM's remarks off the terminal.

A loop that is given a vector width but stays scalar draws a remark on standard error, and llvmlite has no
switch for that. The loop is correct either way, so the remark would only puzzle users.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO

_STDERR = 2


@contextmanager
def without_remarks() -> Iterator[None]:
    """Hold standard error back, then pass on what is not a remark, such as another thread's output."""
    with ExitStack() as stack:
        with suppress(OSError):  # There may be no standard error, or nowhere to write.
            real = os.dup(_STDERR)
            stack.callback(os.close, real)
            held = stack.enter_context(tempfile.TemporaryFile())
            stack.callback(_release, held, real)
            os.dup2(held.fileno(), _STDERR)
        yield


def _release(held: IO[bytes], real: int) -> None:
    os.dup2(real, _STDERR)
    held.seek(0)
    with suppress(OSError), open(real, "wb", closefd=False) as stderr:
        stderr.writelines(line for line in held if not line.startswith(b"remark: "))
