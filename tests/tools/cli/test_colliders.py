import pytest


@pytest.mark.parametrize(
    ("cells", "systems", "warning"),
    [
        ({"collider": {}, "transform": {}, "rigid_body": {"mass": 2}}, [], None),
        ({"collider": {}}, [], "without a transform"),
        ({"collider": {"width": 2}, "transform": {}}, [], "shape: box"),
        ({"collider": {"width": 2, "shape": "box"}, "transform": {}}, [], None),
        ({"collider": {"response": "push"}, "transform": {}}, [], "does not run Collide"),
        ({"collider": {"swept": True}, "transform": {}}, ["Collide"], None),
        ({"rigid_body": {"drag": 1}}, [], "does not run Forces"),
        ({"rigid_body": {"drag": 1}}, ["Forces"], None),
    ],
)
def test_warnings(cli, write_game, cells, systems, warning):
    folder = write_game(
        {"game.yaml": {"name": "test", "systems": systems}, "prefabs/a.yaml": {"cells": cells}}
    )
    found = cli("check", folder).err.splitlines()
    assert [warning in text for text in found] == ([True] if warning else [])
