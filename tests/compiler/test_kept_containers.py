"""Lists, dicts, sets, deques and arrays on a system, changed and replaced by a compiled `update`."""

import pytest

SYSTEMS = """
import heapq
from collections import deque
import numpy as np
from cellengine import System

class Kept(System):
    def start(self):
        self.queue, self.seen, self.ages = [(0, 0.5), (1, 2.0)] * 9, {1, 2}, {n: n for n in range(40)}
        self.trail, self.rows, self.total = deque([(0, 0)], maxlen=4), [[1, 2], [3, 4]], 0
        self.front, self.back, self.heat = np.zeros(20), np.ones(20), np.arange(3.0)

    def update(self):
        heapq.heappush(self.queue, (self.tick * 7 % 5, 1.5))
        self.total += heapq.heappop(self.queue)[0] + self.ages.pop(self.tick * 2, 0)
        self.seen.add(self.tick % 7)
        self.seen.discard(self.tick % 3)
        self.trail.appendleft((self.trail[-1][0] + sum(self.seen), self.tick))
        row = [self.rows[0][0] + 1, self.tick]
        if self.tick % 2:
            self.rows = [row, row]
        row[0] += 10
        self.rows[1][1] += 1
        self.back[self.tick] = self.front.sum()
        self.front, self.back = self.back, self.front
        self.heat = np.roll(self.heat, 1) * 0.9
        if self.tick % 6 == 5:
            print(end="")
"""


@pytest.fixture(scope="module")
def game(make_game):
    return make_game({"game.yaml": "name: t\nsystems: [Kept]\ndraw: []", "systems/kept.py": SYSTEMS})


def test_changes_compile_and_are_undone_when_handed_back(game, monkeypatch):
    native = game.new_world()
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    plain = game.new_world()
    for _ in range(14):
        native.step()
        plain.step()
        assert native.hash() == plain.hash()
    report, system = native.systems[0], native.system("Kept")
    assert (report.mode, report.handed_back) == ("compiled", 2), report.python_lines
    assert system.rows[0] is system.rows[1] and list(system.ages) == list(plain.system("Kept").ages)
