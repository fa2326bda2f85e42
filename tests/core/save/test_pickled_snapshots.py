"""A snapshot can go to another process."""

import pickle
import subprocess
import sys

import pytest

import cellengine

FILES = {
    "game.yaml": "name: test\nsystems: [Listen, Speak]",
    "cells/mind.json": {"word": "", "bag": {"type": "json", "default": []}, "tint": {"type": "color"}},
    "cells/said.json": {"$kind": "event", "word": "", "more": {"type": "json"}},
    "prefabs/thinker.yaml": "cells: {mind: {}}",
    "systems/talk.py": """
        from cellengine import System

        class Listen(System):
            changed = ["mind"]

            def start(self):
                self.heard, self.minds = {}, self.world.query("mind")

            def update_all(self, mind):
                for event in self.read("said"):
                    self.heard[event.word] = len(mind), len(self.minds)

        class Speak(System):
            def update_all(self):
                word = f"w{self.random()}"
                self.spawn("thinker", mind={"word": word, "bag": [word]})
                self.emit("said", word=word, more={"n": 1})
    """,
}
CHILD = """
import pickle, sys, cellengine
world = cellengine.load(sys.argv[1]).new_world(seed=9)
world.restore(pickle.load(sys.stdin.buffer))
world.step(3)
print(world.hash())
"""


def test_another_process_goes_on_from_a_snapshot(write_game, make_game):
    world = cellengine.load(folder := write_game(FILES)).new_world(seed=4)
    world.step(5)
    world.get(2, "mind").bag.append({"a": 1})
    pickled = pickle.dumps(world.snapshot())
    world.step(3)
    child = subprocess.run([sys.executable, "-c", CHILD, folder], input=pickled, capture_output=True)
    assert child.stdout.decode().strip() == world.hash(), child.stderr
    with pytest.raises(cellengine.CellEngineError, match="definitions are not this world's"):
        make_game({"game.yaml": "name: other"}).new_world().restore(pickle.loads(pickled))
