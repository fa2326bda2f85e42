"""Stacks, piles, friction, platforms and sleep. Lengths are in pixels, times `unit` where there is one."""

import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError

SEEDED = {"deadline": None, "derandomize": True, "database": None}
LEVEL = {"rows": "#........#\n" * 6 + "#" * 10, "tile_size": 32}


@pytest.fixture(scope="module")
def game_of(make_game):
    games = {}

    def build(systems="Tween, Forces, GridMovement, Movement, Collide", more=""):
        text = f"name: test\nsystems: [{systems}]\n{more}"
        return games.get(text) or games.setdefault(text, make_game({"game.yaml": text}))

    return build


@pytest.fixture
def world(game_of):
    return game_of().new_world()


def wall(world, x, y, width, height, **cells):
    collider = {"shape": "box", "width": width, "height": height, "response": "fixed"}
    return world.spawn(transform={"x": x, "y": y}, collider=collider | cells.pop("collider", {}), **cells)


def body(world, x, y, response="push", size=32, shape="box", vx=0, gravity=980, cells=None, **rigid_body):
    return world.spawn(
        transform={"x": x, "y": y},
        velocity={"x": vx},
        rigid_body={"gravity_y": gravity, **rigid_body},
        collider={"shape": shape, "width": size, "height": size, "radius": size / 2, "response": response},
        **cells or {},
    )


def at(world, entity):
    return world.world_position(entity)[:2]


def speed(world, entity):
    return world.get(entity, "velocity").x, world.get(entity, "velocity").y


@pytest.mark.parametrize(
    ("unit", "systems", "more"),
    [
        (1, "Forces, Movement, Collide", ""),
        (1 / 64, "Forces, Movement, Collide", "tick_rate: 20"),
        (1, "Movement, Forces, Collide", "tick_rate: 144"),
        (1, "Movement, Collide, Forces", ""),
        (1, "Forces, Movement, {system: Collide, every: 2}", ""),
    ],
)
@pytest.mark.parametrize("masses", [[1] * 30, [1, 100], [1, 100] * 6, np.geomspace(1, 100, 9)], ids=len)
def test_a_stack_rests_at_its_true_height(game_of, unit, systems, more, masses):
    world, crates = game_of(systems, more).new_world(), {}
    for i in np.random.default_rng(1).permutation(len(masses)).tolist():
        crates[i] = body(
            world, i % 3 * unit, -(20 + 40 * i) * unit, size=32 * unit, gravity=980 * unit, mass=masses[i]
        )
    wall(world, 0, 16 * unit, 400 * unit, 32 * unit)
    world.step(2 * world.game.config.tick_rate + 1)
    for i, crate in crates.items():
        assert at(world, crate) == pytest.approx((i % 3 * unit, -(16 + 32 * i) * unit), abs=0.01 * unit)
        assert speed(world, crate) == (0, 0) or systems.endswith("Forces")


@pytest.mark.parametrize("shape", ["box", "circle", "capsule"])
def test_a_hero_stands_on_crates_and_walks_across_them(world, shape):
    wall(world, 0, 16, 900, 32)
    crates, hero = (
        [body(world, 32 * i, -16) for i in range(6)],
        body(world, 0, -90, "block", 20, shape, mass=80),
    )
    world.step(60)
    assert at(world, hero) == pytest.approx((0, -42), abs=0.01) and speed(world, hero) == (0, 0)
    for _ in range(90):
        world.get(hero, "velocity").x = 100
        world.step()
    assert at(world, hero) == pytest.approx((150, -42), abs=0.3)
    assert world.gather(crates, "transform", "x") == pytest.approx(32 * np.arange(6), abs=0.1)


