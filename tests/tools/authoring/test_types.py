"""Generated types, as mypy and pyright read them."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import cellengine
from cellengine.tools.new.new_game import new_game
from cellengine.tools.types.generated import TYPES, generate

ROOT = Path(__file__).parents[3]
PYRIGHT = Path(sys.prefix, "node-tools/node_modules/pyright/index.js")
ODD = {
    "$doc": 'Ends a string: """ \\ \n raise SystemExit',
    "int": {"type": "i32", "$doc": "'''\nraise SystemExit"},
    "count": {"type": "u8"},
    "mood": {"type": "enum", "values": ["calm", "it's"]},
    "tint": {"type": "color"},
    "target": {"type": "entity"},
    "slots": {"type": "u8", "shape": [2]},
}
USES = """\
from .cell_types import ContactEnter, OddOne, OddOneArrays, System, Transform, TransformArrays


class Uses(System):
    def one(self, transform: Transform, odd: OddOne, met: ContactEnter) -> None:
        transform.x += odd.count * self.dt + met.tick
        odd.slots[0] = odd.tint.r + odd.target
        odd.mood, odd.tint, odd.target = "it's", "#fff", None
        transform.xx = 1  # wrong
        print(transform.xx)  # wrong
        odd.count = 1.5  # wrong
        odd.mood = "clam"  # wrong
        odd.eid = 1  # wrong
        met.x = 1  # wrong

    def many(self, transform: TransformArrays, odd: OddOneArrays) -> None:
        transform.x += transform.y * self.dt
        transform.y = 0
        transform.z[odd.mood == "calm"] = odd.count.sum()
        transform.xx = 1  # wrong

    def by_name(self, entity: int, name: str) -> None:
        self.world.get(entity, "transform").x += self.world.resource("score").points
        self.world.get(entity, name).anything = 1
        self.world.query("transform", without=["hud"]).transform.x += 1
        if odd := self.get_cell("odd one", entity):
            odd.mood = "calm"
            odd.mood = "clam"  # wrong
        self.world.get(entity, "transform").xx = 1  # wrong
        self.world.resource("score").pints = 1  # wrong
        self.world.query("transform").transform.xx = 1  # wrong
        self.get_cell("transform").x = 1  # wrong
"""
WRONG = {("uses.py", number) for number, line in enumerate(USES.splitlines(), 1) if "# wrong" in line}


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("typed")
    new_game(folder, "top-down")
    (folder / "cells/odd one.json").write_text(json.dumps(ODD))
    (folder / "systems/uses.py").write_text(USES)
    problems = []
    assert folder / TYPES in list(generate(folder, problems)) and not problems
    return folder


def test_mypy_fails_exactly_the_wrong_lines(game):
    # Following the engine's own source would take many times as long. The test of pyright does.
    flags = ["--strict", "--allow-subclassing-any", "--ignore-missing-imports", "--explicit-package-bases"]
    (game / "mypy.ini").write_text("[mypy]\n[mypy-cellengine.*]\nfollow_imports = skip\n")
    command = [sys.executable, "-m", "mypy", *flags, "systems"]
    printed = subprocess.run(command, cwd=game, capture_output=True, text=True).stdout
    found = {(file, int(line)) for file, line in re.findall(r"(\w+\.py):(\d+): error", printed)}
    assert found == WRONG, printed


def test_pyright_fails_exactly_the_wrong_lines(game, unavailable):
    if not PYRIGHT.exists():
        unavailable("needs pyright, which dev.py installs")
    (game / "pyrightconfig.json").write_text(json.dumps({"extraPaths": [str(ROOT)]}))
    command = ["node", PYRIGHT, "--outputjson", "--pythonpath", sys.executable, "systems"]
    printed = subprocess.run(command, cwd=game, capture_output=True, text=True).stdout
    found = json.loads(printed)["generalDiagnostics"]
    assert {(Path(each["file"]).name, each["range"]["start"]["line"] + 1) for each in found} == WRONG, printed


def test_annotations_do_not_stop_a_system_from_compiling(game):
    assert {each.name: each.mode for each in cellengine.load(game).new_world().systems}["Steer"] == "compiled"


def test_any_name_makes_a_class_and_descriptions_stay_text(write_game, cli):
    names = ["a b", "a_b", "a_b_arrays", "2d", "none", "---", "été", "ﬁ", "world", "ids", "class"]
    folder = write_game({f"cells/{name}.json": ODD for name in names})
    assert cli("types", folder).status == 0
    classes = runpy.run_path(str(folder / TYPES))
    words = ODD["$doc"].split()  # From 3.13 on, Python changes the white space in docstrings.
    described = [name for name, each in classes.items() if (each.__doc__ or "").split() == words]
    assert sorted(described) == [
        "AB",
        "AB2",
        "ABArrays",
        "Cell",
        "Cell2d",
        "Class",
        "FI",
        "Ids",
        "None2",
        "World",
        "Été",
    ]


def test_check_warns_until_the_types_are_written_again(write_game, cli):
    folder = write_game({"cells/health.json": {"hp": 1}})
    cli("types", folder)
    (folder / "cells/health.json").write_text('{"life": 1}')
    assert "Run cellengine types" in cli("check", folder).err
    assert f"Wrote {folder / TYPES}" in cli("types", folder).out
    assert cli("check", folder).err == ""


def test_a_file_of_the_users_is_never_replaced(write_game, cli):
    folder = write_game({TYPES: "MINE = 1\n"})
    done = cli("types", folder)
    assert done.status == 1 and "was not generated" in done.err
    assert (folder / TYPES).read_text() == "MINE = 1\n"


def test_a_broken_cell_leaves_the_types_and_a_broken_system_does_not_stop_them(write_game, cli):
    folder = write_game({"cells/health.json": {"hp": 1}, "systems/a.py": "def broken(:\n"})
    done = cli("types", folder)
    assert done.status == 1 and "a.py:1" in done.err and (folder / ".schemas/game.json").exists()
    before = (folder / TYPES).read_text()
    (folder / "cells/health.json").write_text("{")
    assert cli("types", folder).status == 1
    assert "class Health" in before and (folder / TYPES).read_text() == before


@pytest.mark.parametrize(
    ("setting", "word"), [("input: {actions: {jump: space}}", "input"), ("states: [menu]", "states")]
)
def test_stale_types_are_not_blamed_on_cells_alone(cli, write_game, setting, word):
    folder = write_game()
    cli("types", folder)
    (folder / "game.yaml").write_text(f"name: test\n{setting}\n")
    assert word in cli("check", folder, "--json").json()["warnings"][0]["cause"]
