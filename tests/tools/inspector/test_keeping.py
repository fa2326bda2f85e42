"""Applying tuned values, and writing levels, prefabs and saves."""

import contextlib
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError

EXAMPLES = Path(__file__).parents[3] / "examples"
LEVEL = """\
# The keep.
children:
  - name: north   # Faces the sea.
    prefab: red_tower
    cells: {transform: {x: 100}}
  - name: row
    count: 2
    offset: {transform: {y: 32}}
    children:
      - {name: tile, count: 2, offset: {transform: {x: 32}}, cells: {transform: {x: 16}, aim: {range: 1}}}
  - name: spy
    cells:
      transform:
      aim: {at: row_1/tile_1}   # Its post.
overrides:
  row_1/tile_0: {aim: {range: 2}}
"""
FILES = {
    "game.yaml": "name: keep\nstart: level\nsystems: [Drift]\nview: {size: [400, 300]}",
    "cells/aim.json": {"at": {"type": "entity"}, "range": 5, "heat": 0, "arc": {"type": "f32", "shape": [2]}},
    "cells/rules.json": '{"$kind": "resource",\n "gravity": 9.8, // Down.\n "lives": {"type": "u8"}}',
    "prefabs/level.yaml": LEVEL,
    "prefabs/turret.yaml": "cells:\n  transform:\n  aim: {range: 8, arc: [1.50, 2.50]}  # Metres.\n"
    "children:\n  - {name: barrel, cells: {transform: {x: 12}, sprite: {color: '#00ff00'}}}\n",
    "prefabs/tower.yaml": "cells:\n  transform:\nchildren:\n  - {name: left, prefab: turret}\n"
    "  - {name: right, prefab: turret, cells: {aim: {at: left/barrel}}}\n",
    "prefabs/red_tower.yaml": 'prefab: tower\noverrides:\n  left/barrel: {sprite: {color: "#ff0000"}}\n',
    "systems/drift.py": """
        from cellengine import System

        class Drift(System):
            cells = ["aim"]

            def update_all(self, aim):
                aim.heat += 1
                aim.range += 1
                aim.arc += 1
    """,
}


def changed(result):
    return {each["path"]: [line for line in each["diff"] if line[0] == "+"] for each in result["files"]}


@pytest.mark.parametrize(
    ("entity", "field", "text", "place", "file", "lines"),
    [
        ("left", "aim.range", 3.1, None, "turret", ["  aim: {range: 3.1, arc: [1.50, 2.50]}  # Metres."]),
        ("left", "aim.arc", 7, None, "turret", ["  aim: {range: 8, arc: [7, 2.50]}  # Metres."]),
        ("left", "aim.range", 3, 0, "level", ["    overrides: {left: {aim: {range: 3}}}"]),
        (
            "left",
            "transform.x",
            3,
            None,
            "red_tower",
            ["  left: {transform: {x: 3}}"],
        ),
        (
            "left/barrel",
            "sprite.color",
            "1 2 3",
            None,
            "red_tower",
            ['  left/barrel: {sprite: {color: "#010203"}}'],
        ),
        ("north", "transform.y", 3, None, "level", ["    cells: {transform: {x: 100, y: 3}}"]),
        ("row_1/tile_0", "aim.range", 3, None, "level", ["  row_1/tile_0: {aim: {range: 3}}"]),
        ("row_0/tile_1", "transform.x", 3, None, "level", ["  row_0/tile_1: {transform: {x: 3}}"]),
        ("spy", "aim.at", 2, None, "level", ["      aim: {at: /north}   # Its post."]),
    ],
)
def test_a_value_goes_to_the_place_that_it_came_from(bench, entity, field, text, place, file, lines):
    bench = bench(FILES)
    bench.tune(entity, field, text)
    bench.loop.run(3)
    before = bench.text(name := f"prefabs/{file}.yaml")
    places = [] if place is None else [place]
    assert changed(bench.apply(*places, preview=True)) == {name: [f"+{line}" for line in lines]}
    assert bench.text(name) == before
    assert bench.apply(*places)["backups"] == [f"{name}.1.bak"]
    assert (bench.text(f"{name}.1.bak"), bench.rows) == (before, [])
    assert [line for line in bench.text(name).splitlines() if line not in before.splitlines()] == lines


