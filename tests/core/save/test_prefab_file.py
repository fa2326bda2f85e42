import json
import shutil

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError, CellEngineWarning


@pytest.fixture(scope="module")
def folder(format_1, tmp_path_factory):
    """The game with every type, without its systems."""
    folder = shutil.copytree(format_1 / "game", tmp_path_factory.mktemp("prefab") / "game")
    shutil.rmtree(folder / "systems")
    (folder / "game.yaml").write_text("name: menagerie\ndraw: []\n")
    return folder


@pytest.fixture(scope="module")
def quiet(folder):
    return cellengine.load(folder)


def respawn(world, root, folder):
    world.save_prefab(root, folder / "prefabs" / "written.yaml")
    other = cellengine.load(folder).new_world()
    return other, other.spawn("written")


def assert_reads_back(world, root, folder):
    other, copy = respawn(world, root, folder)
    assert json.dumps(other.export(copy)) == json.dumps(world.export(root))


def test_a_tree_with_every_type(quiet, folder, format_1):
    world = quiet.load_world(format_1 / "save.json")
    root = world.find("first")
    world.get(root, "health").hp = 50
    world.add([2, 3], "node", name=["two", "three: #3"], parent=[root, 2])
    world.get(3, "arrays").friends = [4, 3]
    assert_reads_back(world, root, folder)


def test_it_reads_well(quiet, tmp_path):
    world = quiet.new_world()
    root = world.spawn("pair", transform={"x": 0.1}, frozen={})
    world.save_prefab(root, tmp_path / "a.yaml")
    assert (tmp_path / "a.yaml").read_text().splitlines() == [
        "name: pair",
        "cells:",
        "  frozen: {}",
        "  health: {}",
        "  transform: {x: 0.1}",
        "  velocity: {x: 3.0}",
        "children:",
        "  - name: pet",
        "    cells:",
        '      every: {friend: "..", bag: []}',
    ]


@pytest.mark.parametrize("cells", [{}, {"node": {}}, {"frozen": {}}])
def test_an_entity_with_next_to_nothing(quiet, folder, cells):
    world = quiet.new_world()
    assert_reads_back(world, world.spawn(**cells), folder)


TEXT = st.text() | st.sampled_from(
    ["no", "010", "1e3", "~", "null", "<<", "a: b", " ", "\x85\u2028", "k" * 1100]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(-1e308, 1e308) | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=8,
)


@settings(max_examples=60)
@given(label=TEXT, bag=JSON, f32=st.floats(width=32), f64=st.floats())
def test_any_value_reads_back(quiet, folder, label, bag, f32, f64):
    world = quiet.new_world()
    assert_reads_back(world, world.spawn(every={"label": label, "bag": bag, "f32": f32, "f64": f64}), folder)


def test_nodes_get_the_names_that_paths_need(quiet, folder):
    world = quiet.new_world()
    root, outsider = world.spawn(), world.spawn()
    twins = world.spawn_many(None, 2, node={"name": "twin", "parent": root}, health={"hp": [1, 2]})
    nameless = world.spawn(node={"parent": twins[1]}, health={"hp": 3}, every={"friend": outsider})
    world.add(root, "arrays", friends=[nameless, twins[0]])
    with pytest.warns(CellEngineWarning, match='since a sibling is also "twin"'):
        other, copy = respawn(world, root, folder)
    friends = list(other.get(copy, "arrays").friends)
    assert other.gather(friends, "health", "hp").tolist() == [3, 1]
    assert (other.get(friends[0], "every").friend, len(other)) == (cellengine.NO_ENTITY, 4)


def test_what_a_prefab_cannot_say_is_refused(quiet, tmp_path):
    world = quiet.new_world()
    root = world.spawn(node={"name": "a/b"}, health={})
    world.query("health").health.hp[:] = -1
    with pytest.raises(CellEngineError) as caught:
        world.save_prefab(root, tmp_path / "a.yaml")
    assert [problem.field for problem in caught.value.problems] == ["node.name", "health.hp"]
    with pytest.raises(CellEngineError, match=r"must end in \.yaml"):
        world.save_prefab(world.spawn(), tmp_path / "a.json")
    assert not list(tmp_path.iterdir())


def test_the_deepest_tree_that_is_written_also_loads(quiet, folder):
    world = quiet.new_world()
    ids = world.spawn_many(None, 140, node={"name": "link"}, arrays={"grid": 1})
    world.set_parent(ids[1:], ids[:-1])
    refused = 0
    for root in ids:
        try:
            world.save_prefab(root, folder / "prefabs" / "written.yaml")
            break
        except CellEngineError as failure:
            refused += "too deep" in str(failure)
    assert 0 < refused < 20
    assert_reads_back(world, root, folder)
