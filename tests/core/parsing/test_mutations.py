"""However a valid game's files are damaged, loading gives data or problems, and never another exception."""

import os
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import Color
from cellengine.core.prefab.template import NodeLink
from cellengine.core.schedule.entry import read_parameters
from cellengine.standard.plugins import load_data

GAME = {
    "game.yaml": """name: test
version: 2
tick_rate: 30
seed: 5
start: squad
dropped: [unit.old]
systems:
  - Movement
  - {system: Think, every: 4, with: {range: 200, tags: [a, b], tint: "#fff", odds: {1: 0.5}}}
view: {projection: isometric, size: [800, 600], tile: [64, 32], z_scale: 8, background: "#101018"}
""",
    "cells/unit.json": """{"$doc": "A unit.", "$was": ["old"], "$kind": "cell", "speed": 1.5, "label": "",
"hp": {"type": "i32", "default": 100, "min": 0, "max": 200, "was": "health", "transient": false},
"aim": {"type": "f32", "min": -1.5, "max": 1.5, "shape": [2, 2], "default": [[0, 1], 0]}, // note
"state": {"type": "enum", "values": ["a", "b"], "default": "b"}, "angry": false,
"to": {"type": "entity", "shape": [2]}, "bag": {"type": "json", "default": {"a": [1]}},
"tint": {"type": "color", "default": [1, 2, 3]}}""",
    "cells/transform.json": '{"x": {"type": "f64", "min": -99}, "scale_x": 2, "skew": 0}',
    "prefabs/orc.yaml": """cells:
  unit: &unit {hp: 5, state: a, to: [hand, null], bag: {a: [1, b]}, tint: "#f00", aim: 1, angry: no}
children:
  - name: hand
    cells:
      unit: {<<: *unit, to: ..}
      node:
""",
    "prefabs/squad.yaml": """prefab: orc
children:
  - {name: boss, prefab: orc, overrides: {hand: {unit: {to: /hand}}}}
  - prefab: orc
    count: 3
    offset: {transform: {x: 1.5}, unit: {hp: 2}}
overrides:
  orc_1/hand: {unit: {to: [boss, ../../orc_0]}, node: {name: claw}}
""",
}
PARAMETERS = {"range": float | None, "tags": list[str], "tint": Color, "odds": dict[int, float]}
TOKEN = re.compile(r'"[^"\n]*"|[-\w.$/]+|\s+|.')
WORDS = sorted({token for text in GAME.values() for token in TOKEN.findall(text)})
ODD = [
    *("null", "[]", "{}", "[[]]", "[null]", '{"a":1}', '""', "true", "*none", "&x", "!!set", "!<%C0%80> a"),
    *("0", "-1", "1e999", "1e30", "1e-999", ".nan", "NaN", "Infinity", "1,5", "0x", "1e999999999", "9" * 400),
    *('"u8"', '"u64"', '"str"', '"bool"', '"resource"', '"event"', '"eid"', '"\\ud800"', "parent"),
    *("?", "|", ">", "---", "/", ".", "../..", " #fff"),
    *("", "\t", "\n", "\x00", "\x85", "\xa0", "\u2028", "\ufeff", "é", "²"),
]
EDITS = st.lists(
    st.tuples(st.integers(0, 999), st.sampled_from(ODD) | st.sampled_from(WORDS)), min_size=1, max_size=3
)


@pytest.fixture(scope="module")
def load_with(write_game):
    folder = write_game(GAME)

    def load_with(name, content):
        problems = []
        (folder / name).write_bytes(content)
        try:
            data = load_data(folder, problems)
        finally:
            (folder / name).write_text(GAME[name])
        for entry in data.config.systems:
            read_parameters(entry, PARAMETERS, (), problems)
        for problem in problems:
            assert os.path.isfile(problem.file)
            assert problem.cause
            assert problem.fix
        if not problems:
            assert list(data.prefabs) == ["orc", "squad"]
        for prefab in data.prefabs.values():
            assert_sound(prefab, data.cells)
        return problems

    return load_with


def assert_sound(prefab, cells):
    def unlinked(value):
        if isinstance(value, NodeLink):
            assert 0 <= value.node < len(prefab.nodes)
            return 1
        return tuple(map(unlinked, value)) if type(value) is tuple else value

    for index, node in enumerate(prefab.nodes):
        assert index == 0 or node["node"]["parent"].node < index
        for cell, values in node.items():
            for name, value in values.items():
                assert repr(cells[cell].fields[name].check(unlinked(value))) == repr(unlinked(value))


def test_the_undamaged_game_loads(load_with):
    assert load_with("game.yaml", GAME["game.yaml"].encode()) == []


@settings(max_examples=500)
@given(st.sampled_from(sorted(GAME)), EDITS, st.booleans())
def test_words_replaced(load_with, name, edits, keep_syntax):
    tokens = TOKEN.findall(GAME[name])
    places = [index for index, token in enumerate(tokens) if not keep_syntax or re.search(r"\w", token)]
    for place, word in edits:
        tokens[places[place % len(places)]] = word
    load_with(name, "".join(tokens).encode())


@settings(max_examples=150)
@given(st.sampled_from(sorted(GAME)), st.integers(0, 999), st.integers(0, 999), st.binary(max_size=4))
def test_bytes_replaced(load_with, name, start, length, noise):
    content = GAME[name].encode()
    start %= len(content)
    load_with(name, content[:start] + noise + content[start + length :])