@pytest.mark.parametrize("pace", [60, 900])
@pytest.mark.parametrize("tiles", [False, True])
def test_a_hero_shoves_a_row_of_crates_until_it_jams(world, tiles, pace):
    cells = {"grid_mover": {}} if tiles else {}
    if tiles:
        world.spawn(tile_grid=LEVEL)
    else:
        wall(world, 160, 208, 320, 32), wall(world, 304, 96, 32, 192)
    row = [body(world, 50 + 40 * i, 176, "push" if i else "block", cells=cells, mass=9**i) for i in range(4)]
    for _ in range(150):
        world.get(row[0], "velocity").x = pace
        world.step()
        assert np.diff(world.gather(row, "transform", "x")).min() > 31.9
    assert np.array([at(world, each) for each in row]) == pytest.approx(
        np.c_[176:273:32, [176] * 4], abs=0.05
    )


@pytest.mark.parametrize("tiles", [False, True])
@pytest.mark.parametrize(
    ("response", "own", "floor", "friction"),
    [
        ("push", -1, -1, 0.6),
        ("push", 0.3, -1, 0.3),
        ("push", 1, 0.2, 0.2),
        ("block", -1, -1, 0),
        ("bounce", -1, -1, 0),
    ],
)
def test_friction(world, tiles, response, own, floor, friction):
    if tiles:
        world.spawn(tile_grid=LEVEL)
        friction = own if floor > 0 else friction
    else:
        wall(world, 160, 208, 320, 32, rigid_body={"friction": floor})
    cells = {"grid_mover": {}} if tiles else {}
    slider = body(world, 50, 176, response, vx=180, friction=own, cells=cells)
    world.step(60)
    distance = 180**2 / (2 * 980 * friction) - 1.5 if friction else 180
    assert at(world, slider) == pytest.approx((50 + distance, 176), abs=0.4)
    assert speed(world, slider) == (0 if friction else 180, 0)


@pytest.mark.parametrize(("friction", "stays"), [(0.6, True), (0.4, False)])
def test_a_crate_stays_on_a_slope_if_friction_holds_it(world, friction, stays):
    wall(world, 0, 0, 1, 1, collider={"shape": "polygon", "points": [[0, 0], [800, 400], [0, 400]]})
    crate = body(world, 116, 34, friction=friction)
    world.step(90)
    assert (at(world, crate)[0] < 116.1) == stays and (speed(world, crate) == (0, 0)) == stays


def test_a_crate_is_shoved_over_the_join_at_a_crest(world):
    for points in [[-99, 49.5], [0, 0], [0, 90]], [[0, 0], [99, 0], [0, 90]]:
        wall(world, 0, 0, 1, 1, collider={"shape": "polygon", "points": points})
    crate, shover = body(world, -30, 0, size=20), wall(world, -45, -30, 10, 99, velocity={"x": 60})
    world.step(60)
    assert at(world, crate) == pytest.approx((at(world, shover)[0] + 15, -10), abs=0.01)


@pytest.mark.parametrize("restitution", [0, 0.5, 1])
def test_a_ball_rolls_on_and_never_bounces_higher(world, restitution):
    for i in range(20):
        wall(world, 16 * i, 8, 16, 16)
    ball, heights = body(world, 0, -100, "bounce", 16, "circle", 90, restitution=restitution), []
    for _ in range(180):
        world.step()
        heights.append(-at(world, ball)[1])
    assert at(world, ball)[0] == pytest.approx(270, abs=0.01) and speed(world, ball)[0] == 90
    assert 90 < max(heights[100:]) < 100.1 if restitution == 1 else heights[-1] == pytest.approx(8)


