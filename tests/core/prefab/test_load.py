import pytest

from cellengine import CellEngineError
from cellengine.core.prefab.template import NodeLink
from cellengine.standard.plugins import load_data

CELLS = {
    "cells/aim.json": {
        "at": {"type": "entity"},
        "all": {"type": "entity", "shape": [3]},
        "n": {"type": "u8"},
    },
    "cells/score.json": {"$kind": "resource"},
    "cells/hit.json": {"$kind": "event"},
}
TURRET = "cells: {aim: {at: barrel}}\nchildren: [{name: barrel, children: [{name: tip}]}]"


@pytest.fixture
def read(write_game):
    def read(**prefabs):
        files, problems = {f"prefabs/{name}.yaml": text for name, text in prefabs.items()}, []
        return load_data(write_game(CELLS | files), problems).prefabs, problems

    return read


@pytest.fixture
def nodes_of(read):
    def nodes_of(text, **others):
        prefabs, problems = read(a=text, turret=TURRET, **others)
        assert problems == []
        return prefabs["a"].nodes

    return nodes_of


def paths(nodes):
    """Each node's names from the root down, worked out from the node cells alone."""
    found = [nodes[0]["node"]["name"]]
    for node in nodes[1:]:
        found.append(f"{found[node['node']['parent'].node]}/{node['node'].get('name', '?')}")
    return found


def aims(nodes):
    names = paths(nodes)
    return {names[i]: names[node["aim"]["at"].node] for i, node in enumerate(nodes) if "aim" in node}


@pytest.mark.parametrize(
    ("text", "node"),
    [
        ("", {}),
        ("cells: {transform: {x: 1, eid: 4}}", {"transform": {"x": 1.0}}),
        ("cells: {node: }", {"node": {}}),
        ("name: bob", {"node": {"name": "bob"}}),
        ("cells: {node: {name: bob}}", {"node": {"name": "bob"}}),
        ("cells: {aim: {at: .}}", {"aim": {"at": NodeLink(0)}}),
        ("children: [{count: 0}]", {}),
    ],
)
def test_one_node_has_a_node_cell_only_on_request(nodes_of, text, node):
    assert nodes_of(text) == (node,)


def test_inheritance_is_field_by_field_and_leaves_the_base_alone(read):
    prefabs, _ = read(
        a="prefab: b\ncells: {transform: {y: 5}, velocity: }\nchildren: [{name: own}]",
        b="prefab: c\ncells: {transform: {x: 3}}",
        c="cells: {transform: {x: 1, y: 2, z: 9}}\nchildren: [{name: old}]",
    )
    assert prefabs["a"].nodes == (
        {"transform": {"x": 3, "y": 5, "z": 9}, "velocity": {}, "node": {"name": "a"}},
        {"node": {"name": "old", "parent": NodeLink(0)}},
        {"node": {"name": "own", "parent": NodeLink(0)}},
    )
    assert prefabs["c"].nodes[0] == {"transform": {"x": 1, "y": 2, "z": 9}, "node": {"name": "c"}}


def test_names_of_nested_prefabs(nodes_of):
    text = "children: [{prefab: turret}, {prefab: turret, name: left}, {prefab: named}, {}]"
    assert paths(nodes_of(text, named="name: Bob")) == [
        "a",
        *("a/turret", "a/turret/barrel", "a/turret/barrel/tip"),
        *("a/left", "a/left/barrel", "a/left/barrel/tip"),
        "a/Bob",
        "a/?",
    ]


def test_the_outer_override_wins_and_touches_one_instance(nodes_of):
    nodes = nodes_of("""
        children:
          - {name: l, prefab: turret, overrides: {barrel/tip: {transform: {x: 1, y: 1}}}}
          - {name: r, prefab: turret}
        overrides:
          l/barrel/tip: {transform: {x: 2}}
          r/barrel: {node: {name: gun}}
          r/barrel/tip: {velocity: }
    """)
    by_path = dict(zip(paths(nodes), nodes, strict=True))
    assert by_path["a/l/barrel/tip"]["transform"] == {"x": 2, "y": 1}
    assert by_path["a/r/gun/tip"].keys() == {"node", "velocity"}
    assert aims(nodes) == {"a/l": "a/l/barrel", "a/r": "a/r/gun"}


