"""Replays recorded on Linux x86-64 match wherever this runs: see docs/project/platforms.md."""

import json
import runpy
from pathlib import Path

import pytest

import cellengine

REPLAYS = runpy.run_path(str(Path(__file__).parents[2] / "platforms" / "replays.py"))
RECORD = "If the results were meant to change, run `python3 dev.py platforms --record` on Linux x86-64."


@pytest.mark.every_case
@pytest.mark.parametrize("name", REPLAYS["GAMES"])
def test_a_replay_matches(name):
    path = REPLAYS["FOLDER"] / f"{name}.replay"
    assert path.exists(), RECORD
    records = [json.loads(line[:-9]) for line in path.read_text("utf-8").splitlines()[1:]]
    hashes = [record[2] for record in records if record[0] == "hash"]
    # The world moves, and no save but the arena's of its ranger puts right what has gone wrong.
    assert len(set(hashes)) > 1
    assert sum(record[0] in ("open", "load") for record in records) == (name == "arena")

    result = cellengine.replay(REPLAYS["load"](name), path)
    assert (result.differs_at, result.ending, result.hashes) == (None, "end", len(hashes)), RECORD
