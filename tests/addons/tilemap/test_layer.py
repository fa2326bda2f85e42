"""Tiles as state: reading, changing, saving and rolling back."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cellengine
from cellengine import CellEngineError


@pytest.fixture(scope="module")
def game(maps):
    wall = maps.properties(("solid", "bool", "true"), ("cost", "float", 2.5))
    tileset = maps.tileset(
        inside=f'<tile id="1" type="wall">{wall}</tile><tile id="2" type="a"/><tile id="3" type="a"/>'
    )
    layers = (
        maps.chunks({(-1, -1): 2 + maps.H, (20, 3): 1}),
        f"<group name='up'>{maps.chunks({}, 'roof')}</group>",
    )
    return maps.game(maps.tmx(tileset, *layers, more='infinite="1"'))


def test_reading_one_place_or_many(game):
    floor = game.new_world().tiles("floor")
    assert floor.bounds == (-16, -16, 48, 32)
    assert (floor.get(-1, -1), floor.get(0, 0), floor.get(-17, 10**30)) == (2, 0, 0)
    assert floor.flips(np.int32(-1), -1) == (True, False, False)
    assert floor.get([-1, 20, 500], [-1, 3, 0]).tolist() == [2, 1, 0]
    assert (floor.class_at(-1, -1), floor.class_at([-1, 0], -1).tolist()) == ("wall", ["wall", ""])
    assert (floor.property_at(-1, -1, "cost"), floor.property_at(20, 3, "cost", 1)) == (2.5, 1)
    assert floor.property_at([-1, 0], -1, "cost", 1).tolist() == [2.5, 1]
    solid = floor.property_at(*floor.coordinates(), "solid", False)
    assert (solid.dtype, np.argwhere(solid).tolist()) == (bool, [[15, 15]])
    assert floor.tile("wall") == floor.tile("ground/1") == 2


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda w: w.tiles("flor"), 'Did you mean "floor"?'),
        (lambda w: w.tiles(w.find("up")), 'has no cell "tile_layer"'),
        (lambda w: w.tiles("floor").get(1.5, 0), "to_tile"),
        (lambda w: w.tiles("floor").get([1, 2], [1, 2, 3]), "do not match"),
        (lambda w: w.tiles("floor").set([0, 32], 0, 1), r"\(32, 0\) is outside"),
        (lambda w: w.tiles("floor").set([0, 1], 0, [1, 9]), "no tile with the number 9"),
        (lambda w: w.tiles("floor").set(0, 0, -1), "no tile with the number -1"),
        (lambda w: w.tiles("floor").set(0, 0, "wal"), 'Did you mean "wall"?'),
        (lambda w: w.tiles("floor").set(0, 0, "a"), '2 tiles have the class "a"'),
    ],
)
def test_a_mistake_raises_and_changes_nothing(game, call, words):
    world = game.new_world()
    before = world.hash()
    with pytest.raises(CellEngineError, match=words):
        call(world)
    assert (world.hash(), world.tiles("floor").get(0, 0)) == (before, 0)


def test_each_instance_has_its_own_tiles(game):
    world = game.new_world()
    first, second = world.tiles("up/roof"), world.spawn("level")
    with pytest.raises(CellEngineError, match="2 tile layers"):
        world.tiles("roof")
    other = world.tiles("roof", under=second)
    other.set(0, 0, "wall")
    assert (first.get(0, 0), other.get(0, 0)) == (0, 2)
    world.despawn(second)
    with pytest.raises(CellEngineError, match="not alive"):
        other.get(0, 0)


WRITES = st.lists(st.tuples(st.integers(-16, 31), st.integers(-16, 15), st.integers(0, 8)), max_size=5)


@settings(max_examples=25)
@given(st.lists(WRITES | st.sampled_from(["snapshot", "restore", "save"]), max_size=8))
def test_tiles_follow_a_plain_array_through_rollback_and_saves(game, tmp_path_factory, steps):
    world, file = game.new_world(), tmp_path_factory.getbasetemp() / "tiles.json"
    floor = world.tiles("floor")
    model = floor.get(*floor.coordinates())
    kept = world.snapshot(), model.copy(), world.hash()
    for step in steps:
        if step == "snapshot":
            kept = world.snapshot(), model.copy(), world.hash()
        elif step == "restore":
            world.restore(kept[0])
            model = kept[1].copy()
        elif step == "save":
            world.save(file)
            world = game.load_world(file)
            floor = world.tiles("floor")
        else:
            floor.set(*np.array(step, int).reshape(-1, 3).T)
            for x, y, tile in step:
                model[y + 16, x + 16] = tile
        assert np.array_equal(floor.get(*floor.coordinates()), model)
        assert world.hash() != kept[2] or np.array_equal(model, kept[1])


def test_many_changes_leave_no_pile_of_old_chunks(game):
    world = game.new_world()
    floor, places = world.tiles("floor"), np.random.default_rng(0).integers(0, 9, (3000, 3)).tolist()
    for x, y, tile in places:
        floor.set(x, y, tile)
    assert len(world.store.strings.texts) < 1000
    assert all(floor.get(*place) == tile for place, tile in {(x, y): tile for x, y, tile in places}.items())


def test_a_system_changes_tiles_at_once_and_a_draw_system_cannot(maps):
    code = """
        from cellengine import System

        class Dig(System):
            def update(self):
                floor = self.world.tiles("floor")
                floor.set(0, 0, floor.get(0, 0) + 1)
                floor.set(1, 0, floor.get(0, 0), flip_diagonal=True)
    """
    text = maps.tmx(maps.tileset(), maps.layer([[1, 1, 1], [1, 1, 1]]))
    world = maps.world(text, {"systems/dig.py": code}, "systems: [Dig]\ndraw: [Dig]")
    world.step(2)
    with pytest.raises(CellEngineError, match="cannot change the world"):
        world.draw()
    floor = world.tiles("floor")
    assert (floor.get([0, 1], 0).tolist(), floor.flips(1, 0)) == ([3, 3], (False, False, True))


def test_an_update_for_each_entity_reads_tiles(maps):
    code = """
        from cellengine import System

        class Feel(System):
            cells = ["transform", "velocity"]

            def update(self, transform, velocity):
                floor = self.world.tiles("floor")
                velocity.x = floor.get(*floor.to_tile(transform.x, transform.y))
    """
    text = maps.tmx(maps.tileset(), maps.layer([[1, 2, 3], [4, 5, 6]]))
    world = maps.world(text, {"systems/feel.py": code}, "systems: [Feel]")
    walker = world.spawn(transform={"x": 17, "y": 8}, velocity={})
    world.step()
    assert (world.get(walker, "velocity").x, world.systems[0].mode) == (6, "compiled")


@pytest.mark.parametrize(
    ("how", "view", "middle"),
    [
        ({"tile": (8, 6)}, "", (2 * 20 + 10, 9 - 4)),
        (
            {"tile": (8, 4), "orientation": "isometric"},
            "view: {projection: isometric, tile: [8, 4]}",
            (15, -2.5),
        ),
    ],
)
def test_world_positions_and_tiles(maps, how, view, middle):
    world = maps.world(maps.tmx(maps.tileset(), maps.layer([[1] * 3] * 2), **how), game=view)
    world.add(world.find("level"), "transform", x=10, y=-4, scale_x=2)
    floor = world.tiles("floor")
    assert floor.to_world(2, 1) == middle
    x, y = np.mgrid[-3:4, -3:4]
    for nudge in (-0.5, 0, 0.49):
        assert np.array_equal(floor.to_tile(*floor.to_world(x + nudge, y + nudge)), (x, y))
    assert floor.get(*floor.to_tile(np.nan, 0)) == 0


@pytest.fixture
def saved(maps):
    """The map's path, after a save in which the floor starts with tiles 5 of ground and 1 of tall."""
    objects = maps.objects('<object name="rock" gid="7"/>')
    path = maps.write(
        maps.tmx(maps.tileset(), maps.tileset("tall", 9), maps.layer([[1, 10, 0]] * 2), objects)
    )
    world = cellengine.load(path.parent.parent).new_world()
    world.tiles("floor").set(0, 0, "ground/5", flip_y=True)
    world.save(path.parent.parent / "save.json")
    return path


