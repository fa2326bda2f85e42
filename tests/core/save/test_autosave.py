import gc
import os
import threading

import pytest

from cellengine import Autosave, CellEngineError, History
from cellengine.app import autosave


def advance(world, saver, ticks):
    """Step and poll, letting each save end. Returns the ticks at which one began."""
    began = []
    for _ in range(ticks):
        world.step()
        if saver.poll():
            began.append(world.tick)
            saver._writer.join()
    return began


def ticks_in(game, folder):
    return {file.name: game.load_world(file).tick for file in folder.iterdir()}


@pytest.mark.parametrize("links", [True, False])
@pytest.mark.parametrize("ending", [".json", ".json.gz", ""])
def test_the_last_few_are_kept(game, busy, tmp_path, monkeypatch, ending, links):
    def refuse(*_):
        raise PermissionError

    if not links:
        monkeypatch.setattr(os, "link", refuse)
    with Autosave(busy, tmp_path / f"auto{ending}", every=2) as saver:
        assert advance(busy, saver, 11) == [7, 9, 11, 13, 15]
    assert ticks_in(game, tmp_path) == {f"auto{ending}": 15, f"auto.1{ending}": 13, f"auto.2{ending}": 11}
    with pytest.raises(CellEngineError, match="closed"):
        saver.poll()


def test_keeping_one(game, busy, path):
    with Autosave(busy, path, every=1, keep=1) as saver:
        advance(busy, saver, 3)
    assert ticks_in(game, path.parent) == {"a.json": 8}


def test_the_game_runs_on_while_the_captured_tick_is_written(game, busy, path, monkeypatch):
    go, state_of = threading.Event(), autosave.state_of
    monkeypatch.setattr(autosave, "state_of", lambda snapshot: go.wait(60) and state_of(snapshot))
    with Autosave(busy, path, every=1) as saver:
        busy.step()
        captured = busy.hash()
        assert saver.poll()
        assert advance(busy, saver, 10) == []
        assert not path.exists()
        go.set()
    assert game.load_world(path).hash() == captured


def test_a_rollback_does_not_put_the_next_save_off(busy, path):
    snapshot = busy.snapshot()
    busy.step(10)
    with Autosave(busy, path, every=2) as saver:
        busy.restore(snapshot)
        assert advance(busy, saver, 3) == [8]


def test_a_failure_is_raised_once_and_costs_no_older_save(game, busy, path, monkeypatch):
    def pieces(state):
        yield b"{"
        raise OSError(28, "No space left on device")

    saver = Autosave(busy, path, every=1, keep=2)
    advance(busy, saver, 2)
    with monkeypatch.context() as patch:
        patch.setattr(autosave, "save_pieces", pieces)
        advance(busy, saver, 1)
    with pytest.raises(CellEngineError, match="No space left"):
        saver.poll()
    assert ticks_in(game, path.parent) == {"a.json": 7, "a.1.json": 6}
    advance(busy, saver, 1)
    saver.close()
    assert ticks_in(game, path.parent) == {"a.json": 9, "a.1.json": 7}


def test_a_last_failure_is_raised_by_close_or_else_printed(busy, tmp_path, capsys):
    saver = Autosave(busy, tmp_path, every=1)
    advance(busy, saver, 1)
    with pytest.raises(CellEngineError, match="not an ordinary file"):
        saver.close()
    advance(busy, Autosave(busy, tmp_path, every=1), 1)
    gc.collect()
    assert capsys.readouterr().err.count("The last autosave failed") == 1


def test_a_process_that_ends_finishes_its_save_or_says_why_not(game_with, path, python):
    script = """
        import sys, cellengine
        sys.stderr = sys.stdout
        world = cellengine.load(sys.argv[1]).new_world()
        world.spawn_many(None, 100_000, transform={})
        savers = [cellengine.Autosave(world, path, every=1) for path in sys.argv[2:]]
        world.step()
        assert all([saver.poll() for saver in savers])
    """
    game = game_with({})
    assert "The last autosave failed" in python(script, game.folder, path, path.parent)
    assert len(game.load_world(path)) == 100_000


@pytest.mark.parametrize("options", [{"every": 0}, {"every": 0.5}, {"every": 1, "keep": 0}])
def test_bad_options(busy, path, options):
    with pytest.raises(CellEngineError, match="cannot be"):
        Autosave(busy, path, **options)


@pytest.mark.parametrize("name", ["a.json", "sub/../a.json", "a.1.json"])
def test_a_later_save_lands_after_the_autosave_in_flight(game, busy, path, monkeypatch, name):
    (path.parent / "sub").mkdir()
    busy.save(path)
    go, state_of = threading.Event(), autosave.state_of
    monkeypatch.setattr(autosave, "state_of", lambda snapshot: go.wait(60) and state_of(snapshot))
    with Autosave(busy, path, every=1) as saver:
        busy.step()
        assert saver.poll()
        busy.step()
        busy.save(path.with_name("other.json"))
        later = threading.Thread(target=busy.save, args=(path.parent / name,))
        later.start()
        later.join(0.3)
        go.set()
        later.join()
    assert game.load_world(path.parent / name).tick == 7


def test_what_is_no_world_or_no_path(game, busy, path):
    for make in (lambda: Autosave(game, path, every=1), lambda: History(game, 2)):
        with pytest.raises(CellEngineError, match="is not a world"):
            make()
    for use in (busy.save, game.load_world, lambda name: Autosave(busy, name, every=1)):
        with pytest.raises(CellEngineError, match="is not a file's path"):
            use("\0.json" if os.name == "nt" else "\ud800.json")  # Windows allows half a pair.
