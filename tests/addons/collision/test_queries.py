"""Every query against brute force."""

import subprocess
import sys
import tracemalloc
from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from cellengine import NO_ENTITY, CellEngineError, Spatial

LAYOUTS = ["even", "lattice", "clusters", "far", "line", "heap", "giant", "sizes", "points", "broken"]
scenes = st.tuples(st.sampled_from(LAYOUTS), st.integers(0, 150), st.integers(0, 31), st.integers(0, 2**32))


def build(game, layout, count, extras, seed):
    rng, world = np.random.default_rng(seed), game.new_world()
    place, size = rng.uniform(-12, 12, (2, count)), rng.uniform(0.5, 1, (3, count))
    if layout == "lattice":
        place, size = place.round() // 2, np.ceil(size * 2 - 1.5) / 2 + 0.5
    elif layout == "clusters":
        place = place / 4 + rng.uniform(-1e5, 1e5, (2, 4))[:, rng.integers(0, 4, count)]
    elif layout == "far":
        place += rng.choice([0, 0, -1e7, 1e12, -3e38, 3e38], (2, count))
    elif layout == "line":
        place[seed % 2] = 0
    elif layout == "heap":
        place *= 0
    elif layout == "giant":
        place *= 20
        size[:, :1] = rng.choice([100, 1e30])
    elif layout == "sizes":
        size = 10 ** rng.uniform(-8, 1.3, (3, count))
    elif layout == "points":
        place, size = place.round() // 4, size * 0
    collider = dict(zip(("radius", "width", "height"), size, strict=True))
    if extras & 1:
        collider["shape"] = rng.choice(["circle", "box"], count)
    if extras & 2:
        kinds = rng.integers(0, 16, (2, rng.choice([2, 4, 200])))
        collider["layer"], collider["mask"] = kinds[:, rng.integers(0, kinds.shape[1], count)]
    if extras & 4:
        collider["z_height"] = rng.integers(0, 3, count)
    transform = {"x": place[0], "y": place[1], "z": rng.integers(0, 5, count)}
    ids = world.spawn_many(None, count, transform=transform, collider=collider)
    if layout == "broken" and count:
        query = world.query("transform", "collider")
        for column in (query.transform.x, query.transform.y, query.collider.radius, query.collider.width):
            column[rng.integers(0, count, 4)] = np.nan, np.inf, -np.inf, -1
    if extras & 8 and count:
        world.set_parent(ids[::3], world.spawn(transform={"x": 3, "rotation": 1, "scale_x": 2, "z": 1}))
        world.set_parent(ids[1::9], ids[0])
    if extras & 16:
        world.despawn(ids[1:][rng.random(len(ids[1:])) < rng.random()])
        world.spawn(transform={}, collider={})
        world.spawn(collider={})
    return world, rng


def colliders(world):
    query = world.query("transform", "collider")
    place, cell, box = world.transforms(query.ids), query.collider, query.collider.shape == "box"
    sizes = np.array(
        [np.where(box, cell.width, 0), np.where(box, cell.height, 0), np.where(box, 0, cell.radius)]
    )
    sizes = sizes.astype(float) * [[0.5], [0.5], [1]]
    real = np.isfinite([place.x, place.y, *sizes]).all(0) & (sizes >= 0).all(0)
    fields = {"ids": query.ids, "x": place.x, "y": place.y, "z": place.z, "tall": cell.z_height}
    fields |= {"w": sizes[0], "h": sizes[1], "r": sizes[2], "layer": cell.layer, "mask": cell.mask}
    return SimpleNamespace(**{name: np.array(values)[real] for name, values in fields.items()})


def gaps(c, x, y, w=0, h=0):
    across, down = abs(x[:, None] - c.x) - (c.w + w), abs(y[:, None] - c.y) - (c.h + h)
    return across.clip(0) ** 2 + down.clip(0) ** 2


