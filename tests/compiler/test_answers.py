"""What a load remembers of a game's source never outlives an edit."""

import warnings

import pytest

import cellengine

PADDING = "# Long enough for its bytecode to be kept.\n" * 40
SYSTEM = """
import cellengine

class Work(cellengine.System):
    cells = ["unit"]
    compiled = False

    def start(self):
        self.rows = [0]

    def update(self, unit):
        unit.state = "run"
        self.spawn("spark")
        unit.n = 1 // unit.n + len(self.rows)
"""
FILES = {
    "game.yaml": "name: t\nsystems: [Work]\ndraw: []",
    "cells/unit.json": '{"n": 1, "state": {"type": "enum", "values": ["idle", "run"]}}',
    "prefabs/spark.yaml": "cells: {transform: {}}",
    "systems/work.py": PADDING + SYSTEM,
}


@pytest.mark.parametrize(
    ("changes", "word"),
    [
        ({"cells/unit.json": FILES["cells/unit.json"].replace("run", "ran")}, "run"),
        ({"cells/unit.json": FILES["cells/unit.json"].replace('"n"', '"m"')}, '"n"'),
        ({"prefabs/spark.yaml": None}, "spark"),
        ({"systems/work.py": PADDING + SYSTEM.replace("unit.state", "unit.stat")}, "stat"),
    ],
)
def test_a_system_that_was_clean_is_checked_again(make_game, changes, word):
    with warnings.catch_warnings(action="error"):
        make_game(FILES)
    for _ in range(2):
        with pytest.warns(cellengine.CellEngineWarning, match=word):
            make_game({name: text for name, text in (FILES | changes).items() if text})


def test_an_attribute_that_is_now_changed_in_place_is_rolled_back(make_game):
    def rows_after_restoring(source):
        world = make_game(FILES | {"systems/work.py": source}).new_world()
        world.spawn(unit={})
        snapshot = world.snapshot()
        world.step()
        world.restore(snapshot)
        return world.system("Work").rows

    assert [rows_after_restoring(SYSTEM + more) for more in ("", "        self.rows.append(1)")] == [[0], [0]]


def test_kept_bytecode_names_the_file_that_it_is_loaded_from(write_game):
    for folder in write_game(FILES), write_game(FILES):
        update = type(cellengine.load(folder).new_world().system("Work")).update
        assert update.__code__.co_filename == str(folder / "systems" / "work.py")


def test_a_plugins_edited_cell_is_read_again(write_game):
    files = {"game.yaml": "name: t\nplugins: [plugins/extra]", "plugins/extra/cells/glow.json": {"size": 1}}
    folder = write_game(files)
    for size in 1, 2:
        (folder / "plugins/extra/cells/glow.json").write_text(f'{{"size": {size}}}')
        assert cellengine.load(folder).cells["glow"].fields["size"].default == size
