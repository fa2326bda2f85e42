import math

import pytest

from cellengine import Color


@pytest.fixture
def read(write_game, try_load):
    def read(prefab="", /, **cells):
        files = {f"cells/{name}.json": content for name, content in cells.items()}
        return try_load(write_game(files | {"prefabs/user.yaml": prefab}))

    return read


@pytest.fixture
def cell_of(read):
    def cell_of(content, name="a"):
        game, problems = read(**{name: content})
        assert (problems, game.warnings) == ([], ())
        return game.cells[name]

    return cell_of


def test_bare_values(cell_of):
    cell = cell_of({"eid": -1, "speed": 0, "label": "5", "angry": True, "reach": math.inf})
    assert [(field.path, field.type, field.default) for field in cell.fields.values()] == [
        ("a.speed", "f32", 0.0),
        ("a.label", "str", "5"),
        ("a.angry", "bool", True),
        ("a.reach", "f32", math.inf),
    ]


def test_a_tag_and_the_keys_that_describe_a_cell(cell_of):
    assert (cell_of({}).fields, cell_of({}).kind) == ({}, "cell")
    cell = cell_of({"$doc": "Points.", "$schema": "x.json", "$kind": "resource", "$was": "tally"})
    assert (cell.fields, cell.doc, cell.kind, cell.was) == ({}, "Points.", "resource", ("tally",))
    assert cell.file.endswith("a.json")
    event = cell_of({"$kind": "event", "$was": ["b", "c"]})
    assert (event.kind, event.was) == ("event", ("b", "c"))


def test_every_option(cell_of):
    options = {"default": 9, "min": 1, "max": 10, "was": "health", "transient": True, "$doc": "Left."}
    field = cell_of({"hp": {"type": "i32", **options}}).fields["hp"]
    assert (field.default, field.min, field.max, field.was) == (9, 1, 10, ("health",))
    assert (field.transient, field.doc) == (True, "Left.")


