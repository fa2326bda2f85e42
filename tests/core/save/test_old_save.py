"""Migration steps."""

import traceback

import pytest

from cellengine import CellEngineError, CellEngineWarning
from cellengine.core.errors import from_game_code

OLD = {
    "unit": {
        "hp": {"type": "u8"},
        "mode": {"type": "enum", "values": ["idle", "flee"]},
        "tint": {"type": "color"},
        "bag": {"type": "json", "default": []},
        "slots": {"type": "u8", "shape": [2]},
    },
    "unused": {"v": 0},
    "score": {"$kind": "resource", "points": 7},
}


@pytest.fixture(scope="module")
def saved(game_with, tmp_path_factory):
    """Entities 1, 2 and 4 are units, and 3 is a child of 2."""
    world = game_with(OLD).new_world()
    world.spawn_many(None, 2, unit={"hp": [200, 30], "mode": ["flee", "idle"], "slots": [[1, 2], [3, 4]]})
    world.spawn(node={"parent": 2}, transform={"x": 5})
    world.spawn(unit={"hp": 1, "bag": ["key"]}, transform={"x": 9})
    world.save(path := tmp_path_factory.mktemp("old") / "a.json")
    return path


@pytest.fixture
def after(game_with, saved):
    """Load the save through one step, into a game with these changes to `unit` and these other cells."""

    def load(step, unit=None, dropped=(), **cells):
        fields = {name: field for name, field in {**OLD["unit"], **(unit or {})}.items() if field is not None}
        cells = {name: cell for name, cell in {**OLD, "unit": fields, **cells}.items() if cell is not None}
        return game_with(cells, {"2": step}, version=2, dropped=dropped).load_world(saved)

    return load


def column(world, cell, field):
    return getattr(world.query(cell)[cell], field).tolist()


def test_arithmetic_is_wide_and_each_write_is_rounded_to_the_new_field(after):
    step = """
        unit = save["unit"]
        unit["share"] = unit["hp"] / 400
        unit["life"] = unit.pop("hp") * 10
        unit["slots"] *= 100
    """
    world = after(
        step, {"hp": None, "life": {"type": "i32"}, "share": 0, "slots": {"type": "u16", "shape": [2]}}
    )
    assert column(world, "unit", "life") == [2000, 300, 10]
    assert column(world, "unit", "share") == pytest.approx([0.5, 0.075, 0.0025])
    assert column(world, "unit", "slots") == [[100, 200], [300, 400], [0, 0]]


def test_changes_in_place_stick(after):
    step = """
        unit = save["unit"]
        unit["mode"][unit["mode"] == "flee"] = "retreating"
        unit["tint"][:, 3] = 128
        unit["bag"][0].append("map")
        save["score"]["points"][0] += len(unit)
    """
    world = after(step, {"mode": {"type": "enum", "values": ["retreating", "idle"]}})
    assert column(world, "unit", "mode") == ["retreating", "idle", "idle"]
    assert column(world, "unit", "bag") == [["map"], [], ["key"]]
    assert (world.get(1, "unit").tint, world.resource("score").points) == ("#ffffff80", 10)


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("", "[f'{hp} hp' for hp in unit['hp']]", ["200 hp", "30 hp", "1 hp"]),
        ("", "np.where(unit['hp'] > 5, 'ok', 'low')", ["ok", "ok", "low"]),
        (False, "unit['hp'] > 5", [True, True, False]),
        ({"type": "u64"}, "[2**64 - 1, 0, 2**63 + 1]", [2**64 - 1, 0, 2**63 + 1]),
        ({"type": "i64"}, "[2**62 + 1, 1.0, True]", [2**62 + 1, 1, 1]),
        ({"type": "entity"}, "unit.ids[::-1]", [4, 2, 1]),
        ({"type": "json"}, "unit['slots']", [[1, 2], [3, 4], [0, 0]]),
        ({"type": "json"}, "{'a': 1}", [{"a": 1}] * 3),
        ({"type": "color"}, "'#010203'", [[1, 2, 3, 255]] * 3),
        ({"type": "color"}, "unit['tint'] // 2", [[127] * 4] * 3),
        ({"type": "u8", "shape": [2]}, "unit['hp']", [[200, 200], [30, 30], [1, 1]]),
        ({"type": "str", "shape": [2]}, "[['a', 'b']] * 3", [["a", "b"]] * 3),
        (0, "save.gather(unit.ids, 'transform', 'x', default=-1)", [-1, -1, 9]),
        (0, "save['score']['points'][0]", [7, 7, 7]),
    ],
)
def test_what_a_step_may_assign(after, field, value, expected):
    world = after(f"unit = save['unit']\nunit['new'] = {value}", {"new": field})
    assert column(world, "unit", "new") == expected