def questions(c, rng):
    count = rng.choice([1, 3, 30])
    at = rng.integers(0, len(c.x) + 1, count)
    x, y = (np.append(axis, 0)[at] + rng.integers(-8, 9, count) / 2 for axis in (c.x, c.y))
    mask, ignore = int(rng.choice([2**32 - 1, 5])), np.append(c.ids, NO_ENTITY)[at] * rng.integers(0, 2)
    wanted = (c.layer & mask != 0) & (c.ids != ignore[:, None])
    return x, y, rng.choice([0, 0.5, 2, 7, 1e6, np.inf], count), {"mask": mask, "ignore": ignore}, wanted


def listed(c, answers):
    return [[question, c.ids[row]] for question, row in np.argwhere(answers).tolist()]


@settings(max_examples=300)
@given(scenes)
def test_pairs(plain, scene):
    world, _ = build(plain, *scene)
    c = colliders(world)
    meet = gaps(c, c.x, c.y, c.w[:, None], c.h[:, None]) <= (c.r + c.r[:, None]) ** 2
    accepts, above = c.layer & c.mask[:, None] != 0, (c.z[:, None] > c.z + c.tall) & (c.tall > 0)
    above &= c.tall[:, None] > 0
    expected = c.ids[np.argwhere(np.triu(meet & accepts & accepts.T & ~above & ~above.T, 1))]
    assert np.array_equal(world.spatial.pairs(), expected)


@settings(max_examples=150)
@given(scenes)
def test_within_rectangle_and_nearest(plain, scene):
    world, rng = build(plain, *scene)
    c = colliders(world)
    x, y, radius, options, wanted = questions(c, rng)
    inside = gaps(c, x, y) <= (c.r + radius[:, None]) ** 2
    assert world.spatial.within(x, y, radius, **options).tolist() == listed(c, inside & wanted)

    right, bottom = x + radius, y + 2
    across = np.maximum(x[:, None] - c.x, c.x - right[:, None]) - c.w
    down = np.maximum(y[:, None] - c.y, c.y - bottom[:, None]) - c.h
    inside = across.clip(0) ** 2 + down.clip(0) ** 2 <= c.r**2
    assert world.spatial.in_rectangle(right, y, x, bottom, **options).tolist() == listed(c, inside & wanted)

    distance = (np.sqrt(gaps(c, x, y)) - c.r).clip(0)
    distance[~wanted | (distance > radius[:, None])] = np.inf
    expected = np.append(NO_ENTITY, c.ids)[np.insert(distance, 0, np.inf, 1).argmin(1)]
    assert np.array_equal(world.spatial.nearest(x, y, radius, **options), expected)


@settings(max_examples=150)
@given(scenes.filter(lambda scene: scene[0] != "far"))
def test_rays(plain, scene):
    world, rng = build(plain, *scene)
    c = colliders(world)
    x, y, _, options, wanted = questions(c, rng)
    x, y = x + 0.013, y + 0.007  # From exactly on an edge, rounding would decide between ties.
    dx, dy = rng.normal(0, 1, (2, len(x))) * rng.choice([1, 20, 1000], len(x))
    hit = world.spatial.ray(x, y, x + dx, y + dy, **options)

    px, py, dx, dy = x[:, None] - c.x, y[:, None] - c.y, dx[:, None], dy[:, None]
    with np.errstate(invalid="ignore"):
        a, b = dx**2 + dy**2, px * dx + py * dy
        root = np.sqrt(a * c.r**2 - (px * dy - py * dx) ** 2)
        round_ = np.sort([(-b - root) / a, (-b + root) / a], 0)
    across, down = (
        np.sort([(-c.w - px) / dx, (c.w - px) / dx], 0),
        np.sort([(-c.h - py) / dy, (c.h - py) / dy], 0),
    )
    enter, leave = np.where(c.r > 0, round_, [np.maximum(across[0], down[0]), np.minimum(across[1], down[1])])
    times = np.where(wanted & (enter.clip(0) <= leave.clip(max=1)), enter.clip(0), np.inf)
    times = np.insert(times, 0, np.inf, 1)
    assert np.array_equal(hit.entity, np.append(NO_ENTITY, c.ids)[times.argmin(1)])
    assert np.allclose(hit.distance, times.min(1).clip(max=1) * np.sqrt(a[:, 0]))


