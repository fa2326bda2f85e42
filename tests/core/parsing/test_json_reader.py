import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellengine.core.parsing.json_reader import parse_json
from cellengine.core.parsing.report import Report
from cellengine.core.parsing.scalars import read_untyped

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(), inner, max_size=4),
    max_leaves=12,
)


@given(VALUES, st.sampled_from([None, 1, "\t"]), st.booleans())
def test_it_reads_whatever_the_standard_library_writes(value, indent, escaped):
    tree = parse_json(json.dumps(value, indent=indent, ensure_ascii=escaped), Report("a.json", []))
    assert repr(read_untyped(tree)) == repr(value)


def test_comments_and_trailing_commas(read):
    text = """
        // A door.
        {
          "url": "http://a/*b*/", /* not in the text,
          "gone": 1, */
          "state": {"type": "enum", "values": ["shut", "open",],},  // "quoted"
        }
        // The end."""
    game, problems = read({"cells/door.json": text})
    assert problems == []
    fields = game.cells["door"].fields
    assert list(fields) == ["url", "state"]
    assert (fields["url"].default, fields["state"].values) == ("http://a/*b*/", ("shut", "open"))


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("", 1, "empty"),
        ('{"a": 1,\n "b": 2,\n "a": 3}', 3, 'duplicate key "a": it is already on line 1'),
        ('{"a": {"type": "u8",\n "type": "i8"}}', 2, 'duplicate key "type"'),
        ('{/* x\n y */"a": 1,5}', 2, "decimal comma"),
        ('{"a": 1\n "b": 2}', 1, "comma is missing"),
        ('{"a": 1,,\n "b": 2}', 1, "single comma"),
        ('{\n"a": {"type": "u8"}\n', 1, "never closed"),
        ('{"a": 1}\n{"b": 2}', 2, "the end of the file"),
        ('{"a":\n', 1, "the file ends"),
        ("{'a': 1}", 1, "straight double quotes"),
        ("{\u201ca\u201d: 1}", 1, "straight double quotes"),
        ("{a: 1}", 1, "key goes in double quotes"),
        ('{"a" 1}', 1, "colon"),
        ('{"a": True}', 1, "lower case"),
        ('{"a": #ff0000}', 1, 'Write "#ff0000"'),
        ('{\n# note\n"a": 1}', 2, "starts with //"),
        ('{"a": "b\n}', 1, "closing quote"),
        ('{"a": "C:\\games"}', 1, "backslash"),
        ('{"a": "\\ud800"}', 1, "bad escape"),
        ('{"a": 1 /* b\n}', 1, "comment is never closed"),
        ('```json\n{"a": 1}\n```', 1, "Markdown"),
    ],
)
def test_a_mistake_is_named(problem_in, text, line, words):
    problem = problem_in("cells/a.json", text)
    assert problem.line == line
    assert words in str(problem)