@pytest.mark.parametrize(
    ("path", "target"),
    [
        ("hand", "a/body/arm/hand"),
        ("./hand", "a/body/arm/hand"),
        ("hand/finger", "a/body/arm/hand/finger"),
        ("leg", "a/body/leg"),
        ("../leg", "a/body/leg"),
        ("..", "a/body"),
        ("../..", "a"),
        (".", "a/body/arm"),
        ("/", "a"),
        ("a", "a"),
        ("hat", "a/hat"),
        ("body/leg", "a/body/leg"),
        ("/body/leg", "a/body/leg"),
        ("a/body/leg", "a/body/leg"),
        ("010", "a/010"),
    ],
)
def test_paths(nodes_of, path, target):
    nodes = nodes_of(f"""
        children:
          - name: body
            children:
              - name: arm
                cells: {{aim: {{at: {path}}}}}
                children: [{{name: hand, children: [name: finger]}}]
              - name: leg
          - name: hat
          - name: 010
    """)
    assert aims(nodes) == {"a/body/arm": target}


def test_a_path_belongs_to_the_file_that_wrote_it(nodes_of):
    nodes = nodes_of(
        "children: [{name: tail}, {name: pet, prefab: cat}]",
        cat="children: [{name: head, cells: {aim: {at: /}}}, {name: tail, cells: {aim: {at: /tail}}}]",
    )
    assert aims(nodes) == {"a/pet/head": "a/pet", "a/pet/tail": "a/pet/tail"}


def test_a_path_in_an_override_may_start_where_the_override_is(nodes_of):
    text = (
        "children: [{prefab: turret, children: [name: sight], overrides: {barrel/tip: {aim: {at: sight}}}}]"
    )
    assert aims(nodes_of(text))["a/turret/barrel/tip"] == "a/turret/sight"


def test_arrays_of_paths_and_clearing_a_path(nodes_of):
    nodes = nodes_of("prefab: turret\ncells: {aim: {at: null, all: [barrel/tip, ~, .]}}")
    assert nodes[0]["aim"] == {"at": 0, "all": (NodeLink(2), 0, NodeLink(0))}
    assert nodes_of("prefab: turret\ncells: {aim: {all: barrel}}")[0]["aim"]["all"] == (NodeLink(1),) * 3


def test_repeats_start_from_the_nodes_own_values(nodes_of):
    nodes = nodes_of("""
        children:
          - name: row
            count: 2
            offset: {transform: {y: -8, scale_x: 0.5}}
            children:
              - {name: tile, count: 2, cells: {aim: {n: 5}}, offset: {aim: {n: 3}}}
        overrides: {row_1/tile_0: {aim: {n: 0}}}
    """)
    assert [
        (path, node.get("transform") or node.get("aim"))
        for path, node in zip(paths(nodes), nodes, strict=True)
    ] == [
        ("a", None),
        ("a/row_0", {"y": 0, "scale_x": 1}),
        ("a/row_0/tile_0", {"n": 5}),
        ("a/row_0/tile_1", {"n": 8}),
        ("a/row_1", {"y": -8, "scale_x": 1.5}),
        ("a/row_1/tile_0", {"n": 0}),
        ("a/row_1/tile_1", {"n": 8}),
    ]


def test_each_copy_follows_its_own_paths(nodes_of):
    nodes = nodes_of("""
        children:
          - {prefab: turret, count: 2, overrides: {barrel: {aim: {at: hub}}}}
          - name: hub
    """)
    assert aims(nodes) == {
        "a/turret_0": "a/turret_0/barrel",
        "a/turret_0/barrel": "a/hub",
        "a/turret_1": "a/turret_1/barrel",
        "a/turret_1/barrel": "a/hub",
    }


