"""Drawing between two ticks."""

import math
import tracemalloc

import numpy as np
import pytest

from cellengine import CellEngineError
from cellengine.draw.last_tick import IDLE_TICKS

SCRIPT = """
    from cellengine import System

    class Script(System):
        services = ["steps"]

        def update(self):
            while self.steps:
                self.steps.pop()(self.world)
"""


@pytest.fixture(scope="module")
def game(make_game):
    config = "name: a\ntick_rate: 1\nsystems: [Movement, Script]\nview: {teleport_distance: 200}"
    return make_game({"game.yaml": config, "systems/script.py": SCRIPT})


@pytest.fixture
def world(game):
    """A world that has been drawn, with an entity called "mover" that goes 10 to the right each tick."""
    world = game.new_world(services={"steps": []})
    world.spawn(node={"name": "mover"}, transform={}, velocity={"x": 10}, sprite={})
    world.draw()
    return world


def drawn(world, alpha):
    return world.draw(alpha).frame(world.game.view, world.game.assets).passes[0].runs[0].sprites


def tick(world, action):
    world.system("Script").steps.append(action)
    world.step()


def test_frames_between_ticks_with_none_one_or_many_ticks_each(world):
    assert drawn(world, 0.5).x.tolist() == [0]
    world.step()
    assert [drawn(world, alpha).x.item() for alpha in (0, 0.25, 0.75, 1)] == [0, 2.5, 7.5, 10]
    world.step(0)
    assert drawn(world, 0.5).x.tolist() == [5]
    world.step(3)
    assert drawn(world, 0.5).x.tolist() == [35]
    world.step(), world.step()
    assert drawn(world, 0.5).x.tolist() == [55]


def test_new_entities_and_reused_slots_are_drawn_where_they_are(world):
    old = world.spawn(transform={"x": -50}, sprite={})
    bare = world.spawn(sprite={})

    def churn(world):
        world.add(bare, "transform", x=70)
        world.despawn(old)

    tick(world, churn)
    new = world.spawn(transform={"x": 50}, sprite={})
    world.spawn_many(None, 100, transform={"x": 90}, sprite={})
    assert new % 2**32 == old
    assert drawn(world, 0.5).x.tolist() == [5, 50, 70] + [90] * 100


def test_a_teleport_is_not_drawn_on_the_way_and_lasts_one_tick(world):
    mover = world.find("mover")
    world.spawn(transform={}, velocity={"x": 2}, sprite={})
    world.spawn(node={"parent": mover}, transform={"x": 1}, sprite={})
    tick(world, lambda world: world.teleport(mover))
    assert drawn(world, 0.5).x.tolist() == [10, 1, 11]
    world.step()
    assert drawn(world, 0.5).x.tolist() == [15, 3, 16]


def test_a_move_beyond_the_teleport_distance_needs_no_marking(world):
    world.spawn_many(None, 2, transform={}, velocity={"x": [150, 160], "z": 130}, sprite={})
    world.step()
    assert drawn(world, 0.5).x.tolist() == [5, 75, 160]


def test_a_restored_world_is_drawn_as_restored(world):
    snapshot = world.snapshot()
    world.step(5)
    world.restore(snapshot)
    assert drawn(world, 0.5).x.tolist() == [0]
    world.step()
    assert drawn(world, 0.5).x.tolist() == [5]


def test_changing_parent_does_not_mix_two_spaces(world):
    holder = world.spawn(transform={"x": 100})
    item = world.spawn(node={}, transform={"x": 100}, sprite={})

    def pick_up(world):
        world.get(item, "node").parent = holder
        world.get(item, "transform").x = 0

    tick(world, pick_up)
    assert drawn(world, 0.5).x.tolist() == [5, 100]


def test_turning_takes_the_short_way_and_swings_children_on_an_arc(world):
    hub = world.spawn(transform={"rotation": 1.75 * math.pi})
    world.spawn(node={"parent": hub}, transform={"x": 100}, sprite={})
    tick(world, lambda world: setattr(world.get(hub, "transform"), "rotation", 0.25 * math.pi))
    sprites = drawn(world, 0.5)
    np.testing.assert_allclose([sprites.x[1], sprites.y[1]], [100, 0], atol=1e-3)


def test_scale_blends_but_a_flip_is_at_once(world):
    mover = world.find("mover")
    tick(world, lambda world: world.add(mover, "transform", scale_x=-1, scale_y=3))
    assert drawn(world, 0.5).matrix.tolist() == [[[-1, 0], [0, 2]]]


def test_an_entity_back_from_nan_is_drawn(world):
    lost = world.spawn(transform={"x": math.nan}, sprite={})
    tick(world, lambda world: world.add(lost, "transform", x=3))
    assert drawn(world, 0.5).x.tolist() == [5, 3]


def test_a_camera_moves_and_zooms_between_ticks_with_what_it_follows(world):
    camera = world.spawn(camera={"follow": world.find("mover")})
    tick(world, lambda world: world.add(camera, "camera", zoom=3))
    affine = world.draw(0.5).frame(world.game.view, world.game.assets).passes[0].affine
    assert affine[0] == (2, 0, 400 - 2 * 5)
    assert world.to_screen(10, 0) == (400, 300)


def test_drawing_and_teleporting_leave_the_hash_alone(game, world):
    unseen = game.new_world(services={"steps": []})
    unseen.restore(world.snapshot())
    for _ in range(3):
        world.step(), unseen.step()
        world.teleport(world.find("mover"))
        world.draw(0.5)
    assert world.hash() == unseen.hash()


def allocated(action):
    tracemalloc.start()
    try:
        action()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_world_that_nobody_draws_copies_nothing(game, world):
    unseen = game.new_world(services={"steps": []})
    world.step(IDLE_TICKS + 2)
    for each in (unseen, world):
        each.spawn_many(None, 50_000, transform={})
        each.step()
        assert each.services["scene"].last_tick._owners.size == 0


@pytest.mark.parametrize("view", ["{}", "{projection: isometric, tile: [2, 1]}"])
def test_a_steady_frame_allocates_no_column(make_game, view):
    game = make_game({"game.yaml": f"name: a\nsystems: [Movement]\nview: {view}"})
    world, (x, y) = game.new_world(), np.random.default_rng(0).uniform(-500, 500, (2, 100_000))
    world.spawn_many(None, 100_000, transform={"x": x, "y": y, "rotation": x}, velocity={"x": y}, sprite={})

    def frame():
        world.step()
        world.draw(0.5).frame(game.view, game.assets)

    frame(), frame()
    assert allocated(frame) < x.astype(np.float32).nbytes


def test_a_frame_at_a_tick_reads_the_stores_own_columns(game):
    world = game.new_world(services={"steps": []})
    world.spawn_many(None, 3, transform={"x": [1, 2, 3]}, sprite={"width": [4, 5, 6]})
    query, sprites = world.query("transform", "sprite"), drawn(world, 1)
    assert np.shares_memory(sprites.x, query.transform.x)
    assert np.shares_memory(sprites.width, query.sprite.width)


@pytest.mark.parametrize("alpha", [-0.1, 2, math.nan, "1"])
def test_alpha_is_from_0_to_1(world, alpha):
    with pytest.raises(CellEngineError, match="alpha"):
        world.draw(alpha)