def reload(path):
    return cellengine.load(path.parent.parent).load_world(path.parent.parent / "save.json")


def test_a_save_keeps_its_tiles_when_tilesets_are_added_moved_and_widened(maps, saved):
    wider = np.hstack([maps.art["ground"], maps.noise(16, 16, 9)])
    saved.with_name("ground.png").write_bytes(maps.encoded(wider))
    namesake = maps.tileset("wide").replace('name="wide"', 'name="tall"')
    saved.write_text(maps.tmx(namesake, maps.tileset("tall", 2), maps.tileset("ground", 4)))
    world = reload(saved)
    for _ in range(2):
        floor = world.tiles("floor")
        assert (floor.get([0, 1], 0).tolist(), floor.get(0, 1), floor.flips(0, 0)[1]) == ([4 + 7, 3], 4, True)
        rock = world.get(world.find("rock"), "tile_object").tile
        assert np.array_equal(world.game.assets.image(rock), maps.picture(6))
        floor.set(2, 1, 1)
        world.save(saved.parent.parent / "save.json")
        world = reload(saved)
    assert world.tiles("floor").get(2, 1) == 1


def test_a_save_whose_tileset_is_gone_is_refused(maps, saved):
    saved.write_text(maps.tmx(maps.tileset(), maps.tileset("wide", 9, size=(7, 6))))
    with pytest.raises(CellEngineError, match=r'save\.json: .*tile 1 of tileset "tall"'):
        reload(saved)


@pytest.mark.parametrize(
    ("cell", "fields"),
    [
        ("tile_chunk", {"tiles": "1,2"}),
        ("tile_chunk", {"tiles": ",".join(["99"] * 256)}),
        ("tile_layer", {"tilesets": "[1]"}),
        ("tile_layer", {"width": 2**31 - 1}),
        ("tile_layer", {"width": 100}),
    ],
)
def test_cells_that_were_tampered_with_raise(game, cell, fields):
    world = game.new_world()
    floor = world.tiles("floor")
    world.add(world.query(cell).ids, cell, **fields)
    with pytest.raises(CellEngineError, match=r"through world\.tiles"):
        floor.get(0, 0)
