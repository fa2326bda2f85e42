import os

import pytest

CELL = '{\n  "title": "café ☕",\n  "speed": 1.5\n}\n'
PREFAB = "cells:\n  shop:\n    title: |\n      Zoë\n      🙂\n"
GAME = "name: Café\ntick_rate: 30\n"
SAVED_AS = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "notepad": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "notepad big endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "utf-16 with no mark": lambda text: text.encode("utf-16-le"),
    "utf-16 big endian with no mark": lambda text: text.encode("utf-16-be"),
    "utf-32": lambda text: text.encode("utf-32"),
    "dos end": lambda text: text.encode() + b"\x1a",
}


@pytest.mark.parametrize("how", SAVED_AS)
def test_every_way_of_saving_gives_the_same_game(read, how):
    files = {"cells/shop.json": CELL, "prefabs/a.yaml": PREFAB, "game.yaml": GAME}
    game, problems = read({name: SAVED_AS[how](text) for name, text in files.items()})
    assert problems == []
    assert [field.default for field in game.cells["shop"].fields.values()] == ["café ☕", 1.5]
    assert game.prefabs["a"].nodes == ({"shop": {"title": "Zoë\n🙂\n"}},)
    assert (game.name, game.tick_rate) == ("Café", 30)


@pytest.mark.parametrize("how", SAVED_AS)
def test_lines_are_counted_as_an_editor_does(problem_in, how):
    assert problem_in("prefabs/a.yaml", SAVED_AS[how]("cells:\n\n  helth:\n")).line == 3


def test_a_legacy_encoding_is_refused_at_its_line(problem_in):
    problem = problem_in("cells/shop.json", '{\r\n"title": "café"}'.encode("cp1252"))
    assert (problem.line, "not UTF-8" in problem.cause) == (2, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_bad_byte_after_a_byte_order_mark_is_found_at_its_line(problem_in, encoding):
    problem = problem_in("cells/shop.json", '\ufeff{\n\n"'.encode(encoding) + b"\xdc\xdc")
    assert (problem.line, problem.cause) == (3, f"the file is not {encoding[:6].upper()} text (byte 0xdc)")


def test_a_pipe_or_a_broken_link_is_a_problem_and_no_wait(write_game, try_load):
    folder = write_game({"cells/a.json": {}, "prefabs/uses_both.yaml": "cells: {link: , pipe: }"})
    (folder / "cells/link.json").symlink_to(folder / "gone")
    os.mkfifo(folder / "cells/pipe.json")
    _, problems = try_load(folder)
    assert [problem.cause.split(":")[0] for problem in problems] == [
        "the file cannot be read",
        "it is not an ordinary file",
    ]