@pytest.mark.parametrize("systems", ["Forces, GridMovement, Movement", "GridMovement, Movement, Forces"])
@pytest.mark.parametrize("floor", ["wall", "tiles", "crate"])
def test_a_ball_keeps_its_height_at_restitution_one_and_comes_to_rest_below_that(game_of, systems, floor):
    world = game_of(f"{systems}, Collide", "tick_rate: 30").new_world()
    cells = {"grid_mover": {"response": "bounce"}} if floor == "tiles" else {}
    if cells:
        world.spawn(tile_grid=LEVEL, transform={"x": -160, "y": -192})
    else:
        wall(world, 0, 16 + 32 * (floor == "crate"), 400, 32)
    for x in (0, 64) if floor == "crate" else ():
        body(world, x, 16)
    balls = [
        body(world, x, -108, "bounce", 16, "circle", cells=cells, restitution=1 - x / 320) for x in (0, 64)
    ]
    world.step(300)
    heights = [world.step() or -8 - at(world, balls[0])[1] for _ in range(32)]
    assert max(heights) == pytest.approx(100, abs=1)
    assert at(world, balls[1]) == pytest.approx((64, -8), abs=0.01)
    assert speed(world, balls[1]) == (0, 0) or systems.endswith("Forces")


@pytest.mark.parametrize(("count", "gravity", "heaviest", "kept"), [(80, 0, 100, 0.99), (12, 980, 1, 0.9)])
def test_balls_that_hit_each_other_keep_their_energy(world, count, gravity, heaviest, kept):
    for place in (0, -105, 420, 10), (0, 105, 420, 10), (-205, 0, 10, 220), (205, 0, 10, 220):
        wall(world, *place)
    mass, paces = np.resize([1, heaviest], count), np.random.default_rng(0).normal(0, 200, count)
    for i in range(count):
        body(
            world,
            i % 20 * 18 - 180,
            i // 20 * 14 - 90,
            "bounce",
            12,
            "circle",
            paces[i],
            gravity,
            mass=mass[i],
        )
    balls, energies = world.query("transform", "velocity"), []
    for _ in range(2):
        moving = (balls.velocity.x**2 + balls.velocity.y**2) / 2
        energies.append(mass @ (moving + gravity * (94 - balls.transform.y)))
        world.step(300)
    assert kept < energies[1] / energies[0] < 1.02


def test_a_fast_body_is_stopped_if_movement_runs_seldom_but_a_jump_is_not(game_of):
    for systems, jump, end in ("{system: Movement, every: 3}", 0, 97), ("Movement", 100, 700):
        world = game_of(f"{systems}, Collide").new_world()
        ball, _ = body(world, 0, 0, size=4, vx=1200), wall(world, 100, 0, 2, 99)
        world.step(2)
        world.get(ball, "transform").x += jump
        world.step(28)
        assert at(world, ball)[0] == pytest.approx(end, abs=0.01)


@pytest.mark.parametrize("mover", ["velocity", "tween", "parent", "system", "block"])
@pytest.mark.parametrize("move", [(120, 0), (0, -300), (-60, 400)])
def test_riders_go_with_their_platform_and_stop_with_it(world, mover, move):
    kind = {"collider": {"response": "block"}} if mover == "block" else {}
    platform = carried = wall(world, 0, 4, 64, 8, velocity={}, **kind)
    if mover == "parent":
        world.remove(platform, "velocity")
        world.set_parent(platform, carried := world.spawn(transform={}))
    riders = [
        body(world, 0, -8 - 16 * i, response, 16) for i, response in enumerate(["push", "push", "block"])
    ]
    world.step(40)
    if mover == "block" and move[1]:
        return  # Its riders have velocities of their own, so they fly on when it stops.
    if mover == "tween":
        world.add(
            platform,
            "tween",
            field="transform.y" if move[1] else "transform.x",
            to=move[1] or move[0],
            seconds=1,
        )
    for tick in range(70):
        if mover in ("velocity", "block"):
            world.get(platform, "velocity").x, world.get(platform, "velocity").y = (
                move if tick < 60 else (0, 0)
            )
        elif mover != "tween" and tick < 60:
            world.get(carried, "transform").x += move[0] / 60
            world.get(carried, "transform").y += move[1] / 60
        world.step()
        for i, rider in enumerate(riders):
            offset = np.subtract(at(world, rider), at(world, platform))
            assert offset == pytest.approx(
                (0, -12 - 16 * i), abs=2.1 if mover == "block" and tick < 62 else 0.05
            )
            assert speed(world, rider) == pytest.approx((0, 0), abs=0.01)
    assert max(map(abs, at(world, platform))) > 100


