"""What an edit of a prefab or a map does to its live instances."""

import pytest

import cellengine
from cellengine import Reloader

LINKED = {"age": {"type": "i32"}, "speed": 1, "friend": {"type": "entity"}}


def test_fields_that_hold_the_old_value_follow_in_instances_of_that_prefab_alone(run):
    game = run({"prefabs/pike.yaml": "cells: {fish: {speed: 2}}"})
    world = game.world
    shoal, pike, plain = world.spawn_many("fish", 3), world.spawn("pike"), world.spawn(fish={"speed": 2})
    world.get(shoal[1], "fish").speed = 9
    for speed in ("5", "6"):
        game.edit({"prefabs/fish.yaml": f"cells: {{fish: {{speed: {speed}}}, transform: {{}}}}"})
    everyone = [world.find("carp"), *shoal, pike, plain, world.spawn("fish")]
    assert world.gather(everyone, "fish", "speed").tolist() == [6, 6, 9, 6, 2, 2, 6]


def test_what_compiled_systems_spawn_follows_too(run, monkeypatch):
    monkeypatch.delenv("CELLENGINE_JIT")
    game = run({"systems/swim.py": _breeding()})
    game.loop.run(6)
    game.edit({"prefabs/fish.yaml": ("2", "5")})
    assert game.world.systems[0].mode == "compiled"
    assert game.world.query("fish").fish.speed.tolist() == [5] * 64


def _breeding():
    return """
        from cellengine import System

        class Swim(System):
            cells = ["fish"]

            def update(self, fish):
                self.spawn("fish")
    """


def test_a_slot_that_is_used_again_does_not_pass_for_its_last_owner(run):
    game = run()
    game.world.despawn(game.world.spawn("fish"))
    plain = game.world.spawn(fish={"speed": 2})
    game.edit({"prefabs/fish.yaml": ("2", "5")})
    assert game.world.get(plain, "fish").speed == 2


@pytest.mark.parametrize(
    ("field", "before", "after", "expected"),
    [
        ({"type": "str"}, "a", "b", "b"),
        ({"type": "enum", "values": ["x", "a", "b"]}, "a", "b", "b"),
        ({"type": "color"}, '"#ff0000"', '"#00ff00"', (0, 255, 0, 255)),
        ({"type": "json"}, "{a: [1]}", "{a: [2]}", {"a": [2]}),
        ({"type": "f32"}, "0.1", "0.5", 0.5),
        ({"type": "u8", "shape": [2]}, "[1, 2]", "[1, 3]", [1, 3]),
    ],
)
def test_every_type_follows(run, field, before, after, expected):
    prefab = "cells: {{look: {{it: {}}}}}"
    game = run({"cells/look.json": {"it": field}, "prefabs/fish.yaml": prefab.format(before)})
    assert game.get(cell="look").it is not None
    game.edit({"prefabs/fish.yaml": prefab.format(after)})
    value = game.get(cell="look").it
    assert (list(value) if "shape" in field else value) == expected


def test_a_new_field_takes_the_value_that_the_prefab_gives_it(run):
    game = run()
    game.edit({"cells/fish.json": LINKED | {"fins": 1}, "prefabs/fish.yaml": ("2", "2, fins: 4")})
    assert game.get().fins == 4


def test_cells_and_children_come_and_go_and_links_reach_them(run):
    game = run({"cells/fish.json": LINKED, "prefabs/pond.yaml": _pond("carp", "eel", "dace")})
    world, first = game.world, 1
    second = world.spawn("pond")
    world.despawn(world.find("dace", under=second))
    carp = world.find("carp", under=second)
    pond = """
        children:
          - {name: pike, prefab: fish, cells: {fish: {friend: ../carp}}, children: [{name: fin}]}
          - {name: carp, prefab: fish, cells: {fish: {friend: ../pike/fin}}}
          - {name: dace, prefab: fish}
    """
    game.edit({"prefabs/pond.yaml": pond, "prefabs/fish.yaml": ("transform: {}", "velocity: {x: 3}")})
    names = [{world.get(each, "node").name for each in world.children(root)} for root in (first, second)]
    assert names == [{"pike", "carp", "dace"}, {"pike", "carp"}]
    assert world.cells_of(carp) == ("fish", "node", "velocity")
    assert world.get(carp, "velocity").x == 3
    assert world.get(carp, "fish").friend == world.find("pike/fin", under=second)
    assert world.get(world.find("pike", under=second), "fish").friend == carp
    game.edit({"prefabs/fish.yaml": ("2", "8")})
    assert world.query("fish").fish.speed.tolist() == [8] * 5


def _pond(*names):
    return f"children: [{', '.join(f'{{name: {name}, prefab: fish}}' for name in names)}]"


def test_a_prefab_gains_its_first_child_and_loses_it(run):
    game = run()
    fish = game.world.spawn("fish")
    game.edit({"prefabs/fish.yaml": "cells: {fish: {}}\nchildren: [{name: fin}]"})
    assert len(game.world.children(fish)) == len(game.world.children(game.world.find("carp"))) == 1
    game.edit({"prefabs/fish.yaml": "cells: {fish: {}}"})
    assert (len(game.world), game.get(cell="node").parent) == (3, 1)


def test_the_instances_of_a_deleted_prefab_stay(run):
    game = run({"prefabs/pike.yaml": "cells: {fish: {speed: 7}}"})
    pike = game.world.spawn("pike")
    game.edit({"prefabs/pike.yaml": None})
    game.edit({})
    assert game.world.get(pike, "fish").speed == 7


