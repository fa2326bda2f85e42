"""One game with every motion system, and a way to hear its events."""

import pytest

FILES = {
    "game.yaml": """
        name: motion
        systems: [Start, RunTimers, Tween, FollowPaths, Movement, AgeParticles, EmitParticles]
    """,
    "cells/dial.json": {
        "wide": {"type": "f64"},
        "small": {"type": "u8"},
        "signed": {"type": "i64"},
        "huge": {"type": "u64"},
        "share": {"type": "f32", "min": 0, "max": 0.1},
        "grid": {"type": "i16", "shape": [2, 3]},
        "inks": {"type": "color", "shape": [2]},
        "label": "",
    },
    "cells/sky.json": {"$kind": "resource", "light": 0, "tint": {"type": "color"}},
    "cells/go.json": {"to": 0},
    "prefabs/spark.yaml": 'cells: {shape: {color: "#ff8000"}, transform: {scale_x: 2}}',
    "prefabs/puff.yaml": "cells: {sprite: {}, tween: {field: transform.rotation, to: 3}}",
    "prefabs/rare.yaml": "{pool: {limit: 8}, cells: {sprite: {}}}",
    "prefabs/shuttle.yaml": """
        cells: {transform: {}}
        children:
          - {name: back, cells: {tween: {field: transform.x, to: 0, seconds: 0.13, after: out}}}
          - {name: out, cells: {tween: {field: transform.x, to: 11, seconds: 0.11, again_after: back}}}
    """,
    "prefabs/effect.yaml": """
        children:
          - {name: a, cells: {tween: {field: transform.x, to: 5, seconds: 0.1}}}
          - {name: b, cells: {tween: {field: transform.y, to: 6, seconds: 0.1, after: a}}}
          - {name: c, cells: {tween: {field: transform.z, to: 7, seconds: 0.2, after: a}}}
    """,
    "systems/start.py": """
        from cellengine import System

        class Start(System):
            cells = ["go"]
            compiled = True

            def update(self, go):
                self.remove("go")
                self.spawn(tween={"target": self.eid, "field": "transform.z", "to": go.to, "seconds": 0.5})
                self.add("waypoint_path", points="0,0 30,0", speed=60)
                self.add("event_timer", seconds=0.5)
                self.add("particle_emitter", prefab="spark", burst=3)
    """,
}


@pytest.fixture(scope="session")
def folder(write_game):
    return write_game(FILES)


@pytest.fixture(scope="session")
def game(make_game):
    return make_game(FILES)


@pytest.fixture
def world(game):
    return game.new_world()


@pytest.fixture
def hear(world):
    """A list that fills with each event's tick, counted from 1, and these fields."""

    def listen(event, *fields):
        heard = []
        world.subscribe(
            event, lambda batch: heard.extend((e.tick + 1, *(getattr(e, f) for f in fields)) for e in batch)
        )
        return heard

    return listen
