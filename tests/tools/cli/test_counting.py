import pytest


@pytest.mark.parametrize(
    ("systems", "fields"),
    [("[]", ["ai.state", "time_to_live"]), ("[Expire]", ["ai.state"]), ("[Expire, TimeInState]", [])],
)
def test_check_says_which_counting_system_is_missing(write_game, cli, systems, fields):
    files = {
        "game.yaml": f"name: t\nsystems: {systems}",
        "cells/ai.json": {"state": {"type": "enum", "values": ["a", "b"], "timed": True}},
        "prefabs/spark.yaml": "cells: {time_to_live: {}}",
    }
    done = cli("check", write_game(files), "--json")
    assert done.status == 0
    assert [warning["field"] for warning in done.json()["warnings"]] == fields