@settings(max_examples=100)
@given(scenes)
def test_nearest_from_afar(plain, scene):
    world, rng = build(plain, *scene)
    c, count = colliders(world), 300
    x, y = (rng.normal(0, 1, (2, count)) * rng.choice([30, 1000, 1e9], count)).round()
    radius, ignore = rng.choice([40, 1000, np.inf], count), world.spatial.nearest(x, y) * (x > 0)
    distance = (np.sqrt(gaps(c, x, y)) - c.r).clip(0)
    distance[(c.layer & 5 == 0) | (c.ids == ignore[:, None]) | (distance > radius[:, None])] = np.inf
    expected = np.append(NO_ENTITY, c.ids)[np.insert(distance, 0, np.inf, 1).argmin(1)]
    assert np.array_equal(world.spatial.nearest(x, y, radius, mask=5, ignore=ignore), expected)


def test_a_large_crowd_with_an_outlier_and_a_rare_layer(plain):
    world = plain.new_world()
    y, x = np.divmod(np.arange(10000), 100)
    ids = world.spawn_many(None, len(x), transform={"x": x, "y": y}, collider={"radius": 0})
    rare = world.spawn(transform={"x": -1e30}, collider={"layer": 2})
    assert np.array_equal(world.spatial.nearest(x + 1000, y), ids[100 * y + 99])
    assert set(world.spatial.nearest(x, y, mask=2).tolist()) == {rare}
    assert np.array_equal(world.spatial.ray(x + 0.5, y, 1e6, y).entity, np.where(x < 99, np.roll(ids, -1), 0))
    assert np.array_equal(world.spatial.in_rectangle(0, 10, 99, 59), ids[1000:6000])


def change(world, rng, kept):
    """Change the world in one of the ways that there are."""
    query = world.query("transform", "collider")
    ids, step = query.ids, float(rng.choice([0.25, 3, 40]))
    if len(ids) < 2:
        world.spawn_many(None, 40, transform={"x": rng.normal(0, 9, 40)}, collider={})
        return
    one, other = rng.choice(ids, 2, replace=False).tolist()
    place, some = {"x": rng.normal() * step, "y": rng.normal() * step}, ids[rng.random(len(ids)) < 0.1]
    match rng.integers(16):
        case 0 | 1:
            world.get(one, "transform").x = place["x"]
        case 2:
            world.get(one, "collider").radius = step
        case 3:
            cell = world.get(one, "collider")
            cell.shape, cell.width, cell.layer = "box", step, int(rng.integers(8))
        case 4:
            for _ in range(rng.choice([1, 60])):
                world.spawn(transform=place, collider={"radius": step / 8})
        case 5:
            world.despawn(one if rng.random() < 0.5 else some)
        case 6:
            world.remove(one, rng.choice(["collider", "transform"]).item())
        case 7:
            world.add(one, "transform", **place)
        case 8:
            query.transform.y += rng.normal(0, step, len(ids))
        case 9:
            world.scatter(some, "transform", "x", place["x"])
        case 10:
            kept.array = np.asarray(query.transform.x) if kept.array is None else None
        case 11 if kept.array is not None:
            kept.array[0] = step
        case 12:
            with suppress(CellEngineError):  # It would make a cycle.
                world.set_parent(one, other if rng.random() < 0.7 else NO_ENTITY)
        case 13:
            world.get(one, "transform").rotation = step
        case 14:
            kept.snapshot = world.snapshot()
        case 15:
            world.restore(kept.snapshot)


@settings(max_examples=40, phases=[Phase.generate])
@given(scenes)
def test_answers_do_not_depend_on_what_came_before(plain, scene):
    world, rng = build(plain, *scene)
    kept = SimpleNamespace(array=None, snapshot=world.snapshot())
    x, y, radius = *rng.normal(0, 9, (2, 12)), rng.choice([0.5, 3, 30], 12)

    def answers(spatial):
        found = spatial.within(x, y, radius), spatial.nearest(x, y, mask=5), spatial.ray(x, y, y, x).entity
        return [each.tolist() for each in found]

    for _ in range(25):
        change(world, rng, kept)
        assert answers(world.spatial) == answers(Spatial(world.store))


