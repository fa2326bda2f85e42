"""`formats/map_shapes` was recorded by release 0.1.0, whose maps had no colliders. Never record it again."""

from pathlib import Path

import cellengine

FOLDER = Path(__file__).parent / "formats" / "map_shapes"


def test_a_recording_matches_although_its_maps_shapes_now_collide():
    game = cellengine.load(FOLDER)
    result = cellengine.replay(game, FOLDER / "run.replay")
    assert (result.engine, result.ending, result.hashes) == ("0.1.0", "end", 21)
    assert len(game.new_world().query("collider")) == 3
