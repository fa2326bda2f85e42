"""The paged tree, search, details and figures."""

import numpy as np
import pytest

from cellengine import CellEngineError, inspect
from cellengine.app.inspection import browse, figures, tree


def ids(page):
    return [row["id"] for row in page["rows"]]


@pytest.mark.parametrize("seed", range(4))
def test_the_window_lists_what_a_walk_of_the_unfolded_tree_does(world, seed):
    rng = np.random.default_rng(seed)
    made = rng.permutation(world.spawn_many(None, 60)).tolist()
    for at in range(5, 60):
        world.set_parent(made[at], made[rng.integers(at)])
    world.despawn(made[30])
    expanded = {each for each in made if rng.random() < 0.7}

    def walk(nodes, depth):
        for node in nodes:
            yield node["id"], depth, len(node["children"])
            if node["id"] in expanded:
                yield from walk(node["children"], depth + 1)

    wanted = list(walk(inspect(world)["entities"], 0))
    page = tree.window(world, expanded, 2, 30)
    assert page["total"] == len(wanted)
    assert [(row["id"], row["depth"], row["children"]) for row in page["rows"]] == wanted[2:32]
    for entity in tree.living(world, made):
        found = tree.locate(world, entity, expanded)
        assert ids(tree.window(world, [*expanded, *found["ancestors"]], found["index"], 1)) == [entity]
    assert tree.locate(world, made[30]) is None


def test_children_come_a_page_at_a_time(world, hero):
    crowd = world.spawn_many(None, 100_000, node={"parent": hero, "name": "ant"})
    page = tree.window(world, [1, hero], 100_001, 10)
    assert (page["total"], ids(page)) == (100_003, crowd[-2:].tolist())
    assert ids(tree.window(world)) == [1]
    assert tree.window(world, name="AN", limit=0) == {"total": 100_000, "rows": []}
    world.despawn(hero)
    assert tree.window(world, [1, hero])["total"] == 1


def test_search_by_name_cell_and_id(world, hero):
    hat = world.find("hat")
    assert ids(tree.window(world, name="h")) == [hero, hat]
    assert ids(tree.window(world, name="h", cell="mover")) == ids(tree.window(world, cell="sprite")) == [hero]
    assert ids(tree.window(world, name=f"#{hat}")) == ids(tree.window(world, name=" HAT ")) == [hat]
    assert [ids(tree.window(world, name=name)) for name in ("0", "9" * 16, ".*", "²")] == [[]] * 4
    assert ids(tree.window(world, name="at")) == [hat]
    cat = world.spawn(node={"name": "Cat"})
    assert ids(tree.window(world, name="at")) == [hat, cat]
    with pytest.raises(CellEngineError, match='Did you mean "mover"'):
        tree.window(world, cell="movr")


def test_detail_agrees_with_the_snapshot(world, hero):
    hat = inspect(world)["entities"][0]["children"][0]["children"][0]
    assert browse.detail(world, hat["id"]) == hat | {"parent": hero, "ancestors": [1, hero], "children": 0}
    world.despawn(hero)
    world.spawn_many(None, 2)
    assert browse.detail(world, hero) is None


def test_schema_resources_and_scenes(world):
    schema = browse.schema(world)
    hp = schema["mover"]["fields"]["hp"]
    assert (hp["type"], hp["min"], hp["max"], hp["default"], hp["editable"]) == ("i32", 0, None, 5, True)
    assert not schema["game_state"]["fields"]["current"]["editable"]
    world.step(2)
    assert browse.resources(world)["score"]["heard"] == 2
    kinds = [(each["name"], each["kind"]) for each in browse.scenes(world)]
    assert kinds == [("cave", "scene"), ("level", "scene"), ("spark", "prefab")]


def test_a_map_is_listed_as_one(make_game):
    tmx = '<map orientation="orthogonal" width="1" height="1" tilewidth="8" tileheight="8"/>'
    listed = browse.scenes(make_game({"assets/yard.tmx": tmx, "prefabs/a.yaml": "prefab: yard"}).new_world())
    assert [(each["name"], each["kind"]) for each in listed] == [("yard.tmx", "map"), ("a", "prefab")]


def test_figures(world):
    world.step(13)
    push, pull, *_ = figures.systems(world, {"Push": 0.5})
    assert (push["name"], push["matches"], push["seconds"], pull["mode"]) == ("Push", 1, 0.5, "columns")
    (pool,) = figures.pools(world)
    assert (pool["name"], pool["live"], pool["recycled"]) == ("spark", 3, 2)
    memory = figures.memory(world)
    transform = next(cell for cell in memory["cells"] if cell["name"] == "transform")
    assert (transform["entities"], transform["used"], transform["bytes"]) == (
        6,
        6 * 24,
        memory["capacity"] * 24,
    )