@pytest.mark.parametrize(("tile", "size", "radius"), [(1, 0, 0.25), (1, 0, 0), (16, 5, 2), (0.125, 0.03, 0)])
def test_who_is_on_a_square_of_a_board(plain, tile, size, radius):
    world, rng = plain.new_world(), np.random.default_rng(3)
    layers = [0, 1, 2, 3, 1 << 8, 1 << 31]

    def spawn(count, squares=6):
        x, y = (rng.integers(-squares, squares, (2, count)) + 0.5) * tile
        collider = {"radius": size, "layer": rng.choice(layers, count)}
        world.spawn_many(None, count, transform={"x": x, "y": y}, collider=collider)

    spawn(70)
    for turn in range(400):
        one = int(rng.choice(world.query("collider").ids))
        at = world.get(one, "transform")
        before = at.x, at.y
        match turn if turn > 350 else rng.integers(8):
            case 0 | 1 | 2:
                at.x = (rng.integers(-6, 6) + rng.choice([0.5, 0.5, 0.7, 0.99])) * tile
            case 3:
                at.y = np.inf if at.y < np.inf else 0.5 * tile
            case 4:
                world.get(one, "collider").layer = int(rng.choice(layers))
            case 5:
                spawn(rng.integers(1, 5))
            case 6:
                world.despawn(one)
            case 360:
                world.get(one, "collider").radius = 0.45 * tile
            case 380:
                spawn(300, 1)
        query, after = world.query("transform", "collider"), (at.x, at.y) if world.alive(one) else before
        ids, layer, reach = query.ids, np.array(query.collider.layer), np.array(query.collider.radius, float)
        xs, ys = np.array(query.transform.x, float), np.array(query.transform.y, float)
        for x, y in [(0.5 * tile, 0.5 * tile), before, after][: rng.integers(1, 4)]:
            mask, ignore = int(rng.choice(layers[1:])), one * int(rng.integers(2))
            with np.errstate(invalid="ignore"):
                near = (xs - x) ** 2 + (ys - y) ** 2 <= (reach + radius) ** 2
            expected = ids[near & (layer & mask != 0) & (ids != ignore)]
            assert world.spatial.within(x, y, radius, mask=mask, ignore=ignore).tolist() == expected.tolist()


