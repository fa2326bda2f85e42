"""Ids, growth, and the memory that cells and texts take."""

import tracemalloc

import numpy as np
import pytest

import cellengine
from cellengine import NO_ENTITY, CellEngineError


@pytest.mark.parametrize("count", [63, 64, 65, 200])
def test_any_number_of_cell_types(make_game, count):
    names = [f"c{n:03}" for n in range(count)]
    source = f"""
        from cellengine import System
        class Last(System):
            cells, without, compiled = ["{names[-1]}"], ["{names[0]}"], True
            def update(self, last):
                last.v += self.get_cell("{names[-2]}").v
    """
    files = {f"cells/{name}.json": {"v": n} for n, name in enumerate(names)}
    world = make_game({**files, "game.yaml": "name: t\nsystems: [Last]", "systems/s.py": source}).new_world()
    pairs = [world.spawn(**{names[n - 1]: {}, name: {}}) for n, name in enumerate(names)]
    for n, name in enumerate(names):
        assert set(world.query(name)) == {pairs[n], pairs[(n + 1) % count]}
        assert list(world.query(name, without=[names[n - 1]])) == [pairs[(n + 1) % count]]
        assert set(world.cells_of(pairs[n])) == {names[n - 1], name}
    world.step()
    assert world.query(names[-1])[names[-1]].v.tolist() == [count - 1, 2 * count - 3]


def test_a_cell_that_nobody_has_costs_no_memory(make_game):
    def peak(files):
        world = make_game(files).new_world()
        tracemalloc.start()
        world.spawn_many(None, 100_000, transform={})
        size = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        return size

    unused = {f"cells/z{n}.json": {"v": {"type": "f64", "shape": [16]}} for n in range(100)}
    assert peak(unused) < peak({}) + 10_000


def test_a_stale_id_never_reaches_the_slots_next_owner(world):
    old = world.spawn(health={"hp": 1}, ai={"label": "old", "bag": [1]})
    row = world.get(old, "health")
    world.despawn(old)
    new = world.spawn(health={}, ai={})
    assert new != old and new % 2**32 == old % 2**32
    for reach in (lambda: world.get(old, "health"), lambda: row.hp, lambda: setattr(row, "hp", 3)):
        with pytest.raises(CellEngineError, match="not alive"):
            reach()
    world.add(old, "frozen")
    world.remove(old, "health")
    world.despawn(old)
    assert (world.alive(old), world.has(old, "health"), world.cells_of(new)) == (
        False,
        False,
        ("ai", "health"),
    )
    ai = world.get(new, "ai")
    assert (world.get(new, "health").hp, ai.label, ai.bag) == (100, "nobody", {"items": []})


@pytest.mark.parametrize("entity", [NO_ENTITY, None, -1, -(2**32) - 1, 2**32, 999, 2**80])
def test_numbers_that_are_no_ids_are_not_alive(world, entity):
    world.despawn(world.spawn())
    world.spawn_many(None, 0)
    assert not world.alive(entity)
    world.despawn(entity)
    assert len(world) == 0


@pytest.mark.parametrize("entity", [1.0, "1", [0.5], np.array([True])])
def test_other_things_are_refused_as_ids(world, entity):
    world.spawn()
    with pytest.raises(CellEngineError, match=r"entit(y's id|ies' ids)"):
        world.despawn(entity)
    assert len(world) == 1


@pytest.mark.parametrize("bulk", [False, True])
def test_a_slot_retires_when_its_generations_run_out(world, bulk):
    world.despawn(world.spawn())
    last = 2**53 - 2**32 + 1
    world.store.allocator.ids[1] = -last
    assert world.spawn() == last
    world.despawn([last] if bulk else last)
    assert (world.spawn(), world.alive(last), world.alive(1)) == (2, False, False)


def test_growth_keeps_values_and_rows(world):
    entity = world.spawn(transform={"x": 7}, ai={"label": "first"})
    row, slots = world.get(entity, "transform"), world.get(entity, "ai").slots
    world.spawn_many(None, 50_000, transform={})
    row.x += 1
    slots[1][0] = 4
    assert (world.query("transform").transform.x[0], world.get(entity, "ai").label) == (8, "first")
    assert world.get(entity, "ai").slots == [[0, 0], [4, 0]]


@pytest.mark.parametrize("way", ["row", "spawn", "system"])
def test_texts_that_keep_changing_do_not_leak(make_game, way):
    source = """
        from cellengine import System
        class Rename(System):
            cells = ["node"]
            def update(self, node):
                if node.name != "keeper":
                    node.name = f"{self.tick:0100}"
    """
    world = make_game({"game.yaml": "name: t\nsystems: [Rename]", "systems/s.py": source}).new_world()
    changing, keeper = world.spawn(node={}), world.spawn(node={"name": "keeper"})
    for n in range(10_000):
        if way == "row":
            world.get(changing, "node").name = f"{n:0100}"
        elif way == "spawn":
            world.despawn(changing)
            changing = world.spawn(node={"name": f"{n:0100}"})
        else:
            world.step()
    assert len(world.store.strings.texts) < 2000
    assert (world.get(changing, "node").name, world.get(keeper, "node").name) == (f"{9999:0100}", "keeper")


def test_worlds_share_nothing(game):
    first, second = game.new_world(), game.new_world()
    first.get(first.spawn(ai={}), "ai").bag["items"].append(1)
    first.resource("score").points = 5
    assert (len(second), second.resource("score").points) == (0, 0)
    assert second.get(second.spawn(ai={}), "ai").bag == {"items": []}


def test_random_numbers_follow_the_seed(game):
    one, same, other = game.new_world(seed=4), game.new_world(seed=4), game.new_world(seed=5)
    numbers = one.random(10_000)
    assert [same.random(), *same.random(2), same.random()] == numbers[:4].tolist()
    assert not set(numbers) & set(other.random(10_000))
    assert numbers.min() >= 0 and numbers.max() < 1
    assert np.histogram(numbers, 10, (0, 1))[0] == pytest.approx([1000] * 10, abs=120)
    with pytest.raises(cellengine.CellEngineError, match="not a seed"):
        game.new_world(seed=-1)
