"""Adding a tween, a timer, a path or an emitter to an entity that still has an earlier one."""

import pytest


@pytest.fixture(params=["one", "many"])
def add(request, world):
    return lambda e, cell, **fields: world.add(e if request.param == "one" else [e], cell, **fields)


@pytest.mark.parametrize("seconds", [0.25, 0.5, 1])
def test_a_timer_that_has_fired_starts_again(world, add, hear, seconds):
    heard, e = hear("timer_fired"), world.spawn(event_timer={"seconds": 0.5})
    world.step(40)
    add(e, "event_timer", seconds=seconds)
    assert not world.get(e, "event_timer").finished
    world.step(70)
    assert heard == [(30,), (40 + 60 * seconds,)]


def test_a_running_timer_goes_on_unless_it_is_replaced_by_name(world, add, hear):
    heard = hear("timer_fired", "name")
    e = world.spawn(event_timer={"name": "lay", "seconds": 0.5, "repeat": True})
    world.step(20)
    add(e, "event_timer", name="lay", seconds=0.5)
    world.step(20)
    add(e, "event_timer", name="rest", seconds=0.25)
    world.step(60)
    assert heard == [(30, "lay"), (55, "rest")]


def test_a_whole_tween_takes_nothing_from_the_last_and_goes_on_when_added_again(world, add):
    bob = {"field": "transform.y", "to": -8, "relative": True, "mode": "ping_pong", "delay": 0.05}
    e = world.spawn(transform={"x": 3}, tween=bob)
    world.step(10)
    for _ in range(30):
        add(e, "tween", field="transform.x", to=10, seconds=0.5)
        world.step()
    assert (world.get(e, "transform").x, world.has(e, "tween")) == (10, False)


def test_a_tween_that_was_kept_plays_again(world, add):
    hop = {"field": "transform.x", "to": 4, "relative": True, "seconds": 0.1, "then": "keep"}
    e = world.spawn(transform={}, tween=hop)
    world.step(10)
    add(e, "tween", **hop)
    world.step(10)
    assert world.get(e, "transform").x == 8


def test_a_finished_path_starts_again_and_points_replace_a_route(world, add):
    route = world.spawn(transform={}, map_object={"points": [[0, 0], [0, 6]]})
    e = world.spawn(transform={}, waypoint_path={"route": route, "speed": 60})
    for _ in range(2):
        world.step(10)
        add(e, "waypoint_path", points="0,0 6,0")
        world.step(2)
        assert world.world_position(e) == (2, 0, 0)


def test_an_emitter_that_has_run_out_starts_again(world, add):
    puff = {"prefab": "spark", "rate": 60, "seconds": 0.1, "life": 9}
    e = world.spawn(transform={}, particle_emitter=puff)
    world.step(10)
    add(e, "particle_emitter", **puff)
    world.step(10)
    assert len(world.query("particle_life")) == 12


def test_a_compiled_system_starts_them_again(world, hear):
    timers, paths = hear("timer_fired"), hear("path_finished")
    ids = world.spawn_many(None, 2, transform={})
    for _ in range(2):
        world.add(ids, "go")
        world.step(40)
    assert timers == paths == [(30,), (30,), (70,), (70,)]
