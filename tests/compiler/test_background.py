"""A game with many systems has a second process compile them, and is the same game whatever becomes of it."""

import sys
from pathlib import Path

import pytest

from cellengine.compiler.native.function import kernel, warm_up
from cellengine.compiler.native.warming import WarmUp
from cellengine.compiler.runtime import background, machine

NAMES = [f"Add{number}" for number in range(10)]
FILES = {
    "game.yaml": {"name": "t", "systems": NAMES, "draw": []},
    "cells/unit.json": {"n": {"type": "i32"}},
    "systems/all.py": "from cellengine import System\n"
    + "".join(
        f"class {name}(System):\n cells = ['unit']\n def update(self, unit): unit.n += {number % 2 + 1}\n"
        for number, name in enumerate(NAMES)
    ),
}


@pytest.fixture
def compiled_here(monkeypatch, tmp_path):
    """Nothing is cached. The list grows each time that this process compiles a system."""
    background.finish()
    monkeypatch.setenv("CELLENGINE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(machine, "loaded_functions", {})
    monkeypatch.setattr(background, "_can_help", lambda: True)
    made, real = [], machine.compile_text
    monkeypatch.setattr(machine, "compile_text", lambda *given: made.append(1) or real(*given))
    return made


def plays(game, tmp_path):
    world = game.new_world()
    entity = world.spawn(unit={})
    world.step()
    assert {each.mode for each in world.systems} == {"compiled"}
    assert list(tmp_path.glob("cellengine-*")) == []
    return world.get(entity, "unit").n


def test_what_the_helper_has_finished_is_not_compiled_again(make_game, compiled_here, tmp_path, wait_for):
    game = make_game(FILES)
    wait_for(lambda: len(list(tmp_path.glob("cellengine-*/*.code"))) == 2)
    background.finish()
    assert (compiled_here, len(machine.loaded_functions), plays(game, tmp_path)) == ([], 2, 15)


@pytest.mark.parametrize("fault", ["it is missing", "it dies"])
def test_a_helper_that_fails_does_no_harm(make_game, compiled_here, tmp_path, monkeypatch, fault):
    if fault == "it is missing":
        monkeypatch.setattr(sys, "executable", str(tmp_path / "python"))
    game = make_game(FILES)
    if fault == "it dies":
        background._helpers[0]._process.kill()
        for job in tmp_path.glob("cellengine-*/*"):
            Path.unlink(job)
    assert plays(game, tmp_path) == 15
    assert len(compiled_here) >= 2


def kernels_of(module):
    def make(number):
        def add(value: int) -> int:
            return value + number

        add.__module__ = module
        return kernel(add)

    return [make(number) for number in range(6)]


def test_a_warm_up_shares_its_kernels_with_the_helper(compiled_here, tmp_path, wait_for):
    kernels, pauses = kernels_of("shared"), []
    with WarmUp(lambda: pauses.append(1)):
        warm_up("shared")
        alone = len(compiled_here)
        wait_for(lambda: len(list(tmp_path.glob("cellengine-*/*.code"))) == 3)
    assert [each(1) for each in kernels] == [1, 2, 3, 4, 5, 6]
    assert (len(compiled_here), len(pauses), list(tmp_path.glob("cellengine-*"))) == (alone, 9, [])


def test_a_warm_up_that_is_given_up_leaves_its_kernels_to_their_first_call(compiled_here, tmp_path):
    kernels, patience = kernels_of("dropped"), iter(range(5))
    with pytest.raises(StopIteration), WarmUp(lambda: next(patience)):
        warm_up("dropped")
    assert [each(1) for each in kernels] == [1, 2, 3, 4, 5, 6] and not list(tmp_path.glob("cellengine-*"))
