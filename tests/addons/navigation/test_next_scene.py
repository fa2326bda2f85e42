"""What a system is told between its `switch_scene` and its end."""

import io

import pytest
from PIL import Image

from cellengine import CellEngineError

FILES = {
    "game.yaml": "name: a\nstart: one\nsystems: [Script]",
    "cells/actor.json": {},
    "prefabs/one.yaml": """
        cells: {tile_grid: {rows: "P#"}}
        children: [{name: door, cells: {actor: {}}}, {name: hero, cells: {persistent: {}, actor: {}}}]
    """,
    "prefabs/two.yaml": 'cells: {transform: {}, tile_grid: {rows: "#..P"}}\n'
    "children: [{name: door, cells: {transform: {x: 3}, bag: {}}}, {name: hero, cells: {persistent: {}}}]",
    "cells/bag.json": {
        "items": {"type": "json", "default": []},
        "word": "",
        "slots": {"type": "u8", "shape": [2]},
    },
    "assets/yard.tmx": """<map orientation="orthogonal" width="2" height="1" tilewidth="8" tileheight="8">
        <tileset firstgid="1" name="t" tilewidth="8" tileheight="8" tilecount="2" columns="2">
        <image source="t.png" width="16" height="8"/></tileset>
        <layer name="ground" width="2" height="1"><data encoding="csv">1,0</data></layer></map>""",
    "systems/script.py": """
        from cellengine import System

        class Script(System):
            cells = ["actor"]
            services = ["steps"]

            def update(self):
                if self.steps:
                    self.steps.pop(0)(self.world)
    """,
}


@pytest.fixture(scope="module")
def play(make_game):
    """Run a tick in which each step is one entity's update."""
    Image.new("RGB", (16, 8)).save(picture := io.BytesIO(), "PNG")
    game = make_game(FILES | {"assets/t.png": picture.getvalue()})

    def play(*steps):
        world = game.new_world(services={"steps": (left := list(steps))})
        world.step()
        assert not left
        return world

    return play


def test_the_grid_is_the_new_scenes_and_keeps_its_edits(play):
    def switch(world):
        grid = world.grid
        assert grid.bounds == (0, 0, 2, 1)
        world.switch_scene("two", transform={"x": 10})
        assert (grid.find("P")[0].tolist(), grid.solid_at(10.5, 0.5)) == ([13.5], True)
        assert grid.flow(13.5, 0.5).distance(11.5, 0.5) == 2
        grid.set_solid(12.5, 0.5)
        assert grid.path(11.5, 0.5, 13.5, 0.5) is None

    def another_entity_of_the_old_scene(world):
        assert (world.grid.bounds, world.alive(world.find("door"))) == ((0, 0, 2, 1), True)
        assert len(world.spatial.pairs()) == 0

    assert play(switch, another_entity_of_the_old_scene).grid.solid.tolist() == [[True, False, True, False]]


def test_what_is_persistent_still_answers(play):
    def keep_grid(world):
        world.add(world.query("tile_grid").ids, "persistent")

    def switch(world):
        world.switch_scene(None)
        assert world.alive(world.find("hero"))
        answers.append(world.grid.bounds if world.grid else None)

    answers = []
    play(switch)
    world = play(keep_grid)
    world.system("Script").steps.append(switch)
    world.step()
    assert answers == [None, (0, 0, 2, 1)]


def test_the_new_scenes_entities_are_found_read_and_written(play):
    def switch(world):
        old, hero = world.find("door"), world.find("hero")
        root = world.switch_scene("two", transform={"x": 10})
        door = world.find("door")
        assert old != door == world.find("door", under=root)
        assert (world.find("hero"), world.find("nothing")) == (hero, None)
        assert world.alive(door) and world.has(door, "bag") and not world.has(door, "actor")
        assert (world.world_position(door)[0], world.children(root).tolist()) == (13, [door])
        bag = world.get(door, "bag")
        bag.items.append(1)
        bag.word, bag.slots[1] = "open", 7
        world.scatter_add([door], "transform", "y", 2)
        assert world.gather([door], "transform", "y").tolist() == [2]
        world.add(door, "velocity", x=1)
        kept.extend((door, bag))

    kept = []
    world = play(switch)
    door, row = kept
    bag = world.get(door, "bag")
    assert (world.find("door"), world.world_position(door)[:2]) == (door, (13, 2))
    assert (bag.items, bag.word, list(bag.slots), world.get(door, "velocity").x) == ([1], "open", [0, 7], 1)
    with pytest.raises(CellEngineError, match="not alive"):
        row.word = "lost"


@pytest.mark.parametrize("drop", [lambda w, e: w.despawn(e), lambda w, e: w.remove(e, "persistent")])
def test_a_persistent_entity_that_was_let_go_before_the_switch_is_made_anew(play, drop):
    def restart(world):
        heroes.append(world.find("hero"))
        drop(world, heroes[0])
        world.switch_scene("two")
        heroes.append(world.find("hero"))

    heroes = []
    assert play(restart).find("hero") == heroes[1] != heroes[0]


def test_asking_changes_nothing(play):
    asked = play(lambda world: (world.switch_scene("two"), world.get(world.find("door"), "bag").items))
    assert asked.hash() == play(lambda world: world.switch_scene("two")).hash()


def test_the_new_maps_tiles_are_read_and_set(play):
    def switch(world):
        world.switch_scene("yard")
        layers.append(world.tiles("ground"))
        assert layers[0].get(0, 0) == 1
        layers[0].set(1, 0, 2)

    layers = []
    world = play(switch)
    layers[0].set(0, 0, 0)
    assert world.tiles("ground").get([0, 1], 0).tolist() == [0, 2]


def test_code_that_runs_on_past_a_switch_still_has_the_old_scene(play):
    def switch(world):
        door = world.find("door")
        world.switch_scene(None)
        assert (world.find("door"), world.grid.bounds) == (door, (0, 0, 2, 1))
        assert len(world.spatial.pairs()) == 0

    assert play(switch).find("door") is None


@pytest.mark.parametrize("ask", [lambda world: world.find("door"), lambda world: world.grid.bounds])
def test_a_question_about_what_is_spawned_after_the_switch_is_refused(play, ask):
    with pytest.raises(CellEngineError, match="after switch_scene"):
        play(lambda world: (world.switch_scene(None), world.spawn("two"), ask(world)))
