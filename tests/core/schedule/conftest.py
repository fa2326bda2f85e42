import textwrap

import pytest

CELLS = {
    "cells/health.json": {"hp": {"type": "i32", "default": 100}},
    "cells/frozen.json": {},
    "cells/log.json": {"$kind": "resource", "lines": {"type": "json", "default": []}, "total": 0},
}
HEAD = "from cellengine import System\n"


@pytest.fixture
def game_with(make_game):
    """A game of these systems, whose source starts on line 2 of systems/all.py."""

    def make(systems, source, draw="[]", **files):
        config = f"name: t\nsystems: {systems}\ndraw: {draw}"
        code = HEAD + textwrap.dedent(source).lstrip("\n")
        return make_game({**CELLS, "game.yaml": config, "systems/all.py": code, **files})

    return make


@pytest.fixture(params=["compiled", "python"])
def either_way(request, monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", str(int(request.param == "compiled")))