def test_moving_data_between_cells_and_entities(after):
    step = """
        unit = save["unit"]
        strong = unit.ids[unit["hp"] > 100]
        save.add(unit.ids, "health", hp=unit.pop("hp"))
        save.add(strong, "boss")
        crowns = save.spawn(len(strong))
        save.add(crowns, "node", name="crown", parent=strong)
        save.add([*crowns, 4], "transform", y=[-2, -3])
        save.add(3, "unit", mode="flee")
        save.remove(4, "unit")
        del save["score"]
    """
    world = after(step, {"hp": None}, health={"hp": 0, "most": 250}, boss={}, score=None)
    assert (column(world, "health", "hp"), column(world, "health", "most")) == ([200, 30, 1], [250] * 3)
    assert (world.query("boss").ids.tolist(), world.find("crown", under=1)) == ([1], 5)
    transforms = [column(world, "transform", name) for name in ("x", "y", "scale_x")]
    assert transforms == [[5, 9, 0], [0, -3, -2], [1, 1, 1]]
    assert column(world, "unit", "mode") == ["flee", "idle", "flee"]
    assert column(world, "unit", "slots") == [[1, 2], [3, 4], [0, 0]]


def test_despawning_takes_children_and_retires_the_ids(after):
    world = after("save['unit']['hp'] += 1\nsave.despawn([2, 99])")
    assert (world.query().ids.tolist(), column(world, "unit", "hp")) == ([1, 4], [201, 2])
    assert world.spawn() == 2**32 + 2


def test_a_step_runs_on_a_cell_that_nobody_had(after):
    assert len(after("save['unused']['v'] *= 2\ndel save['unused']", unused=None)) == 4


def test_steps_chain_in_order_and_only_from_the_version_of_the_save(game_with, saved, path):
    steps = {
        "10_last": "save['score']['points'] -= 1",
        "2": "save['score']['points'] += 3",
        "03_scale": "from ._shared import FACTOR\nsave['score']['points'] *= FACTOR",
    }
    files = {"migrations/_shared.py": "FACTOR = 10"}
    latest = game_with(OLD, steps, files, version=11)
    game_with(OLD, {"2": steps["2"]}, version=2).load_world(saved).save(path)
    for file in (saved, path):
        assert latest.load_world(file).resource("score").points == 99
    latest.load_world(path).save(path)
    assert latest.load_world(path).resource("score").points == 99
    assert not list(latest.folder.rglob("__pycache__"))