def test_all_copies_cells_and_resources(bench):
    bench = bench(FILES)
    bench.tune("row_0/tile_1", "aim.heat", 3)
    assert [each["reach"] for each in bench.rows[0]["places"]] == [
        "as an override",
        "all 2 copies",
        "all 4 copies",
    ]
    bench.apply(2)
    bench.do("add", "spy", name="velocity")
    bench.tune("spy", "velocity.y", 2)
    bench.do("remove", "right/barrel", name="sprite")
    bench.tune(0, "rules.gravity", 1.6)
    bench.tune(0, "rules.lives", 3)
    bench.apply()
    world = bench.fresh()
    assert world.get(world.find("row_1/tile_0"), "aim").heat == 3
    assert world.get(world.find("spy"), "velocity").y == 2
    assert not world.has(world.find("right/barrel"), "sprite")
    assert bench.text("cells/rules.json").endswith('1.6, // Down.\n "lives": {"type": "u8", "default": 3}}')


def test_a_value_outlives_its_entity_and_an_undo_makes_it_unsaved_again(bench):
    bench = bench(FILES)
    bench.tune("left", "aim.range", 3)
    bench.apply()
    bench.do("undo")
    bench.world.despawn(bench.id("left"))
    assert [(row["was"], row["now"]) for row in bench.rows] == [("3", "8")]
    bench.apply()
    assert bench.text("prefabs/turret.yaml") == FILES["prefabs/turret.yaml"]


def test_an_edit_of_the_file_is_kept_or_named_and_never_overwritten(bench):
    bench = bench(FILES)
    file = bench.folder / "prefabs/level.yaml"
    bench.tune("north", "transform.x", 1)
    for edit, cause in (
        ("x: 7}", "changed in the file too"),
        ("x: 100", "level.yaml:"),
        ("x: 100, w: 1}", "not load"),
    ):
        file.write_text(edited := LEVEL.replace("x: 100}", edit))
        with pytest.raises(CellEngineError, match=cause):
            bench.apply()
        assert file.read_text() == edited
    edited = LEVEL.replace("keep.\nchildren:\n", "keep!\nchildren:\n  - {name: new}\n").replace("\n", "\r\n")
    file.write_bytes(edited.encode())
    bench.apply()
    assert file.read_bytes() == edited.replace("x: 100", "x: 1").encode()


def test_what_cannot_be_applied_says_why(bench, tmp_path_factory):
    bench = bench(FILES)
    bench.tune("left", "aim.range", 3)
    bench.tune("right", "aim.range", 4)
    with pytest.raises(CellEngineError, match="left and right give it different values"):
        bench.apply()
    outside = tmp_path_factory.mktemp("outside") / "turret.yaml"
    (bench.folder / "prefabs/turret.yaml").rename(outside)
    (bench.folder / "prefabs/turret.yaml").symlink_to(outside)
    bench.tune(bench.world.spawn("turret"), "aim.range", 1)
    bench.tune(bench.world.spawn("tower"), "transform.x", 1)
    bench.tune(bench.world.spawn(aim={}), "aim.range", 1)
    causes = ["outside the game's folder", "whatever spawns it", "no prefab"]
    assert all(cause in row["refusal"] for cause, row in zip(causes, bench.rows[2:], strict=True))
    for name, cause in (
        ("turret", "outside the game's folder"),
        ("../game", "cannot name"),
        ("/a", "cannot name"),
    ):
        with pytest.raises(CellEngineError, match=cause):
            bench.write("selection", entity=bench.id("spy"), name=name)


def test_the_level_gets_the_persons_changes_and_not_the_games(bench):
    bench = bench(FILES)
    bench.loop.run(3)
    bench.world.spawn("turret")
    bench.drag("north", 5, 0)
    bench.drag(bench.do("spawn", name="turret"), 0, 9)
    bench.do("despawn", bench.do("spawn", name="tower"))
    bench.tune("left", "aim.range", 3)
    assert bench.write("level")["name"] == "level"
    new = LEVEL.replace("x: 100}}\n", "x: 105}}\n    overrides: {left: {aim: {range: 3}}}\n")
    new = new.replace("post.\n", "post.\n  - {prefab: turret, cells: {transform: {y: 9}}}\n")
    assert (bench.text("prefabs/level.yaml"), bench.rows) == (new, [])
    for _ in range(6):
        bench.do("undo")
    assert bench.rows
    bench.write("level")
    assert (bench.text("prefabs/level.yaml"), bench.rows) == (LEVEL, [])


