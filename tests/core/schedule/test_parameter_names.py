import pytest

from cellengine import CellEngineError

FILES = {
    "cells/acceleration.json": {"x": 0.0},
    "cells/grid_pos.json": {"x": 0.0},
    "cells/player.json": {"lives": 3},
}
TV = "transform velocity"


@pytest.fixture
def received(game_with):
    """The cell, or "id", that each parameter gets. `uses` is code that is never run."""

    def run(cells, parameters, uses="pass", method="update"):
        required, _, optional = cells.partition(" | ")
        names = ", ".join(part.partition(":")[0] for part in parameters.split(", "))
        source = f"""
            class Transform: pass
            class S(System):
                cells, optional, services = {required.split()}, {optional.split()}, ["out"]
                resources, compiled = ["log"], False
                def {method}(self, {parameters}):
                    self.out += [{names}]
                    if self.tick < 0: {uses}
        """
        world = game_with("[S]", source, **FILES).new_world(services={"out": (out := [])})
        world.spawn(**{name: {} for name in (required + " " + optional).split()})
        world.step()
        return " ".join("id" if isinstance(each, int) else each._table.cell.name for each in out)

    return run


@pytest.mark.parametrize(
    ("cells", "parameters", "uses", "wanted"),
    [
        (TV, "v, t", "t.x += v.x", "velocity transform"),
        (TV, "vel, pos", "pass", "velocity transform"),
        (TV, "vel, where", "pass", "velocity transform"),
        (TV, "velocity, tf, log", "pass", "velocity transform log"),
        (TV, "a: 'types.VelocityArrays | None', b: Transform", "pass", "velocity transform"),
        (TV, "a, b: Transform", "pass", "velocity transform"),
        (TV + " health", "v, t, q", "pass", "velocity transform health"),
        ("transform grid_pos health", "hp, gp, t", "hp.hp", "health grid_pos transform"),
        ("transform frozen | velocity", "t, f", "pass", "transform frozen"),
        ("transform | velocity health", "t, h", "pass", "transform health"),
        # In order, whatever a letter might suggest.
        (TV, "here, speed", "here.x += speed.x", TV),
        ("transform acceleration", "a, b", "a.x += b.x", "transform acceleration"),
        ("transform player", "p, q", "pass", "transform player"),
        ("velocity player", "p, q", "p.x = q.lives", "velocity player"),
        ("transform health", "h, t", "h.x = t.hp", "transform health"),
        ("transform health", "a, b", "a = self.get_cell('health'); a.hp", "transform health"),
    ],
)
def test_a_parameter_gets_the_cell_that_it_stands_for(received, cells, parameters, uses, wanted):
    assert received(cells, parameters, uses) == wanted


@pytest.mark.parametrize(
    ("cells", "parameters", "uses", "message"),
    [
        (TV, "v, w", "w.x += v.x", '"v" is in the place of "transform", but seems to stand for "velocity"'),
        (
            "transform health",
            "a, b",
            "b.x = a.hp",
            '"a" is in the place of "transform", which has no field "hp"',
        ),
        ("transform health", "t, h", "h.x = t.hp", 'no field "hp"'),
        (TV + " health", "vel, q, r", "q.hp", "in the place of"),
    ],
)
def test_a_doubtful_order_is_refused(received, cells, parameters, uses, message):
    with pytest.raises(CellEngineError, match=message) as caught:
        received(cells, parameters, uses)
    assert f"def update(self, {cells.replace(' ', ', ')})" in caught.value.problems[0].fix


def test_update_all_is_bound_alike(game_with):
    source = """
        class S(System):
            cells = ["transform", "velocity"]
            def update_all(self, v, t): t.x += v.x
    """
    world = game_with("[S]", source).new_world()
    entity = world.spawn(transform={"x": 10}, velocity={"x": 1})
    world.step()
    assert (world.get(entity, "transform").x, world.get(entity, "velocity").x) == (11, 1)


@pytest.mark.parametrize(
    ("cells", "parameters", "uses", "wanted"),
    [
        (TV, "t", "t.x", "transform"),
        (TV, "t", "self.despawn(t)", "id"),
        (TV, "v, t", "t.x", "velocity transform"),
        (TV, "e, v", "pass", "id velocity"),
        (TV, "who, it: Transform", "pass", "id transform"),
        ("transform health", "it", "it.hp", "health"),
    ],
)
def test_a_hook_tells_cells_from_the_id(received, cells, parameters, uses, wanted):
    assert received(cells, parameters, uses, "on_enter") == wanted


def test_a_hook_refuses_a_name_that_could_be_either_cell(received):
    with pytest.raises(CellEngineError, match='"it" is not one of its cells'):
        received(TV, "it", "it.x", "on_enter")
