"""The log as one JSON object a line, on standard error."""

import contextlib
import json
import logging
import re
import sys
import threading
import traceback
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from datetime import UTC, datetime

_instance: ContextVar[str | None] = ContextVar("instance", default=None)

# Only these are copied from a record's `extra`, so that no library can put a ticket or a header in the log.
_KEYS = ("event", "instance", "player", "client", "target", "reason")
_URL_LOGIN = re.compile(r"(?<=://)[^\s/]+@")


@contextlib.contextmanager
def logging_for(instance: str) -> Iterator[None]:
    """Tag everything that this thread logs during the block with an instance's name."""
    before = _instance.set(instance)
    try:
        yield
    finally:
        _instance.reset(before)


class _JsonLines(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # ASCII alone, so that a user's text can neither end the line nor drive a terminal.
        line = json.dumps(_entry(record), ensure_ascii=True) + "\n"
        # Keep the game running even if the log's reader has gone.
        with contextlib.suppress(OSError, ValueError):
            sys.stderr.write(line)
            sys.stderr.flush()


def _entry(record: logging.LogRecord) -> dict[str, object]:
    try:
        message = record.getMessage()
    except Exception:
        message = f"{record.msg!r}, with arguments that do not fit"
    entry: dict[str, object] = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname.lower(),
        "logger": record.name,
        "pid": record.process,
        "message": _clean(message),
    }
    given = {"instance": _instance.get(), **vars(record)}
    for key in _KEYS:
        if (value := given.get(key)) is not None:
            entry[key] = value if type(value) is int else _clean(str(value))
    if record.exc_info and record.exc_info[1] is not None:
        entry["exception"] = _clean("".join(traceback.format_exception(record.exc_info[1])))
    return entry


def _clean(text: str) -> str:
    """Remove credentials from URLs, and escape lone surrogates, which strict JSON readers reject."""
    return _URL_LOGIN.sub("***@", text).encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def json_log() -> Iterator[None]:
    """During the block, write the engine's log, all warnings and errors, and thread failures as JSON."""
    root, engine, handler = logging.getLogger(), logging.getLogger("cellengine"), _JsonLines()

    def warn(message: Warning | str, *_: object, **__: object) -> None:
        engine.warning("%s", message)

    def thread_failed(failure: threading.ExceptHookArgs) -> None:
        engine.error("A thread failed.", exc_info=failure.exc_value)

    before = engine.level, warnings.showwarning, threading.excepthook
    root.addHandler(handler)
    engine.setLevel(logging.INFO)
    warnings.showwarning, threading.excepthook = warn, thread_failed
    try:
        yield
    finally:
        level, warnings.showwarning, threading.excepthook = before
        engine.setLevel(level)
        root.removeHandler(handler)
