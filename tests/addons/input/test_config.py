"""Mistakes under `input` in game.yaml."""

import pytest

from cellengine import CellEngineError
from cellengine.addons.input.plugin import input_map


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("actions: {fire: spcae}", 'Did you mean "space"'),
        ("actions: {fire: [[a]]}", "expected a key"),
        ("actions: [fire]", "expected a mapping"),
        ("action: {}", 'Did you mean "actions"'),
        ("actions: {quick-save: f5}", "quick_save"),
        ("actions: {continue: a}", "keyword"),
        ("actions: {fire: a, fire_pressed: b}", 'belongs to "fire"'),
        ("actions: {player_count: a}", "belongs to the engine"),
        ("{actions: {a: a}, axes: {a: {plus: b}}}", "already an action"),
        ("{pointer: true, actions: {pointer: a}}", "already the pointer"),
        ("axes: {a: {plus: b, up: c}}", "two sides or four"),
        ("axes: {a: {}}", "no sides"),
        ("axes: {a: {stick: middle}}", "not one of the choices"),
        ("players: 0", "does not fit"),
        ("players: 1025", "does not fit"),
        ("players: []", "0 players"),
        ("players: [{pointer: true}]", "unknown"),
        ("dead_zone: 1", "does not fit"),
        (f"actions: {{{', '.join(f'a{n}: a' for n in range(257))}}}", "limit"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_is_one_problem_with_its_line(make_game, text, words):
    with pytest.raises(CellEngineError, match=words) as failure:
        make_game({"game.yaml": f"name: a\ninput:\n  {text}\n"})
    assert [problem.line for problem in failure.value.problems] == [3]


def test_keys_that_yaml_would_misread_are_keys(make_game):
    game = make_game({"game.yaml": "name: a\ninput: {actions: {on: [1, y, n, F5]}}"})
    assert input_map(game).buttons == {"1", "y", "n", "f5"}


def test_a_cell_called_input_clashes(game_with):
    with pytest.raises(CellEngineError, match=r"Rename cells/input\.json"):
        game_with(files={"cells/input.json": {}})
