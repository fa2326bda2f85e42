"""Which database `serve` uses, and what it does with saves."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import cellengine
from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.database.locks import InstanceLocks
from cellengine.net import connect


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    def go():
        (tmp_path / "elsewhere").mkdir()
        monkeypatch.chdir(tmp_path / "elsewhere")

    return go


def test_it_goes_on_from_another_directory_after_a_move_and_a_rename(inn, elsewhere, tmp_path):
    inn.fill()
    assert inn.serve().status == 0
    elsewhere()
    assert f"The database is {tmp_path / 'inn.sqlite'}" in inn.serve().err
    inn.folder = Path(shutil.move(inn.folder, tmp_path / "moved"))
    assert "resumed" in inn.serve().err
    inn.edit("game.yaml", "name: inn", "name: tavern")
    refused = inn.serve()
    assert (refused.status, "add was: inn" in refused.err) == (1, True)
    inn.edit("game.yaml", "name: tavern", "name: tavern\nwas: inn")
    assert "resumed" in inn.serve().err
    assert (list(Path().iterdir()), inn.gold(tmp_path / "inn.sqlite")) == ([], (1000, 999))


def test_a_copy_of_the_game_has_a_database_of_its_own(inn, elsewhere, tmp_path):
    inn.serve()
    elsewhere()
    inn.folder = Path(shutil.copytree(inn.folder, tmp_path / "copy"))
    said = inn.serve().err
    assert ("Another copy" in said, "open: new" in said, Path("inn.sqlite").exists()) == (True, True, True)


def test_another_programs_file_of_that_name_is_left_alone(inn):
    with closing(sqlite3.connect("inn.sqlite")) as other:
        other.execute("CREATE TABLE mine (x)")
    before = Path("inn.sqlite").read_bytes()
    assert "served 1 tick; 2 entities at tick 1." in inn.serve().out
    assert ("at tick 2." in inn.serve().out, Path("inn.sqlite").read_bytes()) == (True, before)


def test_a_second_server_is_refused_unless_it_is_a_standby(inn):
    with open_cluster("inn.sqlite", "inn") as cluster, InstanceLocks(cluster, ["main"]):
        refused = inn.serve()
        assert (refused.status, "another server runs" in refused.err) == (1, True)
        inn.add_instances("{main: {}}")
        assert inn.serve("--cluster", "inn.sqlite").status == 0


def test_a_kill_loses_only_the_last_moments_and_the_next_server_need_not_wait(inn, wait_for):
    inn.fill("world.json.sqlite")
    flags = ["--save", "world.json", "--lease", "600"]
    assert inn.serve(*flags).status == 0
    command = [sys.executable, "-m", "cellengine", "serve", inn.folder, "--port", "0", *flags]
    with subprocess.Popen(
        [*command, "--checkpoint-seconds", "0.1"], stdout=-1, stderr=-3, text=True
    ) as server:
        try:
            url = server.stdout.readline().split()[-1]
            with connect(cellengine.load(inn.folder), url, "bob", timeout=60):
                wait_for(lambda: "purse" in inn.store("show", "bob", "--cluster", "world.json.sqlite").out)
                server.kill()
        finally:
            server.kill()
    assert "resumed" in inn.serve(*flags).err
    saved = cellengine.load(inn.folder).load_world("world.json")
    assert sorted(saved.query("net_record").net_record.name) == ["ada", "bob"]


def test_starting_again_without_resume_keeps_the_save(inn):
    inn.fill("world.json.sqlite")
    inn.serve("--save", "world.json")
    Path("world.json.sqlite").unlink()
    inn.serve("--save", "world.json")
    assert inn.gold("world.json.sqlite") == (1000, 999)
    assert not list(Path().glob("*.bak"))


def test_a_save_that_was_put_back_is_loaded_and_the_database_is_kept(inn):
    inn.fill("world.json.sqlite")
    inn.serve("--save", "world.json")
    shutil.copy("world.json", "monday.json")
    inn.fill("world.json.sqlite", bank=5, ada=6)
    inn.serve("--save", "world.json")
    shutil.copy("monday.json", "world.json")
    assert "kept as world.json.sqlite.1.bak" in inn.serve("--save", "world.json", "--resume").err
    assert (inn.gold("world.json.sqlite"), inn.gold("world.json.sqlite.1.bak")) == ((1000, 999), (6, 5))


def test_load_starts_from_its_save_and_replaces_no_other_world(inn):
    cellengine.load(inn.folder).new_world().save("start.json")
    inn.fill()
    for _ in range(2):
        assert "at tick 1." in inn.serve("--load", "start.json").out
    refused = inn.serve("--load", "start.json", "--cluster", "inn.sqlite")
    assert (refused.status, "holds a world already" in refused.err) == (1, True)
    assert "at tick 1." not in inn.serve("--load", "start.json", "--resume").out
    assert inn.gold() == (1000, 999)


def test_a_save_in_place_of_which_another_was_loaded_is_kept(inn):
    cellengine.load(inn.folder).new_world().save("start.json")
    inn.serve("--save", "world.json", "--ticks", 5)
    inn.serve("--load", "start.json", "--save", "world.json")
    game = cellengine.load(inn.folder)
    assert (game.load_world("world.json").tick, game.load_world("world.json.1.bak").tick) == (1, 5)


def test_autosaves_hold_the_players_who_are_away(inn):
    inn.fill("world.json.sqlite")
    assert inn.serve("--save", "world.json", "--autosave", 0.02, "--ticks", 60).status == 0
    older = cellengine.load(inn.folder).load_world("world.1.json")
    assert (0 < older.tick < 64, list(older.query("net_record").net_record.name)) == (True, ["ada"])


def test_a_save_carries_the_accounts(inn):
    with inn.host("world.json.sqlite") as host:
        inn.join(host, "ada", "correct horse")
    inn.serve("--save", "world.json")
    inn.serve("--load", "world.json")
    with inn.host() as host:
        with pytest.raises(cellengine.CellEngineError, match="refused"):
            inn.join(host, "ada", "guess")
        assert inn.join(host, "ada", "correct horse")


@pytest.mark.parametrize(("remember", "name"), [("false", "ada"), ("true", "")])
def test_guests_and_players_of_a_game_that_does_not_remember_start_anew(inn, remember, name):
    inn.edit("game.yaml", "remember: true", f"remember: {remember}")
    inn.fill(**{name: 1000})
    assert inn.gold(name=name) == (10, 999)


def test_one_world_has_no_cells_or_names_of_instances(inn):
    (inn.folder / "cells/transfer.json").write_text('{"$kind": "event", "amount": 0}')
    with inn.host() as host:
        client = host.connect_local()
        host.servers["main"].world.emit("transfer", amount=3)
        host.step(2)
        assert (client.instance, client.name, client.poll() > 0) == (None, "", True)


@pytest.mark.parametrize("inside", ["project", "project/inn"])
def test_a_database_that_moves_along_with_its_game_is_found(inn, tmp_path, monkeypatch, inside):
    inn.folder = Path(shutil.move(inn.folder, tmp_path / "project/inn"))
    monkeypatch.chdir(tmp_path / inside)
    inn.serve()
    monkeypatch.chdir(tmp_path)
    inn.folder = Path("project").rename("moved") / "inn"
    assert "resumed" in inn.serve().err


def test_a_database_inside_the_game_is_found_on_another_machine(inn):
    inn.fill(inn.folder / "inn.sqlite")
    assert "resumed" in inn.serve().err


def test_a_copy_of_a_game_that_has_moved_does_not_take_its_database(inn, elsewhere, tmp_path):
    inn.serve()
    inn.folder = Path(shutil.move(inn.folder, tmp_path / "moved"))
    inn.serve()
    elsewhere()
    inn.folder = Path(shutil.copytree(inn.folder, tmp_path / "copy"))
    assert "open: new" in inn.serve().err


def test_two_games_of_one_name_keep_their_own_in_each_others_directories(inn, elsewhere, tmp_path):
    first = inn.folder
    inn.serve()
    elsewhere()
    inn.folder = Path(shutil.copytree(first, tmp_path / "copy"))
    inn.serve()
    inn.folder = first
    assert f"The database is {tmp_path / 'inn.sqlite'}" in inn.serve().err
    # A new edition, in a folder of its own, goes on from what is in the working directory.
    inn.folder = Path(shutil.copytree(first, tmp_path / "next"))
    assert f"The database is {tmp_path / 'elsewhere/inn.sqlite'}" in inn.serve().err


def test_a_damaged_lock_is_made_again(inn):
    inn.serve()
    (lock,) = Path("inn.sqlite-locks").iterdir()
    lock.write_bytes(b"junk" * 2000)
    assert "resumed" in inn.serve().err


def test_a_damaged_file_is_replaced_as_its_message_says(inn):
    inn.fill()
    inn.store("backup", "monday.sqlite")
    Path("inn.sqlite").write_bytes(b"junk" * 2000)
    refused = inn.serve()
    assert (refused.status, "store restore" in refused.err) == (1, True)
    Path("inn.sqlite").rename("damaged.sqlite")
    assert "store restore" not in inn.store("restore", "damaged.sqlite").err
    assert (inn.store("restore", "monday.sqlite").status, inn.gold()) == (0, (1000, 999))


def test_a_game_that_looks_for_absent_players_in_the_world_is_told(inn):
    assert "net_record" not in inn.serve().err
    (inn.folder / "systems").mkdir()
    (inn.folder / "systems/ranks.py").write_text('def away(world):\n    return world.query("net_record")\n')
    assert "ranks.py names net_record" in inn.serve().err