def tmx(rows, objects="", tilesets=("ground",)):
    sets = "".join(
        f'<tileset firstgid="{1 + 4 * at}" name="{name}" tilewidth="8" tileheight="8">'
        f'<image source="{name}.png"/></tileset>'
        for at, name in enumerate(tilesets)
    )
    size, data = f'width="{len(rows[0])}" height="{len(rows)}"', ",".join(str(n) for row in rows for n in row)
    return (
        f'<map orientation="orthogonal" {size} tilewidth="8" tileheight="8">{sets}'
        f'<layer name="floor" {size}><data encoding="csv">{data}</data></layer>'
        f'<objectgroup name="things">{objects}</objectgroup></map>'
    )


def fish(**places):
    return "".join(
        f'<object id="{ord(name)}" name="{name}" class="fish" x="{x}" y="0"/>' for name, x in places.items()
    )


def tiles(world):
    layer = world.tiles("floor")
    return layer.get(*layer.coordinates()).tolist()


@pytest.fixture
def lake(run, png):
    art = {f"assets/{name}.png": png("green", (32, 8)) for name in ("ground", "reeds")}
    return lambda text: run({"game.yaml": "name: pond\nstart: lake", "assets/lake.tmx": text, **art})


def test_a_map_is_redrawn_and_resized_under_the_tiles_that_the_game_has_changed(lake):
    game = lake(tmx([[1, 1, 1]]))
    game.world.tiles("floor").set([0, 1], 0, [4, 0])
    game.edit({"assets/lake.tmx": tmx([[2] * 20, [3] * 20])})
    assert tiles(game.world) == [[4, 0] + [2] * 18, [3] * 20]
    game.edit({"assets/lake.tmx": tmx([[3]])})
    assert (tiles(game.world), len(game.world.query("tile_chunk"))) == ([[4]], 1)


def test_colliders_follow_shapes_that_are_drawn_changed_and_removed(lake):
    def shaped(rows, top):
        shape = f'<tile id="0"><objectgroup><object y="{top}" width="8" height="2"/></objectgroup></tile>'
        return tmx(rows).replace("</tileset>", f"{shape}</tileset>")

    game = lake(tmx([[1, 2]]))
    for text, tops in [
        (shaped([[1, 2]], 3), [3, 9]),
        (shaped([[1, 2]], 5), [5, 9]),
        (shaped([[2, 1, 1]], 5), [9, 5]),
        (tmx([[2, 1, 1]]), [9, 9]),
    ]:
        game.edit({"assets/lake.tmx": text})
        game.world.step()
        assert game.world.spatial.ray([4, 12], 0, [4, 12], 9).y.tolist() == pytest.approx(tops)
        assert len(game.world.query("collider")) == (min(tops) < 9)


def test_changed_tiles_are_renumbered_and_their_tileset_cannot_go(lake):
    game = lake(tmx([[1, 1]]))
    game.world.tiles("floor").set(0, 0, 2, flip_x=True)
    game.edit({"assets/lake.tmx": tmx([[1, 1]], tilesets=("reeds", "ground"))})
    assert (tiles(game.world), game.world.tiles("floor").flips(0, 0)[0]) == ([[6, 1]], True)
    game.refuse({"assets/lake.tmx": tmx([[1, 1]], tilesets=("reeds",))}, 'tile 1 of tileset "ground"')
    game.refuse({"assets/lake.tmx": "<map"}, "lake.tmx")


@pytest.mark.parametrize("saved", [False, True])
def test_objects_move_come_and_go_but_what_the_game_did_to_them_stands(lake, saved, tmp_path):
    game = lake(tmx([[1]], fish(a=1, b=2, c=3, d=4)))
    game.get("b", "transform").x = 50
    game.get("a").age = 7
    game.world.despawn(game.world.find("c"))
    if saved:
        game.world.save(tmp_path / "a.json")
        game.world = game.world.game.load_world(tmp_path / "a.json")
        game.reloader = Reloader(cellengine.Loop(game.world))
    game.edit({"assets/lake.tmx": tmx([[2]], fish(e=15, a=11, b=12, c=13))})
    found = game.world.query("fish", "node", "transform")
    assert dict(zip(found.node.name, found.transform.x, strict=True)) == {"a": 11, "b": 50, "e": 15}
    assert (game.get("a").age, tiles(game.world)) == (7, [[2]])


def test_a_map_that_was_spawned_before_the_reloader_is_recognised(pond, png):
    folder = pond({"assets/lake.tmx": tmx([[1]]), "assets/ground.png": png("green", (32, 8))})
    world = cellengine.load(folder).new_world()
    world.spawn("lake")
    reloader = Reloader(cellengine.Loop(world))
    (folder / "assets/lake.tmx").write_text(tmx([[3]]))
    reloader.reload()
    assert tiles(world) == [[3]]


def test_layers_objects_and_changed_tiles_come_back_when_a_map_is_as_it_was(lake):
    text = tmx([[1, 1, 1]], fish(a=1, b=2))
    game = lake(text)
    game.world.tiles("floor").set([0, 2], 0, [2, 4])
    a, game.get("a").age = game.world.find("a"), 7
    no_layers = text[: text.index("<layer")] + "</map>"
    renamed = text.replace("floor", "bed").replace("things", "shoal")
    for edited in (tmx([[2]], fish(b=2)), no_layers, renamed):
        game.edit({"assets/lake.tmx": edited})
        game.edit({})
        game.edit({"assets/lake.tmx": text})
        assert (tiles(game.world), game.world.find("things/a"), game.get("a").age) == ([[2, 1, 4]], a, 7)


def test_an_object_that_moves_to_another_layer_is_the_same_entity(lake):
    game = lake(tmx([[1]], fish(a=1)))
    a = game.world.find("a")
    game.edit({"assets/lake.tmx": tmx([[1]], f'</objectgroup><objectgroup name="deep">{fish(a=5)}')})
    assert (game.world.find("deep/a"), game.get("a", "transform").x) == (a, 5)