def test_a_hundred_thousand_copies(nodes_of):
    nodes = nodes_of("children: [{name: t, count: 100000, offset: {transform: {x: 0.5}}}]")
    assert len(nodes) == 100_001
    assert nodes[-1] == {"transform": {"x": 49999.5}, "node": {"name": "t_99999", "parent": NodeLink(0)}}


def test_prefabs_are_named_by_stem_unless_stems_collide(read):
    prefabs, problems = read(
        **{"foes/orc": "name: foe", "pals/orc": "name: pal", "foes/elf": "", "a": "prefab: pals/orc"}
    )
    assert (problems, list(prefabs)) == ([], ["a", "elf", "foes/orc", "pals/orc"])
    assert prefabs["a"].nodes == ({"node": {"name": "pal"}},)
    assert prefabs["foes/elf"] is prefabs["elf"]
    assert prefabs.get("orc") is None
    _, (problem,) = read(**{"foes/orc": "", "pals/orc": "", "a": "prefab: orc"})
    assert problem.fix == 'Write "foes/orc" or "pals/orc".'


def test_a_plugins_prefabs_can_be_used_and_replaced(make_game):
    mod = {"mod/prefabs/x.yaml": "name: theirs", "mod/prefabs/y.yaml": ""}
    own = {"prefabs/a.yaml": "prefab: x", "prefabs/y.yaml": "name: mine"}
    world = make_game({"game.yaml": "name: t\nplugins: [./mod]", **mod, **own}).new_world()
    assert [world.get(world.spawn(name), "node").name for name in "ay"] == ["theirs", "mine"]


LOOT = """
from cellengine.plugin import Plugin, PrefabKey

class Loot(Plugin):
    prefab_keys = {"loot": PrefabKey({"gold": int}, "{gold: 5}", ("gold",), lambda name: {"persistent": {}})}
"""


