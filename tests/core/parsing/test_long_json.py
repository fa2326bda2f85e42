"""A long JSON file has a quicker way to read its rows, which must give what a short file does."""

import dataclasses

from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError
from cellengine.core.parsing.json_reader import parse_json
from cellengine.core.parsing.report import Report

KEYS = st.sampled_from(['"a"', '"b"', '\n "c d"', ' ""', '"é"', '"\\u0061"', '\n\n"e" '])
VALUES = st.sampled_from(
    [
        "1",
        "-0.5",
        "true",
        "null",
        '""',
        '"é, }"',
        '"b\\": 1"',
        '"\t"',
        "1,5",
        "1e3",
        "1x",
        "\n2",
        "[]",
        "3 /**/",
    ]
)


def parsed(before, row):
    report = Report("", [])
    try:
        items = parse_json(f"[{'0,' * before}{row},\n{row},7]", report).items[before:]
    except CellEngineError as failure:
        return str(failure)
    return list(map(dataclasses.asdict, items)), report.problems


@settings(max_examples=80, derandomize=True, deadline=None)
@given(st.lists(st.tuples(KEYS, VALUES), max_size=3), st.sampled_from(["}", "\n}", ",}", ""]))
def test_a_row_reads_the_same_late_in_a_file(pairs, end):
    row = "{" + ",".join(map(": ".join, pairs)) + end
    assert parsed(1001, row) == parsed(1, row)
