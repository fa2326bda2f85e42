"""A cell takes memory for its holders, however many entities lack it."""

import gc
import mmap
import sys
import weakref
from pathlib import Path

import pytest

from cellengine import History

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="It reads /proc.")
FIELDS = {"x": 0.0, "wide": {"type": "f64", "shape": [4]}, "name": "", "bag": {"type": "json"}}


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE


def use_in_every_way(world, folder):
    """Returns all that it made, so that nothing is freed before it is measured."""
    world.step()
    before, snapshot, history = world.hash(), world.snapshot(), History(world, 1)
    history.record()
    world.save(folder / "save.json")
    loaded = world.game.load_world(folder / "save.json")
    world.spawn_many(None, len(world))
    world.despawn(world.query().ids)
    world.restore(snapshot)
    assert world.hash() == loaded.hash() == before
    return snapshot, history, loaded


@linux_only
def test_two_holders_of_a_huge_cell(make_game, tmp_path):
    watcher = (
        "from cellengine import System\nclass W(System):\n changed = ['fog']\n def update_all(self): pass"
    )
    files = {"cells/fog.json": {"seen": {"type": "f64", "shape": [256, 256]}}, "systems/w.py": watcher}
    world = make_game({**files, "game.yaml": "name: test\nsystems: [W]"}).new_world()
    before = resident()
    first = world.spawn(fog={})
    world.get(first, "fog").seen[3, 4] = 1
    for _ in range(4):
        world.spawn_many(None, 50_000)
    last = world.spawn(fog={})
    world.get(last, "fog").seen[3, 4] = 2
    _made = use_in_every_way(world, tmp_path)
    assert resident() - before < 50e6  # A row for each slot would be 100 GB.
    assert [world.get(entity, "fog").seen[3, 4] for entity in (first, last)] == [1, 2]


@linux_only
def test_many_cells_with_few_holders_each(make_game, tmp_path):
    count = 100
    world = make_game({f"cells/c{number}.json": FIELDS for number in range(count)}).new_world()
    before = resident()
    for number in range(count):
        world.spawn_many(None, 200, **{f"c{number}": {"name": "a", "bag": {"n": number}}})
        world.spawn_many(None, 800)
    assert resident() - before < count * (2 * 200 * 48 + 65536) + 20 * len(world)
    _made = use_in_every_way(world, tmp_path)
    assert resident() - before < 60e6  # A row for each slot would be 480 MB in each world.


@linux_only
def test_a_large_cell_that_passes_from_entity_to_entity(make_game):
    world = make_game({"cells/fog.json": {"seen": {"type": "f32", "shape": [256, 256]}}}).new_world()
    keeper, *others = world.spawn_many(None, 401).tolist()
    world.add(keeper, "fog")
    held = world.query("fog").fog.seen
    before = resident()
    for entity in others:
        world.add([entity], "fog")
        world.step()
        world.remove([entity], "fog")
        held[0, 0, 0] += 1
    assert resident() - before < 20e6  # A row for each would be 100 MB.
    assert world.get(keeper, "fog").seen[0, 0] == 400


def test_a_huge_cell_with_one_holder_in_a_large_world(make_game):
    # A row for each slot would be 500 GB, or 2 GB: Wine maps no file that is larger than the memory.
    side = 16 if sys.platform == "win32" else 256
    world = make_game({"cells/fog.json": {"seen": {"type": "f64", "shape": [side, side]}}}).new_world()
    last = world.spawn_many(None, 1_000_000)[-1:]
    world.add(last, "fog")
    world.query("fog").fog.seen[0, -1, -1] = 2
    world.restore(world.snapshot())
    assert world.query("fog").fog.seen.sum() == 2


def test_a_world_whose_json_has_been_read_is_freed(game):
    world = game.new_world()
    world.get(world.spawn(ai={}), "ai").bag["items"].append(1)
    store = weakref.ref(world.store)
    del world
    gc.collect()
    assert store() is None
