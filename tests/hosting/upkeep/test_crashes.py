"""A game with one world sees off, at its next start, the players who were online when it was stored."""

import pytest

import cellengine

SPILL = """
from cellengine import System

class Spill(System):
    def update_all(self):
        for left in self.read("client_left"):
            if left.avatar:
                purse = self.world.get(left.avatar, "purse")
                self.world.get(self.world.find("bank"), "purse").gold += purse.gold
                purse.gold = 0
"""


@pytest.fixture
def inn(inn):
    (inn.folder / "systems").mkdir()
    (inn.folder / "systems/spill.py").write_text(SPILL)
    inn.edit("game.yaml", "start:", "systems: [Spill]\nstart:")
    return inn


def test_what_the_game_takes_from_them_is_not_in_two_places(inn, database):
    inn.fill(database)
    with cellengine.hosting.Host(cellengine.load(inn.folder), database) as host:
        # The login comes before the first tick.
        world, avatar = inn.join(host, "ada")
        assert (world.get(avatar, "purse").gold, world.get(world.find("bank"), "purse").gold) == (0, 1999)


def test_nor_if_they_come_from_a_save(inn):
    with cellengine.net.Server(cellengine.load(inn.folder).new_world()) as server:
        server.connect_local("ada")
        server.world.save("world.json")
    inn.serve("--load", "world.json")
    assert inn.gold() == (0, 20)


def test_one_who_was_deleted_meanwhile_stays_deleted(inn):
    inn.fill()
    inn.store("delete", "ada")
    inn.serve()
    assert inn.store("list", "--json").json() == []


def test_a_world_that_is_put_back_takes_nothing_from_them(inn):
    inn.fill()
    inn.store("export", "--world", "main", "old.json")
    inn.fill(ada=5)
    assert inn.store("reset", "--load", "old.json").status == 0
    assert inn.gold() == (5, 999)
