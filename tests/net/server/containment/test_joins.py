"""A player whose mere presence makes a system fail is turned away, and the others play on."""

import pytest

import cellengine
from cellengine.hosting import Host

FILES = {
    "game.yaml": """
        name: teams
        systems: [Paint, Scores]
        net: {replicate: {purse: [gold]}, avatar: hero, remember: true}
    """,
    "cells/purse.json": {"gold": 0},
    "cells/rules.json": {"$kind": "resource", "ticks": 0},
    "prefabs/hero.yaml": "cells: {purse: {}}",
    "systems/teams.py": """
        from cellengine import System

        class Paint(System):
            cells = ["net_owner", "purse"]

            def update(self, net_owner, purse):
                purse.gold = [1, 2][net_owner.player]

        class Scores(System):
            def update_all(self):
                self.world.resource("rules").ticks += 1
                for each in self.world.resource("net_players").online:
                    each["name"].encode("ascii")
    """,
}


@pytest.fixture(scope="module")
def game(write_game):
    return cellengine.load(write_game(FILES))


@pytest.mark.parametrize(
    ("present", "name"), [(["ada", "bob"], "cy"), (["ada"], "zo\u00eb"), ([], "zo\u00eb")]
)
def test_a_join_that_makes_a_system_fail_costs_only_the_newcomer(game, tmp_path, caplog, present, name):
    with Host(game, tmp_path / "teams.sqlite") as host:
        others = [host.connect_local(each) for each in present]
        # More often than an instance may leave out a system.
        for _ in range(12):
            newcomer = host.connect_local(name)
            host.step(4)
            for each in newcomer, *others:
                each.poll()
            assert "fails with this player" in newcomer.reason
        world = host.servers["main"].world
        before = world.resource("rules").ticks
        host.step(5)
        assert world.resource("rules").ticks == before + 5
        assert all(each.connected for each in others)
        assert world.query("purse").purse.gold.tolist() == [1, 2][: len(present)]
    assert f'"{name}" was disconnected' in caplog.text
