"""A resource's array field, indexed for many entities at once."""

import numpy as np
import pytest

import cellengine

FILES = {
    "game.yaml": "name: teams\nsystems: [Pay]",
    "cells/member.json": {"team": {"type": "u16"}, "gold": 0},
    "cells/wages.json": {"$kind": "resource", "each": {"type": "f32", "shape": [3], "default": [1, 2, 3]}},
    "systems/pay.py": """
from cellengine import System

class Pay(System):
    cells = ["member"]
    resources = ["wages"]

    def update_all(self, member, wages):
        member.gold = wages.each[member.team] * 10
""",
}


def test_an_array_of_indices_reads_an_element_for_each_and_cannot_write(write_game):
    world = cellengine.load(write_game(FILES)).new_world()
    world.spawn_many(None, 3, member={"team": np.array([2, 0, 2])})
    world.step()
    assert world.query("member").member.gold.tolist() == [30, 10, 30]
    with pytest.raises(TypeError, match=r"wages\.each: index .* is not a whole number"):
        world.resource("wages").each[np.array([0, 1])] = 5
