"""Deferred structural changes, and the hooks that follow them."""

import pytest

from cellengine import CellEngineError

pytestmark = pytest.mark.usefixtures("either_way")


def stepped(game_with, body, count=1, more="", systems="[S]"):
    head = "class S(System):\n cells, resources = ['health'], ['log']\n"
    source = f"{head} def update(self, health): {body}\n{more}"
    world = game_with(systems, source).new_world()
    world.spawn_many(None, count, health={})
    world.step()
    return world


def test_changes_wait_for_the_end_of_the_system(game_with):
    body = "e = self.spawn(health={'hp': 1}); self.despawn(); "
    body += "self.log.total += self.world.alive(e) + self.world.alive(1)"
    later = "class T(System):\n cells = ['health']\n def update(self, health): health.hp += 1"
    world = stepped(game_with, body, 100, later, "[S, T]")
    assert world.resource("log").total == 100
    assert (world.query().ids.tolist(), set(world.query("health").health.hp)) == (list(range(101, 201)), {2})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("self.add('frozen'); self.remove('frozen')", {1: ("health",)}),
        ("self.remove('frozen'); self.add(self.eid, 'frozen')", {1: ("frozen", "health")}),
        ("self.despawn(); self.add('frozen'); self.despawn()", {}),
        ("self.add(self.spawn(), 'frozen'); self.remove('health')", {1: (), 2: ("frozen",)}),
        ("self.add(2, 'frozen'); self.despawn(2); self.spawn()", {1: ("health",), 2: ()}),
        ("self.despawn(self.spawn()); self.despawn(None)", {1: ("health",)}),
        ("self.despawn(); self.spawn(node={'parent': self.eid})", {}),
        ("e = self.spawn(); self.despawn(); self.world.set_parent(e, self.eid)", {2: ()}),
        ("e = self.spawn(); self.world.set_parent(e, self.eid); self.despawn()", {}),
    ],
)
def test_changes_apply_in_order(game_with, body, expected):
    world = stepped(game_with, body)
    assert {entity: world.cells_of(entity) for entity in world.query()} == expected


def test_the_last_add_wins_and_a_removal_resets(game_with):
    body = "self.add(1, 'health', hp=self.eid); self.remove(2, 'health'); self.add(2, 'health')"
    assert stepped(game_with, "health.hp = 0; " + body, 3).query("health").health.hp.tolist() == [3, 100, 0]


def test_arrays_given_to_a_deferred_command_are_copied(game_with):
    source = """
        class Split(System):
            cells = ["transform"]
            def update_all(self, transform):
                self.world.spawn_many(None, len(transform), transform={"x": transform.x})
                self.despawn(self.eid[transform.x > 1])
                transform.x = 0
    """
    world = game_with("[Split]", source).new_world()
    world.spawn_many(None, 2, transform={"x": [1, 2]})
    world.step()
    assert world.query("transform").transform.x.tolist() == [0, 1, 2]


def test_an_exception_drops_the_commands(game_with):
    source = """
        class Fail(System):
            cells = ["health"]
            def update(self, health):
                for _ in range(100):
                    health.hp = self.spawn(health={})
                self.despawn()
                assert self.eid == 1
    """
    game = game_with("[Fail]", source)
    world = game.new_world()
    world.spawn_many(None, 2, health={})
    with pytest.raises(AssertionError, match="in system Fail, tick 0, entity 2"):
        world.step()
    promised = world.get(1, "health").hp
    assert (len(world), world.tick) == (2, 0)
    assert promised not in world.spawn_many(None, 300)


WATCH = """
class Watch(System):
    cells, without, resources = ["health"], ["frozen"], ["log"]
    def on_enter(self, health):
        self.log.lines.append(f"+{self.eid}:{health.hp}")
    def on_exit(self, eid):
        self.log.lines.append(f"-{eid}:{self.get_cell('health').hp}")
"""


def test_hooks_follow_the_match(game_with):
    world = game_with("[Watch]", WATCH).new_world()
    a, b = world.spawn_many(None, 2, health={"hp": [1, 2]})
    world.add(a, "health", hp=5)
    world.add([a, a], "frozen")
    world.remove([a, b], "frozen")
    world.remove(a, "health")
    world.set_parent(b, a)
    world.despawn(a)
    assert world.resource("log").lines == ["+1:1", "+2:2", "-1:5", "+1:5", "-1:5", "-2:2"]


def test_hooks_see_a_systems_commands_in_order(game_with):
    world = stepped(game_with, "self.spawn(health={'hp': self.eid}); self.despawn()", 2, WATCH, "[S, Watch]")
    assert world.resource("log").lines[2:] == ["+3:1", "-1:100", "+4:2", "-2:100"]


def test_on_exit_may_move_entities_into_or_out_of_the_dying_family(game_with):
    source = """
        class Swap(System):
            cells = ["health"]
            def on_exit(self):
                self.world.get(self.world.find("heir"), "node").parent = None
                self.world.get(self.world.find("stranger"), "node").parent = self.eid
    """
    world = game_with("[Swap]", source).new_world()
    boss = world.spawn(health={})
    heir = world.spawn(node={"name": "heir", "parent": boss})
    world.spawn(node={"parent": world.spawn(node={"name": "stranger"})})
    world.despawn(boss)
    assert list(world.query()) == [heir]


def test_a_hook_may_change_structure_but_not_for_ever(game_with):
    source = """
        class Loot(System):
            cells = ["health"]
            def on_exit(self, health):
                self.spawn(transform={"x": health.hp})
        class Echo(System):
            cells = ["frozen"]
            def on_enter(self):
                self.spawn(frozen={})
    """
    world = game_with("[Loot, Echo]", source).new_world()
    world.despawn(world.spawn(health={"hp": 7}))
    assert world.query("transform").transform.x.tolist() == [7]
    with pytest.raises(CellEngineError, match="set each other off"):
        world.spawn(frozen={})


@pytest.mark.parametrize(
    ("sets_up", "uses", "starts"),
    [
        ("", "self.world", 1),
        ("self.mine = self.world.query('health')", "self.mine", 2),
        ("self.fill()", "self.table", 1),
    ],
)
def test_start_shapes_a_new_world_and_not_a_loaded_one(game_with, tmp_path, capsys, sets_up, uses, starts):
    source = f"""
        class Begin(System):
            resources = ["log"]
            MOST = 1000
            def __init__(self):
                self.table = []
            def fill(self):
                self.table.extend("ab")
            def start(self):
                print("started")
                self.spawn(health={{"hp": int(self.random() * self.MOST)}})
                {sets_up}
            def update(self):
                self.log.total += len({uses})
    """
    game = game_with("[Begin]", source)
    world = game.new_world()
    world.spawn(health={})
    world.save(tmp_path / "a.json")
    loaded = game.load_world(tmp_path / "a.json")
    world.step()
    loaded.step()
    assert (loaded.hash(), loaded.resource("log").total) == (world.hash(), 2)
    assert capsys.readouterr().out.count("started") == starts
