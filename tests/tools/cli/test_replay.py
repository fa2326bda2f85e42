"""`run --record` and `cellengine replay`."""

from pathlib import Path

import cellengine


def test_a_run_and_a_loaded_run_replay(ball, cli):
    game = ball()
    done = cli("run", game, "--headless", "--ticks", 5, "--save", "a.json", "--record", "a")
    assert done.out.endswith("Wrote a\nWrote a.json\n")
    assert "replayed 5 ticks, and 6 hashes match" in cli("replay", game, "a").out
    cli("run", game, "--headless", "--ticks", 7, "--load", "a.json", "--save", "a.json", "--record", "b")
    assert cli("replay", game, "b", "--save", "b.json").status == 0
    assert cli("diff", game, "a.json", "b.json").status == 0


def test_a_difference_names_its_tick(ball_doing, cli):
    game, changed = ball_doing("pass"), ball_doing("ball.luck += self.tick == 6")
    cli("run", game, "--headless", "--ticks", 20, "--record", "a")
    done = cli("replay", changed, "a")
    assert done.status == 1 and "first differs at tick 7." in done.err
    cli("run", game, "--headless", "--ticks", 20, "--record", "a", "--hash-every", 5)
    assert "tick 10, as far as the recording tells: the hash before, at 5," in cli("replay", changed, "a").err


def test_a_run_that_raises_replays_to_the_same_line(ball_doing, cli):
    game = ball_doing("assert self.tick < 3")
    assert cli("run", game, "--headless", "--record", "a", "--hash-every", 2).status == 1
    done = cli("replay", game, "a")
    assert done.status == 2 and "AssertionError" in done.err and "tick 3" in done.err
    done = cli("replay", ball_doing("pass"), "a")
    assert done.status == 0 and "tick 3, which now completes" in done.out


def test_a_process_that_dies_leaves_a_usable_file(ball_doing, cli, start, finish):
    finish(start("run", ball_doing("self.tick == 4 and os._exit(9)"), "--headless", "--record", "a"))
    done = cli("replay", ball_doing("pass"), "a")
    assert done.status == 0 and "replayed 4 ticks" in done.out and "has no end" in done.err


def test_mistakes_cost_no_file(ball, cli):
    game = ball()
    Path("a").write_text("mine")
    for flags in (("--record", "a", "--load", "a"), ("--record", "a", "--save", "a"), ("--hash-every", 2)):
        assert cli("run", game, "--headless", "--ticks", 1, *flags).status == 1
    assert cli("replay", game, "a", "--save", "a").status == 2
    done = cli("replay", game, "a")
    assert (done.status, done.err.split(".")[0]) == (2, "a: this is not a cellengine replay")
    assert Path("a").read_text() == "mine"


def test_a_recording_neither_replaces_a_save_nor_is_replaced_by_one(ball, cli):
    run = "run", ball(), "--headless", "--ticks", 9
    cli(*run, "--save", "a.json")
    before = Path("a.json").read_bytes()
    for flags, words in (
        (("--record", "a.json"), "not a replay"),
        (("--record", "b.1.json", "--save", "b.json", "--autosave", 0.05), "older save"),
        (("--record", "b.2.json.gz", "--save", "b.json.gz", "--autosave", 0.05), "older save"),
        (("--record", "quick.json", "--saves", "."), "quick save"),
    ):
        done = cli(*run, *flags)
        assert done.status == 1 and words in done.err
    assert Path("a.json").read_bytes() == before
    assert cli(*run, "--record", "b.1.json", "--save", "b.json").status == 0


def test_no_output_replaces_a_file_of_the_game(ball, cli):
    game = Path(ball({"assets/notes.txt": "mine"}))
    run = "run", game, "--headless", "--ticks", 1
    cli(*run, "--record", "a")
    Path("link").symlink_to(game / "game.yaml")
    names = "game.yaml", "cells/ball.json", "prefabs/ball.yaml", "systems/drift.py", "assets/notes.txt"
    for path in (Path("link"), *(game / name for name in names)):
        before = path.read_bytes()
        assert [cli(*run, flag, path).status for flag in ("--save", "--record")] == [1, 1]
        assert "the game's own files" in cli("replay", game, "a", "--save", path).err
        assert path.read_bytes() == before
    assert cli(*run, "--save", game / "cells/new.json").status == 1
    assert cli(*run, "--save", game / "new.json").status == 0


def test_ticks_that_no_hash_follows_are_named(ball_doing, cli):
    broken, mended = ball_doing("assert self.tick < 50"), ball_doing("pass")
    for every, status, words in (
        (100, 2, "ticks 1 to 50 were"),
        (20, 0, "ticks 41 to 50 were"),
        (7, 0, "tick 50 was"),
    ):
        cli("run", broken, "--headless", "--record", "a", "--hash-every", every)
        done = cli("replay", mended, "a")
        assert done.status == status and f"{words} not checked" in done.err


def test_a_file_cut_before_any_ticks_hash_does_not_pass(ball, cli):
    game = ball()
    cli("run", game, "--headless", "--ticks", 3, "--record", "a")
    lines = Path("a").read_bytes().splitlines(keepends=True)
    for kept, status in ((2, 2), (3, 2), (4, 0)):
        Path("a").write_bytes(b"".join(lines[:kept]))
        done = cli("replay", game, "a")
        assert (done.status, "no tick was checked" in done.err) == (status, status == 2)
    cli("run", game, "--headless", "--ticks", 0, "--record", "a")
    assert cli("replay", game, "a").status == 0


def test_transient_fields_make_no_difference_after_a_restore(ball, cli):
    source = """
        from cellengine import System

        class Drift(System):
            cells = ["ball"]

            def update(self, ball):
                ball.luck += 1
                ball.steps += ball.luck
    """
    cell = {"steps": 0, "luck": {"type": "f64", "transient": True}}
    game = ball({"cells/ball.json": cell, "systems/drift.py": source})
    world = cellengine.load(game).new_world()
    with cellengine.Recording(world, "a", new=True):
        world.step(3)
        world.restore(world.snapshot())
        world.step()
    done = cli("replay", game, "a")
    assert (done.status, done.err) == (0, "") and "replayed 4 ticks" in done.out