def test_under_watch_what_was_written_is_not_doubled_and_the_rest_stays_unsaved(bench):
    mourn = "from cellengine import System\nclass Drift(System):\n    cells = ['aim']\n"
    mourn += "    def on_exit(self, aim):\n        self.world.resource('rules').lives += 1\n"
    bench = bench(FILES | {"systems/drift.py": mourn})
    reloader, file = cellengine.Reloader(bench.loop), bench.folder / "prefabs/level.yaml"
    bench.do("spawn", name="turret")
    bench.do("despawn", "spy")
    count = len(bench.world)
    bench.write("level")
    bench.tune("north", "transform.y", 1)
    bench.tune("north", "transform.x", 2)
    file.write_text(file.read_text().replace("children:\n", "children:\n  - {}\n", 1).replace("100", "7"))
    reloader.reload()
    assert (len(bench.world), bench.world.resource("rules").lives) == (count + 1, 1)
    assert [(row["what"], "another value" in row["refusal"]) for row in bench.rows] == [
        ("transform.y", False),
        ("transform.x", True),
    ]
    assert changed(bench.apply()) == {"prefabs/level.yaml": ["+    cells: {transform: {x: 7, y: 1}}"]}
    reloader.reload()
    bench.do("undo")
    bench.do("undo")
    assert [(row["what"], row["now"]) for row in bench.rows] == [("transform.y", "0")]


EDITS = [
    lambda b, a, c: b.tune(a, "transform.x", c),
    lambda b, a, c: b.tune(a, "aim.range", c),
    lambda b, a, c: b.tune(a, "aim.at", c),
    lambda b, a, c: b.tune(a, "node.name", f"n{a}"),
    lambda b, a, c: b.tune(a, "node.parent", c),
    lambda b, a, c: b.do("add", a, name="aim"),
    lambda b, a, c: b.do("remove", a, name="aim"),
    lambda b, a, c: a != 1 and b.do("despawn", a),
    lambda b, a, c: [
        b.tune(new := b.do("spawn", name="tower"), "node.parent", c),
        b.tune(new, "node.name", f"s{new}"),
    ],
]


@settings(
    max_examples=10, deadline=None, derandomize=True, database=None, suppress_health_check=list(HealthCheck)
)
@given(
    st.lists(
        st.tuples(st.sampled_from(EDITS), st.integers(0, 20), st.integers(0, 20)), min_size=2, max_size=5
    )
)
def test_a_level_or_a_selection_loads_again_as_it_was(bench, contents, edits):
    bench = bench(
        {name: text for name, text in FILES.items() if "drift" not in name}
        | {"game.yaml": "{name: a, start: level}"}
    )
    for edit, *picks in edits:
        ids = bench.world.query().ids.tolist()
        with contextlib.suppress(CellEngineError):
            edit(bench, *(ids[pick % len(ids)] for pick in picks))
    notes = bench.write("level")["notes"] + bench.write("selection", entity=1, name="copy")["notes"]
    world = bench.fresh()
    if not any("is named" in note for note in notes):
        assert contents(world, ids=False) == contents(bench.world, ids=False)
        world.switch_scene("copy")
        assert contents(world, ids=False) == contents(bench.world, ids=False)


def test_a_selection_keeps_its_instances_and_replaces_with_a_backup(bench):
    bench = bench(FILES | {"prefabs/scenes/cave.yaml": "{}"})
    bench.tune("left/barrel", "transform.x", 1)
    bench.write("selection", entity=bench.id("north"), name="forts/north")
    assert bench.text("prefabs/forts/north.yaml") == (
        "prefab: red_tower\ncells: {transform: {x: 100}}\noverrides: {left/barrel: {transform: {x: 1}}}\n"
    )
    assert bench.write("selection", entity=bench.id("spy"), name="forts/north")["backups"]
    for name, cause in (("turret", "would not load"), ("forts/cave", "no longer lead")):
        with pytest.raises(CellEngineError, match=cause):
            bench.write("selection", entity=bench.id("spy"), name=name)


