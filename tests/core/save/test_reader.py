"""A damaged or edited save is refused by name, or read as what it says."""

import gzip
import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError
from cellengine.core.save import parser
from cellengine.core.save.digest import digest
from cellengine.core.save.reader import _SaveReader, read_save


@pytest.fixture(scope="module")
def text(format_1):
    return (format_1 / "save.json").read_bytes()


I8, U64, X = '"data":[-128,0]', "[18446744073709551615,0]", '"data":[1.5]'
ENTITIES, PARENTS = '"entities":[4294967297,2,3,4]', '"data":[0,4294967297]'
DAMAGE = [
    (I8, '"data":[-128]', "every.i8: the column's length is 1, and should be 2"),
    (I8, '"data":[-128,0,0]', "every.i8: the column's length is 3"),
    (I8, '"data":[-128,true]', "every.i8: entity 3: true is not a whole number"),
    (I8, '"data":[-128,"1"]', 'every.i8: entity 3: "1" is not a whole number'),
    (I8, '"data":[-128,1.5]', "every.i8: entity 3: 1.5 is not a whole number"),
    (I8, '"data":[-128,1e2]', "every.i8: entity 3: 100.0 is not a whole number"),
    (I8, '"data":[-128,null]', "every.i8: entity 3: null is not a whole number"),
    (I8, '"data":[-128,[0]]', "every.i8: entity 3: a list is not a whole number"),
    (I8, '"data":[-129,0]', "every.i8: entity 2: -129 is not in range for i8"),
    (I8, '"data":[-128,0,]', r"a.json:\d+: the file is not valid JSON"),
    (I8, '"data":5', "every.i8: expected a list, but found 5"),
    (I8, f"{I8},{I8}", 'the key "data" appears twice'),
    (I8, f'{I8},"scale":2', 'every.i8: the key "scale" is unknown'),
    (U64, "[18446744073709551616,0]", "every.u64: entity 2: 18446744073709551616 is not in range"),
    (U64, "[-1,0]", "every.u64: entity 2: -1 is not in range"),
    ("[-9223372036854775808,", "[-9223372036854775809,", "every.i64: entity 2: .* is not in range"),
    (U64, f"[{'9' * 5000},0]", "thousands of digits"),
    (X, '"data":[1e39]', "transform.x: entity 4: 1e.39 is not in range for f32"),
    (X, '"data":[1e999]', "transform.x: entity 4: .* not a number that f64 can hold"),
    (X, f'"data":[{"9" * 400}]', "transform.x: entity 4: .* not a number that f64 can hold"),
    (X, '"data":["1.5"]', 'transform.x: entity 4: "1.5" is not a number'),
    (X, '"data":[null]', "transform.x: entity 4: null is not a number"),
    (X, '"data":[true]', "transform.x: entity 4: true is not a number"),
    (X, '"data":[NaN]', "NaN without quotes is not JSON"),
    (X, '"data":[1,5]', "transform.x: the column's length is 2"),
    ('"data":[true,false]', '"data":[1,0]', "every.flag: entity 2: 1 is not true or false"),
    ('["no","calm"]', '["no","clam"]', 'every.mood: entity 3: "clam" is not among'),
    ('["first","child"]', '["first",7]', "node.name: entity 4: 7 is not text"),
    ('["first","child"]', r'["first","\ud800"]', "node.name: entity 4: .* is not valid text"),
    ('"#01020304"', '"#0102030g"', "every.tint: entity 2: .* is not a colour"),
    ('"a":18446744073709551615', '"a":18446744073709551616', "every.bag: entity 2: a json field cannot"),
    ('"a":18446744073709551615', '"z":1', 'the key "z" appears twice'),
    ("[[2,0]]", "[[2]]", r"arrays.friends: entity 3: the value does not have the shape \[2\]"),
    ("[[2,0]]", "[2]", "arrays.friends: entity 3: the value does not have the shape"),
    ("[[2,0]]", "[[2,-4]]", "arrays.friends: entity 3: -4 is out of range"),
    ("[120,10]", "[120,101]", "health.hp: entity 4: 101 is out of range: it must be from 0 to 100"),
    (',\n"out_of_range":[4294967297]', "", "health.hp: entity 4294967297: 120 is out of range"),
    ('"max":100,\n"data":[120,10]', '"max":999,\n"data":[9,101]', "health.hp: entity 4: 101 does not fit"),
    ('"type":"i8"', '"type":"i7"', 'every.i8: "i7" is not a type'),
    ('"shape":[3]', '"shape":[9999,9999]', "tally.rows: the shape is past the limit"),
    ('"data":[2]', '"data":[]', "tally.noticed: the column's length is 0, and should be 1"),
    (ENTITIES, '"entities":[4294967297,2,3,4,3]', "entities: id 3 is listed twice"),
    (ENTITIES, '"entities":[4294967297,2,3,4,1]', "ids 4294967297 and 1 share a slot"),
    (ENTITIES, '"entities":[4294967297,2,3,4,4000000000]', "slot 7 is in none of"),
    (ENTITIES, '"entities":[4294967297,2,3,0]', "entities: 0 cannot be listed here"),
    (ENTITIES, '"entities":[4294967297,2,3,9007199254740996]', "cannot be listed here"),
    ('"free":[4294967301]', '"free":[4294967300]', "ids 4 and 4294967300 share a slot"),
    ('"ids":[2,3]', '"ids":[2,2]', "every: entity 2 is listed twice"),
    ('"ids":[2,3]', '"ids":[2,1]', 'every: entity 1 is not listed under "entities"'),
    (PARENTS, '"data":[4,4294967297]', "node.parent: entity .* is its own ancestor"),
    (PARENTS, '"data":[0,4]', "node.parent: entity 4 is its own ancestor"),
    (PARENTS, '"data":[0,1]', "node.parent: entity 4: its parent, 1, does not exist"),
    ('"hp":[100,10]', '"hp":[100]', "seen.Notice: the column's length is 1"),
    ('"tick":3', '"tick":-3', "tick: expected a whole number"),
    ('"tick":3', '"tick":true', "tick: expected a whole number"),
    ('"tick":3,', "", 'the key "tick" is missing'),
    ('"tick":3', '"tick":3,"tick":4', 'the key "tick" appears twice'),
    ('"seed":18446744073709551615', '"seed":18446744073709552000', "seed: expected a whole number"),
    ('"format_version":1', '"format_version":99,"more":0', "from a newer engine.*Upgrade"),
    ('"game_version":1', '"game_version":2', "from a newer version of the game: 2, and this is version 1"),
    ('"menagerie"', '"zoo"', 'from another game: "zoo", not "menagerie"'),
    ("cellengine save", "cellengine export", "this is a cellengine export, not a cellengine save"),
]


