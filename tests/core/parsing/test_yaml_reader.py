import pytest
import yaml

from cellengine.core.parsing import yaml_reader


@pytest.fixture(autouse=True, params=["C", "Python"])
def _each_parser(request, monkeypatch):
    if request.param == "Python":
        monkeypatch.setattr(yaml_reader, "PARSER", yaml.BaseLoader)


def test_anchors_and_merge_keys_give_the_clean_files_result(nodes_of):
    anchored = """
        x-fast: &fast {speed: 9, hp: 1}
        cells:
          unit: &base {hp: &hp 5, label: orc}
        children:
          - &first {name: a, cells: {unit: *base}}
          - {<<: *first, name: b}
          - cells:
              unit:
                label: boss
                <<: [*fast, *base]
                level: *hp
    """
    clean = """
        cells: {unit: {hp: 5, label: orc}}
        children:
          - {name: a, cells: {unit: {hp: 5, label: orc}}}
          - {name: b, cells: {unit: {hp: 5, label: orc}}}
          - cells: {unit: {label: boss, speed: 9, hp: 1, level: 5}}
    """
    assert nodes_of(anchored) == nodes_of(clean)


def test_one_anchor_is_read_by_each_fields_own_type(nodes_of):
    assert nodes_of("cells: {unit: {label: &n 010, hp: *n}}") == ({"unit": {"label": "010", "hp": 10}},)


@pytest.mark.parametrize(
    "text",
    [
        "cells:\n  unit:\n",
        "cells:\n  unit: #later\n",
        "cells: {unit}",
        "cells: {unit: ~}",
        "---\ncells:\n  unit: {}\n...\n",
        "cells:\n  unit: null\nchildren:\noverrides:\nprefab:\n---\n",
        "cells:\n\t\n\t# a remark\n  unit:\n",
    ],
)
def test_a_cell_with_nothing_after_its_colon(nodes_of, text):
    assert nodes_of(text.encode()) == ({"unit": {}},)


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("cells:\n  unit:\n    tint: #ff0000\n", 3, "unquoted #ff0000 as a comment"),
        ("cells:\n  unit:\n    tint: #F00  # red\n    hp: 1\n", 3, "unquoted #F00 as a comment"),
        ("cells:\n  unit: {tint: #ff0000}\n  sprite:\n", 2, "unquoted #ff0000 as a comment"),
        ("cells: {unit: {tint: #ff0000}}", 1, "unquoted #ff0000 as a comment"),
        ("cells:\n  unit: {tint: #ff0000\n    }", 2, "unquoted #ff0000 as a comment"),
        ("cells:\n  unit:\n    palette: [#ff0000, #00ff00]\n", 3, "#ff0000 as a comment"),
        ("cells:\n  unit:\n    palette:\n      - #ff0000\n      - '#fff'\n", 4, "#ff0000 as a comment"),
        ("cells:\n  unit:\n    label: #winner\n", 3, "unquoted #winner as a comment"),
        ("cells:\n  unit:\n    bag:\n      été: #ff0000\n", 4, "unquoted #ff0000 as a comment"),
        ("cells:\n  unit:\n    speed: 1,5\n", 3, "decimal comma. Write it with a point: 1.5"),
        ("cells:\n  unit: {speed: -1,5, hp: 2}\n", 2, "decimal comma. Write it with a point: -1.5"),
        ("cells:\n  unit: {hp: 1,000,000}\n", 2, "no separator for thousands"),
        ("cells:\n\tunit:\n", 2, "indented with a tab"),
        ("cells:\n  unit:\n    hp: 1\n\tspeed: 2\n", 4, "indented with a tab"),
        ("cells:\n  unit:\n  \thp: 1\n", 3, "indented with a tab"),
        ("cells:\n\xa0\xa0unit:\n", 2, "U+00A0"),
        ("cells:\n  unit:\n    hp:\xa01\n    speed: 2\n", 3, "U+00A0"),
        ("cells:\n  unit:\n    hp: 1\n    hp: 2\n", 4, 'duplicate key "hp": it is already on line 3'),
        ("cells: {unit: {}, 'unit': {}}", 1, 'duplicate key "unit"'),
        ("x-a: &a {}\ncells:\n  <<: *a\n  <<: *a\n", 4, 'duplicate key "<<"'),
        ("cells: {<<: 3}", 1, "only mappings"),
        ("cells: {unit: {hp:1}}", 1, 'Put a space after "hp:"'),
        ("cells:\n  unit: {label: Hello, world}", 2, "comma needs quotes"),
        ("cells:\n  unit: {hp: 1\nchildren: []\n", 2, "each { has its }"),
        ("name: 'a\ncells: {}\n", 1, "Close the quote"),
        ("name: a\ncells\nchildren: []\n", 2, "needs a colon"),
        ("name: a: b\n", 1, "in quotes"),
        ("name: a\n---\nname: b\n", 3, "second YAML document"),
        ("name: é\ncells: \x00\n", 2, "control character"),
        ("x-base: &base {}\ncells: *bsae\n", 2, 'Did you mean "base"?'),
        ("children: &a [{children: *a}]", 1, "inside its own anchor"),
        ("cells: {{unit: 1}}", 1, "where a key should"),
        ("name: !!python/object/apply:os.getcwd []", 1, "tag"),
    ],
)
def test_a_mistake_is_named(problem_in, text, line, words):
    problem = problem_in("prefabs/a.yaml", text.encode())
    assert words in str(problem)
    assert problem.line == line