@pytest.mark.parametrize(
    ("options", "default"),
    [
        *(({"type": kind}, 0) for kind in ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")),
        *(({"type": kind}, 0.0) for kind in ("f32", "f64")),
        ({"type": "bool"}, False),
        ({"type": "str"}, ""),
        ({"type": "color"}, Color(255, 255, 255)),
        ({"type": "color", "default": "#12345678"}, Color(0x12, 0x34, 0x56, 0x78)),
        ({"type": "entity"}, 0),
        ({"type": "entity", "default": None}, 0),
        ({"type": "enum", "values": ["b", "a"]}, "b"),
        ({"type": "enum", "values": ["b", "a"], "default": "a"}, "a"),
        ({"type": "u8", "min": 3}, 3),
        ({"type": "u64", "default": 2**64 - 1, "min": 2**64 - 1}, 2**64 - 1),
        ({"type": "f64", "default": 0.1, "max": 0.1}, 0.1),
    ],
)
def test_every_type_alone_and_as_an_array(cell_of, options, default):
    fields = cell_of({"one": options, "many": {**options, "shape": [2, 3]}}).fields
    assert (fields["one"].type, repr(fields["one"].default)) == (options["type"], repr(default))
    assert repr(fields["many"].default) == repr(((default,) * 3,) * 2)


def test_defaults_of_arrays_and_json(cell_of):
    fields = cell_of(
        {
            "grid": {"type": "u8", "shape": [2, 2], "default": [[1, 2], 3]},
            "bag": {"type": "json", "default": {"type": ["1", 1.5, None]}},
            "none": {"type": "json"},
        }
    ).fields
    assert fields["grid"].default == ((1, 2), (3, 3))
    assert (fields["bag"].default.thaw(), fields["none"].default.thaw()) == ({"type": ["1", 1.5, None]}, None)


@pytest.mark.parametrize(
    ("written", "words"),
    [
        ([1, 2], '{"type": "f32", "shape": [2], "default": [...]}'),
        ([], '{"type": "json", "default": [...]}'),
        (None, '{"type": "entity"}'),
        ({"default": 3}, '{"type": "f32", ...}'),
        ({"values": ["a"]}, '{"type": "enum", ...}'),
        ({"x": 0, "y": 0}, "a cell is flat"),
        (1e39, "too large for f32"),
        ({"type": "int"}, 'Did you mean "i32"?'),
        ({"type": "uint8"}, 'Did you mean "u8"?'),
        ({"type": "colour"}, 'Did you mean "color"?'),
        ({"type": "u8", "defualt": 1}, 'Did you mean "default"?'),
        ({"type": "u8", "default": 300}, "holds 0 to 255"),
        ({"type": "u8", "default": 1.5}, "not a whole number"),
        ({"type": "u8", "default": True}, "true is not a number"),
        ({"type": "u8", "default": "1"}, "without quotes"),
        ({"type": "u8", "default": None}, "null is not a number"),
        ({"type": "u8", "default": 1, "min": 2}, "holds 2 to 255"),
        ({"type": "u8", "max": 300}, "holds 0 to 255"),
        ({"type": "i8", "min": -math.inf}, "not a whole number"),
        ({"type": "f32", "min": math.nan}, "NaN"),
        ({"type": "f32", "min": 2, "max": 1}, "is above max"),
        ({"type": "str", "default": 1}, "not text"),
        ({"type": "str", "min": 1}, '"min" is for a number'),
        ({"type": "str", "values": ["a"]}, '"values" is for an enum'),
        ({"type": "json", "shape": [2]}, '"shape" is for'),
        ({"type": "enum"}, 'needs "values"'),
        ({"type": "enum", "values": []}, "at least 1"),
        ({"type": "enum", "values": ["a", "a"]}, "listed twice"),
        ({"type": "enum", "values": ["idle"], "default": "idel"}, 'Did you mean "idle"?'),
        ({"type": "entity", "default": 5}, "starts empty"),
        ({"type": "u8", "shape": [0]}, "greater than or equal to 1"),
        ({"type": "u8", "shape": 0}, "greater than or equal to 1"),
        ({"type": "u8", "shape": [2], "default": [1]}, "shape [2]"),
        ({"type": "u8", "default": [1]}, '"shape"'),
        ({"type": "u8", "transient": "yes"}, "true or false"),
        ({"type": "u8", "was": "good"}, "is still a field"),
        ({"type": "u8", "was": "old"}, 'also the "was" of "good"'),
        ({"type": "u8", "was": "a.older"}, "old name alone"),
    ],
)
def test_a_wrong_field(read, written, words):
    # A prefab that uses the broken cell adds no second problem.
    _, (problem,) = read(
        "cells: {a: {good: 1, f: 1}}", a={"good": {"type": "u8", "was": "old"}, "f": written}
    )
    assert words in str(problem)
    assert problem.field.startswith("a.f")
    assert problem.line >= 6


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"a": [1]}, "expected an object"),
        ({"a": {"max hp": 0}}, 'Rename it to "max_hp"'),
        ({"a": {"_hp": 0}}, "underscore"),
        ({"a": {"class": 0}}, "keyword"),
        ({"a": {"\N{MICRO SIGN}": 0}}, "\N{GREEK SMALL LETTER MU}"),
        ({"a": {"é": 0, "e\u0301": 0}}, "duplicate key"),
        ({"a": {"$kind": "resorce"}}, 'Did you mean "resource"?'),
        ({"a": {"$docs": ""}}, 'Did you mean "$doc"?'),
        ({"a": {"$was": "sprite"}}, "is still a cell"),
        ({"a": {"$was": "c"}, "b": {"$was": "c"}}, 'also the "$was" of "a"'),
        ({"hit.points": {}}, 'Rename it to "hit_points"'),
        ({"a": {}, "more/a": {}}, "already defined in"),
        ({"transform": {"$kind": "resource"}}, "cannot change"),
        ({"transform": {"x": {"type": "str"}}}, "Use f32 or f64"),
        ({"transform": {"x": {"type": "f32", "shape": [2]}}}, 'cannot take "shape"'),
        ({"transform": {"x": "left"}}, "not a number"),
        ({"sprite": {"layer": 0.5}}, "not a whole number"),
        ({"sprite": {"layer": {"default": 1.5}}}, "not a whole number"),
        ({"node": {"parent": {"type": "entity", "transient": True}}}, 'cannot take "transient"'),
    ],
)
def test_a_wrong_cell(read, cells, words):
    _, (problem,) = read(**cells)
    assert words in str(problem)


