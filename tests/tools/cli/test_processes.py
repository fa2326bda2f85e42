"""What only a real process shows: resuming, signals, a terminal, and which libraries get loaded."""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path

import pytest

import cellengine

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and terminals")


def hang_ups(action):
    """The tests themselves may run under nohup."""
    return lambda: signal.signal(signal.SIGHUP, action)


def test_a_save_made_in_one_process_continues_exactly_in_another(ball, start, finish):
    game = ball()
    for flags in (["--ticks", 7], ["--ticks", 5, "--load", "a.json"]):
        assert finish(start("run", game, "--headless", "--save", "a.json", *flags)).status == 0
    unbroken = cellengine.load(game).new_world()
    unbroken.step(12)
    assert unbroken.game.load_world("a.json").hash() == unbroken.hash()


def test_a_headless_run_loads_no_gl_and_draws_no_bar_in_a_pipe(ball, start, finish, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    monkeypatch.setenv("FORCE_COLOR", "1")
    done = finish(start("run", ball(), "--headless", "--ticks", 3, "--save", "a.json"))
    assert done.status == 0
    assert all(line.startswith("import time:") for line in done.err.splitlines())
    imported = {line.split()[-1] for line in done.err.splitlines()}
    assert "numpy" in imported
    assert not {"moderngl", "glfw"} & imported


@posix
@pytest.mark.parametrize(
    ("name", "flags", "status"),
    [("SIGINT", [], 0), ("SIGTERM", [], 0), ("SIGHUP", [], 0), ("SIGTERM", ["--ticks", 99], 143)],
)
def test_a_signal_finishes_the_tick_and_writes(ball_doing, start, finish, saved, gl, name, flags, status):
    # Twice, as from a terminal and from a wrapper that forwards it.
    game = ball_doing(
        f"if ball.steps == 4: signal.raise_signal(signal.{name}); signal.raise_signal(signal.{name})"
    )
    flags = ["--headless", "--save", "a.json", "--screenshot", "a.png", *flags]
    done = finish(start("run", game, *flags, preexec_fn=hang_ups(signal.SIG_DFL)))
    assert (done.status, done.err) == (status, "")
    assert saved(game, "a.json") == (5, 5)
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


@posix
def test_another_ctrl_c_gets_out_of_a_tick_that_never_ends(ball_doing, start, finish, wait_for):
    process = start(
        "run", ball_doing("open('stuck', 'w').close(); time.sleep(600)"), "--headless", "--save", "a.json"
    )
    wait_for(Path("stuck").exists)
    wait_for(lambda: process.poll() is not None or process.send_signal(signal.SIGINT) or time.sleep(0.7))
    done = finish(process)
    assert done.status == 130
    assert 'drift.py", line 8' in done.err
    assert "Finishing the tick" in done.err
    assert not Path("a.json").exists()


@posix
@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_with_nothing_to_save_one_signal_leaves_a_tick_that_never_ends(
    ball_doing, start, finish, name, status
):
    done = finish(
        start("run", ball_doing(f"signal.raise_signal(signal.{name}); time.sleep(600)"), "--headless")
    )
    assert done.status == status


@posix
def test_a_terminal_gets_a_progress_bar_and_output_stays_apart(ball_doing, start, finish, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    screen, terminal = os.openpty()
    game = ball_doing("print('hello'); time.sleep(0.11)")
    process = start("run", game, "--headless", "--ticks", 3, stderr=terminal)
    os.close(terminal)
    shown = b""
    with suppress(OSError):  # Linux reports the end of a terminal as an error.
        while chunk := os.read(screen, 4096):
            shown += chunk
    os.close(screen)
    done = finish(process)
    assert done.status == 0
    assert set(re.findall(rb"(\d) of 3 ticks", shown)) == {b"0", b"1", b"2", b"3"}
    assert b"\x1b[?25h" in shown, "the cursor is shown again"
    assert done.out.startswith("hello\n" * 3 + "ball: ran 3 ticks")


@posix
def test_a_reader_that_has_left_costs_neither_the_save_nor_a_traceback(ball, start, finish, saved):
    reader, writer = os.pipe()
    os.close(reader)
    game = ball()
    done = finish(start("run", game, "--headless", "--ticks", 2, "--save", "a.json", stdout=writer))
    os.close(writer)
    assert (done.err, saved(game, "a.json")) == ("", (2, 2))


@posix
@pytest.mark.parametrize(("action", "ticks", "status"), [("SIG_DFL", 6, 129), ("SIG_IGN", 9, 0)])
def test_a_closed_terminal_costs_no_save_and_stops_no_nohup(
    ball_doing, start, finish, saved, wait_for, action, ticks, status
):
    # The game prints for two ticks between the loss of its terminal and the signal.
    game = ball_doing(
        "ball.steps == 3 and (open('up', 'w').close(), [*iter(lambda: os.isatty(1), False)]); "
        "print('hello'); time.sleep(0.05); ball.steps == 5 and signal.raise_signal(signal.SIGHUP)"
    )
    screen, terminal = os.openpty()
    options = {"stdout": terminal, "stderr": terminal, "preexec_fn": hang_ups(getattr(signal, action))}
    process = start("run", game, "--headless", "--ticks", 9, "--save", "a.json", **options)
    os.close(terminal)
    wait_for(Path("up").exists)
    os.close(screen)
    assert finish(process).status == status
    assert saved(game, "a.json") == (ticks, ticks)


@posix
def test_a_game_that_prints_to_a_reader_that_has_left_stops_and_saves(ball_doing, start, finish, saved):
    reader, writer = os.pipe()
    os.close(reader)
    game = ball_doing("print('hello', flush=True)")
    done = finish(start("run", game, "--headless", "--save", "a.json", stdout=writer))
    os.close(writer)
    assert (done.status, done.err, saved(game, "a.json")) == (0, "", (1, 1))
