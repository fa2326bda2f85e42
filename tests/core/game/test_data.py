from pathlib import Path

import pytest

import cellengine
from cellengine.standard.plugins import load_data


def test_every_problem_at_once_with_paths_as_the_user_gave_them(write_game, monkeypatch):
    folder = write_game(
        {
            "game.yaml": "name: a\nstart: orc\nseed: x",
            "cells/health.json": '{"hp": {"type": "u8"},\n"max": {"type": "int"},\n"regen": [1]}',
            "cells/torn.json": '{"a": ',
            "prefabs/foes/orc.yaml": """
                cells:
                  health: {hp: 300, max: 5}
                  torn: {a: 1}
                  helth: {}
                  transform: {xx: 1, y: up}
            """,
            "prefabs/boss.yaml": "prefab: orc",
            "prefabs/rag.yaml": "cells: {torn: }",
            "prefabs/rock.yaml": "cells: {transform: }",
        }
    )
    monkeypatch.chdir(folder.parent)
    problems = []
    data = load_data(Path(folder.name), problems)
    assert [(Path(p.file).relative_to(folder.name).as_posix(), p.line, p.field) for p in problems] == [
        ("cells/health.json", 2, "health.max"),
        ("cells/health.json", 3, "health.regen"),
        ("cells/torn.json", 1, None),
        ("game.yaml", 3, "seed"),
        ("prefabs/foes/orc.yaml", 2, "health.hp"),
        ("prefabs/foes/orc.yaml", 4, None),
        ("prefabs/foes/orc.yaml", 5, "transform.xx"),
        ("prefabs/foes/orc.yaml", 5, "transform.y"),
    ]
    assert problems[5].fix == 'Did you mean "health"?'
    assert (data.broken_cells, list(data.prefabs)) == ({"health", "torn"}, ["rock"])


@pytest.mark.parametrize("name", ["game.yaml", "game.yml", "GAME.YAML"])
def test_the_game_file_is_found_or_may_be_given(write_game, name):
    folder = write_game({"cells/a.json": {}})
    (folder / "game.yaml").rename(folder / name)
    for path in (folder, folder / name):
        game = cellengine.load(path)
        assert (game.folder, game.name, "a" in game.cells) == (folder, "test", True)
        assert list(game.cells) == sorted(game.cells)


@pytest.mark.parametrize("files", [{"game.yml": "name: b"}, {"prefabs/a.yaml": "", "prefabs/a.yml": ""}])
def test_two_files_for_one_thing(write_game, try_load, files):
    _, (problem,) = try_load(write_game(files))
    assert problem.file.endswith(".yml")
    assert ".yaml" in problem.cause


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ("absent", "no such folder"),
        ("cells", "has no game.yaml"),
        ("cells/a.json", "is a file"),
        ("notepad", "Rename game.yaml.txt"),
    ],
)
def test_no_game_there(write_game, where, words):
    folder = write_game({"cells/a.json": {}, "notepad/game.yaml.txt": ""})
    with pytest.raises(cellengine.CellEngineError, match=words):
        cellengine.load(folder / where)
