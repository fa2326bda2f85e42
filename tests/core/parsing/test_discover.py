import unicodedata

import pytest

from cellengine.core.parsing.discover import find_files


def found(folder, suffixes=(".json",)):
    return [path.relative_to(folder).as_posix() for path in find_files(folder, suffixes)]


def test_files_come_sorted_from_any_depth_in_any_case(write_game):
    folder = write_game(dict.fromkeys(["b.JSON", "a/z/c.json", "a b/é.Json", "a.json", "d.txt"], ""))
    assert found(folder) == ["a/z/c.json", "a b/é.Json", "a.json", "b.JSON"]
    assert find_files(folder / "absent", [".json"]) == []


def test_links_to_folders_are_followed_but_not_in_circles(write_game):
    folder, shared = write_game({"a.json": ""}), write_game({"b.json": ""})
    (folder / "shared").symlink_to(shared)
    (shared / "back").symlink_to(folder)
    assert found(folder) == ["a.json", "shared/b.json"]


@pytest.mark.parametrize(
    "name",
    [
        "cells/._unit.json",
        "cells/unit.json~",
        "cells/.#unit.json",
        "cells/#unit.json#",
        "cells/.unit.json.swp",
        "cells/unit.json.bak",
        "cells/.DS_Store",
        "cells/Thumbs.db",
        "cells/~$unit.json",
        "cells/__MACOSX/unit.json",
        "cells/.ipynb_checkpoints/unit-checkpoint.json",
        "prefabs/._a.yaml",
        "._game.yaml",
    ],
)
def test_litter_is_passed_over_in_silence(read, name):
    game, problems = read({name: b"\x00\x05\x16\x07\xff"})
    assert (problems, game.warnings, list(game.prefabs)) == ([], (), [])
    assert "hp" in game.cells["unit"].fields


def test_extensions_folders_spaces_and_accents(read):
    decomposed = unicodedata.normalize("NFD", "énergie")
    game, problems = read(
        {
            f"cells/mes cellules/{decomposed}.JSON": {decomposed: 1},
            f"Prefabs/été 2/{decomposed} orc.YML": "cells: {énergie: {énergie: 4}}",
            "Prefabs/b.YAML": "prefab: énergie orc",
        }
    )
    assert problems == []
    assert list(game.prefabs) == ["b", "énergie orc"]
    assert game.prefabs["b"].nodes == ({"énergie": {"énergie": 4.0}},)
    assert game.prefabs[f"{decomposed} orc"] is game.prefabs["énergie orc"]


@pytest.mark.parametrize("name", ["cells/hp.yaml", "cells/hp.json.txt", "prefabs/orc.json"])
def test_a_file_of_the_wrong_format_draws_a_warning(read, name):
    game, problems = read({name: "{}"})
    (warning,) = game.warnings
    assert problems == []
    assert warning.file.endswith(name)
    assert "ignored" in warning.cause