def test_a_step_sees_what_versions_without_a_step_renamed(game_with, saved):
    unit = {**OLD["unit"], "life": {"type": "i32", "was": ["hp", "vigour"]}, "armour": 5}
    del unit["hp"]
    cells = {"hero": {"$was": ["unit", "troop"], **unit}, "score": OLD["score"]}
    step = """
        troop = save["troop"]
        assert "troop" in save and "vigour" in troop and "armour" not in troop
        troop["vigour"] = troop["vigour"] + 5
    """
    assert column(game_with(cells, {"3": step}, version=4).load_world(saved), "hero", "life") == [205, 35, 6]


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("save['unit']['hp'] *= 2", r"a\.json: unit\.hp: entity 1: 400 does not fit u8"),
        ("save['unit']['hp'] = 'many'", r'unit\.hp: entity 1: "many" is not a number \(and so for 2 more'),
        ("save['unit']['mode'] = 'fly'", '"fly" is no longer one of its values'),
        ("save['unit']['pace'] = 1", r"unit\.pace: the save holds this field"),
        ("save.add(1, 'bos')", "bos: the save holds this cell for 1 entity"),
        ("save.add(1, 'collider', radius=-1)", r"collider\.radius: entity 1: -1 does not fit"),
        ("save.add(2, 'node', parent=3)", "its own ancestor"),
        ("save['node']['parent'] = 77", "its parent, 77, does not exist"),
        ("save['unti']", 'no cell "unti". Did you mean "unit"'),
        ("save['unit']['hpp']", 'no field "hpp". Did you mean "hp"'),
        ("save['unit'].pop('hp'), save['unit']['hp']", 'no field "hp"'),
        ("save['unit']['hp'] = [1, 2]", "2 values were given for 3 rows"),
        ("save.add(9, 'unit')", "entity 9 is not in the save"),
        ("save.add(1, 'score')", "is a resource"),
        ("save.gather([3], 'unit', 'hp')", 'entity 3 has no cell "unit"'),
        ("save['unit'].hp = 1", r'no attribute "hp" to set\. Write cell\["hp"\] = '),
        ("save['unit'].hp *= 2", r'no attribute "hp"\. Write cell\["hp"\]'),
        ("save.tick = 5", 'no attribute "tick" to set'),
        ("save['troop'] = save['unit']", r'cannot assign the whole cell "troop".*save\.add'),
        (
            "save['unit']['hp'][:] = save['unit']['hp'] / 100",
            r"0\.3 cannot be written in place.*whole column",
        ),
        ("save['unit']['hp'] /= 100", r"0\.3 cannot be written in place"),
        ("save['unit']['slots'][0][1] = 0.5", "0.5 cannot be written in place"),
        ("save['unit']['tint'][:, 3] = 256", "256 cannot be written in place"),
        ("save['unit']['hp'].fill(np.nan)", "nan cannot be written in place"),
        ("np.put(save['unit']['hp'], 0, 0.5)", "0.5 cannot be written in place"),
        ("np.add.at(save['unit']['hp'], [0], 0.5)", "0.5 cannot be written in place"),
        ("raise SystemExit", r"2\.py: the step calls sys\.exit"),
        ("return {}", "Change the save in place"),
        ("oops(", r"2\.py:3: "),
    ],
)
def test_mistakes_in_a_step(after, step, message):
    with pytest.raises(CellEngineError, match=message):
        after(step)


def test_an_exception_keeps_its_traceback_and_a_stale_array_cannot_lose_a_write(after):
    with pytest.raises(ValueError, match="read-only") as caught:
        after("hp = save['unit']['hp']\nsave.remove(1, 'unit')\nhp[0] = 1")
    assert from_game_code(caught.value)
    assert "hp[0] = 1" in [frame.line for frame in traceback.extract_tb(caught.tb)]
    assert caught.value.__notes__[0].endswith("2.py")


def test_a_step_is_imported_only_for_a_save_that_needs_it(game_with, saved, path):
    game = game_with(OLD, files={"migrations/2.py": "upgrade = None"}, version=2)
    game.new_world().save(path)
    game.load_world(path)
    with pytest.raises(CellEngineError, match=r"2\.py: the step has no function migrate"):
        game.load_world(saved)


