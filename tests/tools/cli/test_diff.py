"""`cellengine diff`."""

from pathlib import Path

import pytest


@pytest.fixture
def game(make_game):
    watch = """
        from cellengine import System

        class Watch(System):
            cells = ["health"]
            changed = ["health"]

            def update(self, health):
                pass
    """
    return make_game(
        {
            "game.yaml": "{name: test, systems: [Watch]}",
            "cells/score.json": {"$kind": "resource", "points": {"type": "i32"}},
            "cells/health.json": {"hp": {"type": "i32"}, "note": ""},
            "systems/watch.py": watch,
        }
    )


def test_equal_worlds_exit_0_whatever_the_bytes(cli, game):
    world = game.new_world()
    world.spawn(transform={"x": float("nan")})
    world.save("a.json")
    world.save("b.json.gz")
    done = cli("diff", game.folder, "a.json", "b.json.gz")
    assert (done.status, done.out, done.err) == (0, "The saves hold the same world.\n", "")


def test_entities_cells_and_fields_are_named(cli, game):
    world = game.new_world()
    orc = world.spawn(node={"name": "orc"}, health={"hp": 5})
    rock = world.spawn(transform={})
    world.step()
    world.save("a.json")
    world.get(orc, "health").note = "é\x1b[2J"
    world.add(rock, "velocity")
    world.resource("score").points = 7
    tree = world.spawn(node={"name": "tree"})
    world.step()
    world.save("b.json")
    done = cli("diff", game.folder, "a.json", "b.json")
    assert (done.status, done.err) == (1, "")
    assert done.out.splitlines() == [
        "a.json -> b.json",
        "tick: 1 -> 2",
        "in only one save: 1 entity",
        f"  entity {tree} (tree): absent -> present",
        "health.note: 1 entity",
        f'  entity {orc} (orc): "" -> "é\\u001b[2J"',
        "resource score.points: 0 -> 7",
        "cell velocity: 1 entity",
        f"  entity {rock}: absent -> present",
        "health.note, as last seen by Watch: 1 entity",
        f'  entity {orc} (orc): "" -> "é\\u001b[2J"',
    ]


def test_worlds_that_differ_only_in_their_future_ids_differ(cli, game):
    world = game.new_world()
    world.save("a.json")
    for entity in world.spawn_many(None, 2, transform={}):
        world.despawn(entity)
    world.save("b.json")
    done = cli("diff", game.folder, "a.json", "b.json")
    assert (done.status, done.out.splitlines()[1]) == (1, "next id of an empty slot: 2 slots")


def test_a_long_list_is_cut_unless_all_is_asked_for(cli, game):
    world = game.new_world()
    world.spawn_many(None, 25, transform={})
    world.save("a.json")
    world.query("transform").transform.x += 0.5
    world.save("b.json")
    short, full = (cli("diff", game.folder, "a.json", "b.json", *flags).out for flags in ([], ["--all"]))
    assert (short.count("0.0 -> 0.5"), full.count("0.0 -> 0.5")) == (10, 25)
    assert short.endswith("  and 15 more, which --all lists\n")
    assert "more" not in full


def test_a_mistake_exits_2_and_names_each_file(cli, game):
    Path("torn.json").write_text("{")
    done = cli("diff", game.folder, "torn.json", "missing.json")
    assert (done.status, done.out) == (2, "")
    assert [line.partition(":")[0] for line in done.err.splitlines()] == ["torn.json", "missing.json"]
    assert cli("diff", "nowhere", "a.json", "b.json").status == 2
