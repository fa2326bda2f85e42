import pytest

from cellengine import CellEngineError
from cellengine.addons.networking.plugin import net_config
from cellengine.net.protocol.schema import schema_hash

CELLS = {
    "cells/troll.json": {
        "hp": {"type": "u8"},
        "name": "",
        "speed": 1,
        "big": {"type": "u8", "shape": [5000]},
    },
    "cells/score.json": {"$kind": "resource", "red": 0},
}


@pytest.fixture
def load(make_game):
    return lambda net, cells=(): make_game(
        {"game.yaml": f"name: test\nnet:\n  {net}\n", **CELLS, **dict(cells)}
    )


@pytest.mark.parametrize(
    ("net", "message"),
    [
        ("replicat: {}", 'Did you mean "replicate"'),
        ("replicate: [troll]", "expected a mapping"),
        ("replicate: {trol: [hp]}", 'Did you mean "troll"'),
        ("replicate: {troll: [hpp]}", 'Did you mean "hp"'),
        ("replicate: {troll: }", "no fields are listed"),
        ("replicate: {troll: [hp, hp]}", "listed twice"),
        ("replicate: {troll: [[hp]]}", "expected a field"),
        ("replicate: {troll: {hp: [u8]}}", "expected a wire type"),
        ("replicate: {troll: {hp: u7}}", "net.replicate.troll.hp.type"),
        ("replicate: {troll: {hp: f32}}", "u8 cannot be sent as f32"),
        ("replicate: {troll: {name: u8}}", "str cannot be sent as u8"),
        ("replicate: {troll: {speed: {step: 2}}}", "Add a type"),
        ("replicate: {troll: {speed: {type: u8, step: 0}}}", "greater than 0"),
        ("replicate: {troll: {hp: {step: 0.5}}}", "not whole"),
        ("replicate: {troll: {hp: {owneronly: true}}}", 'Did you mean "owner_only"'),
        ("replicate: {troll: [big]}", "the limit is 4,096"),
        ("replicate: {score: {red: {owner_only: true}}}", "a resource has no owner"),
        ("replicate: {node: {parent: {owner_only: true}}}", "needs this field"),
        ("replicate: {wall_hit: all}", "is an event"),
        ("replicate: {net_remote: []}", "only clients"),
        ("view: {half_width: 3}", "no size"),
        ("view: {radius: -1}", "net.view.radius"),
        ("budget: 0", "net.budget"),
        ("from_prefab: [sprit]", 'Did you mean "sprite"'),
    ],
)
def test_a_mistake_is_one_problem_on_its_line(load, net, message):
    with pytest.raises(CellEngineError, match=message) as failure:
        load(net)
    assert [(problem.file[-9:], problem.line) for problem in failure.value.problems] == [("game.yaml", 3)]


def test_a_broken_cell_is_reported_once(load):
    with pytest.raises(CellEngineError) as failure:
        load("replicate: {troll: [hp]}", {"cells/troll.json": "{"})
    assert [problem.file[-10:] for problem in failure.value.problems] == ["troll.json"]


def test_only_a_networked_game_has_the_cells(make_game, load):
    plain = make_game({"prefabs/ball.yaml": "cells: {shape: {}}"})
    assert "net" not in plain.settings
    assert not [name for name in (*plain.cells, *plain.prefabs["ball"].nodes[0]) if name.startswith("net_")]
    extended = load("budget: 9", {"cells/net_owner.json": {"team": ""}})
    assert set(extended.cells["net_owner"].fields) == {"team", "player"}
    with pytest.raises(CellEngineError, match='has the cell "net_owner", with player'):
        load("budget: 9", {"cells/net_owner.json": {"player": ""}})


def test_the_hash_ignores_order_and_what_is_not_sent(load):
    def hashed(listed, cells=()):
        return schema_hash(net_config(load(f"replicate: {listed}", cells)))

    usual = hashed("{troll: [hp, speed], score: all}")
    shuffled = {"cells/troll.json": {"other": 0, "speed": 5, "hp": {"type": "u8"}}}
    assert hashed("{score: [red], troll: {speed: f32, hp: u8}}", shuffled) == usual
    troll = [
        "[hp]",
        "{hp: , speed: i8}",
        "{hp: , speed: {type: i8, step: 2}}",
        "[speed, {hp: {owner_only: true}}]",
    ]
    assert len({usual, *(hashed(f"{{troll: {each}, score: all}}") for each in troll)}) == 5
