"""`cellengine check`, as text and as JSON."""

import re
from pathlib import Path

import pytest
from PIL import Image

BROKEN = {
    "cells/health.json": '{\n "hp": {"type": "u8", "default": 300}\n}',
    "cells/transform.json": {"scaleX": 1},
    "prefabs/orc.yaml": "cells:\n  transfrom: {}\n",
    "prefabs/tree.yaml": "cells:\n  sprite:\n    texture: oak\n",
    "game.yaml": "name: ball\nsystems:\n  - Dirft\n",
}


def places(game, problems):
    return [(Path(each["file"]).relative_to(game).as_posix(), each["line"]) for each in problems]


def test_a_sound_game_lists_its_systems_and_runs_no_tick(cli, ball_doing):
    done = cli("check", ball_doing("open('ticked', 'w').close()"))
    assert (done.status, done.err) == (0, "")
    assert re.search(r"^Drift +tick +python +1\nRender +draw +columns +-$", done.out, re.MULTILINE)
    assert done.out.endswith("ball: no problems.\n")
    assert not Path("ticked").exists()


def test_json_says_which_line_prevented_compiling(cli, ball_doing, monkeypatch):
    monkeypatch.delenv("CELLENGINE_JIT")
    game = ball_doing("os.listdir()")
    report = cli("check", game, "--json").json()
    drift, render = report.pop("systems")
    assert report == {"ok": True, "problems": [], "warnings": []}
    assert (drift["mode"], places(game, [drift["reason"]])) == ("python", [("systems/drift.py", 8)])
    assert render == {"name": "Render", "phase": "draw", "mode": "columns", "reason": None}


def test_every_problem_is_reported_at_once_in_both_forms(cli, ball):
    game = ball(BROKEN)
    done = cli("check", game, "--json")
    report = done.json()
    assert (done.status, done.err, report["ok"]) == (1, "", False)
    expected = [("cells/health.json", 2), ("game.yaml", 3), ("prefabs/orc.yaml", 2), ("prefabs/tree.yaml", 3)]
    assert places(game, report["problems"]) == expected
    assert places(game, report["warnings"]) == [("cells/transform.json", 2)]
    assert list(report["problems"][1]) == ["file", "line", "field", "cause", "fix"]
    assert report["problems"][1]["fix"] == 'Did you mean "Drift"?'

    done = cli("check", game)
    warning, *problems, total = done.err.splitlines()
    assert (done.status, done.out, total) == (1, "", "4 problems, 1 warning.")
    assert warning.startswith("warning: ")
    assert [line.partition(": ")[0] for line in problems] == [f"{game / name}:{n}" for name, n in expected]


def test_a_warning_is_printed_once_and_does_not_fail(cli, ball):
    done = cli("check", ball({"cells/transform.json": {"scaleX": 1}}))
    assert (done.status, len(done.err.splitlines())) == (0, 1)
    assert done.out.endswith("no problems, 1 warning.\n")


def test_a_misspelt_field_is_found_without_running_its_line(cli, ball_doing):
    game = ball_doing("if ball.steps > 999: ball.stesp = 0")
    problems = cli("check", game, "--json").json()["problems"]
    assert places(game, problems) == [("systems/drift.py", 8)]
    assert 'Did you mean "steps"?' in problems[0]["fix"]


def test_textures_are_reported_where_they_are_written(cli, ball):
    game = ball(
        {
            "assets/torn.png": b"not a picture",
            "prefabs/tree.yaml": "cells:\n  sprite: {texture: oka}\n",
            "prefabs/wood.yaml": """
                children:
                  - {name: a, prefab: tree}
                  - {name: b, cells: {sprite: {texture: oak}}}
                  - {name: c, cells: {sprite: {texture: torn}}}
                  - {name: d, cells: {sprite: {texture: elm}}}
            """,
        }
    )
    Image.new("RGB", (1, 1)).save(game / "assets/oak.png")
    problems = cli("check", game, "--json").json()["problems"]
    assert places(game, problems) == [
        ("assets/torn.png", None),
        ("prefabs/tree.yaml", 2),
        ("prefabs/wood.yaml", 5),
    ]
    assert (problems[1]["field"], problems[1]["fix"]) == ("sprite.texture", 'Did you mean "oak"?')


@pytest.mark.parametrize("opening", ["if True:", "def start(self):"])
def test_an_exception_in_the_games_code_is_a_problem_and_its_prints_stay_out(cli, ball, opening):
    source = f"""
        import json
        from cellengine import System

        class Drift(System):
            {opening}
                print("starting")
                json.loads("")
    """
    game = ball({"systems/drift.py": source, "prefabs/tree.yaml": BROKEN["prefabs/tree.yaml"]})
    done = cli("check", game, "--json")
    problems = done.json()["problems"]
    assert (done.status, places(game, problems)) == (1, [("prefabs/tree.yaml", 3), ("systems/drift.py", 7)])
    assert problems[1]["cause"].startswith("JSONDecodeError: ")
    assert done.err.startswith("starting\nTraceback")


def test_a_missing_folder_is_still_json(cli):
    done = cli("check", "nowhere", "--json")
    assert (done.status, [problem["file"] for problem in done.json()["problems"]]) == (1, ["nowhere"])


def test_no_failure_of_the_games_python_hides_another_problem(cli, ball):
    files = {
        "game.yaml": "name: ball\nversion: 5\nsystems: [Drift, Odd]\ndropped: [ball/luck]",
        "migrations/2.py": "def migrate(save:",
        "migrations/3.py": "import os\ndef migrate(): pass",
        "migrations/4.py": "1 / 0",
        "migrations/5.py": "def migrate(save): 1 / 0",
        "systems/a.py": "import nosuch",
        "systems/b.py": "import sys\nsys.exit(0)",
        "systems/c.py": "from .a import *",
        "systems/odd.py": """
            from cellengine import System
            class Odd(System):
                cells = ["bal"]
                def update(self): pass
        """,
    }
    game = ball(files)
    done = cli("check", game, "--json")
    found = places(game, done.json()["problems"])
    assert (done.status, done.err.count("Traceback"), found[-1][0]) == (1, 2, "systems/odd.py")
    assert found[:-1] == [
        ("game.yaml", 4),
        ("migrations/2.py", 1),
        ("migrations/3.py", 2),
        ("migrations/4.py", 1),
        ("systems/a.py", 1),
        ("systems/b.py", 2),
    ]


def test_an_exit_while_a_world_starts_is_a_problem(cli, ball):
    source = "from cellengine import System\nclass Drift(System):\n    def start(self): raise SystemExit"
    game = ball({"systems/drift.py": source})
    done = cli("check", game, "--json")
    assert (done.status, places(game, done.json()["problems"])) == (1, [("systems/drift.py", 3)])