@pytest.mark.parametrize("to", [(500, 0), (0, -200), (20, -20)])
def test_a_teleported_platform_flings_nobody(world, to):
    platform, rider = wall(world, 0, 4, 64, 8), body(world, 0, -8, size=16)
    world.step(30)
    world.get(platform, "transform").x, world.get(platform, "transform").y = to
    world.step(2)
    assert speed(world, rider)[0] == 0 and 0 <= speed(world, rider)[1] < 40
    assert at(world, rider) == pytest.approx((20, -32) if to[0] == 20 else (0, -8), abs=1)


@pytest.mark.parametrize("change", ["floor", "crate", "tile", "layer", "shrink", "write", "gravity", "knock"])
def test_a_sleeping_stack_wakes(world, change):
    world.spawn(tile_grid=LEVEL | {"rows": LEVEL["rows"] + "\n#........#" * 3})
    floor = wall(world, 80, 144, 32, 32)
    x, y = (144, 176) if change == "tile" else (80, 112)
    low, high = (body(world, x, y - 32 * i, cells={"grid_mover": {}}) for i in range(2))
    world.step(40)
    before = at(world, high)
    {
        "floor": lambda: world.despawn(floor),
        "crate": lambda: world.despawn(low),
        "tile": lambda: world.grid.set_solid(144, 208, False),
        "layer": lambda: setattr(world.get(floor, "collider"), "mask", 0),
        "shrink": lambda: setattr(world.get(low, "collider"), "height", 8),
        "write": lambda: setattr(world.get(low, "velocity"), "y", -900),
        "gravity": lambda: setattr(world.get(high, "rigid_body"), "gravity_y", -980),
        "knock": lambda: body(world, 130, 76, vx=-600, gravity=0),
    }[change]()
    world.step(12)
    assert np.abs(np.subtract(at(world, high), before)).max() > 10


@pytest.mark.parametrize("tiles", [False, True])
def test_colliders_on_children_stop_their_body(game_of, tiles):
    world = game_of("Forces, GridMovement" if tiles else "Forces, Movement, Collide").new_world()
    world.spawn(tile_grid=LEVEL)
    wall(world, 160, 208, 320, 32), wall(world, 304, 96, 32, 192)
    cells = {"grid_mover": {}} if tiles else {}
    cart = world.spawn(
        transform={"x": 99, "y": 99}, velocity={"x": 900}, rigid_body={"gravity_y": 980}, **cells
    )
    wheels = [
        world.spawn(
            transform={"x": x, "y": y}, collider={"radius": 8, "response": "block"}, node={"parent": cart}
        )
        for x, y in ((-4, 10), (4, 0))
    ]
    world.step(60)
    assert at(world, cart) == pytest.approx((276, 174), abs=0.01) and speed(world, cart) == (0, 0)
    assert world.gather(wheels, "transform", "x").tolist() == [-4, 4]


@pytest.mark.parametrize("response", ["push", "block"])
def test_a_fast_queue_keeps_its_order_at_a_wall_of_tiles(world, response):
    world.spawn(tile_grid=LEVEL)
    queue = [
        body(world, 50 + 40 * i, 99, response, 28, "circle", gravity=0, cells={"grid_mover": {}})
        for i in range(5)
    ]
    for _ in range(20):
        world.query("velocity").velocity.x = 3000
        world.step()
    assert world.gather(queue, "transform", "x") == pytest.approx(np.arange(162, 275, 28), abs=0.1)