def test_merging_over_a_standard_cell(read, cell_of):
    standard = read()[0].cells["sprite"]
    cell = cell_of({"glow": 1, "color": "#f00", "layer": 2, "anchor_y": {"type": "f64", "max": 1}}, "sprite")
    assert list(cell.fields) == [*standard.fields, "glow"]
    assert cell.doc == standard.doc
    assert {name: (cell.fields[name].type, cell.fields[name].default) for name in cell.fields} == {
        **{name: (field.type, field.default) for name, field in standard.fields.items()},
        "color": ("color", Color(255, 0, 0)),
        "layer": ("i16", 2),
        "anchor_y": ("f64", 0.5),
        "glow": ("f32", 1.0),
    }
    assert cell_of({"radius": {"type": "f64", "default": 8}}, "collider").fields["radius"].min == 0


def test_another_spelling_of_a_standard_name_draws_a_warning(read):
    game, problems = read(transform={"skew": 0, "scaleX": 2}, sprite={"colour": ""}, Velocity={})
    assert problems == []
    assert [(warning.field, warning.line, warning.fix) for warning in game.warnings] == [
        (None, None, "To extend that one, name the file velocity.json."),
        ("sprite.colour", 2, 'Did you mean "color"?'),
        ("transform.scaleX", 3, 'Did you mean "scale_x"?'),
    ]
    assert game.cells["transform"].fields["scale_x"].default == 1


@pytest.mark.parametrize("default", [-1, None, 0])
def test_the_usual_ways_to_write_no_entity(cell_of, default):
    assert cell_of({"t": {"type": "entity", "default": default}}).fields["t"].default == 0


def test_a_shape_of_one_dimension_needs_no_brackets(cell_of):
    assert cell_of({"v": {"type": "u8", "shape": 8}}).fields["v"].shape == (8,)


def test_a_standard_field_needs_no_type(cell_of):
    fields = cell_of({"layer": {"default": 5, "max": 9}, "color": [255, 0, 0]}, "sprite").fields
    assert (fields["layer"].type, fields["layer"].default, fields["layer"].max) == ("i16", 5, 9)
    assert fields["color"].default == Color(255, 0, 0)


@pytest.mark.parametrize(
    ("field", "words"),
    [
        ({"type": "color", "default": [1.0, 0, 0]}, "cannot be the float 1.0"),
        ({"type": "enum", "values": ["\xe9", "e\u0301"]}, "listed twice"),
        ({"type": "json", "default": {"e\u0301": 1, "\xe9": 2}}, "duplicate key"),
    ],
)
def test_what_would_be_misread(read, field, words):
    (problem,) = read(a={"v": field})[1]
    assert words in problem.cause


def test_an_enum_value_matches_in_either_normal_form(cell_of):
    for listed, written in (("\xe9", "e\u0301"), ("e\u0301", "\xe9")):
        field = cell_of({"v": {"type": "enum", "values": ["a", listed], "default": written}}).fields["v"]
        assert field.default == listed


def test_a_standard_enum_keeps_its_values(read, cell_of):
    values = ["slide", "stop", "bounce", "despawn"]
    for other in (values[:-1], values[::-1], [*values, "mine"]):
        _, [problem] = read(grid_mover={"response": {"values": other}})
        assert problem.field == "grid_mover.response" and 'Remove "values"' in problem.fix
    same = cell_of({"response": {"values": values, "default": "stop"}}, "grid_mover")
    assert same.fields["response"].default == "stop"