def test_long_boxes_do_not_keep_all_their_neighbours(plain):
    world, y = plain.new_world(), np.append(np.arange(2000), 0.25)
    lane = {"shape": "box", "width": 10000, "height": 0.5}
    ids = world.spawn_many(None, len(y), transform={"y": y}, collider=lane)
    world.spatial.warm_up()
    tracemalloc.start()
    pairs, peak = world.spatial.pairs(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert pairs.tolist() == [[ids[0], ids[-1]]] and peak < 4e6


def test_wide_fields_keep_their_precision(make_game):
    wide = {"type": "f64"}
    game = make_game({"cells/transform.json": {"x": wide}, "cells/collider.json": {"radius": wide}})
    world, x = game.new_world(), 1e12 + np.arange(50) * 0.25
    ids = world.spawn_many(None, 50, transform={"x": x}, collider={"radius": 0.125})
    world.get(ids[0], "collider").radius -= 1e-12
    assert world.spatial.pairs().tolist() == np.stack([ids[1:-1], ids[2:]], 1).tolist()
    assert np.array_equal(world.spatial.nearest(x, 3), ids)


def test_many_pairs_come_in_batches_and_sparse_cells_wrap(plain):
    world, rng = plain.new_world(), np.random.default_rng(0)
    x = np.concatenate([np.zeros(400), np.repeat(rng.permutation(5000) * 50.0 + 50, 2) + [0, 0.75] * 5000])
    y = np.concatenate([np.zeros(400), np.repeat(rng.integers(-9000, 9000, 5000), 2) + [0, 0.5] * 5000])
    ids = world.spawn_many(None, len(x), transform={"x": x, "y": y}, collider={})
    heap = ids[np.transpose(np.triu_indices(400, 1))]
    assert np.array_equal(world.spatial.pairs(), np.concatenate([heap, ids[400:].reshape(-1, 2)]))


def test_answers_follow_every_kind_of_change(plain):
    world = plain.new_world()
    assert world.spatial.pairs().shape == (0, 2) and world.spatial.nearest(0, 0) == NO_ENTITY
    a, b = (world.spawn(transform={"x": x}, collider={"radius": 1}) for x in (0, 2))
    first, kept, snapshot = world.spatial.pairs(), world.query("transform").transform.x, world.snapshot()
    kept[1] = 3
    assert not len(world.spatial.pairs()) and world.spatial.within(4.5, 0, 0.5).tolist() == [b]
    world.get(a, "collider").radius = 2
    assert len(world.spatial.pairs()) == 1
    world.despawn(a)
    assert not len(world.spatial.pairs())
    world.restore(snapshot)
    assert world.spatial.pairs().tolist() == first.tolist() == [[a, b]]


def test_a_giant_is_still_found_after_another_has_shrunk(plain):
    world, places, radius = plain.new_world(), np.arange(400), np.ones(400)
    radius[[0, -1]] = 50
    transform = {"x": places % 20 * 5, "y": places // 20 * 5}
    last = world.spawn_many(None, 400, transform=transform, collider={"radius": radius})[-1]
    for _ in range(20):  # So many build the grid.
        assert world.spatial.within(130, 95, 1).tolist() == [last]
    world.query("collider").collider.radius[0] = 1
    assert world.spatial.within(130, 95, 1).tolist() == [last]


def test_one_ray(plain):
    world = plain.new_world()
    wall = world.spawn(transform={"x": 5}, collider={"shape": "box", "width": 2, "height": 8})
    assert list(vars(world.spatial.ray(0, 1, 8, 1)).values()) == [wall, 4, 1, 4, -1, 0]
    assert list(vars(world.spatial.ray(0, 1, 0, 3)).values()) == [NO_ENTITY, 0, 3, 2, 0, 0]
    assert world.spatial.ray([5] * 9, 0, 5, 0).entity.tolist() == [wall] * 9


@pytest.mark.parametrize("count", [0, 1, 9])
def test_questions_that_are_not_numbers_find_nothing(plain, count):
    world, nan = plain.new_world(), np.full(count, np.nan)
    world.spawn(transform={}, collider={})
    spatial = world.spatial
    assert spatial.within(nan, 0, 1).shape == spatial.within(0, 0, nan).shape == (0, 2)
    assert spatial.in_rectangle(-1, -1, 1, nan).shape == spatial.within([0] * count, 0, -0.1).shape == (0, 2)
    assert (
        spatial.nearest(0, nan).tolist() == spatial.ray(0, 0, nan, 0).entity.tolist() == [NO_ENTITY] * count
    )


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("1", 0, 1), {}, "not a number"),
        (([[1]], 0, 1), {}, "flat array"),
        (([1, 2], [1], 1), {}, "how many questions"),
        ((0, 0, 1), {"ignore": [1, 2]}, "how many questions"),
        ((0, 0, 1), {"mask": 1.5}, "not a mask"),
    ],
)
def test_mistakes(plain, arguments, options, message):
    with pytest.raises(CellEngineError, match=message):
        plain.new_world().spatial.within(*arguments, **options)


def test_a_game_without_collide_warms_up_but_cannot_collide(plain):
    world = plain.new_world()
    before = world.hash()
    world.spatial.warm_up()
    assert world.hash() == before
    with pytest.raises(CellEngineError, match="Add Collide"):
        world.spatial.collide(0.1)


def test_a_world_that_asks_nothing_loads_no_llvm(write_game):
    code = "import sys, cellengine as c; c.load(sys.argv[1]).new_world(); print('llvmlite' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code, write_game()], text=True).strip() == "False"
