"""Importing a game's systems."""

import os

import pytest

import cellengine

SYSTEM = """
    from cellengine import System
    from ..shared import STEP
    class Push(System):
        cells = ["transform"]
        def update(self, transform):
            transform.x += STEP
"""
GAME = {"game.yaml": "name: t\nsystems: [Push]", "systems/my moves/Push.PY": SYSTEM}


def pushed(game):
    world = game.new_world()
    entity = world.spawn(transform={})
    world.step()
    assert world.systems[0].mode == "compiled"
    return world.get(entity, "transform").x


def test_two_games_with_the_same_module_names(make_game):
    games = [make_game({**GAME, "systems/shared.py": f"STEP = {step}"}) for step in (1, 2)]
    assert list(map(pushed, games)) == [1, 2]


def test_an_edit_is_seen_at_the_next_load_and_nothing_is_written(write_game):
    folder = write_game({**GAME, "systems/shared.py": "STEP = 1", "systems/._shared.py": b"\0\5\26"})
    before, file = sorted(folder.rglob("*")), folder / "systems/shared.py"
    first, times = cellengine.load(folder), file.stat()
    file.write_bytes(b"\xef\xbb\xbfSTEP=3")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (pushed(cellengine.load(folder)), pushed(first)) == (3, 1)
    assert sorted(folder.rglob("*")) == before


def test_a_games_system_replaces_a_standard_one(make_game):
    source = SYSTEM.replace("Push", "Movement").replace("from ..shared import STEP", "STEP = 9")
    assert pushed(make_game({"game.yaml": "name: t\nsystems: [Movement]", "systems/m.py": source})) == 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\nimport other", r"extra.py:1: there is no module \"other\". Import .* relatively"),
        ("x = 1".encode("utf-16"), "Save the file as UTF-8"),
        (b"x = '\xe9'", r"extra.py:1: .*(utf|UTF)-8"),
        ("raise SystemExit", r"extra.py:1: it calls sys.exit"),
        (b"x = 1\0", "null bytes"),
        ("from cellengine import System\nclass Push(System): pass", r'"Push" is also defined in .*extra.py'),
    ],
)
def test_mistakes_need_no_traceback(make_game, content, message):
    files = {"systems/shared.py": "STEP = 1", "systems/other.py": "", "systems/extra.py": content}
    with pytest.raises(cellengine.CellEngineError, match=message):
        make_game({**GAME, **files})


def test_an_exception_on_import_keeps_its_traceback(make_game):
    with pytest.raises(ZeroDivisionError, match="while importing") as caught:
        make_game({"systems/broken.py": "x = 1\ny = x / 0"})
    assert caught.traceback[-1].lineno + 1 == 2
