import pytest

import cellengine

ITEMS = {
    "name": "",
    "damage": {"type": "i16", "default": 1, "min": 0},
    "mass": 0.5,
    "rare": False,
    "slot": {"type": "enum", "values": ["hand", "bag"]},
    "tint": {"type": "color"},
    "next": {"type": "row", "table": "items"},
    "drop": {"type": "prefab"},
    "parts": {"type": "list", "of": {"type": "row", "table": "items"}, "capacity": 4},
    "reach": {"type": "f32", "shape": [2]},
}
ARMOURY = {
    "game.yaml": "name: test\nplugins: [tables]\n",
    "cells/held.json": {
        "item": {"type": "row", "table": "items"},
        "pack": {"type": "list", "of": {"type": "row", "table": "items"}, "capacity": 4},
    },
    "prefabs/blade.yaml": "cells: {transform: {x: 7}}",
    "tables/items.schema.json": ITEMS,
    "tables/items.csv": """
        key,name,damage,mass,rare,slot,tint,next,drop,parts,reach
        knife,Knife,2,0.25,,,,sword,,,
        sword,"Sword, long",1200,1.5,true,,#ff0000,,blade,knife|rope,"[1, 2.5]"
        rope,"A ""good""
        rope",,,,bag,,,,,3
    """,
}


@pytest.fixture(scope="session")
def armoury(write_game):
    """Write a game with a table of items. A file that is given as None is left out."""
    return lambda files={}: write_game(
        {name: each for name, each in (ARMOURY | files).items() if each is not None}
    )


@pytest.fixture(scope="session")
def refusal():
    """The problems of a game that does not load, with paths from its folder."""

    def problems(folder):
        with pytest.raises(cellengine.CellEngineError) as failure:
            cellengine.load(folder)
        return [
            str(each).replace("\\", "/").replace(f"{folder.as_posix()}/", "")
            for each in failure.value.problems
        ]

    return problems
