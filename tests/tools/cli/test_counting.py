import json

import pytest

from cellengine.tools.cli.check import check_game


@pytest.mark.parametrize(
    ("systems", "fields"),
    [("[]", ["ai.state", "time_to_live"]), ("[Expire]", ["ai.state"]), ("[Expire, TimeInState]", [])],
)
def test_check_says_which_counting_system_is_missing(write_game, capsys, systems, fields):
    files = {
        "game.yaml": f"name: t\nsystems: {systems}",
        "cells/ai.json": {"state": {"type": "enum", "values": ["a", "b"], "timed": True}},
        "prefabs/spark.yaml": "cells: {time_to_live: {}}",
    }
    assert check_game(write_game(files), as_json=True) == 0
    assert [warning["field"] for warning in json.loads(capsys.readouterr().out)["warnings"]] == fields