def test_an_escape_that_names_no_character(problem_in):
    assert "escape" in problem_in("prefabs/a.yaml", 'name: "\\UFFFFFFFF"').cause


def test_text_cut_short_by_a_number_sign_draws_a_warning(read):
    game, _ = read(
        {"prefabs/a.yaml": "name: Room #2\ncells:\n  unit:\n    label: a # 3 more\n    hp: 1 #2\n"}
    )
    (warning,) = game.warnings
    assert (warning.line, warning.cause) == (1, 'YAML reads #2 as a comment, so the value is only "Room"')


@pytest.mark.parametrize(
    ("written", "line", "words"),
    [
        ("bag: [\n      #ff0000,\n      #00ff00\n      ]", 4, "#ff0000 as a comment"),
        ('bag: ["#000000", #ff0000\n      ]', 3, "#ff0000 as a comment"),
        ("bag:\n      - #ff0000", 4, "#ff0000 as a comment"),
        ("bag: {a: #ff0000\n      }", 3, "#ff0000 as a comment"),
        ("bag: {a: {x: 1,5}}", 3, "decimal comma"),
        ("bag:\n      - x: 1,5", 4, "decimal comma"),
        ("bag: {sword:1, gold:20}", 3, 'Put a space after "sword:"'),
        ("bag: {say: hello, world}", 3, "text with a comma needs quotes"),
        ("tint: [1.0, 0.0, 0.0]", 3, "cannot be the float 1.0"),
        ("bag: {\xe9: 1, e\u0301: 2}", 3, "duplicate key"),
        ("hp: 1\n  sprite: #ff0000", 4, "#ff0000 as a comment"),
    ],
)
def test_what_yaml_would_swallow(problem_in, written, line, words):
    problem = problem_in("prefabs/a.yaml", f"cells:\n  unit:\n    {written}\n")
    assert problem.line == line
    assert words in str(problem)


def test_real_comments_and_nulls_in_brackets_pass(nodes_of):
    def bag(text):
        return nodes_of(f"cells:\n  unit:\n    bag: {text}\n")[0]["unit"]["bag"].text

    written = "[1, #add more\n      2 #123\n      , {a: , 'b:c': 1}, '1,5', {p, q}]"
    assert bag(written) == bag('[1, 2, {a: null, "b:c": 1}, "1,5", {p: null, q: null}]')


@pytest.mark.parametrize("holder", ["defaults: &d {hp: 3}", "shared: {unit: &d {hp: 3}}"])
def test_a_top_level_key_that_holds_anchors(nodes_of, holder):
    assert nodes_of(f"{holder}\ncells: {{unit: *d}}")[0]["unit"] == {"hp": 3}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("notes: 1", 'starts with "x-" is ignored'),
        ("cels: {unit: &d {hp: 3}}", 'Did you mean "cells"?'),
        ("unit: &d {hp: 3}", 'Put it under "cells"'),
    ],
)
def test_other_unknown_top_level_keys(problem_in, text, words):
    assert words in problem_in("prefabs/a.yaml", text).fix
