"""Delays Ctrl-C until the end of a tick, so that interrupting a long run does not leave a tick half done."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

PATIENCE = 0.8
"""How many seconds a tick may go on after Ctrl-C before it is interrupted anyway."""


def interrupt_main_thread() -> None:
    """Send SIGINT to the main thread, as Ctrl-C does. Unlike `_thread.interrupt_main`, this also ends a
    sleep.
    """
    if sys.platform == "win32":
        signal.raise_signal(signal.SIGINT)
    else:
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGINT)


@contextmanager
def delaying_ctrl_c(stop: Callable[[], None]) -> Iterator[None]:
    """Ctrl-C calls `stop`, and raises KeyboardInterrupt once the block is over.

    If that takes too long, or Ctrl-C comes again, it raises at once. A program's own handler is left alone.
    """
    in_main = threading.current_thread() is threading.main_thread()
    if not in_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    timer: threading.Timer | None = None
    over = False

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal timer
        if timer is None:
            timer = threading.Timer(PATIENCE, interrupt_main_thread)
            stop()
            if not over:
                timer.start()
        elif not over:
            raise KeyboardInterrupt

    signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        over = True
        if timer is not None and timer.is_alive():
            timer.cancel()
            timer.join()
        if signal.getsignal(signal.SIGINT) is handle:
            signal.signal(signal.SIGINT, signal.default_int_handler)
    if timer is not None:
        raise KeyboardInterrupt