def test_steps_that_would_silently_never_run_are_found_at_load(game_with):
    with pytest.raises(CellEngineError, match=r"v2\.py: the name does not say which version"):
        game_with({}, {"v2": "pass"}, version=2)
    with pytest.raises(CellEngineError, match="is also the step to version 2"):
        game_with({}, {"2": "pass", "2_more": "pass"}, version=2)
    with pytest.warns(CellEngineWarning, match=r"3\.py: the step never runs"):
        game_with({}, {"3": "pass"}, version=2)


def test_dropped_never_excuses_what_a_step_wrote(after):
    with pytest.raises(CellEngineError, match=r"unit\.hp: entity 1: 400 does not fit.*A step in migrations"):
        after("save['unit']['hp'] *= 2", dropped=["unit.hp"])
    with pytest.raises(CellEngineError, match=r'"fly" is no longer.*A step in migrations'):
        after("save['unit']['mode'][1] = 'fly'", dropped=["unit.mode.fly"])


def test_dropped_still_covers_the_rows_that_a_step_left_alone(after):
    mode = {"type": "enum", "values": ["new", "rest"]}
    with pytest.warns(CellEngineWarning, match=r"1 of unit\.mode"):
        world = after("save['unit']['mode'][1:] = 'rest'", {"mode": mode}, dropped=["unit.mode.flee"])
    assert column(world, "unit", "mode") == ["new", "rest", "rest"]


def test_an_array_stays_live_until_its_column_is_replaced(after):
    start, wide = "unit = save['unit']\nhp = unit['hp']\n", {"hp": {"type": "i32"}}
    world = after(start + "unit['hp'] += 1\nhp *= 100\nhp[2] = hp.sum() / 100", wide)
    assert column(world, "unit", "hp") == [20100, 3100, 234]
    with pytest.raises(ValueError, match="read-only"):
        after(start + "unit['hp'] = hp + 1\nhp *= 100", wide)


def test_a_step_that_sets_a_field_whose_was_is_still_there(after):
    step, unit = (
        "save['unit']['life'] = save['unit']['hp'] * 2",
        {"hp": None, "life": {"type": "i32", "was": "hp"}},
    )
    for dropped in ([], ["unit.life"]):
        with pytest.raises(CellEngineError, match=r'a step wrote "life", but .* also holds "hp".* del '):
            after(step, unit, dropped)
    assert column(after(step, unit, ["unit.hp"]), "unit", "life") == [400, 60, 2]


def test_a_column_that_the_save_never_had_cannot_be_read(after):
    for step in ("save['unit']['armour'] *= 100", "save.gather([1], 'unit', 'armour')"):
        with pytest.raises(CellEngineError, match=r'before the cell "unit" had .*if "armour" in cell'):
            after(step, {"armour": 50})
    world = after("save.add(2, 'unit', armour=7)\nsave['ward']['v'] *= 2", {"armour": 50}, ward={"v": 1})
    assert column(world, "unit", "armour") == [50, 7, 50]


@pytest.mark.parametrize("name", ["2_to_3", "2_3", "2_TO_v3_health", "2_to3"])
def test_a_name_with_two_versions_is_refused(game_with, name):
    with pytest.raises(CellEngineError, match=r"two versions.*as in 3\.py"):
        game_with({}, {name: "pass"}, version=3)


@pytest.mark.parametrize(
    "name", ["migrations/2.py.txt", "migrations/2/__init__.py", "migrations/_2.py", "migration/2.py"]
)
def test_a_near_miss_of_a_step_draws_a_warning(game_with, name):
    with pytest.warns(CellEngineWarning, match="not taken as a step|not looked for here") as caught:
        game_with({}, {"3_3d_points": "pass"}, {name: "", "migrations/3.py.bak": ""}, version=3)
    assert len(caught) == 1


@pytest.mark.parametrize("source", ["def migrate(): pass", "def migrate(save): yield"])
def test_a_migrate_that_cannot_be_called(game_with, saved, source):
    with pytest.raises(CellEngineError, match=r"2\.py:1: migrate must"):
        game_with(OLD, files={"migrations/2.py": source}, version=2).load_world(saved)