def test_a_one_way_platform_stops_only_what_comes_down(world):
    wall(world, 0, 4, 64, 8, collider={"one_way": True})
    jumper, passer = body(world, 0, 40, "block", 16), body(world, -60, 6, size=4, vx=120, gravity=0)
    world.get(passer, "collider").layer, world.get(jumper, "collider").mask = 2, 1
    world.get(jumper, "velocity").y = -400
    world.step(60)
    assert at(world, jumper) == pytest.approx((0, -8)) and at(world, passer) == pytest.approx((60, 6))


def test_bodies_meet_across_the_seam(game_of):
    world = game_of("Forces, Movement, Collide", "wrap: {width: 400, height: 300}").new_world()
    wall(world, 200, 216, 400, 32)
    crate, hero = body(world, 20, 184), body(world, 340, 184, "block", vx=120)
    world.step(60)
    assert (at(world, hero), at(world, crate)) == (
        pytest.approx((60, 184), abs=0.01),
        pytest.approx((92, 184), abs=0.01),
    )


def heap(game, seed, unit=1.0, count=60, responses=("push",), shapes=("circle", "box"), tiles=False):
    """Bodies of all sizes and masses, above the floor of a pit that is 256 wide."""
    world, rng = game.new_world(), np.random.default_rng(seed)
    if tiles:
        world.spawn(
            tile_grid={"rows": "........\n" * 16, "tile_size": 32 * unit}, transform={"y": -512 * unit}
        )
    for place in (
        [] if tiles else [(128, 1, 260, 2), (-1, -256, 2, 512), (257, -256, 2, 512), (128, -513, 260, 2)]
    ):
        wall(world, *np.multiply(place, unit))
    i, sizes = rng.permutation(count), rng.uniform(10, 24, (3, count)) * unit
    collider = {"width": sizes[0], "height": sizes[1], "radius": sizes[2] / 2}
    ids = world.spawn_many(
        None,
        count,
        transform={
            "x": (16 + 32 * (i % 8) + rng.uniform(-3, 3, count)) * unit,
            "y": -(20 + 30 * (i // 8)) * unit,
        },
        velocity={},
        rigid_body={"gravity_y": 980 * unit, "mass": 10 ** rng.uniform(0, 2, count), "restitution": 0.4},
        collider=collider | {"shape": rng.choice(shapes, count), "response": rng.choice(responses, count)},
        **{"grid_mover": {}} if tiles else {},
    )
    return world, ids, rng


def depths(world, ids):
    """How far the bodies of a heap are in its walls, and in each other, at worst."""
    x, y = (world.gather(ids, "transform", name).astype(float) for name in "xy")
    box = world.gather(ids, "collider", "shape") == "box"
    wide, high, radius = (world.gather(ids, "collider", name) for name in ("width", "height", "radius"))
    wide, high, radius = wide / 2 * box, high / 2 * box, radius * ~box
    a, b = np.triu_indices(len(ids), 1)
    across, down = abs(x[a] - x[b]) - wide[a] - wide[b], abs(y[a] - y[b]) - high[a] - high[b]
    gap = (
        np.hypot(across.clip(0), down.clip(0))
        + np.maximum(across, down).clip(None, 0)
        - radius[a]
        - radius[b]
    )
    return np.array([wide + radius - x, y + high + radius]), x + wide + radius, -gap.min()


@settings(max_examples=12, **SEEDED)
@given(
    st.integers(0, 2**32), st.sampled_from([1, 1 / 64]), st.booleans(), st.sampled_from(["push", "bounce"])
)
def test_a_heap_comes_to_rest_and_gains_no_energy(game_of, seed, unit, tiles, response):
    world, ids, _ = heap(game_of(), seed, unit, responses=[response], tiles=tiles)
    mass, bodies, energies = world.gather(ids, "rigid_body", "mass"), world.query("transform", "velocity"), []
    for _ in range(60):
        world.step(8)
        moving = (bodies.velocity.x**2 + bodies.velocity.y**2) / 2
        energies.append(mass @ (moving - 980 * unit * bodies.transform.y) / (mass.sum() * 980 * unit**2))
    assert (energies - np.minimum.accumulate(energies)).max() < 0.1  # As a height, in pixels.
    assert not np.any([bodies.velocity.x, bodies.velocity.y]) and depths(world, ids)[2] < 0.5 * unit


def test_a_heap_of_every_response_comes_to_rest(game_of):
    world, _, _ = heap(game_of(), 1, 1, count=120, shapes=["circle"], responses=("push", "block", "bounce"))
    world.step(600)
    velocity = world.query("velocity").velocity
    assert not np.any([velocity.x, velocity.y])


@settings(max_examples=12, **SEEDED)
@given(st.integers(0, 2**32), st.sampled_from([1, 1 / 64]), st.booleans(), st.sampled_from([300, 30_000]))
def test_no_body_ends_inside_a_wall(game_of, seed, unit, tiles, pace):
    world, ids, rng = heap(game_of(), seed, unit, responses=("push", "block", "bounce"), tiles=tiles)
    velocity = world.query("velocity").velocity
    for tick in range(60):
        if tick % 4 == 0:
            velocity.x[:], velocity.y[:] = rng.normal(0, pace * unit, (2, len(ids)))
        world.step()
        into, right, _ = depths(world, ids)
        assert max(into.max(), right.max() - 256 * unit) < 0.07 * unit


@pytest.mark.parametrize("tiles", [False, True])
def test_rollback_and_saves_are_exact_awake_and_asleep(game_of, tmp_path, tiles):
    world, ids, _ = heap(game_of(), 3, shapes=("circle", "box", "capsule"), tiles=tiles, count=24)
    wall(world, 400, 0, 64, 8, tween={"field": "transform.y", "to": -99, "seconds": 9})
    body(world, 400, -20)

    def future(each):
        each.step(10)
        each.get(ids[0], "velocity").y = -200
        each.step(10)
        return each.hash()

    for ticks in 15, 30, 300:
        world.step(ticks)
        snapshot, copy = world.snapshot(), pickle.loads(pickle.dumps(world))
        world.save(tmp_path / "save.json")
        expected = future(world)
        world.restore(snapshot)
        assert (
            future(world) == future(copy) == future(world.game.load_world(tmp_path / "save.json")) == expected
        )


def test_resting_bodies_stay_in_contact(world):
    events = []
    for name in "contact_enter", "contact_exit":
        world.subscribe(name, events.extend)
    floor, low, high = wall(world, 0, 16, 400, 32), body(world, 0, -40), body(world, 0, -99, size=16)
    world.step(200)
    assert np.round(events, 4)[:, 1:].tolist() == [[floor, low, 0, 0, 0, 1], [low, high, 0, -32, 0, 1]]


@pytest.mark.parametrize("response", ["trigger", "fixed", "push"])
@pytest.mark.parametrize("layout", ["point", "planks"])
def test_memory_is_not_quadratic(world, response, layout):
    """The contacts of 3,000 colliders with each other would take 70 MB as bare ids."""
    y = 2.0 * np.arange(3000) * (layout == "planks")
    collider = {"shape": "box", "width": 1 if layout == "point" else 9000, "response": response}
    world.spawn_many(None, 3000, transform={"y": y}, collider=collider)
    far = world.spawn(transform={"x": -9e4}, collider={}), world.spawn(transform={"x": -9e4}, collider={})
    world.subscribe("contact_enter", (entered := []).append)
    world.spatial.collide(0)
    world.despawn(far[1])
    tracemalloc.start()
    _, left = world.spatial.collide(0)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50e6 and far[1] in left["b"] and not entered


@pytest.mark.parametrize("field", ["solids", "impulses"])
def test_damaged_memory_is_named(game_of, field):
    world = game_of().new_world(resources={"contact_memory": {field: "f39/" * 64}})
    body(world, 0, 0)
    with pytest.raises(CellEngineError, match=rf"contact_memory\.{field}"):
        world.step()
