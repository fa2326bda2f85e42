"""`cellengine store`."""

import json
from pathlib import Path

import pytest

import cellengine


@pytest.fixture
def store(inn, database, monkeypatch):
    monkeypatch.setenv("CELLENGINE_CLUSTER", str(database))
    inn.fill(database, ada=1000, bob=5)
    return inn.store


def test_players_are_listed_shown_and_exported(inn, store, database):
    with inn.host(database) as host:
        inn.join(host, "cy", "correct horse")
        assert store("list", "--json").json() == [
            {"name": "ada", "state": "offline", "instance": "main", "account": "key"},
            {"name": "bob", "state": "offline", "instance": "main", "account": "key"},
            {"name": "cy", "state": "playing", "instance": "main", "account": "password"},
        ]
    assert "argon" not in store("show", "cy", "--json").out + store("export", "cy").out
    assert '  purse: {"gold": 1000, "debt": 0.0}' in store("show", "ada").out.splitlines()
    assert 'Did you mean "ada"?' in store("show", "Ada").err
    assert (store("export", "ada", "ada.json").status, store("export", "bob", "ada.json").status) == (0, 1)
    world = cellengine.load(inn.folder).new_world()
    assert world.get(int(world.import_(json.loads(Path("ada.json").read_bytes()))[0]), "purse").gold == 1000


def test_only_a_player_who_is_offline_is_deleted(inn, store, database):
    with inn.host(database) as host:
        inn.join(host, "bob")
        assert ("is playing" in store("delete", "bob").err, store("delete", "ada").status) == (True, 0)
        world, avatar = inn.join(host, "ada", "a new owner")
        assert world.get(avatar, "purse").gold == 10
    assert inn.gold(database, "bob") == (5, 999)


def test_a_freed_name_keeps_its_player(inn, store, database):
    with inn.host(database) as host:
        with pytest.raises(cellengine.CellEngineError, match="refused"):
            inn.join(host, "ada", "a new password")
        assert store("unclaim", "ada").status == 0
        world, avatar = inn.join(host, "ada", "a new password")
        assert world.get(avatar, "purse").gold == 1000


def test_a_backup_of_a_running_game_is_restored_to_either_kind(inn, store, database):
    with inn.host(database) as host:
        inn.join(host, "ada")
        assert store("backup", "monday").out == "Wrote monday: 1 world and 2 players.\n"
        assert "never replaces" in store("backup", "monday").err
        assert "is running" in store("restore", "monday").err
    inn.fill(database, bank=1, ada=2, cy=3)
    kept = store("restore", "monday").out.splitlines()[0].split()[-1]
    assert store("restore", "monday", "--cluster", "other.sqlite").status == 0
    for restored in (database, "other.sqlite"):
        listed = store("list", "--json", "--cluster", restored).json()
        assert [(each["name"], each["account"]) for each in listed] == [("ada", "key"), ("bob", "key")]
        assert inn.gold(restored) == (1000, 999)
    assert inn.gold(kept) == (2, 1)


def test_a_reset_starts_from_the_prefab_and_can_be_undone(inn, store, database):
    inn.edit("prefabs/hall.yaml", "purse: {}", "purse: {gold: 50}")
    with inn.host(database):
        assert "is running" in store("reset").err
    assert (store("reset").status, inn.gold(database)) == (0, (1000, 50))
    (kept,) = (each["name"] for each in store("worlds", "--json").json() if each["state"] == "set aside")
    assert store("export", "--world", kept, "old.json").status == 0
    assert (store("reset", "--load", "old.json").status, inn.gold(database)) == (0, (1000, 999))
    assert (store("delete", "--world", kept).status, store("delete", "--world", "main").status) == (0, 1)
    assert len(store("worlds", "--json").json()) == 2


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["list"], "has no database"),
        (["list", "--cluster", "typo.sqlite"], "no such database"),
        (["restore", "typo"], "no such file"),
        (["restore", "notes.txt"], "notes.txt"),
    ],
)
def test_a_mistake_makes_no_file(inn, arguments, words):
    Path("notes.txt").write_text("not a database, and long enough to tell")
    ran = inn.store(*arguments)
    assert (ran.status, words in ran.err, list(Path().iterdir())) == (1, True, [Path("notes.txt")])
