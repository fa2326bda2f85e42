"""No fault at any step loses or duplicates a player or an item. CELLENGINE_SEEDS=2000 makes a longer hunt."""

import os
from collections import Counter

import pytest

from cellengine.hosting.database.cluster import open_cluster
from cellengine.hosting.database.events import TransferStep

from .simulation import FAULTS, Game


def play(cluster, seed, rounds):
    game = Game(cluster, seed)
    for _ in range(rounds):
        game.round()
    game.recover()
    return game.seen


def test_random_faults():
    seen = Counter()
    for seed in range(int(os.environ.get("CELLENGINE_SEEDS", 15))):
        with open_cluster(":memory:", "game") as cluster:
            seen += play(cluster, seed, 100)
    for each in "Transferred", "Refused", "Evict", "LeaseLost", "Redirected", "reply lost", "late":
        assert seen[each], each


def test_random_faults_on_each_store(cluster):
    assert play(cluster, 7, 40)["Departed"]


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("step", TransferStep)
def test_each_fault_at_each_step(step, fault):
    class Aimed(Game):
        def at_step(self, process, reached):
            if reached == step and self.seen["Departed"] and not self.seen[step, fault]:
                self.strike(process, step, fault)

    with open_cluster(":memory:", "game") as cluster:
        game = Aimed(cluster, 3, trouble=0)
        for _ in range(200):
            if game.seen[step, fault]:
                break
            game.round()
        assert game.seen[step, fault]
        game.recover()
