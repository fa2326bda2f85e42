"""Order, `every`, parameters, resources, services and `changed`."""

import pytest

from cellengine import CellEngineError

pytestmark = pytest.mark.usefixtures("either_way")

ARITHMETIC = """
class Add(System):
    cells = ["health"]
    amount: int = 1
    def update(self, health):
        health.hp += self.amount
class Double(System):
    cells = ["health"]
    without = ["frozen"]
    def update_all(self, health):
        health.hp *= 2
"""


def test_systems_run_in_order_and_see_earlier_writes(game_with):
    world = game_with("[Add, Double, {system: Add, with: {amount: 5}}]", ARITHMETIC).new_world()
    world.spawn_many(None, 3, health={"hp": [0, 1, 2]})
    world.add(2, "frozen")
    world.step()
    assert world.query("health").health.hp.tolist() == [7, 7, 11]
    reports = [(report.name, report.matches, report.runs) for report in world.systems]
    assert reports == [("Add", 3, 1), ("Double", 2, 1), ("Add#2", 3, 1)]


def test_every_keeps_speeds_the_same(game_with):
    source = """
        class Note(System):
            resources = ["log"]
            def update(self):
                self.log.lines.append(self.tick)
    """
    world = game_with("[{system: Movement, every: 4}, {system: Note, every: 25}]", source).new_world()
    entity = world.spawn(transform={}, velocity={"x": 3, "z": -1})
    world.step(60)
    assert world.world_position(entity) == pytest.approx((3, 0, -1))
    assert (world.tick, world.resource("log").lines) == (60, [0, 25, 50])


def test_entities_come_in_slot_order_with_optional_cells(game_with):
    source = """
        class Note(System):
            any_of = ["health", "frozen"]
            optional = ["velocity"]
            resources = ["log"]
            def update(self, velocity, health, log):
                log.lines.append([self.eid, health and health.hp, velocity and velocity.x])
    """
    world = game_with("[Note]", source).new_world()
    world.spawn_many(None, 3, health={"hp": [1, 2, 3]})
    world.spawn(velocity={})
    world.despawn(2)
    late = world.spawn(frozen={}, velocity={"x": 9})
    world.step()
    assert world.resource("log").lines == [[1, 1, None], [late, None, 9], [3, 3, None]]


def test_resources_and_services_can_be_substituted(game_with):
    game = game_with(
        "[Ring]",
        """
        class Ring(System):
            resources = ["log"]
            services = ["bell", "view"]
            def update_all(self):
                self.bell.append((self.log.total, self.view.size))
        """,
    )
    rung = []
    game.new_world(resources={"log": {"total": 3}}, services={"bell": rung}).step()
    assert rung == [(3, (800, 600))]
    with pytest.raises(CellEngineError, match=r'all.py:4: Ring.services: service "bell" is unknown'):
        game.new_world()


def test_changed_skips_the_systems_own_writes_and_survives_a_save(game_with, tmp_path):
    source = """
        class React(System):
            changed = ["health"]
            without = ["frozen"]
            resources = ["log"]
            def update(self, health):
                health.hp += 1
                self.log.total += self.eid
    """
    game = game_with("[{system: React, every: 2}]", source)
    world = game.new_world()
    world.spawn_many(None, 4, health={})
    world.add(4, "frozen")
    world.step(3)
    assert world.resource("log").total == 6
    world.get(2, "health").hp = 7
    world.remove(4, "frozen")
    world.save(tmp_path / "a.json")
    for each in (world, game.load_world(tmp_path / "a.json")):
        each.step(4)
        assert (each.resource("log").total, each.query("health").health.hp.tolist()) == (
            12,
            [101, 8, 101, 101],
        )


def test_an_entitys_random_numbers_do_not_depend_on_others(game_with):
    source = """
        class Roll(System):
            cells = ["transform"]
            def update(self, transform):
                transform.x, transform.y = self.random(), self.random()
        class Other(System):
            def update_all(self):
                self.random(5)
    """

    def rolls(systems, count, ticks=1, seed=1):
        world = game_with(systems, source).new_world(seed)
        world.spawn_many(None, count, transform={})
        world.step(ticks)
        return [*world.query("transform").transform.x[:2], *world.query("transform").transform.y[:2]]

    base = rolls("[Roll]", 2)
    assert base == rolls("[Other, Roll]", 100)
    assert len({*base, *rolls("[Roll]", 2, ticks=2), *rolls("[Roll]", 2, seed=2)}) == 12


@pytest.mark.parametrize(
    "action",
    [
        "health.hp = 1",
        "self.spawn()",
        "self.despawn()",
        "self.world.random()",
        "self.log.total = 1",
        "self.world.query('health').health.hp = 1",
        "self.world.query('health').health.hp[0] = 1",
        "self.world.scatter_add([1], 'health', 'hp', 1)",
    ],
)
def test_a_draw_system_cannot_change_the_world(game_with, action):
    source = f"""
        class Paint(System):
            cells, resources = ["health"], ["log"]
            def update(self, health):
                self.random()
                self.log.lines.append(self.alpha)
                {action}
    """
    world = game_with("[]", source, draw="[Paint]").new_world()
    world.spawn(health={})
    before = world.hash()
    with pytest.raises((CellEngineError, ValueError), match=r"draw system|read-only"):
        world.draw(0.5)
    assert world.hash() == before
    world.get(1, "health").hp = 2


@pytest.mark.parametrize("call", ["step()", "draw()", "snapshot()"])
def test_a_system_cannot_run_its_own_world(game_with, call):
    world = game_with("[Loop]", f"class Loop(System):\n    def update(self): self.world.{call}").new_world()
    with pytest.raises(CellEngineError, match="a system cannot"):
        world.step()
