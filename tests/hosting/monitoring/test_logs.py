"""The log as JSON lines."""

import io
import logging
import sys
import threading
import warnings
from datetime import UTC, datetime

import orjson
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from cellengine import CellEngineWarning
from cellengine.hosting.monitoring import json_log, logging_for

log = logging.getLogger("cellengine.hosting")


def written(action):
    stream = io.StringIO()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        # The handlers of pytest itself raise for a record that cannot be formatted.
        patch.setattr(logging.getLogger(), "handlers", [])
        with json_log():
            action()
    return stream.getvalue()


def entries(action):
    return [orjson.loads(line) for line in written(action).splitlines()]


def test_a_line_has_its_keys_and_no_others():
    extra = {"event": "transferred", "player": "ada", "client": 3, "target": "caves", "ticket": "abc"}
    before = datetime.now(UTC).replace(microsecond=0)
    (entry,) = entries(lambda: log.info("%s left.", "ada", extra=extra))
    assert before <= datetime.fromisoformat(entry.pop("time")) <= datetime.now(UTC)
    assert entry.pop("pid") > 0
    del extra["ticket"]
    assert entry == {"level": "info", "logger": "cellengine.hosting", "message": "ada left.", **extra}


def test_what_is_logged_in_a_tick_names_the_instance():
    def action():
        with logging_for("town"):
            logging.getLogger("mygame").warning("inside")
            log.info("named", extra={"instance": "caves"})
        log.info("outside")

    assert [entry.get("instance") for entry in entries(action)] == ["town", "caves", None]


@given(st.text(st.characters(exclude_characters="@", exclude_categories=["Cs"])))
@example('"}\n{"level": "error\x1b[2J\u2028\x9b\x7f%s')
def test_any_text_stays_one_printable_line(text):
    line = written(lambda: log.info("%s", text, extra={"player": text}))
    assert line[:-1].isprintable() and line.endswith("\n")
    assert orjson.loads(line)["message"] == orjson.loads(line)["player"] == text


def test_a_lone_surrogate_is_spelt_out():
    assert entries(lambda: log.info("a\udc80"))[0]["message"] == "a\\udc80"


def test_the_login_of_a_url_is_left_out():
    url = "redis://ops:hun@ter2@store:6379/0"

    def action():
        log.error("at %s", url, extra={"reason": url}, exc_info=OSError(f"cannot reach {url}"))

    assert "hun" not in written(action) and "ter2" not in written(action)
    assert entries(action)[0]["message"] == "at redis://***@store:6379/0"


def test_warnings_and_dying_threads_and_bad_arguments_are_lines_too():
    def action():
        warnings.warn("mind the store", CellEngineWarning, stacklevel=1)
        thread = threading.Thread(target=lambda: 1 / 0)
        thread.start()
        thread.join()
        log.info("%d", "one")

    warning, failure, misfit = entries(action)
    assert (warning["level"], warning["message"]) == ("warning", "mind the store")
    assert failure["level"] == "error" and "ZeroDivisionError" in failure["exception"]
    assert "%d" in misfit["message"]


def test_a_closed_stream_is_no_failure_and_everything_is_put_back():
    def state():
        return warnings.showwarning, threading.excepthook, logging.root.handlers[:], log.getEffectiveLevel()

    before, closed = state(), io.StringIO()
    closed.close()
    with pytest.MonkeyPatch.context() as patch, json_log():
        patch.setattr(sys, "stderr", closed)
        log.info("unheard")
    assert state() == before
