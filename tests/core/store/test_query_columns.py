"""A query's fields as a dict of flat arrays."""

import numpy as np

from cellengine import Query


def test_every_kind_of_field_is_one_flat_copy(world, six):
    world.add(six[1], "ai", state="chase", label="Bo", tint="#ff880080", slots=[[1, 2], [3, 4]], bag=[1])
    query = world.query("ai", "transform")
    held = query.transform.x
    held += 1
    columns = query.columns()
    assert list(columns)[:3] == ["eid", "ai.state", "ai.target"]
    assert {(type(values), values.shape) for values in columns.values()} == {(np.ndarray, (6,))}
    assert (columns["eid"].tolist(), columns["transform.x"].tolist()) == (six, [1, 2, 3, 4, 5, 6])
    assert [columns[f"ai.{name}"][:2].tolist() for name in ("state", "label", "tint", "bag")] == [
        ["patrol", "chase"],
        ["nobody", "Bo"],
        ["#ffffff", "#ff880080"],
        [{"items": []}, [1]],
    ]
    assert columns["ai.slots"][1].tolist() == [[1, 2], [3, 4]]
    before = world.hash()
    columns["transform.x"][:] = columns["ai.slots"][1][:] = columns["eid"][:] = 0
    columns["ai.bag"][1].append(2)
    assert world.hash() == before


def test_a_missing_cell_gives_missing_values(world):
    world.spawn(transform={})
    world.spawn(transform={}, ai={"cache": 2}, health={}, frozen={})
    columns = world.query("transform", optional=["ai", "health", "frozen"]).columns()
    assert columns["frozen"].tolist() == columns["ai"].tolist() == [False, True]
    assert (columns["health.hp"].tolist(), columns["ai.state"].tolist()) == ([None, 100], [None, "patrol"])
    assert np.array_equal(columns["ai.cache"], [np.nan, 2], equal_nan=True)


def test_no_matches_give_empty_columns(world):
    columns = world.query("ai", optional=["health"]).columns()
    assert "ai.bag" in columns
    assert {values.shape for values in columns.values()} == {(0,)}


def test_a_cell_called_columns_keeps_its_attribute(make_game):
    cell = {"n": {"type": "i32"}, "mood": {"type": "enum", "values": ["a", "b"], "timed": True}}
    cell["words"] = {"type": "list", "of": "str", "capacity": 3}
    world = make_game({"cells/columns.json": cell}).new_world()
    world.spawn(columns={"n": 3, "words": ["a"]})
    world.step(2)
    query = world.query("columns")
    query.columns.n += 1
    query.columns.mood = "b"
    assert {key: values.tolist() for key, values in Query.columns(query).items()} == {
        "eid": [1],
        "columns.n": [4],
        "columns.mood": ["b"],
        "columns.mood_ticks": [0],
        "columns.words": [["a"]],
    }
