"""A list field is shown and edited as one text."""

import pytest

import cellengine
from cellengine import CellEngineError

FIELDS = {
    "path": {"type": "list", "of": {"type": "f32", "shape": [2]}, "capacity": 2},
    "friends": {"type": "list", "of": "entity", "capacity": 2},
}
FILES = {
    "game.yaml": "name: t\nstart: level",
    "cells/walker.json": FIELDS,
    "cells/rules.json": {"$kind": "resource", "words": {"type": "list", "of": "str", "capacity": 2}},
    "prefabs/level.yaml": "children:\n  - {name: ann, cells: {walker: {path: [[1, 2]]}}}\n  - {name: bo}\n",
}


def test_a_list_is_tuned_undone_and_written_to_its_file(bench):
    bench = bench(FILES)
    walker = bench.world.get(bench.id("ann"), "walker")
    with pytest.raises(CellEngineError, match="the list is full"):
        bench.tune("ann", "walker.path", "[[1, 2], [1, 2], [1, 2]]")
    bench.tune("ann", "walker.path", "[]")
    bench.do("undo")
    assert walker.path == [(1, 2)]
    bench.tune("ann", "walker.path", "[[1, 2], [0.1, 4]]")
    bench.tune("ann", "walker.friends", f"[{bench.id('bo')}, 0]")
    bench.tune(0, "rules.words", '["a"]')
    assert {row["now"] for row in bench.rows} == {"[[1, 2], [0.1, 4]]", "[bo, none]", "[a]"}
    bench.apply()
    world = cellengine.load(bench.folder).new_world()
    walker = world.get(world.find("ann"), "walker")
    assert (walker.path, walker.friends) == ([(1, 2), (0.1, 4)], [world.find("bo"), 0])
    assert world.resource("rules").words == ["a"]