@pytest.mark.parametrize(("old", "new", "message"), DAMAGE, ids=lambda value: value[:30])
def test_damage_is_named(game, text, path, old, new, message):
    assert old.encode() in text
    path.write_bytes(text.replace(old.encode(), new.encode(), 1))
    with pytest.raises(CellEngineError, match=message) as caught:
        game.load_world(path)
    assert all(problem.file == str(path) and problem.fix for problem in caught.value.problems)


def test_every_damaged_column_is_reported_at_once(game, text, path):
    path.write_bytes(text.replace(b"[-128,0]", b"[]").replace(b"[1.5]", b"[null]").replace(b"[[]]", b"0"))
    with pytest.raises(CellEngineError) as caught:
        game.load_world(path)
    assert [problem.field for problem in caught.value.problems] == ["every.i8", "transform.x", "tally.log"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"[]", "not a cellengine save"),
        (b'{"format": []}', "not a cellengine save"),
        (b"\x89PNG\r\n", "not UTF-8 text"),
        (b"name: game", "not valid JSON"),
        (b"[" * 100_000, "nested too deep"),
        (b"\x1f\x8b garbage", "compressed file is damaged"),
    ],
    ids=lambda value: repr(value[:20]),
)
def test_what_is_no_save_at_all(game, path, content, message):
    path.write_bytes(content)
    with pytest.raises(CellEngineError, match=message):
        game.load_world(path)


def test_a_file_cut_short_anywhere_is_refused(game, text, path):
    packed = gzip.compress(text)
    for whole in (text.rstrip(), packed):
        for length in [*range(1, len(whole), 23), len(whole) - 1]:
            path.write_bytes(whole[:length])
            with pytest.raises(CellEngineError):
                game.load_world(path)


def test_a_long_cycle_is_found_and_a_long_chain_is_not_one(game, path):
    world = game.new_world()
    ids = world.spawn_many(None, 10_000, node={})
    world.set_parent(ids[1:], ids[:-1])
    world.save(path)
    assert game.load_world(path).hash() == world.hash()
    path.write_bytes(path.read_bytes().replace(b'"data":[0,1,2,', b'"data":[10000,1,2,'))
    with pytest.raises(CellEngineError, match="its own ancestor"):
        game.load_world(path)