def test_an_instance_is_written_into_its_own_prefab_in_place(bench):
    bench = bench(FILES)
    bench.tune("left", "transform.x", 9)
    bench.tune("left", "aim.range", 3)
    result = bench.write("selection", entity=bench.id("left"), name="turret")
    assert changed(result)["prefabs/turret.yaml"] == [
        "+  aim: {range: 3, arc: [1.50, 2.50]}  # Metres.",
        "+  - {name: barrel, cells: {transform: {x: 12}, sprite: {color: '#ff0000'}}}",
    ]
    assert changed(bench.write("level")) == {
        "prefabs/level.yaml": ["+    overrides: {left: {transform: {x: 9}}}"]
    }


def test_ids_in_json_become_paths(bench):
    squad = {"members": {"type": "json", "default": [], "ids": "*"}}
    level = "children:\n  - {name: a}\n  - {name: b}\n  - {name: chief, cells: {squad: {members: [a]}}}\n"
    bench = bench(FILES | {"cells/squad.json": squad, "prefabs/level.yaml": level})
    bench.tune("chief", "squad.members", [3, 2])
    assert "members: [/b, /a]" in str(changed(bench.apply(preview=True)))
    bench.tune("a", "node.parent", 3)
    bench.do("despawn", "chief")
    bench.do("undo")
    assert "members: [/b, /b/a]" in str(changed(bench.write("selection", entity=1, name="copy")))
    bench.do("despawn", "a")
    assert "members: [/b, null]" in str(changed(bench.write("level")))


@pytest.mark.filterwarnings("ignore:a camera with smoothing")
def test_a_level_with_a_map(bench, contents, tmp_path):
    folder = Path(shutil.copytree(EXAMPLES / "village", tmp_path / "village"))
    (folder / "game.yaml").write_text(
        "name: a\nstart: village\nview: {projection: isometric, tile: [32, 16]}"
    )
    bench = bench(folder)
    bench.drag("Wick", 16, 8)
    bench.tune("Wick", "walker.speed", 2)
    assert "isle.tmx" in bench.rows[0]["refusal"]
    assert bench.rows[-1]["places"][0]["file"] == "prefabs/lamplighter.yaml"
    (lines,) = changed(bench.write("level")).values()
    assert len(lines) <= 3 and "folk/Wick" in "".join(lines)
    assert contents(bench.fresh(), ids=False) == contents(bench.world, ids=False)
    bench.do("despawn", "Wick")
    assert "written out in full" in bench.write("level")["notes"][0]
    assert contents(bench.fresh(), ids=False) == contents(bench.world, ids=False)


def test_saving_the_world(bench, contents):
    bench = bench(FILES)
    bench.do("despawn", "spy")
    digest = bench.world.hash()
    assert bench.write("world", name="a")["backups"] == []
    assert bench.write("world", name="a")["backups"] == ["saves/a.json.1.bak"]
    loaded = bench.world.game.load_world(bench.folder / "saves/a.json")
    assert (contents(loaded), bench.world.hash()) == (contents(bench.world), digest)
    assert loaded.spawn() % 2**32 == len(loaded)  # The slot that was held for undo is free.
    (bench.folder / "saves/notes.json").write_text("{}")
    for name, cause in (("notes", "not a save"), ("../game", "cannot name")):
        with pytest.raises(CellEngineError, match=cause):
            bench.write("world", name=name)


def test_stopping_keeps_what_was_not_applied(bench, capsys):
    bench = bench(FILES)
    bench.tune("left", "aim.range", 3)
    bench.host.close()
    assert "left: aim.range = 3" in capsys.readouterr().err
    assert "left: aim.range = 3" in bench.text("saves/unapplied.txt")
    world = bench.world.game.load_world(bench.folder / "saves/unapplied.json")
    assert world.get(world.find("left"), "aim").range == 3
