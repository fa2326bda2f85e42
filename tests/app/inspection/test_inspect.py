"""Inspection snapshots, and the command that prints them."""

import json
import math

import pytest
from typer.testing import CliRunner

from cellengine import CellEngineError, inspect
from cellengine.app.inspection.printing import json_pieces, tree_lines
from cellengine.tools.cli.commands import app


def run(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_a_node_has_its_cells_places_systems_and_children(world, hero):
    world.add(1, "transform", rotation=math.pi / 2, scale_x=2, scale_y=2, z=1)
    world.add(hero, "transform", x=3, scale_y=4)
    seen = inspect(world)
    assert list(seen) == ["tick", "systems", "entities"]
    (node,) = seen["entities"][0]["children"]
    assert list(node) == ["id", "name", "cells", "local", "world", "systems", "children"]
    assert (node["id"], node["name"], node["cells"]["mover"]["hp"]) == (hero, "Hero", 5)
    assert node["local"] == {"x": 3, "y": 0, "z": 0, "rotation": 0, "scale": [1, 4]}
    assert node["world"].pop("scale") == pytest.approx([2, 8])
    assert node["world"] == pytest.approx({"x": 10, "y": 6, "z": 1, "rotation": math.pi / 2}, abs=1e-6)
    assert node["systems"] == ["Push", "Pull", "Roll", "Notice"]
    assert node["children"][0]["systems"] == ["Notice"]


@pytest.mark.parametrize(("x", "y", "turn", "scale"), [(-1, 1, math.pi, [1, -1]), (0, 3, 0, [0, 3])])
def test_a_mirrored_or_flattened_child_has_an_equivalent_world_transform(world, x, y, turn, scale):
    world.add(1, "transform", scale_x=x, scale_y=y)
    place = inspect(world)["entities"][0]["children"][0]["world"]
    assert (abs(place["rotation"]), place["scale"]) == (turn, scale)


def test_a_snapshot_and_its_world_share_nothing(world, hero):
    world.add(hero, "mover", bag={"keys": [1]})
    seen, digest = inspect(world), world.hash()
    seen["entities"][0]["children"][0]["cells"]["mover"]["bag"]["keys"].append(2)
    assert world.hash() == digest
    text = json.dumps(seen)
    world.get(hero, "mover").bag["keys"].append(3)
    world.step(2)
    assert json.dumps(seen) == text


def test_values_are_spelt_as_in_saves(world, hero):
    world.add(hero, "mover", big=2**64 - 1, pair=[0.1, -math.inf], mode="wild")
    world.add(hero, "transform", x=math.nan)
    seen = inspect(world)
    assert strict("".join(json_pieces(seen))) == seen
    node = seen["entities"][0]["children"][0]
    mover = node["cells"]["mover"]
    assert (mover["big"], mover["pair"], mover["mode"]) == (2**64 - 1, [0.1, "-Infinity"], "wild")
    assert node["cells"]["sprite"]["color"] == "#ffffffff"
    assert node["local"]["x"] == node["children"][0]["world"]["x"] == "NaN"
    assert "(NaN, 0, 0)" in list(tree_lines(seen))[1]


def test_an_empty_world_and_an_entity_with_no_cells(world):
    world.switch_scene(None)
    assert strict("".join(json_pieces(inspect(world)))) == {"tick": 0, "systems": {}, "entities": []}
    world.spawn()
    (node,) = inspect(world)["entities"]
    assert (node["name"], node["cells"], node["world"]["scale"]) == ("", {}, [1, 1])


def test_a_chain_deeper_than_the_stack(world):
    world.switch_scene(None)
    ids = world.spawn_many(None, 3000, transform={"x": 1})
    world.set_parent(ids[1:], ids[:-1])
    seen = inspect(world)
    text, lines = "".join(json_pieces(seen)), list(tree_lines(seen))
    assert text.endswith('"children":[' + "]}" * 3001 + "\n")
    assert text.count('"children":[\n') == 2999
    assert "(depth 2999)" in lines[-1]
    assert "world (3000, 0, 0)" in lines[-1]
    assert len(lines[-1]) < 250


def test_only_a_world_is_inspected(busy):
    with pytest.raises(CellEngineError, match="not a world"):
        inspect(busy)


def test_the_command_runs_ticks_on_from_a_save(busy, world, hero, tmp_path):
    world.get(hero, "node").name = "\x1b[2J\n\x9b\u202e"
    world.step(2)
    world.save(tmp_path / "a.json")
    world.step(3)
    flags = busy.folder, "--load", tmp_path / "a.json", "--ticks", 3
    as_json, tree = run(*flags, "--json").stdout, run(*flags).stdout.splitlines()
    assert strict(as_json) == inspect(world)
    assert as_json.replace("\n", "").isprintable()
    assert tree[0] == "busy at tick 5: 5 entities"
    assert tree[2].startswith(r"└─ \x1b[2J\n\x9b\u202e #2  [collider, mover, node, sprite, transform]")
    assert tree[3].startswith("   └─ hat #3")


def test_what_a_game_prints_stays_out_of_the_json(write_game):
    code = "from cellengine import System\nclass Talk(System):\n    def update_all(self): print('hello')"
    result = run(
        write_game({"game.yaml": "{name: a, systems: [Talk]}", "systems/a.py": code}), "--ticks=1", "--json"
    )
    assert (strict(result.stdout)["tick"], result.stderr) == (1, "hello\n")


def test_a_missing_save_is_an_error_with_no_traceback(busy, tmp_path):
    result = run(busy.folder, "--load", tmp_path / "none.json")
    assert (result.exit_code, result.stdout) == (1, "")
    assert "none.json" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_state_of_systems_is_listed_but_for_what_cannot_be_saved(make_game):
    systems = """
        from cellengine import System

        class Count(System):
            def update(self):
                self.seen = {self.tick}

        class Stream(System):
            def update(self):
                self.rest = (each for each in "ab")
    """
    world = make_game(
        {"game.yaml": "{name: a, systems: [Count, Stream]}", "systems/a.py": systems}
    ).new_world()
    world.step(2)
    assert inspect(world)["systems"] == {"Count": {"seen": {"$set": [1]}}}
    assert list(tree_lines(inspect(world))) == ['Count.seen = {"$set": [1]}']
