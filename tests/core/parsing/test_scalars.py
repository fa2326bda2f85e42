import math

import pytest

from cellengine import Color

LOOKALIKES = ["no", "on", "010", "1.10", "1:30", "2024-01-01", "null"]


@pytest.fixture
def value_of(nodes_of):
    return lambda field, text: nodes_of(f"cells:\n  unit:\n    {field}: {text}\n")[0]["unit"][field]


@pytest.mark.parametrize("text", LOOKALIKES)
def test_text_stays_text_in_a_str_an_enum_or_a_name(read, text):
    game, problems = read(
        {
            "game.yaml": f"name: {text}\nstart: '{text}'",
            f"prefabs/{text}.yaml": f"name: {text}\ncells:\n  unit:\n    label: {text}\n    mood: {text}",
        }
    )
    assert problems == []
    assert (game.config.name, game.config.start) == (text, text)
    assert game.prefabs[text].nodes == ({"unit": {"label": text, "mood": text}, "node": {"name": text}},)


@pytest.mark.parametrize(
    ("field", "text", "expected"),
    [
        ("speed", "1e3", 1000.0),
        ("speed", "010", 10.0),
        ("speed", "-.5", -0.5),
        ("speed", "+1.E-0", 1.0),
        ("speed", "'2.5'", 2.5),
        ("speed", "-.inf", -math.inf),
        ("speed", ".NaN", math.nan),
        ("exact", "0.1", 0.1),
        ("exact", "-0.0", -0.0),
        ("hp", "1e3", 1000),
        ("hp", "010", 10),
        ("hp", "09", 9),
        ("hp", "5.0", 5),
        ("hp", "1_000", 1000),
        ("hp", "-0x1F", -31),
        ("big", "18446744073709551615", 2**64 - 1),
        ("big", "9007199254740993.0", 2**53 + 1),
        ("angry", "no", False),
        ("angry", "Off", False),
        ("angry", "YES", True),
        ("angry", "1", True),
        ("label", "1e3", "1e3"),
        ("label", "~", "~"),
        ("label", "''", ""),
        ("label", "!!str 5", "5"),
        ("tint", "'#f00'", Color(255, 0, 0)),
        ("tint", "[1, 2, 010]", Color(1, 2, 10)),
        ("palette", "'#f00'", (Color(255, 0, 0),) * 2),
        ("palette", "['#f00', [1, 2, 3, 4]]", (Color(255, 0, 0), Color(1, 2, 3, 4))),
        ("target", "null", 0),
    ],
)
def test_the_fields_type_decides(value_of, field, text, expected):
    assert repr(value_of(field, text)) == repr(expected)


def test_a_json_field_guesses_no_more_than_json_would(value_of):
    value = value_of("bag", "{1: no, b: [true, null, 010, 1e3, '7', 1:30, 2024-01-01, nan]}")
    assert value.thaw() == {"1": "no", "b": [True, None, 10, 1000.0, "7", "1:30", "2024-01-01", "nan"]}


@pytest.mark.parametrize(
    ("field", "text", "words"),
    [
        ("hp", "1.5", "1.5 is not a whole number, and the field is i32"),
        ("hp", "1.0000000000000000001", "not a whole number"),
        ("hp", ".inf", "not a whole number"),
        ("hp", "true", "not a number"),
        ("hp", "9" * 5000, "not a number"),
        ("level", "300", "300 is out of range: this u8 field holds 0 to 255"),
        ("level", "-1", "out of range"),
        ("speed", "yes", "not a number"),
        ("speed", "1:30", "not a number"),
        ("speed", "10px", "no unit"),
        ("speed", "\N{MINUS SIGN}1", "typographic dash"),
        ("speed", "1e39", "too large for f32"),
        ("exact", "1e999", "too large"),
        ("speed", "", "the value is missing"),
        ("speed", "[1, 2]", "found a list"),
        ("angry", "2", "not true or false"),
        ("label", "{a: 1}", "found a mapping"),
        ("mood", "clam", 'Did you mean "calm"?'),
        ("tint", "red", "not a colour"),
        ("tint", "[1, 0.5, 0]", "not a colour"),
        ("tint", "[true, 0, 0]", "not a number"),
        ("palette", "['#fff']", "shape [2]"),
        ("bag", "[.inf]", "cannot hold inf"),
    ],
    ids=lambda value: value[:24],
)
def test_a_value_that_does_not_fit_is_named(problem_in, field, text, words):
    problem = problem_in("prefabs/a.yaml", f"cells:\n  unit:\n    {field}: {text}\n")
    assert (problem.line, problem.field) == (3, f"unit.{field}")
    assert words in str(problem)