def test_the_written_layout_takes_the_quick_way(game, busy, path):
    busy.save(path)
    document = parser.parse_quickly(path.read_bytes())
    assert isinstance(document["cells"]["transform"]["fields"]["x"]["data"], parser.Numbers)
    assert digest(_SaveReader(document, "cellengine save", game.save_schema).read()) == busy.hash()


@pytest.mark.parametrize("column", ["[-128,0]", "[-128,,0]", "[-128,0,]", "[-128 0]", "[1,2,3]"])
def test_the_quick_way_misses_nothing_between_pieces(game, text, monkeypatch, column):
    monkeypatch.setattr(parser, "_PIECE", 0)
    changed = text.replace(b"[-128,0]", column.encode())
    assert outcome(game, changed) == outcome(game, b" " + changed)
    assert (outcome(game, changed) is None) == (column != "[-128,0]")


def outcome(game, text):
    try:
        return digest(read_save(text, game.save_schema))
    except CellEngineError:
        return None


def survives(game, path):
    """A world that loads must also run, and save and load again."""
    try:
        world = game.load_world(path)
    except CellEngineError as failure:
        assert failure.problems
        return
    world.save(path)
    assert game.load_world(path).hash() == world.hash()
    world.despawn(world.query().ids[:1])
    assert world.alive(world.spawn_many(None, 3)).all()
    world.transforms(world.query().ids)


TOKENS = ['"', "[", "]", "{", "}", ",", ":", "-", "0", "7", "e", ".", "\n", "\\", "null", "true", "NaN", "-0"]
VALUES = st.sampled_from(
    [
        *(None, True, 0, 1, -1, 2, 3, 4, 5, 1.5, 1e300, 2**32, 2**32 + 1, 2**53, 2**63, 2**64, 10**400),
        *("", "NaN", "f32", "i8", "u64", "bool", "enum", "str", "json", "color", "entity", "\ud800", "#fff"),
        *([], {}, [[]], [0], [1, 1], [2, 3], ["calm"], [None], {"ids": [], "fields": {}}, {"fields": {}}),
    ]
)


@settings(max_examples=400)
@given(st.randoms(use_true_random=True))
def test_mutated_text_gives_a_world_or_an_error(game, text, tmp_path_factory, random):
    tokens = re.findall(rb"[\w.]+|.", text, re.DOTALL)
    for _ in range(random.randint(1, 2)):
        at = random.randrange(len(tokens))
        new = random.choice([b"", random.choice(TOKENS).encode(), random.choice(tokens), random.randbytes(1)])
        tokens[at : at + random.randint(0, 1)] = [new]
    path = tmp_path_factory.getbasetemp() / "mutant.json"
    path.write_bytes(mutant := b"".join(tokens))
    # A space in front turns the quick parser off.
    assert outcome(game, mutant) == outcome(game, b" " + mutant)
    survives(game, path)


def places(node):
    if isinstance(node, dict | list):
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            yield node, key
            yield from places(node[key])


def mutate(document, random, values):
    for value in values:
        everywhere = list(places(document))
        (parent, key), (other, other_key) = random.choice(everywhere), random.choice(everywhere)
        match random.randrange(5):
            case 0:
                del parent[key]
            case 1:
                parent[key] = json.loads(json.dumps(other[other_key]))
            case 2 if isinstance(parent, dict):
                parent[random.choice(["shape", "min", "max", "values", "node", "tally", "x"])] = parent.pop(
                    key
                )
            case _:
                parent[key] = json.loads(json.dumps(value))
    return document


@settings(max_examples=300)
@given(st.randoms(use_true_random=True), st.lists(VALUES, min_size=1, max_size=2))
def test_a_mutated_structure_gives_a_world_or_an_error(game, text, tmp_path_factory, random, values):
    path = tmp_path_factory.getbasetemp() / "mutant.json"
    mutant = json.dumps(mutate(json.loads(text), random, values), separators=(",", ":"))
    path.write_text(re.sub(r'(?<=[,{])(?="\w+":\[)', "\n", mutant))
    survives(game, path)


@settings(max_examples=150)
@given(st.randoms(use_true_random=True), st.lists(VALUES, min_size=1, max_size=2))
def test_a_mutated_export_is_imported_whole_or_not_at_all(game, format_1, random, values):
    world = game.new_world()
    before = world.hash()
    try:
        ids = world.import_(mutate(json.loads((format_1 / "export.json").read_bytes()), random, values))
    except CellEngineError:
        assert world.hash() == before
    else:
        assert world.alive(ids).all()
