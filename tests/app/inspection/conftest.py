"""A small game that uses everything a tick can hold: input, states, events, pools, `changed` and chance."""

import pytest

FILES = {
    "game.yaml": """
        name: busy
        start: level
        states: [playing, over]
        input: {actions: {boost: space}}
        systems: [Push, Pull, Roll, {system: Breed, every: 3}, Notice, Listen, TimeInState, Greet]
    """,
    "cells/mover.json": {
        "hp": {"type": "i32", "default": 5, "min": 0},
        "mode": {"type": "enum", "values": ["calm", "wild"], "timed": True},
        "bag": {"type": "json"},
        "big": {"type": "u64"},
        "pair": {"type": "f32", "shape": [2]},
        "label": "",
    },
    "cells/cursed.json": {},
    "cells/score.json": {"$kind": "resource", "heard": {"type": "i32"}, "noticed": {"type": "i32"}},
    "cells/ping.json": {"$kind": "event", "n": {"type": "i32"}, "why": ""},
    "cells/flood.json": {"$kind": "event", "$limit": 2, "n": 0},
    "prefabs/level.yaml": """
        cells: {transform: {x: 10}}
        children:
          - name: Hero
            cells: {transform: {}, mover: {}, sprite: {width: 4, height: 4}, collider: {}}
            children: [{name: hat, cells: {transform: {y: -2}}}]
    """,
    "prefabs/spark.yaml": "pool: {limit: 3, when_full: recycle}\ncells: {transform: {}}",
    "prefabs/scenes/cave.yaml": "children: [{name: bat}]",
    "systems/all.py": """
        import numpy as np
        from cellengine import System

        class Push(System):
            cells = ["mover", "transform"]
            resources = ["input"]
            compiled = True

            def update(self, mover, transform, input):
                transform.x += 30 if input.boost else 3

        class Pull(System):
            cells = ["mover", "transform"]

            def update_all(self, mover, transform):
                transform.x -= 1

        class Roll(System):
            cells = ["mover", "transform"]
            compiled = False

            def update(self, mover, transform):
                transform.y = self.random() + self.world.random()
                mover.mode = "wild" if transform.y > 1 else "calm"
                self.emit("ping", n=self.tick, why="rolled")
                self.emit("flood", n=np.zeros(20))

        class Breed(System):
            def update_all(self):
                self.spawn("spark", transform={"x": self.random()})

        class Notice(System):
            changed = ["transform"]
            resources = ["score"]

            def update_all(self, transform, score):
                score.noticed += len(transform)

        class Listen(System):
            resources = ["score"]

            def update_all(self, score):
                if self.tick % 2:
                    score.heard += len(self.read("ping"))

        class Greet(System):
            cells = ["cursed"]

            def on_enter(self, cursed):
                self.world.resource("score").heard = -99
                raise ValueError("cursed")
    """,
}


@pytest.fixture(scope="session")
def busy(make_game):
    return make_game(FILES)


@pytest.fixture
def world(busy):
    return busy.new_world()


@pytest.fixture
def hero(world):
    return world.find("Hero")
