import pytest

CELLS = {
    "cells/health.json": {"hp": {"type": "i32", "default": 100, "min": 0}, "armor": {"type": "u8"}},
    "cells/ai.json": {
        "state": {"type": "enum", "values": ["patrol", "chase"]},
        "target": {"type": "entity"},
        "label": "nobody",
        "angry": False,
        "tint": {"type": "color"},
        "slots": {"type": "u16", "shape": [2, 2]},
        "bag": {"type": "json", "default": {"items": []}},
        "cache": {"type": "f32", "transient": True},
    },
    "cells/frozen.json": {},
    "cells/score.json": {"$kind": "resource", "points": {"type": "i64"}, "holder": ""},
}


@pytest.fixture(scope="session")
def game(make_game):
    return make_game(CELLS)


@pytest.fixture
def world(game):
    return game.new_world()


@pytest.fixture(params=["contiguous", "scattered"])
def six(request, world):
    """Six entities with transform, health and ai, with or without strangers in the slots between them."""
    ids = []
    for x in range(6):
        ids.append(world.spawn(transform={"x": x}, health={}, ai={}))
        if request.param == "scattered":
            world.spawn(transform={"x": -1})
    return ids
