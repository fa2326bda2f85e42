"""Ids that a json field declares follow their entities through exports and prefabs."""

import pytest

import cellengine
from cellengine import CellEngineError

CELLS = {
    "cells/squad.json": {
        "roster": {"type": "json", "ids": ["members.*", "*.0", "threat.<key>", "threat.*.by"]}
    }
}


def squad(world):
    stranger, leader = world.spawn(), world.spawn(squad={})
    member = world.spawn(node={"parent": leader, "name": "scout"})
    world.get(leader, "squad").roster = {
        "members": [member, stranger, leader, None, -1],
        "threat": {str(member): {"by": leader, "amount": 2}, str(stranger): {}},
        "gold": member,
    }
    return leader, member


def expected(world, leader, gold):
    (member,) = world.children(leader).tolist()
    threat = {str(member): {"by": leader, "amount": 2}}
    return {"members": [member, 0, leader, None, -1], "threat": threat, "gold": gold}


def test_export_and_import_renumber_them(make_game):
    game = make_game(CELLS)
    here, there = game.new_world(), game.new_world()
    (first, member), (second, other) = squad(here), squad(here)
    there.spawn_many(None, 20)
    for leader, gold in zip(
        there.import_(here.export([first, second])).tolist(), (member, other), strict=True
    ):
        assert there.get(leader, "squad").roster == expected(there, leader, gold)


def test_the_option_is_in_the_schema_for_editors(write_game, cli):
    folder = write_game(CELLS)
    assert cli("types", folder).status == 0
    assert '"ids"' in (folder / ".schemas/cell.json").read_text()


def test_a_prefab_holds_them_as_paths(write_game):
    folder = write_game({**CELLS, "prefabs/camp.yaml": "children: [{name: a}]"})
    world = cellengine.load(folder).new_world()
    leader, member = squad(world)
    world.save_prefab(leader, folder / "prefabs/squad.yaml")
    (folder / "prefabs/camp.yaml").write_text("children: [{name: tent}, {prefab: squad}]")
    world = cellengine.load(folder).new_world()
    world.spawn_many("squad", 2)
    world.spawn("camp")
    for leader in world.query("squad"):
        assert world.get(leader, "squad").roster == expected(world, leader, member)
    assert len(world.query("squad")) == 3


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"cells/a.json": {"n": {"type": "i32", "ids": "*"}}}, '"ids" is for json'),
        ({"cells/a.json": {"n": {"type": "json", "ids": "a..b"}}}, "steps with dots"),
        ({"cells/a.json": {"n": {"type": "json", "ids": "items[*].owner"}}}, "steps with dots"),
        ({**CELLS, "prefabs/a.yaml": "cells: {squad: {roster: {members: [7]}}}"}, "7 is an id"),
        ({**CELLS, "prefabs/a.yaml": "cells: {squad: {roster: {members: [nobody]}}}"}, "matches no node"),
    ],
)
def test_mistakes_are_named(make_game, files, cause):
    with pytest.raises(CellEngineError, match=cause):
        make_game(files).new_world().spawn("a")
