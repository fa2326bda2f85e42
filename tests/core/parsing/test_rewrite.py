"""Editing a file's text in place changes what was asked for, and no other character."""

from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError
from cellengine.core.parsing.json_rewrite import default_of, with_default
from cellengine.core.parsing.text import edit_text
from cellengine.core.parsing.yaml_data import Bare, lookup, merge, with_value
from cellengine.core.parsing.yaml_rewrite import read_data, rewrite

FIVE = Bare("5")
EXAMPLES = sorted(Path(__file__).parents[3].glob("examples/*/prefabs/**/*.yaml"))
ODD = [
    "x-a: &a {x: 1, y: [1, 2]}\ncells:\n  t: *a\n  u: {<<: *a, z: 3}\n  v:\n    <<: *a\n    w:\n",
    "---\r\n# é\r\nchildren:\r\n- name: 'é😀'   # a\r\n\t\r\n  cells: { a , b: , c: {} }\r\n-\r\n  name: b",
    "{cells: {a: {x: 1,},\n  b: [[1], [2, 3]]},  # two\n name: !!str 5}",
]


@pytest.mark.parametrize(
    ("before", "path", "value", "after"),
    [
        ("a:   {x:  1.50 , y: 2}  # é\n", ("a", "x"), FIVE, "a:   {x:  5 , y: 2}  # é\n"),
        ("a: {x: 1}\n", ("a", "y"), FIVE, "a: {x: 1, y: 5}\n"),
        ("a:      # bare\nb:\n", ("a", "x"), FIVE, "a: {x: 5}      # bare\nb:\n"),
        ("a: {t, u: }", ("a", "t", "x"), FIVE, "a: {t: {x: 5}, u: }"),
        ("a:\r\n   x: 1 # c\r\n# d\r\nb: 2", ("a", "y"), FIVE, "a:\r\n   x: 1 # c\r\n   y: 5\r\n# d\r\nb: 2"),
        ("a: 'it'\n", ("a",), "it's", "a: 'it''s'\n"),
        ('a: "it"\n', ("a",), "that", 'a: "that"\n'),
        ("a: it\n", ("a",), "#fff", 'a: "#fff"\n'),
        ("a: it\n", ("a",), "1e5", 'a: "1e5"\n'),
        ("a: |  # map\n  ab\n  cd\nb: 1\n", ("a",), "ab\nc#\n", "a: |  # map\n  ab\n  c#\nb: 1\n"),
        ("a: [1.0, 2.0]", ("a", 1), FIVE, "a: [1.0, 5]"),
        ("# only\n", ("a", "x"), FIVE, "# only\na: {x: 5}\n"),
        ("a: &k {x: 1}\nb: *k\n", ("b", "x"), FIVE, "a: &k {x: 1}\nb: {x: 5}\n"),
        ("a: &k {x: 1}\nb: *k\n", ("a", "x"), FIVE, "a: &k {x: 5}\nb: {x: 1}\n"),
        ("a: &k {x: 1}\nb: {<<: *k}\n", ("b", "x"), FIVE, "a: &k {x: 1}\nb: {<<: *k, x: 5}\n"),
        ("a: 1\nb: 2  # b\n# c\nc: 3\n", ("b",), None, "a: 1\n# c\nc: 3\n"),
        ("c:\n- a  # a\n# b\n- b\n", ("c",), ["b", {"n": FIVE}], "c:\n# b\n- b\n- {n: 5}\n"),
    ],
)
def test_only_the_value_changes(before, path, value, after):
    assert rewrite(before, with_value(read_data(before), path, value)) == after


def paths(data, above=()):
    members = data.items() if isinstance(data, dict) else enumerate(data) if isinstance(data, list) else ()
    for key, value in members:
        yield (*above, key)
        yield from paths(value, (*above, key))


VALUES = st.recursive(
    st.sampled_from([FIVE, Bare("null"), "a", "", "no", "a: b, #c", "é\n\x85😀", "x" * 90]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["k", "y", "a b"]), inner),
    max_leaves=4,
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(EXAMPLES).map(Path.read_text) | st.sampled_from(ODD), st.data())
def test_any_edits_read_back(text, choose):
    data = read_data(text)
    for _ in range(3):
        if not (known := [path for path in paths(data) if path != ("x-a",)]):
            break
        path = choose.draw(st.sampled_from(known))
        old, new = lookup(data, path), choose.draw(VALUES)
        options = [new, None] if isinstance(path[-1], str) else [new]
        options += [old | {"new": new}] if isinstance(old, dict) else []
        options += [[*old, new], [new, *old], old[1:], old[::2]] if isinstance(old, list) else []
        data = with_value(data, path, choose.draw(st.sampled_from(options)))
    assert read_data(rewrite(text, data)) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_the_encoding_stays(encoding):
    edited = edit_text("a: é\r\n".encode(encoding), lambda text: rewrite(text, {"a": "ü"}))
    assert edited == "a: ü\r\n".encode(encoding)


def test_two_edits_merge_unless_they_change_one_value():
    base = read_data("children: [{name: a, x: 1}, {name: b}]")
    ours = read_data("children: [{name: a, x: 2}, {name: c}]")
    theirs = read_data("children: [{name: d}, {name: a, x: 1, y: 3}, {name: b}]")
    assert merge(base, ours, theirs) == read_data("children: [{name: d}, {name: a, x: 2, y: 3}, {name: c}]")
    for clash in ("[{name: a, x: 7}, {name: b}]", "[{name: b}]", "[{name: a, x: 1}, {name: b, x: 1}]"):
        with pytest.raises(CellEngineError, match="changed in the file too"):
            merge(base, ours, read_data(f"children: {clash}"))


def test_a_default_in_a_cell_file():
    text = '{"a": 1, // "b": 0\n "b": {"type": "u8", "shape": [2]}, "c": {"default": [{}], "type": "json"},}'
    assert [default_of(text, field) for field in "abc"] == ["1", "", "[{}]"]
    for field in "abc":
        text = with_default(text, field, "7")
    assert text == (
        '{"a": 7, // "b": 0\n "b": {"type": "u8", "default": 7, "shape": [2]}, '
        '"c": {"default": 7, "type": "json"},}'
    )
