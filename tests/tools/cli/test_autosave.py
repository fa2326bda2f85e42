"""`cellengine run --autosave`."""

import os
import signal

import pytest

# Each tick first lets the save under way finish, so that which ticks get saved does not depend on speed.
SETTLE = "[thread.join() for thread in threading.enumerate() if thread.name == 'autosave']"


def test_autosaves_rotate_beside_the_final_save(cli, ball_doing, saved):
    game = ball_doing(SETTLE)
    done = cli("run", game, "--headless", "--ticks", 130, "--save", "a.json", "--autosave", 0.5)
    assert (done.status, done.err) == (0, "")
    assert {name: saved(game, name)[0] for name in os.listdir()} == {
        "a.json": 130,
        "a.1.json": 90,
        "a.2.json": 60,
    }


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_run_leaves_its_last_autosave(ball_doing, start, finish, saved):
    game = ball_doing(f"{SETTLE}; ball.steps == 70 and signal.raise_signal(signal.SIGKILL)")
    done = finish(start("run", game, "--headless", "--save", "a.json", "--autosave", 1))
    assert done.status == -signal.SIGKILL
    assert saved(game, "a.json") == (60, 60)


def test_failing_autosaves_warn_once_and_the_game_goes_on(cli, ball_doing, saved):
    game = ball_doing(
        f"{SETTLE}; ball.steps == 0 and os.mkdir('a.json'); ball.steps == 5 and os.rmdir('a.json')"
    )
    done = cli("run", game, "--headless", "--ticks", 9, "--save", "a.json", "--autosave", 0.001)
    assert done.status == 0
    assert done.err.startswith("warning: an autosave failed: ")
    assert done.err.count("\n") == 1
    assert saved(game, "a.json") == (9, 9)