def test_a_plugin_adds_a_key_whose_cells_are_inherited_and_whose_value_is_not(make_game):
    files = {"game.yaml": "name: t\nplugins: [./mod]", "mod/plugin.py": LOOT, "prefabs/b.yaml": "prefab: a"}
    game = make_game(files | {"prefabs/a.yaml": "loot: {gold: 3}"})
    assert [game.prefabs[name].options for name in "ab"] == [{"loot": {"gold": 3}}, {}]
    world = game.new_world()
    assert world.cells_of(world.spawn("b")) == ("persistent",)
    with pytest.raises(CellEngineError, match=r"(?s)a.yaml:1.*it has no gold.*gold: 5"):
        make_game(files | {"prefabs/a.yaml": "loot: {}"})


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("cells:\n  transfrom: {x: 1}", 2, 'cell "transfrom" is unknown. Did you mean "transform"?'),
        ("cells:\n  transform:\n    rotaton: 1", 3, 'Did you mean "rotation"?'),
        ("cells:\n  transform:\n    sprite: {}", 3, '"sprite" is a cell'),
        ("cells:\n  transform: 5", 2, "Write {x: ...}"),
        ("cells:\n  - transform", 2, "no dashes"),
        ("cells:\n  children: []", 2, "key of a node"),
        ("cells:\n  score:", 2, "is a resource"),
        ("cells:\n  hit:", 2, "is an event"),
        ("cells:\n  node: {parent: x}", 2, "the node that lists it"),
        ("transform: {x: 1}", 1, 'Put it under "cells"'),
        ("- prefab: turret", 1, "expected a mapping"),
        ("name: a\ncells: {node: {name: b}}", 1, "named twice"),
        ("name: a/b", 1, 'no "/"'),
        ("\nprefab: turet", 1, 'Did you mean "turret"?'),
        ("prefab: prefabs/turret.yaml", 1, 'Did you mean "turret"?'),
        ("prefab: a", 1, "cycle: a -> a"),
        ("children:\n  - children:\n    - prefab: a", 3, "cycle: a -> a"),
        ("children:\n  - turret", 2, "{prefab: turret}"),
        ("children:\n  -\n", 2, "child is empty"),
        ("children:\n  left: {}", 2, "expected a list"),
        ("prefab: turret\nchildren:\n  - name: barrel", 3, '"overrides"'),
        ("prefab: turret\noverrides:\n  barrel/top: {}", 3, 'there is no "top". Did you mean "tip"?'),
        ("prefab: turret\noverrides:\n  barrel/..: {}", 3, "does not lead down"),
        ("children: [{name: t, count: 2}]\noverrides: {t: }", 2, '"t_0"'),
        ("children: [{name: t}, {name: t}]\noverrides: {t: }", 2, "ambiguous: the root has 2 children"),
        ("prefab: turret\ncells: {aim: {at: tip}}", 2, 'Did you mean "/barrel/tip"?'),
        ("cells: {aim: {at: ..}}", 1, "above the root"),
        ("cells: {aim: {at: ''}}", 1, "Write null"),
        ("cells: {aim: {all: [., .]}}", 1, "shape [3]"),
        ("children: [{count: 50, cells: {aim: {at: x}}}]", 1, 'path "x" matches no node'),
        (
            "children:\n  - name: barrel\n  - {prefab: turret, cells: {aim: {at: barrel}}}",
            3,
            'ambiguous: it fits "/barrel" and "/turret/barrel"',
        ),
        ("count: 3", 1, "the root of a prefab"),
        ("children: [{count: -1}]", 1, "greater than or equal to 0"),
        ("children: [{count: 1.5}]", 1, "not a whole number"),
        ("children: [{offset: {transform: {x: 1}}}]", 1, 'Add a "count"'),
        ("children: [{count: 2, offset: {x: 1, y: 2}}]", 1, "{transform: {x: ...}}"),
        ("children: [{count: 2, offset: {aim: {at: 1}}}]", 1, "one number"),
        ("children: [{count: 2, offset: {aim: {n: 0.5}}}]", 1, "not a whole number"),
        ("children: [{count: 9, offset: {aim: {n: 100}}}]", 1, "in copy 3, 300 is out of range"),
        # Each of these would also break a path, which is not a second mistake.
        ("prefab: turet\noverrides: {barrel: }", 1, '"turet" is unknown'),
        ("prefb: turret\ncells: {aim: {at: barrel}}", 1, 'Did you mean "prefab"?'),
        ("childern: [name: x]\noverrides: {x: }", 1, 'Did you mean "children"?'),
        ("children: [nmae: x]\noverrides: {x: }", 1, 'Did you mean "name"?'),
        ("children: [prefab: turet]\noverrides: {turret: }", 1, '"turet" is unknown'),
        ("children: [{name: x, cuont: 2, offset: }]\noverrides: {x_1: }", 1, 'Did you mean "count"?'),
        ("children: []\nchildren: [name: x]\noverrides: {x: }", 2, "duplicate key"),
    ],
)
def test_one_mistake_is_one_problem(read, text, line, words):
    prefabs, (problem,) = read(a=text, turret=TURRET, user="prefab: a")
    assert words in str(problem)
    assert (problem.file.endswith("a.yaml"), problem.line) == (True, line)
    assert list(prefabs) == ["turret"]


def test_a_mistake_in_one_branch_hides_none_in_another(read):
    _, problems = read(a="cels: {}\nchildren:\n  - {name: x, prefab: gone}\noverrides:\n  x/y: {}\n  z: {}")
    assert [problem.line for problem in problems] == [1, 3, 6]


def test_a_cycle_is_reported_once_with_its_members(read):
    prefabs, (problem,) = read(a="prefab: b", b="children: [prefab: c]", c="prefab: a", d="prefab: b", e="")
    assert problem.cause == "prefabs form a cycle: c -> a -> b -> c"
    assert list(prefabs) == ["e"]
